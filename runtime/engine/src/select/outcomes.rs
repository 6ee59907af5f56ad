//! Results on their way out: `order by`, `limit` and `distinct`.

use std::cmp::Ordering;

use hashbrown::HashSet;
use tickweir_compiler::plan::Results;
use tickweir_vm::{Row, Value};

use super::results::Side;
use crate::input::Delta;
use crate::instance::Cx;

/// A result, and what it is ordered by.
pub(super) struct Outcome {
    pub row: Row,
    pub sort_key: Option<Row>,
}

impl Outcome {
    fn sort_key(&self) -> &[Value] {
        self.sort_key.as_ref().map_or(&[], Row::values)
    }
}

#[derive(Default)]
pub(super) struct Outcomes {
    pub entering: Vec<Outcome>,
    pub leaving: Vec<Outcome>,
}

impl Outcomes {
    /// Moves the rows to `batch`, arranged.
    #[inline]
    pub fn finish_into(&mut self, cx: Cx<'_>, plan: &Results, batch: &mut Delta) {
        for (outcomes, rows) in [(&mut self.entering, &mut batch.entering), (&mut self.leaving, &mut batch.leaving)] {
            if !outcomes.is_empty() {
                rows.extend(arranged(cx, plan, outcomes));
            }
        }
    }

    #[inline(always)]
    pub fn add(&mut self, side: Side, outcome: Option<Outcome>) {
        if let Some(outcome) = outcome {
            if side == Side::Entering { &mut self.entering } else { &mut self.leaving }.push(outcome);
        }
    }

    pub fn clear(&mut self) {
        self.entering.clear();
        self.leaving.clear();
    }
}

/// Takes the rows out of `outcomes`. As in Esper, `limit` counts the rows that `distinct` then drops.
#[inline]
pub(super) fn arranged(cx: Cx<'_>, plan: &Results, outcomes: &mut Vec<Outcome>) -> impl Iterator<Item = Row> {
    if !plan.order.is_empty() {
        outcomes.sort_by(|a, b| compare(a.sort_key(), b.sort_key(), &plan.order));
    }
    if let Some(limit) = plan.limit.as_ref().filter(|_| !outcomes.is_empty()) {
        // A count that is null or negative is no limit.
        let amount = |scalar| usize::try_from(cx.scalar(scalar, &[]).as_i64()?).ok();
        outcomes.drain(..limit.offset.as_ref().and_then(amount).unwrap_or(0).min(outcomes.len()));
        outcomes.truncate(amount(&limit.count).unwrap_or(usize::MAX));
    }
    if plan.distinct && outcomes.len() > 1 {
        let mut seen = HashSet::new();
        outcomes.retain(|outcome| seen.insert(Value::from(outcome.row.clone())));
    }
    outcomes.drain(..).map(|outcome| outcome.row)
}

fn compare(a: &[Value], b: &[Value], descending: &[bool]) -> Ordering {
    let parts = a.iter().zip(b).zip(descending);
    let mut orders = parts.map(|((a, b), descending)| if *descending { b.compare(a) } else { a.compare(b) });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
