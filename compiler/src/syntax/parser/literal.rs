//! Numbers, strings and time periods.

use std::num::IntErrorKind;

use super::{Parsed, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Literal, TimeUnit};
use crate::syntax::lexer::TokenKind;

const TIME_UNITS: [(&[&str], TimeUnit); 9] = [
    (&["year", "years"], TimeUnit::Year),
    (&["month", "months"], TimeUnit::Month),
    (&["week", "weeks"], TimeUnit::Week),
    (&["day", "days"], TimeUnit::Day),
    (&["hour", "hours"], TimeUnit::Hour),
    (&["min", "minute", "minutes"], TimeUnit::Minute),
    (&["sec", "second", "seconds"], TimeUnit::Second),
    (&["msec", "millisecond", "milliseconds"], TimeUnit::Millisecond),
    (&["usec", "microsecond", "microseconds"], TimeUnit::Microsecond),
];

impl<'a> Parser<'a> {
    fn sees_unsigned_number(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), TokenKind::Integer | TokenKind::Fraction)
    }

    fn sees_number(&self) -> bool {
        self.sees_unsigned_number(usize::from(self.sees_any(0, &["-", "+"])))
    }

    pub(super) fn sees_literal(&self) -> bool {
        self.sees_number() || self.kind(0) == TokenKind::String || self.sees_any(0, &["null", "true", "false"])
    }

    pub(super) fn literal(&mut self) -> Parsed<Expr<'a>> {
        let span = self.span();
        let words = [("null", Literal::Null), ("true", Literal::Bool(true)), ("false", Literal::Bool(false))];
        match self.choose(&words) {
            Some(literal) => Ok(Expr { kind: ExprKind::Literal(literal), span }),
            None if self.kind(0) == TokenKind::String => self.string(),
            None => self.number(),
        }
    }

    pub(super) fn string(&mut self) -> Parsed<Expr<'a>> {
        if self.kind(0) != TokenKind::String {
            return Err(self.expected("a string"));
        }
        let (span, quoted) = (self.span(), self.text(0));
        let mut text = &quoted[1..quoted.len() - 1];
        if text.contains('\\') {
            text = self.arena.text(&unescape(text).map_err(|message| Diagnostic::new(span, message))?);
        }
        self.advance(1);
        Ok(Expr { kind: ExprKind::Literal(Literal::String(text)), span })
    }

    /// A number, with its sign if it has one.
    pub(super) fn number(&mut self) -> Parsed<Expr<'a>> {
        if !self.sees_number() {
            return Err(self.expected("a number"));
        }
        let start = self.span();
        let sign = self.choose(&[("-", -1), ("+", 1)]).unwrap_or(1);
        let read = if self.kind(0) == TokenKind::Integer { integer } else { fraction };
        let span = start.to(self.span());
        let literal = read(sign, self.text(0)).map_err(|message| Diagnostic::new(span, message))?;
        self.advance(1);
        Ok(Expr { kind: ExprKind::Literal(literal), span })
    }

    /// A count or a length of time in a clause that takes no whole expression.
    pub(super) fn amount(&mut self) -> Parsed<Expr<'a>> {
        if self.sees(0, "?") {
            let start = self.span();
            let kind = self.parameter()?;
            Ok(self.expr(start, kind))
        } else if self.sees_identifier(0) {
            let variable = self.take_name();
            Ok(self.name_expr(variable))
        } else if self.sees_number() {
            self.number()
        } else {
            Err(self.expected("a number or a variable"))
        }
    }

    pub(super) fn period(&mut self) -> Parsed<Expr<'a>> {
        let amount = self.amount()?;
        self.period_from(amount)
    }

    pub(super) fn at_time_unit(&mut self) -> bool {
        self.tried.extend(TIME_UNITS.iter().flat_map(|(words, _)| *words));
        self.time_unit(0).is_some()
    }

    fn time_unit(&self, ahead: usize) -> Option<TimeUnit> {
        TIME_UNITS.iter().find(|(words, _)| self.sees_any(ahead, words)).map(|&(_, unit)| unit)
    }

    /// The rest of a period whose first amount has been read.
    pub(super) fn period_from(&mut self, first: Expr<'a>) -> Parsed<Expr<'a>> {
        let mut parts = vec![(first, self.unit_below(None)?)];
        while self.sees_unsigned_number(0)
            || self.sees(0, "?")
            || self.sees_identifier(0) && self.time_unit(1).is_some()
        {
            let previous = parts.last().map(|&(_, unit)| unit);
            parts.push((self.amount()?, self.unit_below(previous)?));
        }
        Ok(self.expr(first.span, ExprKind::Period(self.arena.slice(&parts))))
    }

    fn unit_below(&mut self, previous: Option<TimeUnit>) -> Parsed<TimeUnit> {
        let Some(unit) = self.at_time_unit().then(|| self.time_unit(0)).flatten() else {
            return Err(self.expected("a unit of time such as `sec`"));
        };
        if previous.is_some_and(|previous| unit <= previous) {
            return Err(Diagnostic::new(
                self.span(),
                "a period names each unit once, from the largest to the smallest",
            ));
        }
        self.advance(1);
        Ok(unit)
    }
}

/// A leading zero does not make a number octal: Esper reads `010` as ten.
fn integer(sign: i8, text: &str) -> Result<Literal<'static>, &'static str> {
    const TOO_LARGE: &str = "this number does not fit in a long";
    let digits = text.trim_end_matches(['l', 'L']);
    let magnitude = match digits.split_once(['x', 'X']) {
        Some((_, hex)) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    let magnitude = magnitude.map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => TOO_LARGE,
        _ => "a whole number is written in decimal or hexadecimal digits, without underscores",
    })?;
    let value = i64::try_from(i128::from(sign) * i128::from(magnitude)).map_err(|_| TOO_LARGE)?;
    Ok(match i32::try_from(value) {
        Ok(value) if digits == text => Literal::Int(value),
        _ => Literal::Long(value),
    })
}

fn fraction(sign: i8, text: &str) -> Result<Literal<'static>, &'static str> {
    if let Some(digits) = text.strip_suffix(['f', 'F']) {
        let value = digits.parse::<f32>().ok().filter(|value| value.is_finite());
        return value.map(|value| Literal::Float(f32::from(sign) * value)).ok_or("this number does not fit in a float");
    }
    let value = text.trim_end_matches(['d', 'D']).parse::<f64>().ok().filter(|value| value.is_finite());
    value.map(|value| Literal::Double(f64::from(sign) * value)).ok_or("this number does not fit in a double")
}

/// As in Esper, `\uXXXX` is a UTF-16 unit and any other character after a backslash stands for itself: `\n` is `n`.
fn unescape(text: &str) -> Result<String, &'static str> {
    let mut units = Vec::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        if escaped == Some('u') {
            let unit = (0..4).try_fold(0, |unit, _| Some(unit * 16 + characters.next()?.to_digit(16)? as u16));
            units.push(unit.ok_or("`\\u` needs four hexadecimal digits after it")?);
        } else {
            units.extend_from_slice(escaped.unwrap_or(character).encode_utf16(&mut [0; 2]));
        }
    }
    String::from_utf16(&units).map_err(|_| "this string holds half of a surrogate pair")
}
