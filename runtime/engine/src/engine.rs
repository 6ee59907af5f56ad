//! The engine as its caller sees it: events in, and the clock.

use std::rc::Rc;
use std::time::SystemTime;

use indexmap::IndexMap;
use tickweir_compiler::catalog::{Kind, Namespace};
use tickweir_compiler::plan::{Body, Selector};
use tickweir_compiler::{Compiler, Settings};
use tickweir_vm::Backend;

use crate::deployment::Live;
use crate::dispatch::Core;
use crate::typed::Bindings;
use crate::{Error, EventRow, EventType, Sendable, Statement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Starts at this many milliseconds, and moves only when told to. Results then depend on nothing but the input.
    External(i64),
    /// Follows the system's time, whenever an event is sent or [`Engine::poll`] is called.
    Wall,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub backend: Backend,
    pub clock: Clock,
    pub language: Settings,
    /// A step of the clock stops short, with an error, once its pace shows that it would fire more recurring timers.
    pub timers_in_a_step_max: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Backend::Jit,
            clock: Clock::External(0),
            language: Settings::default(),
            timers_in_a_step_max: 1_000_000_000,
        }
    }
}

/// Runs statements on the caller's thread. Listeners are called before the call that set them off returns.
pub struct Engine {
    pub(crate) core: Core,
    pub(crate) compiler: Compiler,
    pub(crate) options: Options,
    /// Oldest first.
    pub(crate) deployments: IndexMap<u64, Live>,
    pub(crate) bindings: Bindings,
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine {
    /// An engine with an external clock at zero.
    pub fn new() -> Self {
        Self::with_options(Options::default())
    }

    pub fn with_options(options: Options) -> Self {
        let now = if let Clock::External(start) = options.clock { start } else { wall_time() };
        let compiler = Compiler { settings: options.language, ..Compiler::default() };
        Self {
            core: Core::new(now, options.language),
            compiler,
            options,
            deployments: IndexMap::new(),
            bindings: Bindings::default(),
        }
    }

    /// The newest event type of this name.
    pub fn event_type(&self, name: &str) -> Result<EventType, Error> {
        let mut namesakes = self.compiler.catalog.named(Namespace::Stream, name).rev();
        let found = namesakes
            .find_map(|definition| if let Kind::Type(ty) = &definition.kind { Some(Rc::clone(ty)) } else { None });
        found.map(EventType).ok_or_else(|| Error::unknown("event type", name))
    }

    /// Whether a listener to this statement can ever be called. One to a `create schema` cannot.
    pub fn gives_rows(&self, statement: &Statement) -> bool {
        let is_active = |body: &Body| !matches!(body, Body::Inert | Body::Table { .. });
        !statement.columns.is_empty() && self.deployed(statement).is_ok_and(|it| is_active(&it.plan.body))
    }

    /// Whether the statement's batches can have leaving rows.
    pub fn gives_leaving_rows(&self, statement: &Statement) -> bool {
        self.deployed(statement).is_ok_and(|deployed| match &deployed.plan.body {
            Body::Query(query) => query.delivery.listeners == Selector::Irstream,
            Body::Pruned(pruned) => pruned.delivery.listeners == Selector::Irstream,
            _ => self.gives_rows(statement),
        })
    }

    /// Processes an event and all that follows from it.
    ///
    /// A struct goes to the newest event type of its name, and its fields to the properties of theirs.
    #[inline]
    pub fn send(&mut self, event: &impl Sendable) -> Result<(), Error> {
        event.send_to(self)
    }

    /// Sends events in order. It stops at the first that fails, and leaves the rest in the iterator.
    pub fn send_all<'a, E: Sendable + 'a>(&mut self, events: impl IntoIterator<Item = &'a E>) -> Result<(), Error> {
        events.into_iter().try_for_each(|event| self.send(event))
    }

    /// [`Engine::send`], for an event that was built at run time.
    #[inline]
    pub fn send_row(&mut self, event: &EventRow) -> Result<(), Error> {
        self.keep_time();
        self.core.send(&event.0)
    }

    /// The clock, in milliseconds since 1970.
    pub fn now(&self) -> i64 {
        self.core.now()
    }

    /// When the next timer is due.
    pub fn next_deadline(&self) -> Option<i64> {
        self.core.timers.borrow().next_due()
    }

    /// Moves an external clock forward, firing each timer at its own time.
    pub fn advance_to(&mut self, time: i64) -> Result<(), Error> {
        self.check_move(time)?;
        self.core.advance_to(time, self.options.timers_in_a_step_max);
        self.core.take_faults()
    }

    /// Sets an external clock, then fires together all the timers that are due.
    pub fn jump_to(&mut self, time: i64) -> Result<(), Error> {
        self.check_move(time)?;
        self.core.jump_to(time);
        self.core.take_faults()
    }

    /// Fires the timers that the wall clock has reached. A program that may go quiet calls it by [`Engine::next_deadline`].
    pub fn poll(&mut self) -> Result<(), Error> {
        self.keep_time();
        self.core.take_faults()
    }

    fn check_move(&self, time: i64) -> Result<(), Error> {
        if self.options.clock == Clock::Wall {
            return Err(Error::Refused("the wall clock cannot be moved".into()));
        }
        if time < self.now() && self.deployments.values().any(Live::has_state) {
            return Err(Error::Refused(format!("the clock is at {}, and cannot go back to {time}", self.now())));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn keep_time(&mut self) {
        if self.options.clock == Clock::Wall {
            self.follow_wall_clock();
        }
    }

    #[inline(never)]
    pub(crate) fn follow_wall_clock(&mut self) {
        self.core.advance_to(wall_time().max(self.now()), self.options.timers_in_a_step_max);
    }
}

impl Drop for Engine {
    /// Instances and the indexes that reach them refer to each other, so they are taken apart in order.
    fn drop(&mut self) {
        while let Some((_, deployment)) = self.deployments.pop() {
            self.tear_down(&deployment);
        }
    }
}

fn wall_time() -> i64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}
