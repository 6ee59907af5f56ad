//! `like`, and regular expressions in Java's syntax.

use std::cell::RefCell;

use fancy_regex::{Captures, Regex, RegexBuilder};

use crate::extent::{check_parts, check_string};
use crate::{Fault, Function, Value};

/// The longest pattern of `like`, of a regular expression or of a date.
const PATTERN_BYTES_MAX: usize = 64 << 10;
/// The most bytes that a compiled regular expression may take.
const REGEX_SIZE_MAX: usize = 4 << 20;
/// The most steps back that one match may take. Only look-around and back-references need any.
const BACKTRACKS_MAX: usize = 1_000_000;
/// The most letters that one `like` may look at again, after a mismatch has undone their match.
const LIKE_RETRIES_MAX: usize = 100_000_000;

/// A function of a subject, a pattern and perhaps more. The pattern is compiled only when it changes, and even if the
/// subject is null, so a call with a null subject checks a constant pattern.
pub(super) fn with_pattern<P: 'static>(
    name: &str,
    compile: impl Fn(&str) -> Result<P, Fault> + 'static,
    apply: impl Fn(&P, &[Value]) -> Result<Value, Fault> + 'static,
) -> Function {
    let latest = RefCell::new(None::<(Value, P)>);
    Function::new(name, move |operands| {
        let mut latest = latest.borrow_mut();
        let (_, pattern) = match &mut *latest {
            Some(known) if known.0 == operands[1] => known,
            _ if text(&operands[1]).len() > PATTERN_BYTES_MAX => {
                return Err(Fault::new(format!("a pattern has at most {} KiB", PATTERN_BYTES_MAX >> 10)));
            }
            other => other.insert((operands[1].clone(), compile(text(&operands[1]))?)),
        };
        if operands[0].is_null() { Ok(Value::NULL) } else { apply(pattern, operands) }
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Letter(char),
    AnyLetter,
    AnyRun,
}

pub fn like(escape: char) -> Function {
    let compile = move |pattern: &str| {
        let (mut letters, mut pieces) = (pattern.chars(), Vec::new());
        while let Some(letter) = letters.next() {
            pieces.push(match letter {
                _ if letter == escape => Piece::Letter(letters.next().unwrap_or(escape)),
                '_' => Piece::AnyLetter,
                '%' => Piece::AnyRun,
                _ => Piece::Letter(letter),
            });
        }
        Ok(pieces)
    };
    with_pattern("like", compile, |pieces, operands| is_like(text(&operands[0]), pieces).map(Value::from))
}

/// On a mismatch only the latest `%` need take another letter, so the work is at most the product of the lengths.
fn is_like(text: &str, mut pieces: &[Piece]) -> Result<bool, Fault> {
    let (mut letters, mut retry, mut retried) = (text.chars(), None, 0);
    loop {
        match pieces {
            [Piece::AnyRun] => return Ok(true),
            [Piece::AnyRun, rest @ ..] => (pieces, retry) = (rest, Some((letters.clone(), rest))),
            [] if letters.as_str().is_empty() => return Ok(true),
            [piece, rest @ ..]
                if letters.next().is_some_and(|letter| [Piece::AnyLetter, Piece::Letter(letter)].contains(piece)) =>
            {
                pieces = rest;
            }
            _ => {
                let Some((after_run, rest)) = &mut retry else { return Ok(false) };
                if after_run.next().is_none() {
                    return Ok(false);
                }
                retried += rest.len() - pieces.len();
                if retried > LIKE_RETRIES_MAX {
                    return Err(Fault::new(format!("a `like` gave up after trying {LIKE_RETRIES_MAX} letters again")));
                }
                (letters, pieces) = (after_run.clone(), *rest);
            }
        }
    }
}

/// Whether the whole of a string matches.
pub fn regexp() -> Function {
    let compile = |pattern: &str| {
        // Alone first, so that a stray bracket cannot close the group around it.
        let translated = regex(pattern)?;
        build(&format!(r"\A(?:{}(?x){})\z", translated.as_str(), '\n'), pattern)
    };
    with_pattern("regexp", compile, |regex, operands| Ok(regex.is_match(text(&operands[0])).map_err(gave_up)?.into()))
}

/// `replaceAll`, or else `replaceFirst`.
pub fn replace(all: bool) -> Function {
    with_pattern("replace", regex, move |regex, operands| {
        let subject = text(&operands[0]);
        let (mut replaced, mut done) = (String::new(), 0);
        for groups in regex.captures_iter(subject).take(if all { usize::MAX } else { 1 }) {
            let groups = groups.map_err(gave_up)?;
            let found = groups.get(0).map_or(done..done, |found| found.range());
            replaced.push_str(&subject[done..found.start]);
            expand(text(&operands[2]), &groups, &mut replaced)
                .ok_or_else(|| Fault::new(format!("the replacement {:?} is not valid", operands[2])))?;
            check_string(replaced.len())?;
            done = found.end;
        }
        Ok((replaced + &subject[done..]).into())
    })
}

/// `$1` and `${name}` stand for groups, and a backslash takes the next letter as it is.
fn expand(template: &str, groups: &Captures<'_, str>, out: &mut String) -> Option<()> {
    let mut letters = template.chars().peekable();
    while let Some(letter) = letters.next().filter(|_| check_string(out.len()).is_ok()) {
        match letter {
            '\\' => out.push(letters.next()?),
            '$' if letters.next_if_eq(&'{').is_some() => {
                let name: String = letters.by_ref().take_while(|letter| *letter != '}').collect();
                out.extend(groups.name(&name).map(|group| group.as_str()));
            }
            '$' => {
                let longer = |number: usize, digit: char| {
                    Some(number * 10 + digit.to_digit(10)? as usize).filter(|number| *number < groups.len())
                };
                let mut number = longer(0, letters.next()?)?;
                while let Some(next) = letters.peek().and_then(|digit| longer(number, *digit)) {
                    number = next;
                    letters.next();
                }
                out.extend(groups.get(number).map(|group| group.as_str()));
            }
            _ => out.push(letter),
        }
    }
    Some(())
}

/// The third argument is the most parts to make. If it is zero, empty parts at the end are dropped.
pub fn split() -> Function {
    with_pattern("split", regex, |regex, operands| {
        let (subject, limit) = (text(&operands[0]), operands[2].as_i64().unwrap_or_default());
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in regex.find_iter(subject) {
            let found = found.map_err(gave_up)?;
            if parts.len() as i64 + 1 == limit {
                break;
            } else if found.end() > 0 {
                parts.push(&subject[done..found.start()]);
                check_parts(parts.len())?;
                done = found.end();
            }
        }
        parts.push(&subject[done..]);
        while limit == 0 && done > 0 && parts.pop_if(|last| last.is_empty()).is_some() {}
        Ok(parts.into_iter().map(Value::from).collect())
    })
}

fn gave_up(error: fancy_regex::Error) -> Fault {
    Fault::new(format!("a regular expression gave up: {error}"))
}

fn regex(pattern: &str) -> Result<Regex, Fault> {
    build(&from_java(pattern), pattern)
}

fn build(translated: &str, pattern: &str) -> Result<Regex, Fault> {
    let built =
        RegexBuilder::new(translated).delegate_size_limit(REGEX_SIZE_MAX).backtrack_limit(BACKTRACKS_MAX).build();
    built.map_err(|error| Fault::new(format!("{pattern:?} is not a valid regular expression: {error}")))
}

/// Java's classes hold only ASCII, it has `\Q…\E`, and it spells the POSIX classes as properties.
fn from_java(mut pattern: &str) -> String {
    let mut translated = String::new();
    while let Some((before, after)) = pattern.split_once('\\') {
        translated.push_str(before);
        let mut letters = after.chars();
        let letter = letters.next();
        pattern = letters.as_str();
        let negation = if letter.is_some_and(char::is_uppercase) { "^" } else { "" };
        let mut class = |members: &str| translated.push_str(&format!("[{negation}{members}]"));
        match letter {
            Some('d' | 'D') => class("0-9"),
            Some('w' | 'W') => class("0-9A-Za-z_"),
            Some('s' | 'S') => class(r"\x20\t-\r"),
            Some('h' | 'H') => class(r"\t\p{Zs}"),
            Some('v' | 'V') => class(r"\n-\r\x{85}\x{2028}\x{2029}"),
            Some('p' | 'P') if let Some((name, rest)) = posix_class(pattern) => {
                class(&format!("[:{}:]", name.to_lowercase()));
                pattern = rest;
            }
            Some('Q') => {
                let (quoted, rest) = pattern.split_once(r"\E").unwrap_or((pattern, ""));
                translated.push_str(&fancy_regex::escape(quoted));
                pattern = rest;
            }
            // These would be the edges of a word.
            Some(plain @ ('<' | '>')) => translated.push(plain),
            _ => translated.extend(['\\'].into_iter().chain(letter)),
        }
    }
    translated + pattern
}

fn posix_class(pattern: &str) -> Option<(&str, &str)> {
    const NAMES: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
        "Space",
    ];
    pattern.strip_prefix('{')?.split_once('}').filter(|(name, _)| NAMES.contains(name))
}
