//! `#expr` and `#expr_batch`, where an expression decides. A change to a variable in it has it tried again at the
//! clock's next step.

use std::rc::Rc;

use tickweir_compiler::plan::{Expiry, Previous};
use tickweir_vm::{Frame, Row, Value};

use super::Window;
use super::batch::Batches;
use super::queue::RowQueue;
use super::totals::Totals;
use crate::input::Updates;
use crate::instance::Cx;

struct Condition {
    plan: Rc<Expiry>,
    totals: Totals,
    /// When a variable changed, if the condition has not been tried for that yet.
    stale_since: Option<i64>,
}

impl Condition {
    fn new(plan: &Rc<Expiry>) -> Self {
        Self { plan: plan.clone(), totals: Totals::new(&plan.totals), stale_since: None }
    }

    /// `rows` are noted with their times of arrival.
    fn holds(&mut self, cx: Cx<'_>, row: Option<&Row>, rows: &RowQueue<i64>, expired: usize) -> bool {
        let end = |end: Option<(&Row, &i64)>| end.map(|(row, time)| (row.clone(), *time)).unzip();
        let ((oldest, oldest_time), (newest, newest_time)) = (end(rows.oldest()), end(rows.newest()));
        let other: [Value; 1 + Expiry::PROPERTIES.len()] = [
            row.cloned().into(),
            Value::int(rows.len() as i64),
            Value::int(expired as i64),
            oldest.into(),
            oldest_time.into(),
            newest.into(),
            newest_time.into(),
        ];
        cx.run(&self.plan.condition, &mut Frame { other: &other, state: Some(&mut self.totals.state), ..cx.frame() })
    }
}

/// The oldest row leaves for as long as the condition is not true of it.
pub(super) struct ExprWindow {
    condition: Condition,
    rows: RowQueue<i64>,
}

impl ExprWindow {
    pub fn new(plan: &Rc<Expiry>) -> Self {
        Self { condition: Condition::new(plan), rows: RowQueue::default() }
    }
}

impl Window for ExprWindow {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        for row in entering {
            self.condition.totals.enter(cx, row);
            self.rows.push(row.clone(), cx.now());
            delta.entering.push(row.clone());
        }
        self.rows.remove_all(leaving, &mut delta.leaving);
        delta.leaving.iter().for_each(|row| self.condition.totals.leave(cx, row));
        let removed = delta.leaving.len();
        while let Some((oldest, _)) = self.rows.oldest()
            && !self.condition.holds(cx, Some(oldest), &self.rows, delta.leaving.len() - removed)
        {
            self.condition.totals.leave(cx, oldest);
            delta.leaving.extend(self.rows.pop());
        }
        out.retract_if_empty();
    }

    fn deadline(&self) -> Option<i64> {
        self.condition.stale_since
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.condition.stale_since = None;
        self.update(cx, &[], &[], out);
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.condition.stale_since.get_or_insert(cx.now());
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }
}

/// A batch ends when the condition is true of the row that arrives.
pub(super) struct ExprBatch {
    condition: Condition,
    includes_trigger: bool,
    batches: Batches<i64>,
}

impl ExprBatch {
    pub fn new(plan: &Rc<Expiry>, includes_trigger: bool) -> Self {
        Self { condition: Condition::new(plan), includes_trigger, batches: Batches::default() }
    }

    fn ends(&mut self, cx: Cx<'_>, row: Option<&Row>) -> bool {
        self.condition.holds(cx, row, &self.batches.waiting, 0)
    }

    /// The aggregates start again with the rows that stay behind.
    fn release(&mut self, cx: Cx<'_>, count: usize, out: &mut Updates) {
        self.batches.release(count, out);
        self.condition.totals.reset();
        self.batches.waiting.iter().for_each(|row| self.condition.totals.enter(cx, row));
    }
}

impl Window for ExprBatch {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        for row in leaving.iter().filter_map(|row| self.batches.waiting.remove(row)) {
            self.condition.totals.leave(cx, &row);
        }
        let mut count = (!leaving.is_empty() && self.ends(cx, None)).then_some(usize::MAX);
        for row in entering {
            self.condition.totals.enter(cx, row);
            self.batches.waiting.push(row.clone(), cx.now());
            if count.is_none() && self.ends(cx, Some(row)) {
                count = Some(if self.includes_trigger { usize::MAX } else { self.batches.waiting.len() - 1 });
            }
        }
        if let Some(count) = count {
            self.release(cx, count, out);
        }
    }

    fn deadline(&self) -> Option<i64> {
        self.condition.stale_since
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.condition.stale_since = None;
        if self.ends(cx, None) {
            self.release(cx, usize::MAX, out);
        }
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        self.condition.stale_since.get_or_insert(cx.now());
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.batches.waiting.to_vec()
    }

    fn previous(&self, _: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.batches.previous(row, kind, index)
    }
}
