//! Handing a statement's results to the program.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use smallvec::SmallVec;
use tickweir_vm::{Fault, Row};

use crate::EventRow;
use crate::instance::Cx;

/// What one statement produced for one event or one instant.
pub struct Batch<'a> {
    entering: &'a [Row],
    leaving: &'a [Row],
    cx: Cx<'a>,
}

impl<'a> Batch<'a> {
    /// The new results: Esper's insert stream.
    #[inline]
    pub fn entering(&self) -> &'a [Row] {
        self.entering
    }

    /// The old results, which only `select irstream` gives: Esper's remove stream.
    #[inline]
    pub fn leaving(&self) -> &'a [Row] {
        self.leaving
    }

    pub fn statement(&self) -> &'a str {
        &self.cx.plan().name
    }

    /// The engine's clock, in milliseconds.
    pub fn now(&self) -> i64 {
        self.cx.now()
    }

    /// Queues an event, which is processed before the engine returns to its caller.
    pub fn send(&self, event: EventRow) {
        self.cx.route(event.0, crate::dispatch::Lane::Behind { precedence: 0 });
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListenerId(pub(crate) u64);

type Listener = (ListenerId, Box<dyn FnMut(&Batch<'_>)>);

pub(crate) struct Listeners(RefCell<SmallVec<[Listener; 1]>>);

impl Listeners {
    /// `@Audit` is a listener, so that it costs other statements nothing.
    pub fn new(audited: bool) -> Self {
        let log = |Batch { entering, leaving, cx }: &Batch<'_>| {
            tracing::info!(target: "tickweir::audit", statement = &*cx.plan().name, ?entering, ?leaving, "results");
        };
        Self(RefCell::new(audited.then(|| (ListenerId(0), Box::new(log) as Box<_>)).into_iter().collect()))
    }

    pub fn add(&self, listener: Listener) {
        self.0.borrow_mut().push(listener);
    }

    pub fn remove(&self, id: ListenerId) {
        self.0.borrow_mut().retain(|(known, _)| *known != id);
    }
}

impl Cx<'_> {
    #[inline]
    pub(crate) fn has_listeners(self) -> bool {
        !self.site.deployed.listeners.0.borrow().is_empty()
    }

    /// A listener's panic is reported as the statement's fault, so that it cannot leave an event half processed.
    #[inline(always)]
    pub(crate) fn notify(self, entering: &[Row], leaving: &[Row]) {
        for (_, listener) in self.site.deployed.listeners.0.borrow_mut().iter_mut() {
            if catch_unwind(AssertUnwindSafe(|| listener(&Batch { entering, leaving, cx: self }))).is_err() {
                self.fail(Fault::new("a listener panicked"));
            }
        }
    }
}
