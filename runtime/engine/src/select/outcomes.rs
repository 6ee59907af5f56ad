//! Results on their way out: `order by`, `limit` and `distinct`.

use std::cmp::Ordering;

use hashbrown::HashSet;
use smallvec::SmallVec;
use tickweir_compiler::plan::Results;
use tickweir_vm::{Row, Value};

use crate::input::Delta;
use crate::instance::Cx;

/// A result, and what it is ordered by.
pub(super) struct Outcome {
    pub row: Row,
    pub sort_key: SmallVec<[Value; 2]>,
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
        batch.entering.extend(arranged(cx, plan, &mut self.entering));
        batch.leaving.extend(arranged(cx, plan, &mut self.leaving));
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
        outcomes.sort_by(|a, b| compare(&a.sort_key, &b.sort_key, &plan.order));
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
