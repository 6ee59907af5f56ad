//! No window, or one that rows leave in the order in which they came.

use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashSet;
use tickweir_compiler::plan::{Pruned, PrunedWindow};
use tickweir_vm::{Frame, Kernel, Row, State, Value};

use super::ring::Ring;
use super::{NO_GROUP, Outbox, group_of, key_of};
use crate::collections::KeyTable;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Operator, Port, Signal};

#[repr(C)]
pub(crate) struct Sliding {
    plan: Rc<Pruned>,
    ring: Ring,
    state: State,
    outbox: Outbox,
    groups: KeyTable<Group>,
    /// The group of each row in the ring, unless every row is in group zero.
    homes: VecDeque<u32>,
    /// When rows leave a time window, and how many then do.
    departures: VecDeque<(i64, usize)>,
    /// The groups that the rows now leaving are in.
    touched: Vec<u32>,
    timer: Option<TimerId>,
    filter: FilterHandle,
}

#[derive(Default)]
struct Group {
    rows: usize,
    touched: bool,
}

impl Sliding {
    pub fn new(plan: &Rc<Pruned>) -> Self {
        let mut state = State::new(&plan.layout);
        state.reserve(1);
        let (outbox, groups, homes, departures, touched, timer, filter) = Default::default();
        Self {
            plan: plan.clone(),
            ring: Ring::new(plan.saved),
            state,
            outbox,
            groups,
            homes,
            departures,
            touched,
            timer,
            filter,
        }
    }

    /// Runs `enter` or `replace`. False if the row's inputs faulted, so that it is in no aggregate.
    #[inline(always)]
    fn admit(
        cx: Cx<'_>,
        plan: &Pruned,
        kernel: &Kernel,
        (row, group): (&Row, u32),
        saved: &mut [Value],
        state: &mut State,
        outbox: &mut Outbox,
    ) -> bool {
        match kernel.run(&mut Frame {
            row: Some(row),
            saved,
            out: outbox.next(plan),
            state: Some(state),
            group,
            ..cx.frame()
        }) {
            Ok(true) => outbox.keep(plan),
            Ok(false) => {}
            Err(fault) => {
                cx.fail(fault);
                return plan
                    .probe
                    .as_ref()
                    .is_none_or(|probe| probe.run(&mut Frame { row: Some(row), ..cx.frame() }).is_ok());
            }
        }
        true
    }

    #[inline]
    fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        let plan = &*self.plan;
        match (plan.window, &plan.replace) {
            (PrunedWindow::Length(length), Some(replace)) => {
                let (kernel, saved) = if self.ring.len() == length {
                    (replace, self.ring.rotate())
                } else {
                    (&plan.enter, self.ring.push(length))
                };
                Self::admit(cx, plan, kernel, (row, 0), saved, &mut self.state, &mut self.outbox);
            }
            (PrunedWindow::None, _) => {
                let group = group_of(cx, plan, &mut self.groups, row, |groups| self.state.reserve(groups));
                if group != NO_GROUP {
                    Self::admit(cx, plan, &plan.enter, (row, group), &mut [], &mut self.state, &mut self.outbox);
                }
            }
            _ => self.slide(cx, row),
        }
        self.outbox.deliver(cx, &self.plan);
    }

    #[inline]
    fn slide(&mut self, cx: Cx<'_>, row: &Row) {
        let mut group = group_of(cx, &self.plan, &mut self.groups, row, |groups| self.state.reserve(groups));
        let (limit, left) = match self.plan.window {
            PrunedWindow::Length(length) => (length, if self.ring.len() == length { self.leave(cx) } else { NO_GROUP }),
            PrunedWindow::Time(millis) => {
                self.note_departure(cx, cx.now().saturating_add(millis));
                (usize::MAX, NO_GROUP)
            }
            _ => unreachable!("only these two slide"),
        };
        let (plan, saved) = (&*self.plan, self.ring.push(limit));
        if group != NO_GROUP
            && !Self::admit(cx, plan, &plan.enter, (row, group), saved, &mut self.state, &mut self.outbox)
        {
            let refused = std::mem::replace(&mut group, NO_GROUP);
            if refused != left {
                self.drop_if_empty(refused);
            }
        }
        if group != NO_GROUP && self.plan.key.is_some() {
            self.groups[group].rows += 1;
        }
        self.homes.push_back(group);
        if left != NO_GROUP && left != group {
            self.report(cx, left);
        }
    }

    #[inline]
    fn note_departure(&mut self, cx: Cx<'_>, time: i64) {
        match self.departures.back_mut() {
            Some((last, count)) if *last == time => *count += 1,
            _ => {
                self.departures.push_back((time, 1));
                self.timer.get_or_insert_with(|| cx.schedule(time, Port::own(0)));
            }
        }
    }

    /// Takes the oldest row out of its group, and gives that group.
    #[inline(always)]
    fn leave(&mut self, cx: Cx<'_>) -> u32 {
        let (saved, group) = (self.ring.pop(), self.homes.pop_front().unwrap_or(NO_GROUP));
        if let Some(leave) = self.plan.leave.as_ref().filter(|_| group != NO_GROUP) {
            cx.run(leave, &mut Frame { saved, state: Some(&mut self.state), group, ..cx.frame() });
            if self.plan.key.is_some() {
                self.groups[group].rows -= 1;
            }
        }
        group
    }

    /// Gives the result of a group that rows have left.
    #[inline(always)]
    fn report(&mut self, cx: Cx<'_>, group: u32) {
        if self.plan.per_group {
            self.outbox.select(
                cx,
                &self.plan,
                &mut self.state,
                group,
                key_of(&self.plan, &self.groups, group),
                &mut [],
            );
        }
        self.drop_if_empty(group);
    }

    #[inline(always)]
    fn drop_if_empty(&mut self, group: u32) {
        if self.plan.key.is_some() && self.groups[group].rows == 0 {
            self.groups.remove(group);
            self.state.reset(group as usize);
        }
    }

    #[inline(never)]
    fn expire(&mut self, cx: Cx<'_>) {
        let keyed = self.plan.key.is_some();
        while let Some((_, count)) = self.departures.pop_front_if(|(time, _)| *time <= cx.now()) {
            for _ in 0..count {
                let group = self.leave(cx);
                if group != NO_GROUP
                    && if keyed {
                        !std::mem::replace(&mut self.groups[group].touched, true)
                    } else {
                        self.touched.is_empty()
                    }
                {
                    self.touched.push(group);
                }
            }
        }
        for position in 0..self.touched.len() {
            let group = self.touched[position];
            if keyed {
                self.groups[group].touched = false;
            }
            self.report(cx, group);
        }
        self.touched.clear();
        self.timer = self.departures.front().map(|(time, _)| cx.schedule(*time, Port::own(0)));
        self.outbox.deliver(cx, &self.plan);
    }
}

impl Operator for Sliding {
    fn start(&mut self, cx: Cx<'_>) {
        self.filter = cx.add_filter(&self.plan.source, None, Port::own(0));
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, signal: Signal<'_>) {
        match signal {
            Signal::Event(row) => self.arrive(cx, row),
            _ => self.expire(cx),
        }
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
        self.timer.take().inspect(|timer| cx.cancel(*timer));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let plan = &*self.plan;
        let homes = (0..self.ring.len())
            .map(|index| (index, self.homes.get(index).copied().unwrap_or(0)))
            .filter(|(_, group)| *group != NO_GROUP);
        if plan.per_group {
            let mut seen = HashSet::new();
            let groups: Vec<_> = match plan.key {
                None => vec![0],
                Some(_) => homes.map(|(_, group)| group).filter(|group| seen.insert(*group)).collect(),
            };
            groups.into_iter().for_each(|group| {
                self.outbox.select(cx, plan, &mut self.state, group, key_of(plan, &self.groups, group), &mut [])
            });
        } else {
            homes.for_each(|(index, group)| {
                self.outbox.select(cx, plan, &mut self.state, group, &[], self.ring.entry(index))
            });
        }
        self.outbox.take()
    }
}
