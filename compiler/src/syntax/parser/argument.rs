//! The forms that stand only in argument lists and crontabs.

use super::{Parsed, Parser};
use crate::syntax::ast::{CronField, Expr, ExprKind, Name};

const ARROWS: [&str; 2] = ["=>", "->"];

impl<'a> Parser<'a> {
    /// An argument of a function, a view, an observer or a guard.
    pub(super) fn argument(&mut self) -> Parsed<Expr<'a>> {
        if let Some(wildcard) = self.wildcard() {
            Ok(wildcard)
        } else if self.sees_property_name(0) && self.sees(1, ":") {
            self.named_argument()
        } else if self.sees_lambda() {
            self.lambda()
        } else {
            self.expression().and_then(|value| self.qualified(value))
        }
    }

    /// `value`, with the sort order or the unit of time that follows it.
    fn qualified(&mut self, value: Expr<'a>) -> Parsed<Expr<'a>> {
        if self.at_time_unit() {
            return self.period_from(value);
        }
        Ok(match self.descending() {
            Some(descending) => self.expr(value.span, ExprKind::Sorted { value: self.arena.alloc(value), descending }),
            None => value,
        })
    }

    pub(super) fn descending(&mut self) -> Option<bool> {
        self.choose(&[("asc", false), ("desc", true)])
    }

    /// `*` or `stream.*`, if it is there.
    pub(super) fn wildcard(&mut self) -> Option<Expr<'a>> {
        let start = self.span();
        if self.eat("*") {
            return Some(self.expr(start, ExprKind::Wildcard));
        }
        (self.sees_property_name(0) && self.sees(1, ".") && self.sees(2, "*")).then(|| {
            let stream = self.take_name();
            self.advance(2);
            self.expr(start, ExprKind::StreamWildcard(stream))
        })
    }

    pub(super) fn named_argument(&mut self) -> Parsed<Expr<'a>> {
        let name = self.property_name()?;
        self.expect(":")?;
        let values = if self.sees_tuple() {
            self.bracketed_or_empty(Self::expression)?
        } else {
            let value = self.expression().and_then(|value| self.qualified(value))?;
            self.arena.slice(&[value])
        };
        Ok(self.expr(name.span, ExprKind::Named { name, values }))
    }

    /// Whether `()` or `(a, b)` is here, rather than an expression that begins with a bracket.
    pub(super) fn sees_tuple(&self) -> bool {
        if !self.sees(0, "(") || self.sees_subquery() {
            return false;
        }
        let mut open_brackets = 1;
        let mut ahead = 1;
        while open_brackets > 0 && !self.sees_statement_end(ahead) {
            if open_brackets == 1 && self.sees(ahead, ",") {
                return true;
            }
            open_brackets += self.bracket_step(ahead);
            ahead += 1;
        }
        self.sees(1, ")")
    }

    pub(super) fn sees_lambda(&self) -> bool {
        if !self.sees(0, "(") {
            return self.sees_property_name(0) && self.sees_any(1, &ARROWS);
        }
        let mut last = 1;
        while self.sees_property_name(last) && self.sees(last + 1, ",") {
            last += 2;
        }
        self.sees_property_name(last) && self.sees(last + 1, ")") && self.sees_any(last + 2, &ARROWS)
    }

    /// Takes the parameters and the arrow that [`Self::sees_lambda`] found.
    pub(super) fn lambda_parameters(&mut self) -> Parsed<&'a [Name<'a>]> {
        let parameters = if self.sees(0, "(") {
            self.bracketed(Self::property_name)?
        } else {
            self.arena.slice(&[self.take_name()])
        };
        self.advance(1);
        Ok(parameters)
    }

    fn lambda(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let parameters = self.lambda_parameters()?;
        let body = self.expression_ref()?;
        Ok(self.expr(start, ExprKind::Lambda { parameters, body }))
    }

    /// `(*/5, 9:17, *, *, [1, 3])`. Only here do `last`, `weekday` and `lastweekday` not name properties.
    pub(super) fn crontab(&mut self) -> Parsed<&'a [Expr<'a>]> {
        self.bracketed_or_empty(|parser| {
            let start = parser.span();
            match parser.after("[", |parser| parser.list_until("]", Self::cron_field))? {
                Some(fields) => Ok(parser.expr(start, ExprKind::Cron(CronField::List(fields)))),
                None => parser.cron_field(),
            }
        })
    }

    fn cron_field(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let field = if self.eat("*") {
            match self.after("/", Self::expression_ref)? {
                Some(step) => CronField::Every(step),
                None => return Ok(self.expr(start, ExprKind::Wildcard)),
            }
        } else if self.sees_any(1, &[",", ")"])
            && let Some(field) =
                self.choose(&[("last", CronField::Last(None)), ("lastweekday", CronField::LastWeekday)])
        {
            field
        } else {
            let value = self.expression_ref()?;
            if self.eat(":") {
                CronField::Range(value, self.expression_ref()?)
            } else if self.eat("last") {
                CronField::Last(Some(value))
            } else if self.eat("weekday") {
                CronField::Weekday(value)
            } else {
                return Ok(*value);
            }
        };
        Ok(self.expr(start, ExprKind::Cron(field)))
    }
}
