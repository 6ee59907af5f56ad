//! Checks running aggregates against their exact values, found anew from the window with fractions of any size.
//!
//! It applies to a program with two statements over one window: `members` reports each value `x` that enters or leaves,
//! and `totals` has aggregates of them, in columns that are named after what they hold. Both may be grouped by `key1`.

use std::collections::HashMap;

use num::{BigInt, BigRational as Exact, FromPrimitive, Signed, ToPrimitive, Zero};
use tickweir::{Row, Value, View};

use crate::run::Outcome;

/// The error allowed, as a share of the largest magnitude in the window.
const BOUND: f64 = 1e-12;

/// Deviations are promised only while squares neither overflow nor vanish, and sums only while no part of them overflows.
const SQUARABLE: std::ops::Range<f64> = 1e-140..1e150;
const SUMMABLE: f64 = 1e300;

const MOMENTS: [&str; 4] = ["total", "mean", "distance", "deviation"];

/// An error has the position of its step.
pub(crate) fn check(outcomes: &[Outcome]) -> Result<(), (usize, String)> {
    let mut groups = HashMap::<Value, Vec<Value>>::new();
    let cell = |row: &Row, name| row.get(name).cloned().unwrap_or_default();
    for (step, outcome) in outcomes.iter().enumerate().take_while(|(_, outcome)| outcome.error.is_none()) {
        let batches = |name: &'static str| outcome.batches.iter().filter(move |batch| &*batch.statement == name);
        for batch in batches("members") {
            for row in &batch.entering {
                groups.entry(cell(row, "key1")).or_default().push(cell(row, "x"));
            }
            for row in &batch.leaving {
                let held = groups.entry(cell(row, "key1")).or_default();
                let position = held.iter().position(|value| *value == cell(row, "x"));
                held.remove(position.ok_or_else(|| (step, format!("{row:?} leaves, but never entered")))?);
            }
        }
        let mut checked = Vec::new();
        for row in batches("totals").flat_map(|batch| &batch.entering).rev() {
            // Only a group's last result is of the window as it is now.
            let key = cell(row, "key1");
            if !checked.contains(&key) {
                let values = Vec::from_iter(groups.get(&key).into_iter().flatten().filter(|it| !it.is_null()).cloned());
                let wrong = row.cells().find(|(name, got)| !is_right(name, got, &values));
                wrong.map_or(Ok(()), |(name, got)| Err((step, format!("{name} of {values:?} is not {got:?}"))))?;
                checked.push(key);
            }
        }
    }
    Ok(())
}

fn is_right(aggregate: &str, got: &Value, values: &[Value]) -> bool {
    let count = |count: usize| *got == Value::from(count as i64);
    let extreme = |extreme: Option<&Value>| got == extreme.unwrap_or(&Value::NULL);
    match aggregate {
        "n" => count(values.len()),
        "kinds" => count(values.iter().enumerate().filter(|(at, value)| !values[..*at].contains(value)).count()),
        "least" => extreme(values.iter().min_by(|a, b| a.compare(b))),
        "greatest" => extreme(values.iter().max_by(|a, b| a.compare(b))),
        "middle" => is_median(got, values),
        // The key, or a column whose name was lost in shrinking.
        _ if !MOMENTS.contains(&aggregate) => true,
        _ if values.is_empty() || (aggregate == "deviation" && values.len() == 1) => got.is_null(),
        _ => match values.iter().map(exact).collect::<Option<Vec<_>>>() {
            Some(exact) => is_moment(aggregate, got, &exact),
            None => is_non_finite_moment(aggregate, got, values),
        },
    }
}

fn exact(value: &Value) -> Option<Exact> {
    if let View::Int(whole) = value.view() {
        Some(BigInt::from(whole).into())
    } else {
        Exact::from_f64(value.as_f64()?)
    }
}

fn is_moment(aggregate: &str, got: &Value, values: &[Exact]) -> bool {
    let rounded = |exact: &Exact| exact.to_f64().unwrap_or(f64::NAN);
    let magnitude = values.iter().map(|value| rounded(value).abs()).fold(0.0, f64::max);
    let count = |less: usize| Exact::from(BigInt::from(values.len() - less));
    let total: Exact = values.iter().sum();
    let mean = &total / count(0);
    let distances = || values.iter().map(|value| (value - &mean).abs());
    let expected = match aggregate {
        "total" if matches!(got.view(), View::Int(_)) => return exact(got) == Some(total),
        _ if magnitude > SUMMABLE => return true,
        "total" => rounded(&total),
        "mean" => rounded(&mean),
        "distance" => rounded(&(distances().sum::<Exact>() / count(0))),
        "deviation" if !SQUARABLE.contains(&magnitude) && !magnitude.is_zero() => return true,
        "deviation" => rounded(&(distances().map(|distance| &distance * &distance).sum::<Exact>() / count(1))).sqrt(),
        _ => unreachable!("`{aggregate}` is not a moment"),
    };
    is_near(got, expected, magnitude)
}

/// Infinities and NaNs add up as IEEE 754 says, whatever the finite values are, and leave no spread to speak of.
fn is_non_finite_moment(aggregate: &str, got: &Value, values: &[Value]) -> bool {
    let total: f64 = values.iter().filter_map(Value::as_f64).filter(|value| !value.is_finite()).sum();
    if matches!(aggregate, "total" | "mean") {
        *got == total.into()
    } else {
        got.as_f64().is_some_and(|it| !it.is_finite())
    }
}

fn is_median(got: &Value, values: &[Value]) -> bool {
    let mut numbers = Vec::from_iter(values.iter().filter_map(Value::as_f64).filter(|number| !number.is_nan()));
    numbers.sort_by(f64::total_cmp);
    let Some(&high) = numbers.get(numbers.len() / 2) else { return got.is_null() };
    let low = numbers[(numbers.len() - 1) / 2];
    let middle = low.midpoint(high);
    if middle.is_finite() { is_near(got, middle, low.abs().max(high.abs())) } else { *got == middle.into() }
}

fn is_near(got: &Value, expected: f64, magnitude: f64) -> bool {
    got.as_f64().is_some_and(|got| (got - expected).abs() <= BOUND * magnitude + f64::MIN_POSITIVE)
}
