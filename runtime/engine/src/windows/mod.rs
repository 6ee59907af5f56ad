//! Windows and the other views. Each turns deltas into deltas, and says when it next needs the clock.

mod sliding;

use tickweir_compiler::plan::{Previous, View};
use tickweir_vm::{Row, Value};

use crate::input::Updates;
use crate::instance::Cx;

pub(crate) trait Window {
    /// `leaving` holds rows that something before this window has dropped, such as a delete from a named window.
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates);

    fn deadline(&self) -> Option<i64> {
        None
    }

    /// Called for as long as the deadline is not later than the clock, so it must move the deadline on.
    fn expire(&mut self, _cx: Cx<'_>, _out: &mut Updates) {}

    /// What it holds. `upstream` gives the same of what feeds it.
    fn rows(&self, cx: Cx<'_>, upstream: &dyn Fn() -> Vec<Row>) -> Vec<Row>;

    /// Answers `prev` or one of its kin for `row`, which has just entered.
    fn previous(&self, _cx: Cx<'_>, _row: &Row, _kind: Previous, _index: usize) -> Value {
        Value::NULL
    }
}

/// The windows that the embedding program has registered.
#[derive(Default)]
pub(crate) struct UserWindows {}

pub(crate) fn build(cx: Cx<'_>, view: &View) -> Box<dyn Window> {
    match view {
        View::Recognize(plan) => Box::new(crate::recognize::Recognizer::new(cx, plan)),
        View::Length(length) => {
            Box::new(sliding::Sliding::new(cx.scalar(length, &[]).as_i64().unwrap_or(1) as usize, None))
        }
        View::Time(period) => Box::new(sliding::Sliding::new(usize::MAX, cx.period(period, &[]))),
        _ => Box::new(sliding::Sliding::new(usize::MAX, None)),
    }
}
