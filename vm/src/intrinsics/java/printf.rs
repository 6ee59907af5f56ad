//! `String.format`, with the conversions `s`, `b`, `c`, `d`, `o`, `x`, `e`, `f`, `n` and `%`.

use rust_decimal::RoundingStrategy;

use crate::extent::check_string;
use crate::{Fault, Function, Kind, Value};

/// The most that a width or a precision may be.
const WIDTH_MAX: usize = 10_000;

/// Takes the template, then what fills it.
pub fn printf() -> Function {
    Function::new("format", |operands| {
        let Some(template) = operands[0].as_str() else { return Ok(Value::NULL) };
        let filled = fill(template, &operands[1..]);
        let text = filled.ok_or_else(|| Fault::new(format!("the format {template:?} does not fit its arguments")))?;
        check_string(text.len()).map(|()| text.into())
    })
}

/// Stops early if the text grows too long.
fn fill(mut template: &str, arguments: &[Value]) -> Option<String> {
    let (mut text, mut unused) = (String::new(), arguments.iter());
    while let Some((before, after)) = template.split_once('%') {
        text.push_str(before);
        let (options, rest) = after.split_at(after.find(|letter: char| letter.is_ascii_alphabetic() || letter == '%')?);
        match (rest.as_bytes()[0], options.split_once('$')) {
            (b'%', _) => text.push('%'),
            (b'n', _) => text.push('\n'),
            (conversion, Some((position, options))) => {
                text += &convert(conversion, options, arguments.get(position.parse::<usize>().ok()?.checked_sub(1)?)?)?;
            }
            (conversion, None) => text += &convert(conversion, options, unused.next()?)?,
        }
        template = &rest[1..];
        if check_string(text.len()).is_err() {
            break;
        }
    }
    Some(text + template)
}

fn convert(conversion: u8, options: &str, value: &Value) -> Option<String> {
    let size = |digits: &str| digits.parse::<usize>().ok().filter(|size| *size <= WIDTH_MAX);
    let (options, precision) = match options.split_once('.') {
        Some((options, precision)) => (options, Some(size(precision)?)),
        None => (options, None),
    };
    let (flags, width) = options.split_at(options.len() - options.trim_start_matches(['-', '+', '0', ',', ' ']).len());
    let width = if width.is_empty() { 0 } else { size(width)? };
    let cut = |text: String| text.chars().take(precision.unwrap_or(usize::MAX)).collect();
    let bits = || value.as_i64().map(|x| if value.kind() == Some(Kind::Long) { x as u64 } else { (x as u32).into() });
    let text: String = match conversion.to_ascii_lowercase() {
        b'b' => value.as_bool().unwrap_or(!value.is_null()).to_string(),
        _ if value.is_null() => cut(value.to_string()),
        b's' | b'c' => cut(value.to_string()),
        b'o' => format!("{:o}", bits()?),
        b'x' => format!("{:0width$x}", bits()?, width = if flags.contains('0') { width } else { 0 }),
        b'e' | b'f' if !value.as_f64()?.is_finite() => value.to_string(),
        b'd' if value.as_decimal()?.scale() == 0 => signed(&value.to_string(), flags, width),
        b'f' => signed(&fixed(value, precision.unwrap_or(6))?, flags, width),
        b'e' => signed(&scientific(value.as_f64()?, precision.unwrap_or(6))?, flags, width),
        _ => return None,
    };
    let text = if conversion.is_ascii_uppercase() { text.to_uppercase() } else { text };
    Some(if flags.contains('-') { format!("{text:<width$}") } else { format!("{text:>width$}") })
}

/// Java rounds the number as it prints, with halves going up.
fn fixed(value: &Value, places: usize) -> Option<String> {
    let Some(decimal) = value.as_decimal() else { return Some(format!("{:.places$}", value.as_f64()?)) };
    let rounded = decimal.round_dp_with_strategy(places as u32, RoundingStrategy::MidpointAwayFromZero).abs();
    let sign = if value.as_f64()?.is_sign_negative() { "-" } else { "" };
    let point = if rounded.scale() == 0 && places > 0 { "." } else { "" };
    Some(format!("{sign}{rounded}{point}{}", "0".repeat(places - rounded.scale() as usize)))
}

fn scientific(x: f64, places: usize) -> Option<String> {
    let text = format!("{x:.places$e}");
    let (digits, exponent) = text.split_once('e')?;
    Some(format!("{digits}e{:+03}", exponent.parse::<i32>().ok()?))
}

/// Applies the flags for the sign, for groups of thousands and for leading zeros.
fn signed(number: &str, flags: &str, width: usize) -> String {
    let (sign, digits) = match number.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => (["+", " "].into_iter().find(|flag| flags.contains(flag)).unwrap_or(""), number),
    };
    let mut digits = digits.to_owned();
    if flags.contains(',') {
        let whole = digits.find('.').unwrap_or(digits.len());
        (1..whole.saturating_sub(2)).rev().step_by(3).for_each(|at| digits.insert(at, ','));
    }
    let width = if flags.contains('0') { width.saturating_sub(sign.len()) } else { 0 };
    format!("{sign}{digits:0>width$}")
}
