//! Derived views, such as `#size` and `#uni`: one row of aggregates, which each change replaces.

use std::rc::Rc;

use tickweir_compiler::plan;
use tickweir_vm::{Frame, Row, Value};

use super::Window;
use super::totals::Totals;
use crate::collections::OwnedKey;
use crate::input::Updates;
use crate::instance::Cx;

pub(super) struct Derived {
    plan: Rc<plan::Derived>,
    totals: Totals,
    group: OwnedKey,
    current: Option<Row>,
    /// The row that leaves next. At first it is the one of no rows, which never entered.
    posted: Option<Row>,
}

impl Derived {
    pub fn new(cx: Cx<'_>, plan: &Rc<plan::Derived>, group: &[Value]) -> Self {
        let (totals, group) = (Totals::new(&plan.totals), group.iter().cloned().collect());
        let mut view = Self { plan: plan.clone(), totals, group, current: None, posted: None };
        view.compute(cx);
        view.posted = view.current.clone();
        view
    }

    fn compute(&mut self, cx: Cx<'_>) {
        let frame = Frame { other: &self.group, state: Some(&mut self.totals.state), ..cx.frame() };
        self.current = cx.select(&self.plan.select, &self.plan.shape, frame);
    }
}

impl Window for Derived {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        entering.iter().for_each(|row| self.totals.enter(cx, row));
        leaving.iter().for_each(|row| self.totals.leave(cx, row));
        self.compute(cx);
        let Some(current) = &self.current else { return };
        if self.plan.only_changes && self.posted.as_ref().is_some_and(|old| old.values()[0] == current.values()[0]) {
            return;
        }
        let delta = out.post();
        delta.entering.push(current.clone());
        delta.leaving.extend(self.posted.replace(current.clone()).filter(|_| self.plan.retracts));
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.current.iter().cloned().collect()
    }
}
