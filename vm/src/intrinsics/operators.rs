//! Operators on the values that do not fit a machine register.

use std::cell::RefCell;

use crate::bytecode::Test;
use crate::extent::check_string;
use crate::{Decimal, Fault, Function, Period, Type, Value, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    /// With the places that Java gives the result, as far as they fit. `None` on overflow, or for a divisor of zero.
    pub(crate) fn on_decimals(self, lhs: Decimal, rhs: Decimal) -> Option<Decimal> {
        let (mut result, places) = match self {
            Arithmetic::Add => (lhs.checked_add(rhs)?, lhs.scale().max(rhs.scale())),
            Arithmetic::Subtract => (lhs.checked_sub(rhs)?, lhs.scale().max(rhs.scale())),
            Arithmetic::Multiply => (lhs.checked_mul(rhs)?, lhs.scale() + rhs.scale()),
            Arithmetic::Divide => (lhs.checked_div(rhs)?, lhs.scale().saturating_sub(rhs.scale())),
            Arithmetic::Remainder => (lhs.checked_rem(rhs)?, 0),
        };
        // The library drops places where an operand or the result is zero.
        result.rescale(places.clamp(result.scale(), Decimal::MAX_SCALE));
        Some(result)
    }
}

/// Arithmetic on two decimals, or when `whole`, on two big integers.
pub fn decimal_arithmetic(op: Arithmetic, whole: bool) -> Function {
    Function::new(&format!("decimal_{op:?}").to_lowercase(), move |operands| {
        let [lhs, rhs] = [0, 1].map(|side| operands[side].as_decimal().unwrap_or_default());
        if matches!(op, Arithmetic::Divide | Arithmetic::Remainder) && rhs.is_zero() {
            return Err(Fault::division_by_zero());
        }
        let result = op.on_decimals(lhs, rhs);
        result.map(if whole { Value::big_int } else { <Value as From<Decimal>>::from }).ok_or_else(Fault::overflow)
    })
}

pub fn float_remainder() -> Function {
    Function::new("remainder", |operands| Ok(operands[0].as_f64().zip(operands[1].as_f64()).map(|(a, b)| a % b).into()))
}

/// Whether `test` holds of two values that are not null. Numbers of different types compare by size.
pub fn holds(test: Test, lhs: &Value, rhs: &Value) -> bool {
    match (test, lhs.view(), rhs.view()) {
        (Test::Equal | Test::NotEqual, _, _) => {
            let same = lhs == rhs || (lhs.as_f64().is_some() && rhs.as_f64().is_some() && lhs.compare(rhs).is_eq());
            same == (test == Test::Equal)
        }
        (_, View::Float(_) | View::Double(_), _) | (_, _, View::Float(_) | View::Double(_)) => {
            lhs.as_f64().zip(rhs.as_f64()).is_some_and(|(lhs, rhs)| test.holds(lhs, rhs))
        }
        _ => test.holds(lhs.compare(rhs), std::cmp::Ordering::Equal),
    }
}

pub fn compare(test: Test) -> Function {
    Function::new(&format!("{test:?}").to_lowercase(), move |operands| {
        Ok(holds(test, &operands[0], &operands[1]).into())
    })
}

/// `value op any (…)` or `value op all (…)` over a list, or the keys of a map, in three-valued logic.
pub fn quantify(test: Test, all: bool) -> Function {
    // As in Esper, `< any` and its kin are unknown only if no two values could be compared.
    let passes_over_nulls = !all && !matches!(test, Test::Equal | Test::NotEqual);
    Function::new(if all { "all" } else { "any" }, move |operands| {
        let value = &operands[0];
        let decide = |candidates: &mut dyn Iterator<Item = &Value>| {
            let (mut unknown, mut compared) = (false, false);
            for candidate in candidates {
                if value.is_null() || candidate.is_null() {
                    unknown = true;
                } else if holds(test, value, candidate) != all {
                    return Some(!all);
                } else {
                    compared = true;
                }
            }
            (!unknown || (compared && passes_over_nulls)).then_some(all)
        };
        Ok(Value::from(match operands[1].view() {
            View::List(items) => decide(&mut items.iter()),
            View::Map(map) => decide(&mut map.keys()),
            _ => decide(&mut std::iter::empty()),
        }))
    })
}

/// `value in (…)` for a long list of constants of the value's type.
pub fn member_of(constants: impl IntoIterator<Item = Value>) -> Function {
    let set: hashbrown::HashSet<Value> = constants.into_iter().collect();
    let absent = if set.contains(&Value::NULL) { None } else { Some(false) };
    Function::new("member_of", move |operands| Ok(if set.contains(&operands[0]) { Some(true) } else { absent }.into()))
}

pub fn concatenate() -> Function {
    // The buffer is kept, so that a result short enough to be inline allocates nothing.
    let buffer = RefCell::new(String::new());
    Function::new("concatenate", move |parts| {
        let (parts, mut text) = (parts.iter().filter_map(Value::as_str), buffer.borrow_mut());
        check_string(parts.clone().map(str::len).sum())?;
        text.clear();
        text.extend(parts);
        Ok(text.as_str().into())
    })
}

pub fn coerce(ty: Type) -> Function {
    Function::new(&format!("to {ty}"), move |operands| ty.coerce(&operands[0]))
}

/// Makes a [`Period`] of whole months and a number of milliseconds, which is rounded.
pub fn period() -> Function {
    Function::new("period", |operands| match (operands[0].as_i64(), operands[1].as_f64()) {
        (Some(months), Some(millis)) if !millis.is_nan() => Ok(Period { months, millis: millis.round() as i64 }.into()),
        _ => Err(Fault::new("a time period is not a number")),
    })
}

/// The clock counts milliseconds, so microseconds are rounded up: a period is never shorter than it was written.
pub fn whole_millis() -> Function {
    Function::new("whole_millis", |operands| Ok(operands[0].as_f64().map(|micros| (micros / 1000.0).ceil()).into()))
}

/// The milliseconds in a period that begins at an instant.
pub fn period_length() -> Function {
    Function::new("period_length", |operands| {
        let length = |(period, start): (Period, i64)| period.after(start).saturating_sub(start);
        Ok(Period::from_value(&operands[0]).zip(operands[1].as_i64()).map(length).into())
    })
}
