//! Writing and reading instants by the patterns of Java's `SimpleDateFormat`, in English and in UTC.

use std::fmt::Write;

use jiff::Timestamp;
use jiff::tz::Offset;

use super::calendar::{Field, HOUR, MINUTE, saturday_of, with_date};
use super::matching::with_pattern;
use crate::{Fault, Function, Value};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const LETTERS: &str = "GyYMLwWDdFEuaHkKhmsSzZX";
/// A year of two digits is read as the first one that ends in them from this year on.
const CENTURY_START: i64 = 1950;

enum Part {
    Literal(char),
    /// A pattern letter, and how many times it is written.
    Field(char, usize),
}

/// Takes an instant and a pattern.
pub fn format() -> Function {
    with_pattern("format", compile, |parts, operands| {
        let (instant, mut text) = (operands[0].as_i64().unwrap_or_default(), String::new());
        for part in parts {
            match *part {
                Part::Literal(letter) => text.push(letter),
                Part::Field(letter, width) => write_field(&mut text, letter, width, instant)?,
            }
        }
        Ok(text.into())
    })
}

/// Takes text and a pattern. As in Java, what follows the date is ignored, and fields out of range carry.
pub fn parse() -> Function {
    with_pattern("parse_date", compile, |parts, operands| {
        let instant = read(parts, operands[0].as_str().unwrap_or_default());
        instant
            .map(Value::from)
            .ok_or_else(|| Fault::new(format!("{:?} is no date of the form {:?}", operands[0], operands[1])))
    })
}

/// An ISO 8601 date or time. One without an offset is in UTC.
pub fn iso_instant(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse().ok()?).ok())
}

pub fn parse_iso() -> Function {
    Function::new("parse_iso", |operands| {
        let text = operands[0].as_str().unwrap_or_default();
        let instant = iso_instant(text).ok_or_else(|| Fault::new(format!("{text:?} is no ISO 8601 date")))?;
        Ok(instant.as_millisecond().into())
    })
}

fn compile(pattern: &str) -> Result<Vec<Part>, Fault> {
    let (mut letters, mut parts, mut quoted) = (pattern.chars().peekable(), Vec::new(), false);
    let invalid = |why: String| Fault::new(format!("{pattern:?} is not a valid date pattern: {why}"));
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_none() => quoted = !quoted,
            _ if quoted || !letter.is_ascii_alphabetic() => parts.push(Part::Literal(letter)),
            _ if LETTERS.contains(letter) => {
                let repeats = std::iter::from_fn(|| letters.next_if_eq(&letter)).take(usize::from(u8::MAX)).count();
                parts.push(Part::Field(letter, 1 + repeats));
            }
            _ => return Err(invalid(format!("`{letter}` stands for nothing"))),
        }
    }
    if quoted { Err(invalid("a quote is not closed".into())) } else { Ok(parts) }
}

fn write_field(text: &mut String, letter: char, width: usize, instant: i64) -> Result<(), Fault> {
    let of = |field: Field| field.of(instant);
    let name = |full: &'static str| if width < 4 { &full[..3] } else { full };
    let word = match letter {
        'G' => ["BC", "AD"][of(Field::Era)? as usize],
        'M' | 'L' if width >= 3 => name(MONTHS[of(Field::Month)? as usize]),
        'E' => name(DAYS[of(Field::DayOfWeek)? as usize - 1]),
        'a' => ["AM", "PM"][of(Field::Hour)? as usize / 12],
        'z' if width < 4 => "UTC",
        'z' => "Coordinated Universal Time",
        'Z' => "+0000",
        'X' => "Z",
        _ => {
            let number = number(letter, instant)?;
            let is_short_year = matches!(letter, 'y' | 'Y') && width == 2;
            _ = write!(text, "{:0width$}", if is_short_year { number % 100 } else { number });
            return Ok(());
        }
    };
    text.push_str(word);
    Ok(())
}

fn number(letter: char, instant: i64) -> Result<i64, Fault> {
    let of = |field: Field| field.of(instant);
    Ok(match letter {
        'y' => of(Field::Year)?,
        'Y' => Field::Year.of(saturday_of(instant))?,
        'M' | 'L' => of(Field::Month)? + 1,
        'w' => of(Field::Week)?,
        'W' => (of(Field::Day)? + 6 - of(Field::DayOfWeek)?) / 7 + 1,
        'D' => of(Field::DayOfYear)?,
        'd' => of(Field::Day)?,
        'F' => (of(Field::Day)? - 1) / 7 + 1,
        'u' => (of(Field::DayOfWeek)? + 5) % 7 + 1,
        'H' => of(Field::Hour)?,
        'k' => (of(Field::Hour)? + 23) % 24 + 1,
        'K' => of(Field::Hour)? % 12,
        'h' => (of(Field::Hour)? + 11) % 12 + 1,
        'm' => of(Field::Minute)?,
        's' => of(Field::Second)?,
        _ => of(Field::Millisecond)?,
    })
}

fn read(parts: &[Part], mut text: &str) -> Option<i64> {
    let (mut date, mut time, mut afternoon, mut is_twelve_hour) = ([None; 3], 0, 0, true);
    for (position, part) in parts.iter().enumerate() {
        let (letter, width) = match *part {
            Part::Field(letter, width) => (letter, width),
            Part::Literal(letter) => {
                text = text.strip_prefix(letter)?;
                continue;
            }
        };
        text = text.trim_start();
        match letter {
            'M' | 'L' if width >= 3 => date[1] = Some(take_name(&mut text, &MONTHS)?),
            'E' => _ = take_name(&mut text, &DAYS)?,
            'G' => _ = take_name(&mut text, &["AD"])?,
            'a' => afternoon = take_name(&mut text, &["AM", "PM"])? * 12 * HOUR,
            'z' | 'Z' | 'X' => time -= take_offset(&mut text)?,
            _ => {
                // The width counts only where nothing else would end the number.
                let (abuts, before) = (matches!(parts.get(position + 1), Some(Part::Field(..))), text.len());
                let number = take_number(&mut text, if abuts { width } else { usize::MAX })?;
                is_twelve_hour &= !matches!(letter, 'H' | 'k');
                match letter {
                    'y' if width <= 2 && before - text.len() == 2 => {
                        date[0] = Some(CENTURY_START + (number - CENTURY_START).rem_euclid(100))
                    }
                    'y' => date[0] = Some(number),
                    'M' | 'L' => date[1] = Some(number - 1),
                    'd' | 'D' => date[2] = Some(number),
                    'H' | 'K' => time += number * HOUR,
                    'k' => time += number % 24 * HOUR,
                    'h' => time += if number == 12 { 0 } else { number * HOUR },
                    'm' => time += number * MINUTE,
                    's' => time += number * 1000,
                    'S' => time += number,
                    // Dates by week are not read.
                    _ => return None,
                }
            }
        }
    }
    Some(with_date(0, date).ok()? + time + if is_twelve_hour { afternoon } else { 0 })
}

fn take_number(text: &mut &str, digits_max: usize) -> Option<i64> {
    let (digits, rest) = text.split_at(text.bytes().take(digits_max).take_while(u8::is_ascii_digit).count());
    *text = rest;
    digits.parse::<i32>().ok().map(i64::from)
}

/// The position of the name, whole or cut to three letters, that the text begins with.
fn take_name(text: &mut &str, names: &[&str]) -> Option<i64> {
    let spellings =
        names.iter().zip(0..).flat_map(|(name, position)| [(*name, position), (&name[..name.len().min(3)], position)]);
    let begins = |name: &str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    let (name, position) = spellings.into_iter().find(|(name, _)| begins(name))?;
    *text = &text[name.len()..];
    Some(position)
}

/// `Z`, `UTC`, `GMT+1`, `-0500` or `+05:30`, in milliseconds.
fn take_offset(text: &mut &str) -> Option<i64> {
    let is_named = take_name(text, &["UTC", "GMT", "Z"]).is_some();
    let Some(is_negative) = take_name(text, &["+", "-"]) else { return is_named.then_some(0) };
    let hours = take_number(text, 2)?;
    *text = text.strip_prefix(':').unwrap_or(text);
    Some((hours * HOUR + take_number(text, 2).unwrap_or(0) * MINUTE) * (1 - 2 * is_negative))
}
