//! The boxed numbers and `Boolean`. Text that is no number parses to null.

use super::math::{larger, smaller};
use super::{Method, exact, methods};
use crate::Value;

macro_rules! integer_class {
    ($int:ty, $parse:ident) => {
        methods! {
            MAX_VALUE() -> $int = <$int>::MAX;
            MIN_VALUE() -> $int = <$int>::MIN;
            new(x: $int) -> $int = x;
            new(text: &str) -> Option<$int> = text.parse().ok();
            valueOf(x: $int) -> $int = x;
            valueOf(text: &str) -> Option<$int> = text.parse().ok();
            valueOf(text: &str, radix: i32) -> Option<$int> = parse_whole(text, radix);
            $parse(text: &str) -> Option<$int> = text.parse().ok();
            $parse(text: &str, radix: i32) -> Option<$int> = parse_whole(text, radix);
            toString(x: $int) -> String = x.to_string();
            toBinaryString(x: $int) -> String = format!("{x:b}");
            toOctalString(x: $int) -> String = format!("{x:o}");
            toHexString(x: $int) -> String = format!("{x:x}");
            compare(a: $int, b: $int) -> i32 = a.cmp(&b) as i32;
            signum(x: $int) -> i32 = x.cmp(&0) as i32;
            bitCount(x: $int) -> i32 = x.count_ones() as i32;
            max(a: $int, b: $int) -> $int = a.max(b);
            min(a: $int, b: $int) -> $int = a.min(b);
            sum(a: $int, b: $int) -> $int = exact(a.checked_add(b))?;
        }
    };
}

macro_rules! floating_class {
    ($float:ty, $parse:ident) => {
        methods! {
            MAX_VALUE() -> $float = <$float>::MAX;
            MIN_VALUE() -> $float = <$float>::from_bits(1);
            NaN() -> $float = <$float>::NAN;
            POSITIVE_INFINITY() -> $float = <$float>::INFINITY;
            NEGATIVE_INFINITY() -> $float = <$float>::NEG_INFINITY;
            new(x: $float) -> $float = x;
            new(text: &str) -> Option<$float> = parse_floating(text);
            valueOf(x: $float) -> $float = x;
            valueOf(text: &str) -> Option<$float> = parse_floating(text);
            $parse(text: &str) -> Option<$float> = parse_floating(text);
            toString(x: $float) -> String = Value::from(x).to_string();
            compare(a: $float, b: $float) -> i32 = Value::from(a).compare(&b.into()) as i32;
            isNaN(x: $float) -> bool = x.is_nan();
            isInfinite(x: $float) -> bool = x.is_infinite();
            isFinite(x: $float) -> bool = x.is_finite();
            max(a: $float, b: $float) -> $float = larger(a as f64, b as f64) as $float;
            min(a: $float, b: $float) -> $float = smaller(a as f64, b as f64) as $float;
            sum(a: $float, b: $float) -> $float = a + b;
        }
    };
}

pub const BYTE: &[Method] = integer_class!(i8, parseByte);
pub const SHORT: &[Method] = integer_class!(i16, parseShort);
pub const INTEGER: &[Method] = integer_class!(i32, parseInt);
pub const LONG: &[Method] = integer_class!(i64, parseLong);
pub const FLOAT: &[Method] = floating_class!(f32, parseFloat);
pub const DOUBLE: &[Method] = floating_class!(f64, parseDouble);

pub const FLOATING: &[Method] = methods! {
    isNaN(x: f64) -> bool = x.is_nan();
    isInfinite(x: f64) -> bool = x.is_infinite();
};

pub const BOOLEAN: &[Method] = methods! {
    TRUE() -> bool = true;
    FALSE() -> bool = false;
    new(truth: bool) -> bool = truth;
    valueOf(truth: bool) -> bool = truth;
    valueOf(text: &str) -> bool = text.eq_ignore_ascii_case("true");
    parseBoolean(text: &str) -> bool = text.eq_ignore_ascii_case("true");
    toString(truth: bool) -> String = truth.to_string();
    compare(a: bool, b: bool) -> i32 = a.cmp(&b) as i32;
};

fn parse_whole<T: TryFrom<i64>>(text: &str, radix: i32) -> Option<T> {
    let radix = (2..=36).contains(&radix).then_some(radix as u32)?;
    i64::from_str_radix(text, radix).ok()?.try_into().ok()
}

/// Java allows spaces around the number and a type letter after it, but only one spelling of NaN and of infinity.
pub fn parse_floating<T: std::str::FromStr>(text: &str) -> Option<T> {
    let text = text.trim();
    let number = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
    let unsigned = number.trim_start_matches(['+', '-']);
    let is_spelled_right = !unsigned.starts_with(char::is_alphabetic) || matches!(unsigned, "NaN" | "Infinity");
    number.parse().ok().filter(|_| is_spelled_right)
}
