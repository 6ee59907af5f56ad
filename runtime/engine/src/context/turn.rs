//! The controller's turn: signals are noted, then partitions close, and then others open.

use tickweir_compiler::plan::{Boundary, COMMON_PROPERTIES, Context, ContextKind, ContextLevel, PatternTags};
use tickweir_vm::{Fault, Row, Value, View};

use super::PartitionKeys;
use super::tree::Tree;
use super::watch::{Role, Watch};
use crate::collections::Probe;
use crate::deployment::Rank;
use crate::dispatch::Offer;
use crate::instance::{Cx, Port, Signal};

/// How often patterns that match at once may open and close partitions within one turn.
const ROUNDS_MAX: usize = 10_000;

pub(super) enum Cause {
    Timer,
    /// The event, and the position of the filter that it passed.
    Event(Row, usize),
    /// The pattern may have matches.
    Pattern,
    Match(Row),
}

struct Task {
    role: Role,
    /// Of the node, which may be gone by the task's turn.
    serial: u64,
    cause: Cause,
}

/// The work of a turn, in buffers that are reused.
#[derive(Default)]
pub(super) struct Agenda {
    event: Option<Row>,
    noted: Vec<Task>,
    ready: Vec<Task>,
    /// The serials of the partitions that are closing, in order.
    closing: Vec<u64>,
    /// The statements that would have taken the event in one of those, and did not.
    missed: Vec<Rank>,
}

impl Tree {
    pub fn signal(&mut self, cx: Cx<'_>, plan: &Context, port: Port, signal: Signal<'_>) {
        let role = Role::of(port);
        let cause = match signal {
            Signal::Event(row) if !self.admits(cx, plan, role, row) => return,
            _ if let Watch::Pattern(matcher) = self.watch(role) => {
                matcher.signal(cx, port.token, signal);
                Cause::Pattern
            }
            // Asked before anything closes, so the event that ends a key's partition does not open its next.
            Signal::Event(row)
                if let Role::Start(parent) = role
                    && let level = &plan.levels[self.node(parent).depth as usize]
                    && has_partition(cx, level, &self.branch(parent).keys, row, port) =>
            {
                return;
            }
            Signal::Event(row) => Cause::Event(row.clone(), port.token as usize),
            _ => Cause::Timer,
        };
        if let Signal::Event(row) = signal {
            self.agenda.event = Some(row.clone());
        }
        self.note(role, cause);
        cx.settle_later();
    }

    pub fn note(&mut self, role: Role, cause: Cause) {
        self.agenda.noted.push(Task { role, serial: self.node(role.node()).serial, cause });
    }

    fn watch(&mut self, role: Role) -> &mut Watch {
        match role {
            Role::Start(node) => &mut self.branch(node).start,
            Role::End(node) => &mut self.nodes[node as usize].end,
        }
    }

    /// Whether the event meets the conditions of the levels outside the one that it would open or close.
    fn admits(&self, cx: Cx<'_>, plan: &Context, role: Role, row: &Row) -> bool {
        self.lineage(role.node()).skip(usize::from(matches!(role, Role::End(_)))).all(|node| {
            let mut guards = plan.levels[node.depth as usize - 1].guards.iter().filter(|it| row.ty().is_a(&it.ty));
            guards.all(|guard| {
                let row = if *row.ty() == guard.ty { row } else { &row.upcast(&guard.ty) };
                cx.passes(Some(&guard.condition), row, node.properties.values())
            })
        })
    }

    pub fn settle(&mut self, cx: Cx<'_>) {
        let mut event = self.agenda.event.take();
        for _ in 0..ROUNDS_MAX {
            if self.agenda.noted.is_empty() {
                return;
            }
            let mut tasks = self.take_tasks(cx);
            self.close_all(cx, &tasks, event.as_ref());
            self.open_all(cx, &tasks, event.take().as_ref());
            tasks.clear();
            self.agenda.ready = tasks;
        }
        self.agenda.noted.clear();
        cx.fail(Fault::new("the context's partitions open and close without end, and were stopped"));
    }

    fn is_live(&self, task: &Task) -> bool {
        self.nodes.get(task.role.node() as usize).is_some_and(|node| node.serial == task.serial)
    }

    /// What has been noted, with each pattern's matches in its place.
    fn take_tasks(&mut self, cx: Cx<'_>) -> Vec<Task> {
        let (mut noted, mut ready) = (std::mem::take(&mut self.agenda.noted), std::mem::take(&mut self.agenda.ready));
        for task in noted.drain(..) {
            if !matches!(task.cause, Cause::Pattern) {
                ready.push(task);
            } else if self.is_live(&task) {
                let Task { role, serial, .. } = task;
                self.point_at(cx, role.node());
                if let Watch::Pattern(matcher) = self.watch(role) {
                    let found = matcher.end_turn(cx).drain(..);
                    ready.extend(found.map(|found| Task { role, serial, cause: Cause::Match(found) }));
                }
            }
        }
        self.agenda.noted = noted;
        ready
    }

    fn close_all(&mut self, cx: Cx<'_>, tasks: &[Task], event: Option<&Row>) {
        let ends = || tasks.iter().filter(|task| matches!(task.role, Role::End(_)));
        if ends().next().is_none() {
            return;
        }
        self.agenda.missed.clear();
        event.inspect(|event| self.deliver_ending(cx, ends(), event));
        let (plan, since) = (self.plan.clone(), cx.core.next_serial());
        for task in ends() {
            if !self.is_live(task) {
                continue;
            }
            let node = self.node(task.role.node());
            let (level, parent) = (&plan.levels[node.depth as usize - 1], node.parent);
            let properties = tagged(node.properties.clone(), level.end.as_ref(), &task.cause, level.start_tags.len());
            self.close(cx, task.role.node(), properties);
            let parent_ends = || ends().any(|other| other.role == Role::End(parent));
            if matches!(level.kind, ContextKind::Temporal { overlapping: false, .. }) && !parent_ends() {
                self.restart(cx, parent, level);
            }
        }
        // An event that a statement has missed is not lost, if a new partition can take it.
        if let Some(event) = event.filter(|_| !self.agenda.missed.is_empty()) {
            let restarted = since..cx.core.next_serial();
            self.open_on(cx, event, since);
            cx.core.redeliver(event, |offer| {
                let missed = || self.agenda.missed.contains(&offer.site.deployed.rank);
                is_new(cx, &offer, since) && (!restarted.contains(&offer.serial) || missed())
            });
        }
    }

    /// Gives the event to the statements that take it before their partitions end, and notes those that miss it.
    fn deliver_ending<'t>(&mut self, cx: Cx<'_>, ends: impl Iterator<Item = &'t Task>, event: &Row) {
        let mut closing = std::mem::take(&mut self.agenda.closing);
        for task in ends.filter(|task| self.is_live(task)) {
            self.for_each_leaf(task.role.node(), &mut |serial| closing.push(serial));
        }
        closing.sort_unstable();
        cx.core.redeliver(event, |offer| {
            let (rank, partition) = offer.site.order();
            if rank <= cx.site.deployed.rank || closing.binary_search(&partition).is_err() {
                return false;
            }
            let goes_first = self.members.iter().any(|member| member.goes_first && member.statement.rank == rank);
            if !goes_first && !self.agenda.missed.contains(&rank) {
                self.agenda.missed.push(rank);
            }
            goes_first
        });
        closing.clear();
        self.agenda.closing = closing;
    }

    fn open_all(&mut self, cx: Cx<'_>, tasks: &[Task], event: Option<&Row>) {
        let starts = || tasks.iter().filter(|task| matches!(task.role, Role::Start(_)));
        let by_event = |task: &&Task| matches!(task.cause, Cause::Event(..));
        starts().filter(|task| !by_event(task)).for_each(|task| self.open_for(cx, task));
        if let Some(event) = event.filter(|_| starts().any(|task| by_event(&task))) {
            let since = cx.core.next_serial();
            starts().filter(by_event).for_each(|task| self.open_for(cx, task));
            self.offer(cx, event, since);
        }
    }

    fn open_for(&mut self, cx: Cx<'_>, task: &Task) {
        if !self.is_live(task) {
            return;
        }
        let (plan, parent, since) = (self.plan.clone(), task.role.node(), cx.core.next_serial());
        let level = &plan.levels[self.node(parent).depth as usize];
        let alone = matches!(level.kind, ContextKind::Temporal { overlapping: false, .. });
        if alone && !self.branch(parent).children.is_empty() {
            return;
        }
        let properties = tagged(Row::new(&level.properties), level.start.as_ref(), &task.cause, 0);
        match (&task.cause, &level.start) {
            (Cause::Event(row, at), Some(Boundary::Events(events))) if let Some(key) = &events[*at].key => {
                cx.with_key(key, row, &[], |key| self.open_keyed(cx, parent, level, properties, key));
            }
            _ => self.open(cx, parent, properties, None),
        }
        match (&task.cause, &level.start) {
            (Cause::Timer, _) if !alone => self.await_start(cx, parent, level),
            (Cause::Match(found), Some(Boundary::Pattern { inclusive: true, .. })) => {
                found.values().iter().for_each(|tag| self.offer_tagged(cx, tag, since));
            }
            _ => {}
        }
    }

    fn open_keyed(&mut self, cx: Cx<'_>, parent: u32, level: &ContextLevel, mut properties: Row, key: Probe<'_>) {
        if self.branch(parent).keys.borrow().find(key).is_some() {
            return;
        }
        if !matches!(level.kind, ContextKind::Temporal { .. }) {
            let slots = &mut properties.make_mut()[COMMON_PROPERTIES..];
            slots.iter_mut().zip(key.to_owned()).for_each(|(slot, part)| *slot = part);
        }
        self.open(cx, parent, properties, Some(key));
    }

    fn offer_tagged(&mut self, cx: Cx<'_>, tag: &Value, since: u64) {
        match tag.view() {
            View::Row(event) => self.offer(cx, event, since),
            View::List(tags) => tags.iter().for_each(|tag| self.offer_tagged(cx, tag, since)),
            _ => {}
        }
    }

    /// Lets an event count in the partitions that were opened after `since`.
    fn offer(&mut self, cx: Cx<'_>, event: &Row, since: u64) {
        if self.plan.levels.len() > 1 {
            self.open_on(cx, event, since);
        }
        let holders = || self.members.iter().filter_map(|member| member.holder.as_ref());
        cx.core.redeliver(event, |offer| {
            is_new(cx, &offer, since) || holders().any(|holder| std::ptr::eq(&holder.site, offer.site))
        });
        holders().filter_map(|holder| holder.partitioned()).for_each(|mut operator| operator.took_early(event));
    }

    /// Opens, level after level, what the event starts through filters that were added after `since`.
    fn open_on(&mut self, cx: Cx<'_>, event: &Row, mut since: u64) {
        let (plan, mut tasks) = (self.plan.clone(), Vec::new());
        loop {
            cx.core.redeliver(event, |offer| {
                if let Some(role) = new_start(cx, &offer, since)
                    && matches!(self.watch(role), Watch::Events(_))
                    && self.admits(cx, &plan, role, offer.row)
                {
                    let cause = Cause::Event(offer.row.clone(), offer.port.token as usize);
                    tasks.push(Task { role, serial: self.node(role.node()).serial, cause });
                }
                false
            });
            if tasks.is_empty() {
                return;
            }
            since = cx.core.next_serial();
            tasks.sort_by_key(|task| task.serial);
            tasks.drain(..).for_each(|task| self.open_for(cx, &task));
        }
    }
}

/// Whether an event that has passed a level's start at `port` finds its key among `keys`, and so opens nothing.
fn has_partition(cx: Cx<'_>, level: &ContextLevel, keys: &PartitionKeys, event: &Row, port: Port) -> bool {
    let (Some(Boundary::Events(events)), ContextKind::Keyed { .. } | ContextKind::Hashed { .. }) =
        (&level.start, &level.kind)
    else {
        return false;
    };
    let Some(key) = &events[port.token as usize].key else { return false };
    !matches!(cx.find(key, event, &keys.borrow()), Ok(None))
}

/// Whether the filter is a statement's, and was added after `since`.
fn is_new(cx: Cx<'_>, offer: &Offer<'_>, since: u64) -> bool {
    offer.serial > since && !std::ptr::eq(offer.site, cx.site)
}

/// The role of a filter that is the controller's own, waits for a start, and was added after `since`.
fn new_start(cx: Cx<'_>, offer: &Offer<'_>, since: u64) -> Option<Role> {
    let role = (offer.serial > since && std::ptr::eq(offer.site, cx.site)).then(|| Role::of(offer.port))?;
    matches!(role, Role::Start(_)).then_some(role)
}

/// The properties with what has reached a boundary. A pattern's first `inherited` tags are already there.
fn tagged(mut properties: Row, boundary: Option<&Boundary>, cause: &Cause, inherited: usize) -> Row {
    match (boundary, cause) {
        (Some(Boundary::Events(events)), Cause::Event(row, at)) if let Some(slot) = events[*at].tag => {
            properties.make_mut()[slot] = row.clone().into()
        }
        (Some(Boundary::Pattern { tags, .. }), Cause::Match(found)) => match *tags {
            PatternTags::Whole(slot) => properties.make_mut()[slot] = found.clone().into(),
            PatternTags::Spread(first) => {
                let slots = properties.make_mut()[first..].iter_mut();
                slots.zip(found.values()).skip(inherited).for_each(|(slot, tag)| *slot = tag.clone());
            }
        },
        _ => {}
    }
    properties
}
