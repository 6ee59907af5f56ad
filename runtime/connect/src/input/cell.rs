//! The text of one cell as a value of a given type.

use tickweir::{Decimal, Type, Value};

use crate::json;
use crate::time::Time;

/// How programs write a missing value. In a column of text, these are text.
pub(super) fn is_missing(text: &str) -> bool {
    matches!(text, "" | "NA" | "N/A" | "n/a" | "#N/A" | "null" | "NULL" | "None" | "\\N")
}

/// Only what a decimal holds exactly.
pub(crate) fn decimal(text: &str) -> Option<Decimal> {
    let exact = if text.contains(['e', 'E']) { Decimal::from_scientific(text) } else { Decimal::from_str_exact(text) };
    exact.ok().filter(|_| !text.contains('_'))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)].iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, truth)| *truth)
}

/// A value that `ty` can coerce, if the text spells one.
#[inline]
pub(super) fn parse(text: &str, ty: &Type) -> Option<Value> {
    match ty {
        Type::String | Type::Char if !text.is_empty() => Some(text.into()),
        Type::Double if let Ok(number) = text.parse::<f64>() => Some(number.into()),
        Type::Long if let Ok(whole) = text.parse::<i64>() => Some(whole.into()),
        _ => parse_rarer(text.trim(), ty),
    }
}

fn parse_rarer(text: &str, ty: &Type) -> Option<Value> {
    // Spreadsheets and data frames write whole numbers as 100.0 or 1E+3.
    let whole = || decimal(text).filter(Decimal::is_integer).map(|number| number.normalize());
    let long = || i64::try_from(whole()?.mantissa()).ok();
    match ty {
        _ if is_missing(text) => Some(Value::NULL),
        Type::Bool if matches!(text, "0" | "1") => Some((text == "1").into()),
        Type::Bool => boolean(text).map(Value::from),
        Type::Long | Type::Date => long().or_else(|| Some(Time::from_iso(text)?.millis)).map(Value::from),
        Type::Byte | Type::Short | Type::Int => long().map(Value::from),
        Type::Float => text.parse::<f32>().ok().map(Value::from),
        Type::Double => text.parse::<f64>().ok().map(Value::from),
        Type::Decimal => decimal(text).map(Value::from),
        Type::BigInt => whole().map(Value::big_int),
        _ => match json::parse(text.as_bytes()) {
            Ok(nested) => Some(json::to_value(&nested, ty)),
            Err(_) => (*ty == Type::Object).then(|| text.into()),
        },
    }
}

/// Whether it is a number as people write one: `1,5`, `1,234.50`, `$12` or `5%`.
pub(super) fn is_decorated_number(text: &str) -> bool {
    let is_decoration = |letter| ",'’$€£¥%()\u{a0}\u{202f}\u{2212}".contains(letter);
    text.contains(is_decoration)
        && text.contains(|letter: char| letter.is_ascii_digit())
        && text.chars().all(|letter| is_decoration(letter) || "0123456789.+- ".contains(letter))
}

/// Why the text is no value of the type.
pub(super) fn complaint(text: &str, ty: &Type) -> String {
    let advice = if ty.is_numeric() && is_decorated_number(text) {
        "; write numbers with a decimal point, and no grouping or unit"
    } else {
        ""
    };
    format!("does not fit type {ty}{advice}")
}
