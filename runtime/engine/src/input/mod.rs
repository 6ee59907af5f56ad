//! A stream at run time: its origin, then its contained events, then its views.

mod delta;
mod shortcut;

use std::cell::{Cell, OnceCell, RefCell};

use tickweir_compiler::plan::{self, Body, Origin, Previous, Reader, Request, UseId};
use tickweir_vm::{Fault, Row, Value};

pub(crate) use self::delta::{Delta, Updates};
use self::shortcut::Shortcut;
use crate::collections::Probe;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Instance, Port, Signal};
use crate::pattern::{Funnel, Matcher};
use crate::windows::{self, Prior, Window};

/// The token of the views' timer, and of the variables that they follow. A pattern may use every other.
const VIEWS: u64 = u64::MAX;

pub(crate) struct Input {
    number: u32,
    /// Whether events go to the views as they come, with nothing to unpack or to log.
    is_plain: bool,
    may_wait: bool,
    feed: RefCell<Feed>,
    window: RefCell<Option<Box<dyn Window>>>,
    timer: Cell<Option<(i64, TimerId)>>,
    /// The variables that the views follow, each with the number by which to stop.
    followed: Cell<Box<[(UseId, u64)]>>,
    prior: OnceCell<Box<RefCell<Prior>>>,
    given: OnceCell<Box<RefCell<Contents>>>,
}

/// The contained events of each of a named window's rows, by its identity.
type Contents = hashbrown::HashMap<usize, Vec<Row>>;

enum Feed {
    Stopped,
    Filter(FilterHandle),
    Shortcut(FilterHandle, Box<Shortcut>),
    Funnel(Box<Funnel>),
    Pattern(Box<Matcher>),
    Consumer(u64),
}

impl Input {
    pub fn new(number: u32, plan: &plan::Input, audited: bool) -> Self {
        Self {
            number,
            is_plain: plan.contained.is_none() && !audited,
            may_wait: plan.view.as_ref().is_some_and(plan::View::may_wait),
            feed: RefCell::new(Feed::Stopped),
            window: RefCell::default(),
            timer: Cell::default(),
            followed: Cell::default(),
            prior: OnceCell::new(),
            given: OnceCell::new(),
        }
    }

    #[inline]
    pub fn plan<'a>(&self, cx: Cx<'a>) -> &'a plan::Input {
        &cx.plan().inputs[self.number as usize]
    }

    fn port(&self, token: u64) -> Port {
        Port { input: self.number, token }
    }

    pub fn start(&self, cx: Cx<'_>, instance: &Instance) {
        let plan = self.plan(cx);
        *self.window.borrow_mut() = plan.view.as_ref().map(|view| windows::build(cx, view, &[]));
        self.rearm(cx);
        let follow = |variable| (variable, cx.variable(variable).consumers.add(cx, self.port(VIEWS)));
        self.followed.set(plan.view.iter().flat_map(plan::View::variables).map(follow).collect());
        if plan.prior > 0 {
            let retains = plan.view.as_ref().is_some_and(plan::View::retains);
            self.prior.get_or_init(|| Box::new(RefCell::new(Prior::new(self.prior_distances(cx), retains))));
        }
        *self.feed.borrow_mut() = match &plan.origin {
            Origin::Filter(filter) if let Some(shortcut) = &plan.shortcut => {
                Feed::Shortcut(cx.add_filter(filter, self.port(0)), Box::new(Shortcut::new(shortcut)))
            }
            Origin::Filter(filter) => Feed::Filter(cx.add_filter(filter, self.port(0))),
            Origin::Pattern(pattern) if let Some(funnel) = Funnel::start(cx, pattern, self.port(0)) => {
                Feed::Funnel(Box::new(funnel))
            }
            Origin::Pattern(pattern) => Feed::Pattern(Box::new(Matcher::start(cx, pattern, self.port(0), None))),
            Origin::Window { window, .. } => Feed::Consumer(cx.store(*window).consumers.add(cx, self.port(0))),
        };
        if let Origin::Window { window, .. } = plan.origin {
            let held = Delta { entering: cx.store(window).delivered_rows(), leaving: Vec::new() };
            self.receive(cx, instance, 0, Signal::Changes(&held));
        }
    }

    fn prior_distances(&self, cx: Cx<'_>) -> Vec<usize> {
        let distance = |request: &Request| match request {
            Request::Prior(input, distance) if input.0 == self.number => Some(*distance),
            _ => None,
        };
        cx.plan().requests.iter().filter_map(distance).collect()
    }

    pub fn stop(&self, cx: Cx<'_>) {
        self.followed.take().iter().for_each(|(variable, serial)| cx.variable(*variable).consumers.remove(*serial));
        self.timer.take().inspect(|(_, timer)| cx.cancel(*timer));
        match (self.feed.replace(Feed::Stopped), &self.plan(cx).origin) {
            (Feed::Filter(handle) | Feed::Shortcut(handle, _), _) => cx.remove_filter(handle),
            (Feed::Funnel(mut funnel), _) => funnel.stop(cx),
            (Feed::Pattern(mut matcher), _) => matcher.stop(cx),
            (Feed::Consumer(serial), Origin::Window { window, .. }) => cx.store(*window).consumers.remove(serial),
            _ => {}
        }
    }

    /// As `receive`, but quicker for the feeds that most events pass through without a result.
    #[inline(always)]
    pub fn receive_event(&self, cx: Cx<'_>, instance: &Instance, token: u64, event: &Row) {
        let mut feed = self.feed.borrow_mut();
        match &mut *feed {
            Feed::Shortcut(_, shortcut) => {
                if let Some(row) = shortcut.take(cx, event) {
                    drop(feed);
                    self.pass_on(cx, instance, &[row]);
                }
            }
            Feed::Funnel(funnel) => funnel.offer(cx, token, event),
            Feed::Filter(_) if self.is_plain => {
                drop(feed);
                self.push(cx, instance, std::slice::from_ref(event), &[]);
            }
            _ => {
                drop(feed);
                self.receive(cx, instance, token, Signal::Event(event));
            }
        }
    }

    #[inline(never)]
    pub fn receive(&self, cx: Cx<'_>, instance: &Instance, token: u64, signal: Signal<'_>) {
        let plan = self.plan(cx);
        if cx.site.deployed.audited
            && let Signal::Event(row) = signal
        {
            tracing::info!(target: "tickweir::audit", statement = &*cx.plan().name, stream = &*row.ty().name, ?row, "event");
        }
        match (signal, &plan.origin) {
            (Signal::Timer, _) if token == VIEWS => self.expire(cx, instance),
            (Signal::Changes(_), _) if token == VIEWS => {
                self.window.borrow_mut().iter_mut().for_each(|window| window.reconsider(cx));
                self.rearm(cx);
            }
            (Signal::Event(_) | Signal::Timer, Origin::Pattern(_)) => match &mut *self.feed.borrow_mut() {
                Feed::Pattern(matcher) => matcher.signal(cx, token, signal),
                Feed::Funnel(funnel) => funnel.expire(cx, token),
                _ => {}
            },
            (Signal::Event(row), _) if plan.contained.is_none() => {
                self.push(cx, instance, std::slice::from_ref(row), &[])
            }
            (Signal::Event(row), _) => {
                self.push(cx, instance, &self.admitted(cx, std::slice::from_ref(row)), &[]);
            }
            (Signal::Changes(delta), Origin::Filter(_) | Origin::Window { condition: None, .. })
                if plan.contained.is_none() =>
            {
                self.push(cx, instance, &delta.entering, &delta.leaving);
            }
            (Signal::Changes(delta), _) if plan.contained.is_some() => {
                let contained = self.contained_changes(cx, delta);
                self.push(cx, instance, &contained.entering, &contained.leaving);
            }
            (Signal::Changes(delta), _) => {
                self.push(cx, instance, &self.admitted(cx, &delta.entering), &self.admitted(cx, &delta.leaving))
            }
            (Signal::Timer, _) => {}
        }
    }

    /// Passes on a pattern's matches, once the turn has given it all of its signals.
    #[inline(never)]
    pub fn settle(&self, cx: Cx<'_>, instance: &Instance) {
        let mut feed = self.feed.borrow_mut();
        let (found, batched) = match (&mut *feed, &self.plan(cx).origin) {
            (Feed::Pattern(matcher), Origin::Pattern(plan)) => (matcher.end_turn(cx), plan.batched),
            (Feed::Funnel(funnel), Origin::Pattern(plan)) => (funnel.found(), plan.batched),
            _ => return,
        };
        if batched || found.len() == 1 {
            self.pass_on(cx, instance, found);
        } else {
            found.chunks(1).for_each(|one| self.push(cx, instance, one, &[]));
        }
        found.clear();
    }

    /// The rows that meet a named window consumer's condition, or the events that they contain.
    fn admitted(&self, cx: Cx<'_>, rows: &[Row]) -> Vec<Row> {
        let plan = self.plan(cx);
        let condition = if let Origin::Window { condition, .. } = &plan.origin { condition.as_ref() } else { None };
        let rows = rows.iter().filter(|row| cx.passes(condition, row, &[]));
        match &plan.contained {
            Some(contained) => rows.flat_map(|row| rows_in(&cx.evaluate(contained, Some(row), &[]))).collect(),
            None => rows.cloned().collect(),
        }
    }

    /// The very rows that entered with a named window's row must leave with it.
    fn contained_changes(&self, cx: Cx<'_>, delta: &Delta) -> Delta {
        let (mut given, mut changes) = (self.given.get_or_init(Box::default).borrow_mut(), Delta::default());
        for row in &delta.entering {
            let contained = self.admitted(cx, std::slice::from_ref(row));
            changes.entering.extend_from_slice(&contained);
            given.insert(row.identity(), contained);
        }
        changes.leaving.extend(delta.leaving.iter().filter_map(|row| given.remove(&row.identity())).flatten());
        changes
    }

    /// Hands on all of a turn's matches. A pruned `select` takes a lone one as it would an event, without a delta.
    #[inline(always)]
    fn pass_on(&self, cx: Cx<'_>, instance: &Instance, matches: &[Row]) {
        match (matches, &cx.plan().body) {
            ([only], Body::Pruned(_))
                if matches!(self.plan(cx), plan::Input { reader: Reader::Stream(_), view: None, .. }) =>
            {
                instance.take_event(cx.core, Port::own(0), only);
            }
            _ => self.push(cx, instance, matches, &[]),
        }
    }

    #[inline(never)]
    fn push(&self, cx: Cx<'_>, instance: &Instance, entering: &[Row], leaving: &[Row]) {
        if entering.is_empty() && leaving.is_empty() {
            return;
        }
        self.with_updates(cx, instance, |window, updates| match window {
            Some(window) => window.update(cx, entering, leaving, updates),
            None => {
                let delta = updates.post();
                delta.entering.extend_from_slice(entering);
                delta.leaving.extend_from_slice(leaving);
            }
        });
    }

    fn expire(&self, cx: Cx<'_>, instance: &Instance) {
        self.timer.set(None);
        while self.deadline().is_some_and(|deadline| deadline <= cx.now()) {
            self.with_updates(cx, instance, |window, updates| {
                window.into_iter().for_each(|window| window.expire(cx, updates))
            });
        }
        self.rearm(cx);
    }

    /// Lets `change` post deltas, and then, with the window at rest so that `prev` can read it, hands them on.
    #[inline]
    fn with_updates(
        &self,
        cx: Cx<'_>,
        instance: &Instance,
        change: impl FnOnce(Option<&mut Box<dyn Window>>, &mut Updates),
    ) {
        let (plan, mut updates) = (self.plan(cx), cx.core.spare_updates.take().unwrap_or_default());
        change(self.window.borrow_mut().as_mut(), &mut updates);
        if self.may_wait {
            self.rearm(cx);
        }
        for delta in updates.posted() {
            self.prior.get().inspect(|prior| prior.borrow_mut().update(delta));
            instance.read(cx, plan.reader, delta);
        }
        updates.clear();
        cx.core.spare_updates.set(Some(updates));
    }

    /// A deadline that has saturated never comes.
    #[inline]
    fn deadline(&self) -> Option<i64> {
        self.window.borrow().as_ref()?.deadline().filter(|deadline| *deadline < i64::MAX)
    }

    #[inline]
    fn rearm(&self, cx: Cx<'_>) {
        let deadline = self.deadline();
        if deadline != self.timer.get().map(|(time, _)| time) {
            self.timer.take().inspect(|(_, timer)| cx.cancel(*timer));
            self.timer.set(deadline.map(|time| (time, cx.schedule(time, self.port(VIEWS)))));
        }
    }

    /// What the stream holds now.
    pub fn rows(&self, cx: Cx<'_>) -> Vec<Row> {
        let upstream = || match &self.plan(cx).origin {
            Origin::Window { window, .. } => self.admitted(cx, &cx.store(*window).window_rows(cx.core)),
            _ => Vec::new(),
        };
        match &*self.window.borrow() {
            Some(window) => window.rows(cx, &upstream),
            None => upstream(),
        }
    }

    /// Calls `then` with the last event of this key, where that is all that the stream keeps.
    #[inline(always)]
    pub fn with_latest<T>(&self, key: Probe<'_>, then: impl FnOnce(Option<&Row>) -> T) -> T {
        let feed = self.feed.borrow();
        then(if let Feed::Shortcut(_, shortcut) = &*feed { shortcut.latest(key) } else { None })
    }

    /// A leaving row has no place in the window, and so no rows before it.
    pub fn previous(&self, cx: Cx<'_>, kind: Previous, row: &Value, index: &Value) -> Result<Value, Fault> {
        let window = self
            .window
            .try_borrow()
            .map_err(|_| Fault::new("a window cannot read its own earlier rows while it changes"))?;
        let index = index.as_f64().filter(|index| *index > -1.0);
        let found = || Some(window.as_ref()?.previous(cx, row.as_row(), kind, index? as usize));
        Ok(if cx.site.leaving.get() { Value::NULL } else { found().unwrap_or_default() })
    }

    pub fn prior(&self, row: &Row, back: usize) -> Option<Row> {
        self.prior.get()?.borrow().before(row, back)
    }
}

/// The rows in a list.
pub(crate) fn rows_in(list: &Value) -> Vec<Row> {
    list.as_list().unwrap_or_default().iter().filter_map(Value::as_row).cloned().collect()
}
