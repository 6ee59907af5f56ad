//! A recursive-descent parser with one function for each rule. This file holds the cursor, and ways to combine rules.
//!
//! The parser never backtracks. A rule that fails returns its diagnostic, which travels up to the enclosing
//! clause or statement; `recovery.rs` words it and finds the place to go on from.

mod argument;
mod context;
mod definition;
mod expression;
mod literal;
mod name;
mod operand;
mod output;
mod pattern;
mod query;
mod recognize;
mod recovery;
mod statement;
mod stream;
mod trigger;

use super::Arena;
use super::ast::{Declaration, Expr, Module};
use super::lexer::{Token, TokenKind, tokenize};
use super::limits::{LIST_ITEMS_MAX, NESTING_MAX, OPERATOR_DEPTH_MAX, check_length};
use crate::diagnostic::{Diagnostic, Span};

/// Parses statements separated by `;`. Those with a mistake are reported and left out.
pub fn parse_module<'a>(arena: &'a Arena, source: &'a str) -> (Module<'a>, Vec<Diagnostic>) {
    match Parser::new(arena, source) {
        Ok(mut parser) => (parser.module(), parser.diagnostics),
        Err(refusal) => (Module { name: None, uses: &[], imports: &[], statements: &[] }, vec![refusal]),
    }
}

/// Parses the text that a [`Declaration::span`] covers.
pub fn parse_declaration<'a>(arena: &'a Arena, source: &'a str) -> Result<Declaration<'a>, Diagnostic> {
    Parser::new(arena, source)?.whole(Parser::declaration, "the end of the declaration")
}

pub fn parse_expression<'a>(arena: &'a Arena, source: &'a str) -> Result<Expr<'a>, Diagnostic> {
    Parser::new(arena, source)?.whole(Parser::expression, "the end of the expression")
}

type Parsed<T> = Result<T, Diagnostic>;

struct Parser<'a> {
    arena: &'a Arena,
    source: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// The keywords and symbols looked for at this position, which are the candidates for "did you mean".
    tried: Vec<&'static str>,
    /// The position of the latest alias without `as`, which may really be a misspelt keyword.
    bare_alias: Option<usize>,
    /// Where skipping last stopped in this statement. A mistake found right there is an echo of the one before.
    resumed_at: Option<usize>,
    nesting: usize,
    /// The operator depth of the deepest operand read so far in the innermost open expression.
    operator_depth: usize,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    fn new(arena: &'a Arena, source: &'a str) -> Parsed<Self> {
        check_length(source)?;
        Ok(Self {
            arena,
            source,
            tokens: tokenize(source),
            position: 0,
            tried: Vec::new(),
            bare_alias: None,
            resumed_at: None,
            nesting: 0,
            operator_depth: 0,
            diagnostics: Vec::new(),
        })
    }

    // Looking

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> TokenKind {
        self.token(ahead).kind
    }

    /// As written: a string or a name keeps its quotes, so it never equals a keyword.
    fn text(&self, ahead: usize) -> &'a str {
        &self.source[self.token(ahead).span.range()]
    }

    fn span(&self) -> Span {
        self.token(0).span
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    fn sees(&self, ahead: usize, text: &str) -> bool {
        self.text(ahead).eq_ignore_ascii_case(text)
    }

    fn sees_any(&self, ahead: usize, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.sees(ahead, text))
    }

    fn sees_statement_end(&self, ahead: usize) -> bool {
        self.kind(ahead) == TokenKind::End || self.sees(ahead, ";")
    }

    /// 1 for an opening bracket and -1 for a closing one. All shapes count alike, since `[1:5)` mixes them.
    fn bracket_step(&self, ahead: usize) -> isize {
        match self.text(ahead) {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    fn at(&mut self, text: &'static str) -> bool {
        self.tried.push(text);
        self.sees(0, text)
    }

    // Taking

    fn advance(&mut self, tokens: usize) {
        self.position = (self.position + tokens).min(self.tokens.len() - 1);
        self.tried.clear();
    }

    fn eat(&mut self, text: &'static str) -> bool {
        let found = self.at(text);
        if found {
            self.advance(1);
        }
        found
    }

    fn eat_any(&mut self, texts: &[&'static str]) -> bool {
        texts.iter().any(|text| self.eat(text))
    }

    /// Takes the first of `choices` that is here, and gives its meaning.
    fn choose<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices.iter().find(|(text, _)| self.eat(text)).map(|&(_, meaning)| meaning)
    }

    fn expect(&mut self, text: &'static str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expect_all(&mut self, texts: &[&'static str]) -> Parsed<()> {
        texts.iter().try_for_each(|text| self.expect(text))
    }

    // Combining rules

    /// `rule`, if `keyword` is here to introduce it.
    fn after<T>(&mut self, keyword: &'static str, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if self.eat(keyword) { rule(self).map(Some) } else { Ok(None) }
    }

    /// `rule`, which must take all of the text.
    fn whole<T>(mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>, end: &str) -> Parsed<T> {
        let parsed = rule(&mut self)?;
        if self.kind(0) == TokenKind::End { Ok(parsed) } else { Err(self.expected(end)) }
    }

    /// One `item`, and then another for as long as `more` holds.
    fn repeated<T: Copy>(
        &mut self,
        item: impl FnMut(&mut Self) -> Parsed<T>,
        more: impl FnMut(&mut Self) -> bool,
    ) -> Parsed<&'a [T]> {
        self.repeated_up_to(LIST_ITEMS_MAX, item, more)
    }

    fn repeated_up_to<T: Copy>(
        &mut self,
        most: usize,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
        mut more: impl FnMut(&mut Self) -> bool,
    ) -> Parsed<&'a [T]> {
        let mut items = Vec::new();
        loop {
            self.check_room(&items, most)?;
            items.push(item(self)?);
            if !more(self) {
                return Ok(self.arena.slice(&items));
            }
        }
    }

    /// An `item` for as long as one `begins`; perhaps none.
    fn each<T: Copy>(
        &mut self,
        mut begins: impl FnMut(&mut Self) -> bool,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        if begins(self) { self.repeated(item, begins) } else { Ok(&[]) }
    }

    /// One or more items between commas.
    fn list<T: Copy>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.repeated(item, |parser| parser.eat(","))
    }

    /// As `list`, but as long as a statement may be: it holds data, or the columns of a schema.
    fn long_list<T: Copy>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.repeated_up_to(usize::MAX, item, |parser| parser.eat(","))
    }

    /// One or more items between commas, and then `closer`.
    fn list_until<T: Copy>(
        &mut self,
        closer: &'static str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let items = self.list(item)?;
        self.end_list(closer).map(|()| items)
    }

    fn end_list(&mut self, closer: &'static str) -> Parsed<()> {
        if self.eat(closer) { Ok(()) } else { Err(self.expected(&format!("`,` or `{closer}`"))) }
    }

    /// A `long_list` between two brackets, or nothing between them.
    fn enclosed_long_list<T: Copy>(
        &mut self,
        [opener, closer]: [&'static str; 2],
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        self.expect(opener)?;
        let items = if self.at(closer) { &[] } else { self.long_list(item)? };
        self.end_list(closer).map(|()| items)
    }

    /// `(item, …)` with at least one item.
    fn bracketed<T: Copy>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.expect("(")?;
        self.list_until(")", item)
    }

    /// `(item, …)` or `()`
    fn bracketed_or_empty<T: Copy>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.expect("(")?;
        if self.eat(")") { Ok(&[]) } else { self.list_until(")", item) }
    }

    /// `rule` between two brackets.
    fn enclosed<T>(
        &mut self,
        [opener, closer]: [&'static str; 2],
        rule: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(opener)?;
        let inner = rule(self)?;
        self.expect(closer)?;
        Ok(inner)
    }

    // Limits

    /// Every cycle of rules passes through here, which is what bounds the stack.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == NESTING_MAX {
            return Err(self.too_deep(format!("this is nested more than {NESTING_MAX} levels deep")));
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// Counts one more operator above the operands read so far.
    fn deepen(&mut self) -> Parsed<()> {
        self.operator_depth += 1;
        if self.operator_depth > OPERATOR_DEPTH_MAX {
            return Err(self.too_deep(format!("this expression is more than {OPERATOR_DEPTH_MAX} operators deep")));
        }
        Ok(())
    }

    /// Refuses the item at the cursor if there are `most` already.
    fn check_room<T>(&self, items: &[T], most: usize) -> Parsed<()> {
        if items.len() < most {
            return Ok(());
        }
        Err(Diagnostic::new(self.span(), format!("this list has more than {most} items")))
    }

    fn too_deep(&self, message: String) -> Diagnostic {
        Diagnostic::new(self.span(), message).with_help("compute a part of it in a statement of its own")
    }
}

const ROUND: [&str; 2] = ["(", ")"];
const SQUARE: [&str; 2] = ["[", "]"];
const CURLY: [&str; 2] = ["{", "}"];
