//! Whether an answer is the expected one.

use serde_json::{Number, Value as Json};

use super::Trial;
use crate::step::{Answer, Batch};

/// Sums that are taken in another order differ in their last digits, and may miss zero by a little.
const RELATIVE_TOLERANCE: f64 = 1e-9;
const TOLERANCE_AT_ZERO: f64 = 1e-9;

pub(super) fn agrees(trial: &Trial, got: &Answer) -> bool {
    let (expected, any_order) = (&trial.expected, trial.any_order);
    let same_rows = |expected: &[Json], got: &[Json]| same_items(expected, got, any_order, same_value);
    let same_batch = |expected: &&Batch, got: &&Batch| {
        expected.statement == got.statement
            && same_rows(&expected.entering, &got.entering)
            && same_rows(&expected.leaving, &got.leaving)
    };
    same_error(expected.error.as_deref(), got.error.as_deref())
        && same_items(&by_statement(expected), &by_statement(got), any_order, same_batch)
        && same_rows(expected.rows.as_deref().unwrap_or_default(), got.rows.as_deref().unwrap_or_default())
}

/// EPL does not say which of two statements reports first.
fn by_statement(answer: &Answer) -> Vec<&Batch> {
    let mut batches = Vec::from_iter(&answer.batches);
    batches.sort_by_key(|batch| &batch.statement);
    batches
}

/// A missing feature must not pass for a right refusal.
fn same_error(expected: Option<&str>, got: Option<&str>) -> bool {
    let (Some(part), Some(message)) = (expected, got) else { return expected == got };
    message.contains(part) && message.starts_with("unsupported") == part.starts_with("unsupported")
}

fn same_items<T>(expected: &[T], got: &[T], any_order: bool, same: impl Fn(&T, &T) -> bool) -> bool {
    let mut unmatched = Vec::from_iter(got);
    let mut take_match = |item| {
        let candidates = if any_order { unmatched.len() } else { 1 };
        let position = unmatched.iter().take(candidates).position(|other| same(item, other));
        position.map(|position| unmatched.remove(position)).is_some()
    };
    expected.len() == got.len() && expected.iter().all(&mut take_match)
}

fn same_value(expected: &Json, got: &Json) -> bool {
    match (expected, got) {
        // Indexing gives null for a missing key.
        (Json::Object(a), Json::Object(b)) => a.keys().chain(b.keys()).all(|key| same_value(&expected[key], &got[key])),
        (Json::Array(expected), Json::Array(got)) => same_items(expected, got, false, same_value),
        (Json::Number(expected), Json::Number(got)) => same_number(expected, got),
        _ => expected == got,
    }
}

/// A whole number equals only itself: `3` is not `3.0`, so a case also holds the types of its columns.
fn same_number(expected: &Number, got: &Number) -> bool {
    let fractional = |number: &Number| number.as_f64().filter(|_| number.is_f64());
    match (fractional(expected), fractional(got)) {
        (Some(a), Some(b)) if a == 0.0 || b == 0.0 => (a - b).abs() <= TOLERANCE_AT_ZERO,
        (Some(a), Some(b)) => (a - b).abs() <= RELATIVE_TOLERANCE * a.abs(),
        _ => expected == got,
    }
}
