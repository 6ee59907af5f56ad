//! `String` and `Character`. Positions count UTF-16 code units, as in Java.

use super::{Method, methods};
use crate::extent::check_string;
use crate::{Fault, Value};

pub const STRING: &[Method] = methods! {
    length(text: &str) -> i32 = length(text);
    isEmpty(text: &str) -> bool = text.is_empty();
    isBlank(text: &str) -> bool = text.trim().is_empty();
    charAt(text: &str, index: i32) -> Option<char> = slice(text, index, index.saturating_add(1))?.chars().next();
    substring(text: &str, from: i32) -> &str = slice(text, from, length(text))?;
    substring(text: &str, from: i32, to: i32) -> &str = slice(text, from, to)?;
    contains(text: &str, part: &str) -> bool = text.contains(part);
    startsWith(text: &str, part: &str) -> bool = text.starts_with(part);
    startsWith(text: &str, part: &str, at: i32) -> bool =
        offset(text, at).is_some_and(|at| text[at..].starts_with(part));
    endsWith(text: &str, part: &str) -> bool = text.ends_with(part);
    indexOf(text: &str, part: &str) -> i32 = position(text, text.find(part));
    indexOf(text: &str, part: &str, from: i32) -> i32 = {
        let from = offset(text, from.max(0)).unwrap_or(text.len());
        position(text, text[from..].find(part).map(|found| from + found))
    };
    lastIndexOf(text: &str, part: &str) -> i32 = position(text, text.rfind(part));
    equalsIgnoreCase(text: &str, other: &Value) -> bool =
        other.as_str().is_some_and(|other| folded(text).eq(folded(other)));
    compareTo(text: &str, other: &str) -> i32 = difference(text, other);
    compareToIgnoreCase(text: &str, other: &str) -> i32 = difference(&text.to_lowercase(), &other.to_lowercase());
    hashCode(text: &str) -> i32 =
        text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    toLowerCase(text: &str) -> String = text.to_lowercase();
    toUpperCase(text: &str) -> String = text.to_uppercase();
    trim(text: &str) -> &str = text.trim_matches(|letter| letter <= ' ');
    strip(text: &str) -> &str = text.trim();
    stripLeading(text: &str) -> &str = text.trim_start();
    stripTrailing(text: &str) -> &str = text.trim_end();
    intern(text: &str) -> &str = text;
    concat(text: &str, other: &str) -> String = joined([text, other], "")?;
    replace(text: &str, old: &str, new: &str) -> String = joined(text.split(old), new)?;
    repeat(text: &str, times: i32) -> String = match usize::try_from(times) {
        Ok(times) => check_string(times.saturating_mul(text.len())).map(|()| text.repeat(times))?,
        Err(_) => return Err(Fault::new(format!("a string cannot be repeated {times} times"))),
    };
};

pub const STRING_STATICS: &[Method] = methods! {
    new() -> &str = "";
    new(text: &str) -> &str = text;
    valueOf(value: &Value) -> String = value.to_string();
    join(separator: &str, items: &[Value]) -> String = joined(items.iter().map(Value::to_string), separator)?;
};

pub const CHARACTER: &[Method] = methods! {
    valueOf(letter: char) -> char = letter;
    toString(letter: char) -> String = letter.to_string();
    isDigit(letter: char) -> bool = letter.is_numeric();
    isLetter(letter: char) -> bool = letter.is_alphabetic();
    isLetterOrDigit(letter: char) -> bool = letter.is_alphanumeric();
    isWhitespace(letter: char) -> bool = letter.is_whitespace();
    isUpperCase(letter: char) -> bool = letter.is_uppercase();
    isLowerCase(letter: char) -> bool = letter.is_lowercase();
    toUpperCase(letter: char) -> Option<char> = letter.to_uppercase().next();
    toLowerCase(letter: char) -> Option<char> = letter.to_lowercase().next();
};

fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> Result<String, Fault> {
    let mut text = String::new();
    for (position, part) in parts.into_iter().enumerate() {
        text.extend([if position == 0 { "" } else { separator }, part.as_ref()]);
        check_string(text.len())?;
    }
    Ok(text)
}

fn length(text: &str) -> i32 {
    (if text.is_ascii() { text.len() } else { text.encode_utf16().count() }) as i32
}

/// The byte at which a position falls; `None` outside the text, or within a character.
fn offset(text: &str, position: i32) -> Option<usize> {
    let mut left = usize::try_from(position).ok()?;
    let mut letters = text.chars();
    while left > 0 {
        left = left.checked_sub(letters.next()?.len_utf16())?;
    }
    Some(text.len() - letters.as_str().len())
}

fn position(text: &str, offset: Option<usize>) -> i32 {
    offset.map_or(-1, |offset| length(&text[..offset]))
}

fn slice(text: &str, from: i32, to: i32) -> Result<&str, Fault> {
    let part = || text.get(offset(text, from)?..offset(text, to)?);
    part().ok_or_else(|| Fault::new(format!("a string of length {} has no part from {from} to {to}", length(text))))
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}

/// Of the first code units that differ, or else of the lengths.
fn difference(a: &str, b: &str) -> i32 {
    let mut differences = a.encode_utf16().zip(b.encode_utf16()).map(|(a, b)| i32::from(a) - i32::from(b));
    differences.find(|difference| *difference != 0).unwrap_or_else(|| length(a) - length(b))
}
