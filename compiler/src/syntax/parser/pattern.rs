//! Event patterns. From loosest to tightest: `->`, `or`, `and`, `until` and `[n]`, `every` and `not`, guards.

use super::{Parsed, Parser, ROUND, SQUARE};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::LIST_ITEMS_MAX;
use crate::syntax::ast::{Expr, Pattern, PatternCall, PatternKind};
use crate::syntax::lexer::TokenKind;

/// The bounds of `[low:high]`.
type Bounds<'a> = (Option<&'a Expr<'a>>, Option<&'a Expr<'a>>);

impl<'a> Parser<'a> {
    pub(super) fn pattern_ref(&mut self) -> Parsed<&'a Pattern<'a>> {
        self.nested(Self::followed_by)
    }

    fn pattern(&self, start: Span, kind: PatternKind<'a>) -> &'a Pattern<'a> {
        self.arena.alloc(Pattern { kind, span: self.since(start) })
    }

    fn followed_by(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        let first = self.either()?;
        let (mut steps, mut limits) = (vec![*first], Vec::new());
        while self.at("->") || self.at("-") {
            limits.push(self.arrow()?);
            self.check_room(&steps, LIST_ITEMS_MAX)?;
            steps.push(*self.either()?);
        }
        if limits.is_empty() {
            return Ok(first);
        }
        let kind = PatternKind::FollowedBy { steps: self.arena.slice(&steps), limits: self.arena.slice(&limits) };
        Ok(self.pattern(start, kind))
    }

    /// `->`, or `-[limit]>`.
    fn arrow(&mut self) -> Parsed<Option<Expr<'a>>> {
        if self.sees(1, "[") && self.eat("-") {
            let limit = self.enclosed(SQUARE, Self::expression)?;
            self.expect(">").map(|()| Some(limit))
        } else {
            self.expect("->").map(|()| None)
        }
    }

    fn either(&mut self) -> Parsed<&'a Pattern<'a>> {
        self.pattern_run("or", PatternKind::Or, |parser| parser.pattern_run("and", PatternKind::And, Self::repeat))
    }

    fn pattern_run(
        &mut self,
        keyword: &'static str,
        kind: fn(&'a [Pattern<'a>]) -> PatternKind<'a>,
        operand: fn(&mut Self) -> Parsed<&'a Pattern<'a>>,
    ) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        Ok(match self.repeated(|parser| operand(parser).copied(), |parser| parser.eat(keyword))? {
            [only] => only,
            operands => self.pattern(start, kind(operands)),
        })
    }

    fn repeat(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        let bounds = self.after("[", Self::bounds)?;
        let body = self.prefixed()?;
        let until = self.after("until", Self::prefixed)?;
        Ok(self.repeating(start, bounds, body, until))
    }

    /// `body` itself where nothing says to repeat it.
    fn repeating(
        &self,
        start: Span,
        bounds: Option<Bounds<'a>>,
        body: &'a Pattern<'a>,
        until: Option<&'a Pattern<'a>>,
    ) -> &'a Pattern<'a> {
        if bounds.is_none() && until.is_none() {
            return body;
        }
        let (low, high) = bounds.unwrap_or_default();
        self.pattern(start, PatternKind::Repeat { low, high, body, until })
    }

    /// What follows the `[` of a repeat.
    fn bounds(&mut self) -> Parsed<Bounds<'a>> {
        self.count_range(":", "]")
    }

    /// `n`, `low:`, `:high` or `low:high`, and then `closer`. Row patterns write these with a comma.
    pub(super) fn count_range(&mut self, separator: &'static str, closer: &'static str) -> Parsed<Bounds<'a>> {
        let low = if self.at(separator) { None } else { Some(self.expression_ref()?) };
        let high = if !self.eat(separator) {
            low
        } else if low.is_some() && self.at(closer) {
            None
        } else {
            Some(self.expression_ref()?)
        };
        self.expect(closer).map(|()| (low, high))
    }

    fn prefixed(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        let kind = if self.eat("every") {
            PatternKind::Every(self.prefix_operand()?)
        } else if self.eat("not") {
            PatternKind::Not(self.prefix_operand()?)
        } else if self.eat("every-distinct") {
            PatternKind::EveryDistinct { keys: self.bracketed(Self::argument)?, body: self.prefix_operand()? }
        } else {
            return self.guarded();
        };
        Ok(self.pattern(start, kind))
    }

    /// The count in `every [3] A` binds tighter than the prefix, so a later `until` is not its own.
    fn prefix_operand(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        let bounds = self.after("[", Self::bounds)?;
        let body = self.guarded()?;
        Ok(self.repeating(start, bounds, body, None))
    }

    fn guarded(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        let body = if self.at("(") { self.enclosed(ROUND, Self::pattern_ref) } else { self.pattern_atom() }?;
        let kind = if self.eat("where") {
            PatternKind::Guard { body, guard: self.pattern_call()? }
        } else if self.eat("while") {
            PatternKind::While { body, condition: self.enclosed(ROUND, Self::expression_ref)? }
        } else {
            return Ok(body);
        };
        Ok(self.pattern(start, kind))
    }

    fn pattern_atom(&mut self) -> Parsed<&'a Pattern<'a>> {
        let start = self.span();
        if self.sees_any(0, &["every", "not", "every-distinct"]) && !self.sees(1, "=") {
            return Err(self.expected("an event type").with_help("put brackets around the inner pattern"));
        }
        let kind = if self.sees(1, ":") {
            PatternKind::Observer(self.pattern_call()?)
        } else {
            PatternKind::Filter { source: self.tagged_filter()?, consume: self.after("@", Self::consume_level)? }
        };
        Ok(self.pattern(start, kind))
    }

    fn consume_level(&mut self) -> Parsed<u32> {
        self.expect("consume")?;
        if !self.eat("(") {
            return Ok(1);
        }
        if self.kind(0) != TokenKind::Integer {
            return Err(self.expected("a whole number"));
        }
        let out_of_range = |_| Diagnostic::new(self.span(), format!("a level is a number from 0 to {}", u32::MAX));
        let level = self.text(0).parse().map_err(out_of_range)?;
        self.advance(1);
        self.expect(")").map(|()| level)
    }

    fn pattern_call(&mut self) -> Parsed<PatternCall<'a>> {
        if !self.sees(1, ":") {
            return Err(self
                .expected("a guard such as `timer:within(…)`")
                .with_help("a condition goes in brackets after the event type, or in `while (…)`"));
        }
        let namespace = self.namespace()?;
        let name = self.property_name()?;
        let arguments = if name.is("at") { self.crontab() } else { self.bracketed_or_empty(Self::argument) }?;
        Ok(PatternCall { namespace, name, arguments })
    }
}
