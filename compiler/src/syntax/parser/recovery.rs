//! Words syntax errors, and finds where to go on after one.

use super::{Parsed, Parser};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::lexer::{Flaw, TokenKind, Word};

/// The words that open the clauses after a select list.
const CLAUSE_WORDS: [&str; 8] = ["from", "match_recognize", "where", "group", "having", "output", "order", "limit"];

/// The clauses that parsing resumes at. The other words are too likely to be names written by mistake.
const RESUME_WORDS: [&str; 4] = ["from", "where", "having", "output"];

/// A shorter alias is close to some keyword by chance.
const MISSPELLING_BYTES_MIN: usize = 3;

impl Parser<'_> {
    /// Says that `what` should stand where the current token does.
    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.kind(0) {
            TokenKind::Flawed(flaw) => return self.flawed(flaw),
            TokenKind::End => "the end of the text".to_owned(),
            TokenKind::String | TokenKind::TextBlock => "a string".to_owned(),
            TokenKind::Word(Word::Free) => format!("`{}`", self.text(0).trim_matches('`')),
            TokenKind::Word(_) => format!("the keyword `{}`", self.text(0)),
            _ => format!("`{}`", self.text(0)),
        };
        let diagnostic = Diagnostic::new(self.span(), format!("expected {what}, found {found}"));
        match self.text(0) {
            "==" => diagnostic.with_help("equality is written `=`"),
            "&&" => diagnostic.with_help("did you mean `and`?"),
            _ => self.misspelt_alias().unwrap_or_else(|| self.suggesting_keyword(diagnostic, self.position)),
        }
    }

    /// Like [`Self::expected`], at a place where the keyword found may have been meant as a name.
    pub(super) fn expected_name(&self, what: &str) -> Diagnostic {
        let diagnostic = self.expected(what);
        let is_keyword = matches!(self.kind(0), TokenKind::Word(Word::Soft | Word::Reserved));
        let opens_clause =
            self.sees_any(0, &CLAUSE_WORDS) && self.kind(1) != TokenKind::Symbol && !self.sees(1, "from");
        if is_keyword && !opens_clause {
            return diagnostic.with_help("to use a keyword as a name, put it between backticks");
        }
        diagnostic
    }

    fn flawed(&self, flaw: Flaw) -> Diagnostic {
        let start = self.span().start;
        let opener = Span { start, end: start + 1 };
        match flaw {
            Flaw::UnclosedString => Diagnostic::new(opener, "this string has no closing quote"),
            Flaw::UnclosedName => Diagnostic::new(opener, "this name has no closing backtick"),
            Flaw::UnclosedComment => Diagnostic::new(opener, "this comment has no closing `*/`"),
            Flaw::DashesWithinLine => Diagnostic::new(self.span(), "`--` begins a comment only at the start of a line")
                .with_help("write `//` for a comment, or `- -` for two minus signs"),
            Flaw::StrayCharacter => {
                let stray =
                    Diagnostic::new(self.span(), format!("unexpected character `{}`", self.text(0).escape_debug()));
                if self.sees(0, "!") { stray.with_help("did you mean `not`?") } else { stray }
            }
        }
    }

    /// In `select a form Trade`, `form` reads as an alias and the mistake shows only at the next token.
    fn misspelt_alias(&self) -> Option<Diagnostic> {
        let alias = self.bare_alias.filter(|alias| alias + 1 == self.position)?;
        let span = self.tokens[alias].span;
        let diagnostic = Diagnostic::new(span, format!("expected a keyword, found `{}`", &self.source[span.range()]));
        Some(self.suggesting_keyword(diagnostic, alias)).filter(|diagnostic| diagnostic.help.is_some())
    }

    fn suggesting_keyword(&self, diagnostic: Diagnostic, position: usize) -> Diagnostic {
        let token = self.tokens[position];
        let typed = &self.source[token.span.range()];
        if token.kind != TokenKind::Word(Word::Free) || typed.len() < MISSPELLING_BYTES_MIN {
            return diagnostic;
        }
        diagnostic.suggesting(typed, self.tried.iter().filter(|text| text.starts_with(char::is_alphabetic)))
    }

    /// Parses one clause of a top-level select. After a mistake it moves on to a later clause and gives a stand-in,
    /// which does no harm because the statement is left out.
    pub(super) fn clause<T: Default>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> T {
        let start = self.position;
        rule(self).and_then(|clause| self.clause_end().map(|()| clause)).unwrap_or_else(|mistake| {
            self.report(mistake);
            self.skip_clause(start);
            T::default()
        })
    }

    fn clause_end(&mut self) -> Parsed<()> {
        // Parsing has resumed inside a subquery whose opening bracket is missing, so the rest would only mislead.
        if self.resumed_at.is_some() && self.bracket_step(0) < 0 {
            self.skip_statement();
        }
        // The rare `for` is never suggested, because `form` is as close to it as to `from`.
        if self.sees_statement_end(0) || self.sees(0, "for") || CLAUSE_WORDS.iter().any(|word| self.at(word)) {
            return Ok(());
        }
        Err(self.expected("the next clause or `;`"))
    }

    /// Goes over the clause at `start` again, to count the brackets that were open at the mistake.
    fn skip_clause(&mut self, start: usize) {
        let mistake = std::mem::replace(&mut self.position, start);
        let mut open_brackets = 0;
        while !self.sees_statement_end(0) {
            if self.position > mistake && open_brackets <= 0 && self.sees_any(0, &RESUME_WORDS) {
                break;
            }
            open_brackets += self.bracket_step(0);
            // The word after a dot is a name, as in `.where(…)`.
            let takes_name = self.sees(0, ".") && matches!(self.kind(1), TokenKind::Word(_));
            self.advance(if takes_name { 2 } else { 1 });
        }
        self.resumed_at = Some(self.position);
    }

    pub(super) fn skip_statement(&mut self) {
        while !self.sees_statement_end(0) {
            self.advance(1);
        }
    }

    pub(super) fn report(&mut self, mistake: Diagnostic) {
        self.operator_depth = 0;
        if self.resumed_at != Some(self.position) {
            self.diagnostics.push(mistake);
        }
    }
}
