//! A length window whose every row is in the one group, so that a single kernel swaps the oldest row for the newest.

use std::rc::Rc;

use tickweir_compiler::plan::Pruned;
use tickweir_vm::{Frame, Kernel, Row, State, Value, prefetch};

use super::ring::Ring;
use super::{Outbox, listen};
use crate::dispatch::FilterHandle;
use crate::instance::{Cx, Operator};

/// Rule sets have thousands of these, so an event reads nothing of the plan: that would be one more cache miss.
#[repr(C)]
pub(crate) struct Rolling {
    replace: Kernel,
    ring: Ring,
    state: State,
    plan: Rc<Pruned>,
    filter: FilterHandle,
}

impl Rolling {
    pub fn new(plan: &Rc<Pruned>, replace: &Kernel) -> Self {
        let (ring, state) = (Ring::new(plan), State::new(&plan.layout));
        Self { replace: replace.clone(), ring, state, plan: plan.clone(), filter: FilterHandle::default() }
    }

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        // PERF: with 1,000 statements, each of these misses the cache. Asked for together, the misses overlap.
        prefetch(&*cx.site.params);
        self.state.prefetch();
        cx.site.deployed.listeners.prefetch();
        let (kernel, saved) = next_step(&mut self.ring, &self.plan.enter, &self.replace);
        let frame = Frame { row: Some(row), saved, state: Some(&mut self.state), ..cx.frame() };
        cx.report(cx.outbox().run_alone(cx, &self.plan, kernel, frame));
    }
}

/// The kernel for the next row, and the entry that it fills.
#[inline(always)]
pub(super) fn next_step<'a>(
    ring: &'a mut Ring,
    enter: &'a Kernel,
    replace: &'a Kernel,
) -> (&'a Kernel, &'a mut [Value]) {
    if ring.is_full() { (replace, ring.rotate()) } else { (enter, ring.push()) }
}

/// Adds the current results of one group.
pub(super) fn select_held(
    cx: Cx<'_>,
    plan: &Pruned,
    outbox: &mut Outbox,
    (state, group): (&mut State, u32),
    key: &[Value],
    ring: Option<&mut Ring>,
) {
    match ring.filter(|_| !plan.per_group) {
        Some(ring) => (0..ring.len()).for_each(|index| outbox.select(cx, plan, (state, group), key, ring.entry(index))),
        None => outbox.select(cx, plan, (state, group), key, &mut []),
    }
}

impl Operator for Rolling {
    fn start(&mut self, cx: Cx<'_>) {
        self.state.reserve(1);
        self.filter = listen(cx, &self.plan);
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let (plan, mut outbox) = (&*self.plan, cx.outbox());
        select_held(cx, plan, &mut outbox, (&mut self.state, 0), &[], Some(&mut self.ring));
        outbox.take(plan)
    }
}
