//! Handing a statement's results to the program.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use smallvec::SmallVec;
use tickweir_vm::{Fault, Row, prefetch};

use crate::EventRow;
use crate::deployment::Rank;
use crate::dispatch::{Core, Lane};
use crate::input::Delta;
use crate::instance::{Cx, Instance};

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
        self.cx.route(event.0, Lane::Behind { precedence: 0 });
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

    #[inline(always)]
    pub fn prefetch(&self) {
        self.0.borrow().first().inspect(|(_, listener)| prefetch(&**listener));
    }

    pub fn remove(&self, id: ListenerId) {
        self.0.borrow_mut().retain(|(known, _)| *known != id);
    }
}

/// Where one event or instant reaches several partitions, each statement's listeners still get one batch.
#[derive(Default)]
pub(crate) struct Gathered {
    open: Cell<bool>,
    /// Each with the first of its statement's instances to have results.
    batches: RefCell<IndexMap<Rank, (Rc<Instance>, Delta)>>,
}

impl Gathered {
    #[inline]
    fn is_open(&self) -> bool {
        self.open.get()
    }

    #[inline(never)]
    fn add(&self, cx: Cx<'_>, entering: &[Row], leaving: &[Row]) {
        if cx.has_listeners() {
            let mut batches = self.batches.borrow_mut();
            let (_, batch) = batches.entry(cx.site.deployed.rank).or_insert_with(|| (cx.instance(), Delta::default()));
            batch.entering.extend_from_slice(entering);
            batch.leaving.extend_from_slice(leaving);
        }
    }

    /// Holds back the results of partitions while `round` runs.
    #[inline]
    pub fn during(&self, core: &Core, round: impl FnOnce()) {
        let nested = self.open.replace(true);
        round();
        self.open.set(nested);
        if !nested && !self.batches.borrow().is_empty() {
            self.batches
                .borrow_mut()
                .drain(..)
                .for_each(|(_, (instance, batch))| instance.cx(core).notify(&batch.entering, &batch.leaving));
        }
    }
}

impl Cx<'_> {
    #[inline]
    pub(crate) fn has_listeners(self) -> bool {
        !self.site.deployed.listeners.0.borrow().is_empty()
    }

    #[inline(always)]
    pub(crate) fn notify(self, entering: &[Row], leaving: &[Row]) {
        if self.site.partition.is_some() && self.core.gathered.is_open() {
            return self.core.gathered.add(self, entering, leaving);
        }
        self.call_listeners(entering, leaving);
    }

    /// A listener's panic is reported as the statement's fault, so that it cannot leave an event half processed.
    #[inline(always)]
    pub(crate) fn call_listeners(self, entering: &[Row], leaving: &[Row]) {
        for (_, listener) in self.site.deployed.listeners.0.borrow_mut().as_mut_slice() {
            self.report(Fault::catch("a listener", || listener(&Batch { entering, leaving, cx: self })));
        }
    }
}
