//! One view feeding another.

use tickweir_compiler::plan::Previous;
use tickweir_vm::{Row, Value};

use super::{Window, is_due};
use crate::input::Updates;
use crate::instance::Cx;

pub(super) struct Chain {
    first: Box<dyn Window>,
    second: Box<dyn Window>,
    between: Updates,
}

impl Chain {
    pub fn new(first: Box<dyn Window>, second: Box<dyn Window>) -> Self {
        Self { first, second, between: Updates::default() }
    }

    fn pass_on(&mut self, cx: Cx<'_>, out: &mut Updates) {
        for delta in self.between.posted() {
            self.second.update(cx, &delta.entering, &delta.leaving, out);
        }
        self.between.clear();
    }
}

impl Window for Chain {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.first.update(cx, entering, leaving, &mut self.between);
        self.pass_on(cx, out);
    }

    fn deadline(&self) -> Option<i64> {
        self.first.deadline().into_iter().chain(self.second.deadline()).min()
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        if is_due(&*self.first, cx) {
            self.first.expire(cx, &mut self.between);
            self.pass_on(cx, out);
        } else {
            self.second.expire(cx, out);
        }
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.first.reconsider(cx);
        self.second.reconsider(cx);
    }

    fn rows(&self, cx: Cx<'_>, upstream: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.second.rows(cx, &|| self.first.rows(cx, upstream))
    }

    fn previous(&self, cx: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.second.previous(cx, row, kind, index)
    }
}
