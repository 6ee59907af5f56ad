//! A batch window under grouped aggregates. Rows go straight into the next batch's aggregates, and none is kept.

use std::rc::Rc;

use tickweir_compiler::plan::{Pruned, PrunedWindow};
use tickweir_vm::{Frame, Row, State};

use super::{NO_GROUP, group_of, initial_keys, listen};
use crate::collections::KeyTable;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Operator, Port, Signal};

pub(crate) struct Batched {
    plan: Rc<Pruned>,
    /// A group is kept for as long as either batch has it.
    keys: KeyTable<()>,
    /// By group.
    is_filling: Vec<bool>,
    filling: Batch,
    /// The batch that ended last. Its groups get one more result, when its rows leave.
    ended: Batch,
    arrivals: usize,
    reference: Option<i64>,
    timer: Option<TimerId>,
    filter: FilterHandle,
}

struct Batch {
    state: State,
    /// In the order of their first rows.
    groups: Vec<u32>,
}

impl Batched {
    pub fn new(plan: &Rc<Pruned>) -> Self {
        let batch = || {
            let mut state = State::new(&plan.layout);
            state.reserve(1);
            Batch { state, groups: Vec::new() }
        };
        let reference = if let PrunedWindow::TimeBatch { reference, .. } = plan.window { reference } else { None };
        let (keys, is_filling, (timer, filter)) = (initial_keys(plan), vec![false], Default::default());
        Self {
            plan: plan.clone(),
            keys,
            is_filling,
            filling: batch(),
            ended: batch(),
            arrivals: 0,
            reference,
            timer,
            filter,
        }
    }

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        let plan = &*self.plan;
        let group = group_of(cx, plan, &mut self.keys, row, |groups| {
            self.filling.state.reserve(groups);
            self.ended.state.reserve(groups);
            self.is_filling.resize(groups.max(self.is_filling.len()), false);
        });
        if group != NO_GROUP
            && cx.run(
                &plan.enter,
                &mut Frame { row: Some(row), state: Some(&mut self.filling.state), group, ..cx.frame() },
            )
            && !std::mem::replace(&mut self.is_filling[group as usize], true)
        {
            self.filling.groups.push(group);
        }
        self.arrivals += 1;
        match plan.window {
            PrunedWindow::LengthBatch(length) if self.arrivals == length => self.end_batch(cx),
            PrunedWindow::TimeBatch { .. } if self.timer.is_none() => self.schedule(cx),
            _ => {}
        }
    }

    #[inline(never)]
    fn schedule(&mut self, cx: Cx<'_>) {
        if let PrunedWindow::TimeBatch { period, .. } = self.plan.window {
            let reference = *self.reference.get_or_insert(cx.now());
            self.timer = Some(cx.schedule(period.next_boundary(reference, cx.now()), Port::own(0)));
        }
    }

    #[inline(never)]
    fn end_batch(&mut self, cx: Cx<'_>) {
        let (plan, mut outbox) = (&*self.plan, cx.outbox());
        self.ended.groups.iter().for_each(|group| self.ended.state.reset(*group as usize));
        self.ended.groups.retain(|group| !self.is_filling[*group as usize]);
        for group in self.filling.groups.iter().chain(&self.ended.groups) {
            outbox.select(cx, plan, (&mut self.filling.state, *group), self.keys.key(*group), &mut []);
        }
        self.ended.groups.drain(..).filter(|_| plan.key.is_some()).for_each(|group| self.keys.remove(group));
        self.filling.groups.iter().for_each(|group| self.is_filling[*group as usize] = false);
        std::mem::swap(&mut self.filling, &mut self.ended);
        outbox.deliver(cx, plan);
        (self.arrivals, self.timer) = (0, None);
        if !self.ended.groups.is_empty() {
            self.schedule(cx);
        }
    }
}

impl Operator for Batched {
    fn start(&mut self, cx: Cx<'_>) {
        self.filter = listen(cx, &self.plan);
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, _: Signal<'_>) {
        self.end_batch(cx);
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
        self.timer.take().inspect(|timer| cx.cancel(*timer));
    }

    /// As in Esper: the groups of the rows that wait, with the aggregates of the batch that ended last.
    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let (plan, mut outbox) = (&*self.plan, cx.outbox());
        for group in if plan.key.is_some() { &self.filling.groups[..] } else { &[0] } {
            outbox.select(cx, plan, (&mut self.ended.state, *group), self.keys.key(*group), &mut []);
        }
        outbox.take(plan)
    }
}
