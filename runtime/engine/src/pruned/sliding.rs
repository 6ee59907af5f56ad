//! A length or time window under grouped or filtered aggregates.

use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashSet;
use tickweir_compiler::plan::{Pruned, PrunedWindow};
use tickweir_vm::{Fault, Frame, Row, State};

use super::ring::Ring;
use super::{NO_GROUP, Outbox, group_of, initial_keys, listen};
use crate::collections::KeyTable;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Operator, Port, Signal};

pub(crate) struct Sliding {
    plan: Rc<Pruned>,
    ring: Ring,
    /// The group of each row in the ring.
    homes: VecDeque<u32>,
    groups: Groups,
    /// When rows leave a time window, and how many then do. The latest is kept apart, since it is still growing.
    departures: VecDeque<(i64, usize)>,
    latest: (i64, usize),
    /// The groups that the rows now leaving are in.
    touched: Vec<u32>,
    timer: Option<TimerId>,
    filter: FilterHandle,
}

struct Groups {
    keys: KeyTable<()>,
    state: State,
    tallies: Vec<Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// The one group of a statement without keys has one more, so that it is never dropped.
    rows: usize,
    touched: bool,
}

impl Groups {
    /// Gives the result of a group that rows have left.
    #[inline(always)]
    fn report(&mut self, cx: Cx<'_>, plan: &Pruned, outbox: &mut Outbox, group: u32) {
        if plan.per_group {
            outbox.select(cx, plan, (&mut self.state, group), self.keys.key(group), &mut []);
        }
        self.drop_if_empty(group);
    }

    #[inline(always)]
    fn drop_if_empty(&mut self, group: u32) {
        if self.tallies[group as usize].rows == 0 {
            self.keys.remove(group);
            self.state.reset(group as usize);
        }
    }
}

impl Sliding {
    pub fn new(plan: &Rc<Pruned>) -> Self {
        let tallies = vec![Tally { rows: usize::from(plan.key.is_none()), touched: false }];
        let groups = Groups { keys: initial_keys(plan), state: State::new(&plan.layout), tallies };
        let (homes, departures, latest, touched, timer, filter) = Default::default();
        Self { plan: plan.clone(), ring: Ring::new(plan), homes, groups, departures, latest, touched, timer, filter }
    }

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        let Groups { keys, state, tallies } = &mut self.groups;
        let mut group = group_of(cx, &self.plan, keys, row, |groups| {
            state.reserve(groups);
            tallies.resize(groups.max(tallies.len()), Tally::default());
        });
        let left = if self.ring.is_full() { self.leave(cx) } else { NO_GROUP };
        if let PrunedWindow::Time(millis) = self.plan.window {
            self.note_departure(cx, cx.now().saturating_add(millis));
        }
        let (saved, mut outbox) = (self.ring.push(), cx.outbox());
        let alone = left == NO_GROUP || left == group;
        if group != NO_GROUP {
            self.groups.tallies[group as usize].rows += 1;
            let frame = Frame { row: Some(row), saved, state: Some(&mut self.groups.state), group, ..cx.frame() };
            let (plan, enter) = (&self.plan, &self.plan.enter);
            let outcome = if alone { outbox.run_alone(cx, plan, enter, frame) } else { outbox.run(enter, frame) };
            if let Err(fault) = outcome {
                group = self.after_fault(cx, fault, row, group, left);
            }
        }
        self.homes.push_back(group);
        if left != NO_GROUP && left != group {
            self.groups.report(cx, &self.plan, &mut outbox, left);
            outbox.deliver(cx, &self.plan);
        }
    }

    /// The group that the row is in after all: none if it was its inputs that faulted, and not the select list.
    #[cold]
    fn after_fault(&mut self, cx: Cx<'_>, fault: Fault, row: &Row, group: u32, left: u32) -> u32 {
        cx.fail(fault);
        if self.plan.probe.as_ref().is_none_or(|probe| probe.run(&mut Frame { row: Some(row), ..cx.frame() }).is_ok()) {
            return group;
        }
        self.groups.tallies[group as usize].rows -= 1;
        if group != left {
            self.groups.drop_if_empty(group);
        }
        NO_GROUP
    }

    #[inline(always)]
    fn note_departure(&mut self, cx: Cx<'_>, time: i64) {
        if self.latest.0 != time || self.latest.1 == 0 {
            self.begin_departure(cx, time);
        }
        self.latest.1 += 1;
    }

    #[inline(never)]
    fn begin_departure(&mut self, cx: Cx<'_>, time: i64) {
        self.close_departure();
        self.latest.0 = time;
        self.timer.get_or_insert_with(|| cx.schedule(time, Port::own(0)));
    }

    fn close_departure(&mut self) {
        let (time, count) = std::mem::take(&mut self.latest);
        self.departures.extend((count > 0).then_some((time, count)));
    }

    /// Takes the oldest row out of its group, and gives that group.
    #[inline(always)]
    fn leave(&mut self, cx: Cx<'_>) -> u32 {
        let (saved, group) = (self.ring.pop(), self.homes.pop_front().unwrap_or(NO_GROUP));
        if let Some((leave, tally)) = self.plan.leave.as_ref().zip(self.groups.tallies.get_mut(group as usize)) {
            tally.rows -= 1;
            cx.run(leave, &mut Frame { saved, state: Some(&mut self.groups.state), group, ..cx.frame() });
        }
        group
    }

    #[inline(never)]
    fn expire(&mut self, cx: Cx<'_>) {
        self.close_departure();
        while let Some((_, count)) = self.departures.pop_front_if(|(time, _)| *time <= cx.now()) {
            for _ in 0..count {
                let group = self.leave(cx);
                if self
                    .groups
                    .tallies
                    .get_mut(group as usize)
                    .is_some_and(|tally| !std::mem::replace(&mut tally.touched, true))
                {
                    self.touched.push(group);
                }
            }
        }
        let mut outbox = cx.outbox();
        for group in self.touched.drain(..) {
            self.groups.tallies[group as usize].touched = false;
            self.groups.report(cx, &self.plan, &mut outbox, group);
        }
        self.timer = self.departures.front().map(|(time, _)| cx.schedule(*time, Port::own(0)));
        outbox.deliver(cx, &self.plan);
    }
}

impl Operator for Sliding {
    fn start(&mut self, cx: Cx<'_>) {
        self.groups.state.reserve(1);
        self.filter = listen(cx, &self.plan);
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, _: Signal<'_>) {
        self.expire(cx);
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
        self.timer.take().inspect(|timer| cx.cancel(*timer));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let (plan, Groups { keys, state, .. }, mut outbox) = (&*self.plan, &mut self.groups, cx.outbox());
        let homes = self.homes.iter().copied().enumerate().filter(|(_, group)| *group != NO_GROUP);
        if plan.per_group {
            let (mut seen, overall) = (HashSet::new(), plan.key.is_none().then_some(0));
            for group in homes.map(|(_, group)| group).chain(overall).filter(|group| seen.insert(*group)) {
                outbox.select(cx, plan, (state, group), keys.key(group), &mut []);
            }
        } else {
            homes.for_each(|(index, group)| outbox.select(cx, plan, (state, group), &[], self.ring.entry(index)));
        }
        outbox.take(plan)
    }
}
