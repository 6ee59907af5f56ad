//! No window: each event is projected, or added to aggregates that never forget.

use std::rc::Rc;

use tickweir_compiler::plan::Pruned;
use tickweir_vm::{Frame, Row, State};

use super::{NO_GROUP, group_of};
use crate::collections::KeyTable;
use crate::dispatch::FilterHandle;
use crate::instance::{Cx, Operator, Port};

pub(crate) struct Unwindowed {
    plan: Rc<Pruned>,
    state: State,
    /// Only with a `group by`.
    keys: Option<Box<KeyTable<()>>>,
    filter: FilterHandle,
}

impl Unwindowed {
    pub fn new(plan: &Rc<Pruned>) -> Self {
        let keys = plan.key.is_some().then(Box::default);
        Self { plan: plan.clone(), state: State::new(&plan.layout), keys, filter: FilterHandle::default() }
    }

    #[inline(never)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        let plan = &*self.plan;
        let group =
            self.keys.as_mut().map_or(0, |keys| group_of(cx, plan, keys, row, |groups| self.state.reserve(groups)));
        if group != NO_GROUP {
            let frame = Frame { row: Some(row), state: Some(&mut self.state), group, ..cx.frame() };
            cx.report(cx.outbox().run_alone(cx, plan, &plan.enter, frame));
        }
    }
}

impl Operator for Unwindowed {
    fn start(&mut self, cx: Cx<'_>) {
        self.state.reserve(1);
        self.filter = cx.add_filter(&self.plan.source, None, Port::own(0));
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
    }

    /// No row is kept, so as in Esper there is a result only where it needs none.
    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let mut outbox = cx.outbox();
        if self.keys.is_none() {
            outbox.select(cx, &self.plan, (&mut self.state, 0), &[], &mut []);
        }
        outbox.take(&self.plan)
    }
}
