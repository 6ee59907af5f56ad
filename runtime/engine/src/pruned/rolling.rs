//! A length window whose every row is in the one group, so that a single kernel swaps the oldest row for the newest.

use std::rc::Rc;

use tickweir_compiler::plan::Pruned;
use tickweir_vm::{Frame, Kernel, Row, State, prefetch};

use super::ring::Ring;
use crate::dispatch::FilterHandle;
use crate::instance::{Cx, Operator, Port};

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
        let (kernel, saved) = if self.ring.is_full() {
            (&self.replace, self.ring.rotate())
        } else {
            (&self.plan.enter, self.ring.push())
        };
        let frame = Frame { row: Some(row), saved, state: Some(&mut self.state), ..cx.frame() };
        cx.report(cx.outbox().run_alone(cx, &self.plan, kernel, frame));
    }
}

impl Operator for Rolling {
    fn start(&mut self, cx: Cx<'_>) {
        self.state.reserve(1);
        self.filter = cx.add_filter(&self.plan.source, None, Port::own(0));
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let (plan, mut outbox) = (&*self.plan, cx.outbox());
        if plan.per_group {
            outbox.select(cx, plan, (&mut self.state, 0), &[], &mut []);
        } else {
            (0..self.ring.len())
                .for_each(|index| outbox.select(cx, plan, (&mut self.state, 0), &[], self.ring.entry(index)));
        }
        outbox.take(plan)
    }
}
