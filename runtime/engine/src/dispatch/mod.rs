//! The one loop through which every event, timer and change reaches the statements.
//!
//! 1. An event's matches are collected before any runs, and then run by priority and order of deployment.
//! 2. Named windows and variables tell their consumers of changes before the next event starts.
//! 3. Inserted events wait in a queue, which drains before the caller gets control back.

mod bucket;
mod filters;
mod pace;
mod queue;
mod timers;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use tickweir_compiler::Settings;
use tickweir_compiler::plan::Body;
use tickweir_vm::Row;

use self::bucket::Match;
pub(crate) use self::filters::{FilterHandle, FilterIndex};
use self::pace::Pace;
use self::queue::Queue;
pub(crate) use self::queue::{Consumers, Lane};
use self::timers::Due;
pub(crate) use self::timers::{TimerId, Timers};
use crate::input::Updates;
use crate::instance::{Instance, Port, Shared, Signal, Site};
use crate::listener::Gathered;
use crate::pruned::Outboxes;
use crate::{Error, StatementFault, context};

/// The most faults that one call reports.
const FAULTS_MAX: usize = 100;
/// How often timers may set timers for the very instant at which they fire.
const ROUNDS_AT_AN_INSTANT_MAX: usize = 100_000;

/// What all statements share.
#[derive(Default)]
pub(crate) struct Core {
    now: Cell<i64>,
    /// Whether there is anything in the queue, or a fault to report.
    attention: Cell<bool>,
    has_notices: Cell<bool>,
    pub settings: Settings,
    pub filters: RefCell<FilterIndex>,
    pub timers: RefCell<Timers>,
    /// `None` between steps of the clock, and once a step has been stopped.
    pace: Cell<Option<Pace>>,
    queue: RefCell<Queue>,
    faults: RefCell<Vec<StatementFault>>,
    /// Variables, named windows, tables and contexts, by their definition's address and their partition's number.
    pub shared: RefCell<BTreeMap<(usize, u64), Shared>>,
    pub user_windows: crate::windows::UserWindows,
    pub gathered: Gathered,
    pub outboxes: Outboxes,
    serial: Cell<u64>,
    /// Tells this engine from others.
    pub identity: Rc<()>,
    // Buffers.
    matches: RefCell<Vec<Match>>,
    rematches: Cell<Vec<Match>>,
    due: Cell<Vec<Due>>,
    pub spare_updates: Cell<Option<Box<Updates>>>,
}

/// A filter that an event passes.
pub(crate) struct Offer<'a> {
    pub site: &'a Site,
    pub port: Port,
    /// From [`Core::next_serial`], when the filter was added.
    pub serial: u64,
    /// The event, as the filter's type.
    pub row: &'a Row,
}

impl Core {
    pub fn new(now: i64, settings: Settings) -> Self {
        Self { now: Cell::new(now), settings, ..Self::default() }
    }

    #[inline]
    pub fn now(&self) -> i64 {
        self.now.get()
    }

    /// A number larger than all before it, and never zero.
    pub fn next_serial(&self) -> u64 {
        self.serial.set(self.serial.get() + 1);
        self.serial.get()
    }

    #[cold]
    pub fn report(&self, fault: StatementFault) {
        self.attention.set(true);
        let mut faults = self.faults.borrow_mut();
        if faults.len() < FAULTS_MAX && !faults.contains(&fault) {
            faults.push(fault);
        }
    }

    pub fn take_faults(&self) -> Result<(), Error> {
        let faults = self.faults.take();
        if faults.is_empty() { Ok(()) } else { Err(Error::Statements(faults)) }
    }

    #[inline]
    pub fn send(&self, row: &Row) -> Result<(), Error> {
        let known = self.dispatch(row);
        if known && !self.attention.get() { Ok(()) } else { self.conclude(row, known) }
    }

    #[inline(never)]
    fn conclude(&self, row: &Row, known: bool) -> Result<(), Error> {
        if !known {
            return Err(Error::Refused(unknown_type(row)));
        }
        self.drain();
        if self.attention.get() { self.take_faults() } else { Ok(()) }
    }

    /// Runs the statements that take an event. False if its type is not this engine's.
    #[inline(always)]
    fn dispatch(&self, row: &Row) -> bool {
        let filters = self.filters.borrow();
        let Some(route) = filters.route(row.ty()) else { return false };
        // Windows tell rows apart by identity, so one that is held anywhere else comes as a copy.
        let as_it_is = row.is_sole() && !filters.has_updates();
        if !(as_it_is && route.deliver_directly(self, row)) {
            drop(filters);
            self.collect_and_run(row, as_it_is);
        }
        true
    }

    #[inline(never)]
    fn collect_and_run(&self, row: &Row, as_it_is: bool) {
        let (filters, mut matches) = (self.filters.borrow(), self.matches.borrow_mut());
        let prepared = if as_it_is { None } else { self.prepared(&filters, row) };
        if let Some((route, row)) = filters.route(row.ty()).zip(if as_it_is { Some(row) } else { prepared.as_ref() }) {
            filters.collect(self, route, row, &mut matches);
            drop(filters);
            self.run(row, &mut matches);
        }
    }

    /// A copy of the row after each `update istream`; `None` if one dropped it.
    #[inline(never)]
    fn prepared(&self, filters: &FilterIndex, row: &Row) -> Option<Row> {
        filters
            .updates()
            .try_fold(row.duplicate(), |row, instance| crate::store::update_istream(instance.cx(self), row))
    }

    /// Delivers an event out of turn, to those of the filters that it passes now which are `wanted`.
    pub fn redeliver(&self, row: &Row, mut wanted: impl FnMut(Offer<'_>) -> bool) {
        let (row, mut matches) = (as_sent(row), self.rematches.take());
        let filters = self.filters.borrow();
        filters.route(row.ty()).inspect(|route| filters.collect(self, route, row, &mut matches));
        drop(filters);
        matches.retain(|found| {
            let row = found.upcast.as_ref().unwrap_or(row);
            wanted(Offer { site: &found.instance.site, port: found.port, serial: found.serial, row })
        });
        self.run(row, &mut matches);
        self.rematches.set(matches);
    }

    #[inline]
    fn run(&self, row: &Row, matches: &mut Vec<Match>) {
        if let ([first, second], []) = (&matches[..], &row.ty().supertypes[..]) {
            // An event that has found its partition need not wake the context, nor be sorted.
            if context::is_needless(&first.instance.site, first.port, &second.instance.site) {
                matches.swap_remove(0);
            } else if context::is_needless(&second.instance.site, second.port, &first.instance.site) {
                matches.pop();
            }
        }
        if matches.len() > 1 {
            self.gathered.during(self, || self.run_many(row, matches));
        } else if let Some(only) = matches.pop() {
            only.instance.deliver(self, only.port, Signal::Event(only.upcast.as_ref().unwrap_or(row)), true);
        }
    }

    #[inline(never)]
    fn run_many(&self, row: &Row, matches: &mut Vec<Match>) {
        matches.sort_unstable_by(|a, b| {
            bucket::precedence(&self.settings, (&a.instance, a.port, a.serial), (&b.instance, b.port, b.serial))
        });
        for turn in matches.chunk_by(|a, b| Rc::ptr_eq(&a.instance, &b.instance)) {
            for (position, found) in turn.iter().enumerate() {
                found.instance.deliver(
                    self,
                    found.port,
                    Signal::Event(found.upcast.as_ref().unwrap_or(row)),
                    position + 1 == turn.len(),
                );
            }
            if turn[0].instance.site.deployed.drops {
                break;
            }
        }
        matches.clear();
    }

    /// Processes all that statements have queued.
    #[inline(never)]
    pub fn drain(&self) {
        loop {
            if self.has_notices.take() {
                self.tell_consumers();
            }
            let Some(row) = self.next_queued() else { break };
            if !self.dispatch(&row) {
                self.report(StatementFault { statement: "a listener".to_owned(), message: unknown_type(&row) });
            }
        }
        self.attention.set(!self.faults.borrow().is_empty());
    }

    pub fn advance_to(&self, time: i64, timers_max: u64) {
        let mut rounds = 0;
        let next_due = || self.timers.borrow().next_due().filter(|due| *due <= time);
        while let Some(due) = next_due().filter(|_| self.now() < time) {
            if self.pace.get().is_none() {
                self.pace.set(Some(Pace::new(self.now(), time, timers_max, self.timers.borrow().len())));
            }
            rounds = if due <= self.now() { rounds + 1 } else { 0 };
            // Timers that keep setting each other for the same instant get their next turn at the end.
            self.jump_to(if rounds < ROUNDS_AT_AN_INSTANT_MAX { due.max(self.now()) } else { time });
            if self.pace.get().is_none() {
                return;
            }
        }
        self.pace.set(None);
        self.now.set(time);
    }

    /// All of an instance's timers fire in one turn, in order of time, and at one time its windows' before its own.
    pub fn jump_to(&self, time: i64) {
        self.now.set(time);
        let mut due = self.due.take();
        self.timers.borrow_mut().collect_due(time, &mut due);
        // What fell due before a partition's end fires while the partition is still there.
        let overdue = self.timers.borrow().next_due().is_some_and(|first| first < time);
        let is_context = |instance: &Instance| matches!(instance.site.deployed.plan.body, Body::Context(_));
        let runs = due.chunk_by_mut(|a, b| !overdue || is_context(&a.instance) || !is_context(&b.instance));
        self.gathered.during(self, || runs.for_each(|run| self.fire(run)));
        due.clear();
        self.due.set(due);
        if self.attention.get() {
            self.drain();
        }
    }

    fn fire(&self, due: &mut [Due]) {
        // It is only events that subqueries take first.
        let settings = Settings { subqueries_first: false, ..self.settings };
        let phase = |due: &Due| due.instance.site.phase(due.port, &settings);
        due.sort_by_key(|due| (due.instance.site.order(), due.time, phase(due)));
        for turn in due.chunk_by(|a, b| Rc::ptr_eq(&a.instance, &b.instance)) {
            for Due { id, instance, port, .. } in turn {
                if self.timers.borrow_mut().cancel(*id) {
                    instance.deliver(self, *port, Signal::Timer, false);
                }
            }
            turn[0].instance.settle(self);
        }
    }
}

#[cold]
fn unknown_type(row: &Row) -> String {
    format!("this engine does not have, or no longer has, the event type `{}`", row.ty().name)
}

/// The event that a filter's row stands for. A variant's row is itself the event.
pub(crate) fn as_sent(row: &Row) -> &Row {
    if row.ty().variant { row } else { row.original() }
}
