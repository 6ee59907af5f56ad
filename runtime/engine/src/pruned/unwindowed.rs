//! No window: each row is projected, or added to aggregates that never forget.

use std::rc::Rc;

use tickweir_compiler::plan::{Beside, InputId, Keyed, Pruned, UseId};
use tickweir_vm::{Frame, Row, State};

use super::{NO_GROUP, group_of, listen};
use crate::collections::{KeyTable, Probe};
use crate::dispatch::FilterHandle;
use crate::input::Delta;
use crate::instance::{Cx, Operator};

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

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        match &self.plan.beside {
            Some(beside) => match beside.rows {
                Keyed::Table(table) => select_beside_table(cx, &self.plan, beside, table, row),
                Keyed::Latest(input) => select_beside_latest(cx, &self.plan, beside, input, row),
            },
            None => self.aggregate(cx, row),
        }
    }

    #[inline(always)]
    fn aggregate(&mut self, cx: Cx<'_>, row: &Row) {
        let plan = &*self.plan;
        let group =
            self.keys.as_mut().map_or(0, |keys| group_of(cx, plan, keys, row, |groups| self.state.reserve(groups)));
        if group != NO_GROUP {
            let frame = Frame { row: Some(row), state: Some(&mut self.state), group, ..cx.frame() };
            cx.report(cx.outbox().run_alone(cx, plan, &plan.enter, frame));
        }
    }
}

#[inline(always)]
fn select_beside_table(cx: Cx<'_>, plan: &Pruned, beside: &Beside, table: UseId, row: &Row) {
    let (rows, key) = (cx.store(table).rows.borrow(), Probe::of_columns(row.values(), &beside.key));
    let passed = write_beside(cx, plan, beside, row, rows.by_primary_key(key));
    // Delivering the result may change the table.
    drop(rows);
    if passed {
        cx.outbox().deliver_alone(cx, plan);
    }
}

#[inline(always)]
fn select_beside_latest(cx: Cx<'_>, plan: &Pruned, beside: &Beside, input: InputId, row: &Row) {
    let passed = cx.site.inputs()[input.0 as usize].with_latest(
        Probe::of_columns(row.values(), &beside.key),
        #[inline(always)]
        |found| write_beside(cx, plan, beside, row, found),
    );
    if passed {
        cx.outbox().deliver_alone(cx, plan);
    }
}

/// Whether there is a result to deliver.
#[inline(always)]
fn write_beside(cx: Cx<'_>, plan: &Pruned, beside: &Beside, row: &Row, found: Option<&Row>) -> bool {
    let other = match (found, &beside.absent) {
        (Some(found), _) => found.values(),
        (None, Some(nulls)) => nulls,
        (None, None) => return false,
    };
    cx.outbox().write_alone(cx, &plan.enter, Frame { row: Some(row), other, ..cx.frame() })
}

impl Operator for Unwindowed {
    fn start(&mut self, cx: Cx<'_>) {
        self.state.reserve(1);
        self.filter = listen(cx, &self.plan);
    }

    fn update(&mut self, cx: Cx<'_>, _: usize, delta: &Delta) {
        let mut outbox = cx.outbox();
        for row in &delta.entering {
            cx.report(outbox.run(&self.plan.enter, Frame { row: Some(row), ..cx.frame() }));
        }
    }

    fn settle(&mut self, cx: Cx<'_>) {
        cx.outbox().deliver(cx, &self.plan);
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
