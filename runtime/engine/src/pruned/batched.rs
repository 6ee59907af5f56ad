//! A batch window under grouped aggregates. Rows go straight into the next batch's aggregates, and none is kept.

use std::rc::Rc;

use tickweir_compiler::plan::{Pruned, PrunedWindow};
use tickweir_vm::{Frame, Row, State};

use super::{NO_GROUP, Outbox, group_of, key_of};
use crate::collections::KeyTable;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Operator, Port, Signal};

pub(crate) struct Batched {
    plan: Rc<Pruned>,
    /// A group is kept for as long as either batch has it; its flag says whether the filling one does.
    groups: KeyTable<bool>,
    filling: Batch,
    /// The batch that ended last. Its groups get one more result, when its rows leave.
    ended: Batch,
    arrivals: usize,
    reference: Option<i64>,
    outbox: Outbox,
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
        let (groups, outbox, timer, filter) = Default::default();
        Self {
            plan: plan.clone(),
            groups,
            filling: batch(),
            ended: batch(),
            arrivals: 0,
            reference,
            outbox,
            timer,
            filter,
        }
    }

    #[inline]
    fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        let plan = &*self.plan;
        let group = group_of(cx, plan, &mut self.groups, row, |groups| {
            [&mut self.filling, &mut self.ended].into_iter().for_each(|batch| batch.state.reserve(groups))
        });
        if group != NO_GROUP
            && cx.run(
                &plan.enter,
                &mut Frame { row: Some(row), state: Some(&mut self.filling.state), group, ..cx.frame() },
            )
        {
            let is_new = if plan.key.is_some() {
                !std::mem::replace(&mut self.groups[group], true)
            } else {
                self.filling.groups.is_empty()
            };
            if is_new {
                self.filling.groups.push(group);
            }
        }
        self.arrivals += 1;
        match plan.window {
            PrunedWindow::LengthBatch(length) if self.arrivals == length => self.end_batch(cx),
            PrunedWindow::TimeBatch { .. } if self.timer.is_none() => self.schedule(cx),
            _ => {}
        }
    }

    fn schedule(&mut self, cx: Cx<'_>) {
        if let PrunedWindow::TimeBatch { period, .. } = self.plan.window {
            let reference = *self.reference.get_or_insert(cx.now());
            self.timer = Some(cx.schedule(period.next_boundary(reference, cx.now()), Port::own(0)));
        }
    }

    #[inline(never)]
    fn end_batch(&mut self, cx: Cx<'_>) {
        let (plan, keyed) = (&*self.plan, self.plan.key.is_some());
        self.ended.groups.iter().for_each(|group| self.ended.state.reset(*group as usize));
        self.ended.groups.retain(|group| if keyed { !self.groups[*group] } else { self.filling.groups.is_empty() });
        for group in self.filling.groups.iter().chain(&self.ended.groups) {
            self.outbox.select(cx, plan, &mut self.filling.state, *group, key_of(plan, &self.groups, *group), &mut []);
        }
        if keyed {
            self.ended.groups.iter().for_each(|group| _ = self.groups.remove(*group));
            self.filling.groups.iter().for_each(|group| self.groups[*group] = false);
        }
        self.ended.groups.clear();
        std::mem::swap(&mut self.filling, &mut self.ended);
        self.outbox.deliver(cx, plan);
        (self.arrivals, self.timer) = (0, None);
        if !self.ended.groups.is_empty() {
            self.schedule(cx);
        }
    }
}

impl Operator for Batched {
    fn start(&mut self, cx: Cx<'_>) {
        self.filter = cx.add_filter(&self.plan.source, None, Port::own(0));
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, signal: Signal<'_>) {
        match signal {
            Signal::Event(row) => self.arrive(cx, row),
            _ => self.end_batch(cx),
        }
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
        self.timer.take().inspect(|timer| cx.cancel(*timer));
    }

    /// As in Esper: the groups of the rows that wait, with the aggregates of the batch that ended last.
    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let plan = &*self.plan;
        for group in if plan.key.is_some() { &self.filling.groups[..] } else { &[0] } {
            self.outbox.select(cx, plan, &mut self.ended.state, *group, key_of(plan, &self.groups, *group), &mut []);
        }
        self.outbox.take()
    }
}
