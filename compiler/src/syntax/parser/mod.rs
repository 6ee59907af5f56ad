//! A recursive-descent parser with one function for each rule. This file holds the cursor and the limits.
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
use super::ast::{Declaration, Module};
use super::lexer::{Token, TokenKind, tokenize};
use crate::diagnostic::{Diagnostic, Span};

pub const SOURCE_BYTES_MAX: usize = 64 << 20;

/// How deep brackets, prefix operators and the like may nest. Every pass over the tree recurses this deep.
pub const NESTING_MAX: usize = 100;

/// How many operators and chain links may lie between an expression and its deepest operand.
pub const OPERATOR_DEPTH_MAX: usize = 1_000;

/// Parses statements separated by `;`. Those with a mistake are reported and left out.
pub fn parse_module<'a>(arena: &'a Arena, source: &'a str) -> (Module<'a>, Vec<Diagnostic>) {
    match Parser::new(arena, source) {
        Ok(mut parser) => (parser.module(), parser.diagnostics),
        Err(refusal) => (Module { name: None, uses: &[], imports: &[], statements: &[] }, vec![refusal]),
    }
}

/// Parses the text that a [`Declaration::span`] covers.
pub fn parse_declaration<'a>(arena: &'a Arena, source: &'a str) -> Result<Declaration<'a>, Diagnostic> {
    let mut parser = Parser::new(arena, source)?;
    let declaration = parser.declaration()?;
    match parser.kind(0) {
        TokenKind::End => Ok(declaration),
        _ => Err(parser.expected("the end of the declaration")),
    }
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
        if source.len() > SOURCE_BYTES_MAX {
            let message = format!("the text is longer than {} MiB", SOURCE_BYTES_MAX >> 20);
            return Err(Diagnostic::new(Span::default(), message).with_help("split it into several modules"));
        }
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

    /// One `item`, and then another for as long as `more` holds.
    fn repeated<T: Copy>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
        mut more: impl FnMut(&mut Self) -> bool,
    ) -> Parsed<&'a [T]> {
        let mut items = Vec::new();
        loop {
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

    /// One or more items between commas, and then `closer`.
    fn list_until<T: Copy>(
        &mut self,
        closer: &'static str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let items = self.list(item)?;
        if self.eat(closer) { Ok(items) } else { Err(self.expected(&format!("`,` or `{closer}`"))) }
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

    fn too_deep(&self, message: String) -> Diagnostic {
        Diagnostic::new(self.span(), message).with_help("compute a part of it in a statement of its own")
    }
}

const ROUND: [&str; 2] = ["(", ")"];
const SQUARE: [&str; 2] = ["[", "]"];
const CURLY: [&str; 2] = ["{", "}"];
