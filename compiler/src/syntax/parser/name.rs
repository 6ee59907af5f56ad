//! Names, aliases and type names.

use super::{Parsed, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Name, TypeName};
use crate::syntax::lexer::{TokenKind, Word};

impl<'a> Parser<'a> {
    pub(super) fn sees_identifier(&self, ahead: usize) -> bool {
        self.kind(ahead) == TokenKind::Word(Word::Free)
    }

    pub(super) fn sees_property_name(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), TokenKind::Word(Word::Free | Word::Soft))
    }

    /// Takes the current token as a name, whatever it is.
    pub(super) fn take_name(&mut self) -> Name<'a> {
        let name = self.arena.name(self.text(0).trim_matches('`'), self.span());
        self.advance(1);
        name
    }

    /// Takes the current token as a name if it is one of `words`.
    pub(super) fn eat_name(&mut self, words: &[&'static str]) -> Option<Name<'a>> {
        words.iter().any(|word| self.at(word)).then(|| self.take_name())
    }

    fn name_if(&mut self, allowed: bool) -> Parsed<Name<'a>> {
        if allowed { Ok(self.take_name()) } else { Err(self.expected_name("a name")) }
    }

    /// A name that is no keyword.
    pub(super) fn identifier(&mut self) -> Parsed<Name<'a>> {
        self.name_if(self.sees_identifier(0))
    }

    /// A name that may be a soft keyword and may hold escaped dots: `count`, `a\.b`.
    pub(super) fn property_name(&mut self) -> Parsed<Name<'a>> {
        self.joined(|parser| parser.name_if(parser.sees_property_name(0)), |parser| parser.sees(0, "\\."))
    }

    /// `com.acme.Trade`. It stops short of a view, as in `Trade.win:length(5)`.
    pub(super) fn dotted_name(&mut self) -> Parsed<Name<'a>> {
        self.dotted_name_before(":")
    }

    /// A dotted name, without a last part that `follower` marks as something else.
    pub(super) fn dotted_name_before(&mut self, follower: &str) -> Parsed<Name<'a>> {
        self.joined(
            |parser| parser.name_if(parser.sees_identifier(0) || parser.sees(0, "events")),
            |parser| parser.sees(0, ".") && !parser.sees(2, follower),
        )
    }

    /// A dotted name of any words, keywords and `*` included.
    pub(super) fn module_name(&mut self) -> Parsed<Name<'a>> {
        self.joined(
            |parser| parser.name_if(matches!(parser.kind(0), TokenKind::Word(_)) || parser.sees(0, "*")),
            |parser| parser.sees(0, "."),
        )
    }

    /// One name made of parts, with a dot in place of each separator.
    pub(super) fn joined(
        &mut self,
        part: impl Fn(&mut Self) -> Parsed<Name<'a>>,
        at_separator: impl Fn(&Self) -> bool,
    ) -> Parsed<Name<'a>> {
        let first = part(self)?;
        if !at_separator(self) {
            return Ok(first);
        }
        let mut text = first.text.to_owned();
        while at_separator(self) {
            self.advance(1);
            text.push('.');
            text.push_str(part(self)?.text);
        }
        Ok(self.arena.name(&text, self.since(first.span)))
    }

    /// `[as] name`, if it is there.
    pub(super) fn alias(&mut self) -> Parsed<Option<Name<'a>>> {
        if self.sees_identifier(0) { Ok(Some(self.take_bare_alias())) } else { self.after("as", Self::identifier) }
    }

    /// The alias of a select item, which may be a soft keyword unless that opens the next clause.
    pub(super) fn column_alias(&mut self) -> Parsed<Option<Name<'a>>> {
        let opens_clause = self.sees_any(0, &["where", "for"]) && !self.sees_any(1, &[",", "from"]);
        if self.sees_property_name(0) && !opens_clause {
            return Ok(Some(self.take_bare_alias()));
        }
        self.after("as", Self::property_name)
    }

    fn take_bare_alias(&mut self) -> Name<'a> {
        self.bare_alias = Some(self.position);
        self.take_name()
    }

    pub(super) fn type_name(&mut self) -> Parsed<TypeName<'a>> {
        let name = self.dotted_name()?;
        let parameters = self.type_parameters()?;
        self.array_type(name, parameters)
    }

    /// The type of a `?`. An expression goes on after it, so `.name(` is a call and `<` may be a comparison.
    pub(super) fn parameter_type(&mut self) -> Parsed<TypeName<'a>> {
        let name = self.dotted_name_before("(")?;
        let parameters = if self.sees_type_parameters() { self.type_parameters()? } else { &[] };
        self.array_type(name, parameters)
    }

    fn sees_type_parameters(&self) -> bool {
        let mut open = 0;
        for ahead in 0.. {
            match self.text(ahead) {
                "<" => open += 1,
                _ if open == 0 => break,
                ">" if open == 1 => return true,
                ">" => open -= 1,
                "." | "," | "[" | "]" => {}
                _ if self.sees_identifier(ahead) => {}
                _ => break,
            }
        }
        false
    }

    fn type_parameters(&mut self) -> Parsed<&'a [TypeName<'a>]> {
        let parameters = self.after("<", |parser| parser.list_until(">", |parser| parser.nested(Self::type_name)))?;
        Ok(parameters.unwrap_or_default())
    }

    fn array_type(&mut self, name: Name<'a>, parameters: &'a [TypeName<'a>]) -> Parsed<TypeName<'a>> {
        let mut ty = TypeName { name, parameters, dimensions: 0, primitive: false };
        self.empty_dimensions(&mut ty)?;
        Ok(ty)
    }

    /// Adds each `[]` and `[primitive]` to `ty`.
    pub(super) fn empty_dimensions(&mut self, ty: &mut TypeName<'a>) -> Parsed<()> {
        while self.sees(0, "[") && self.sees_any(1, &["]", "primitive"]) {
            self.add_dimension(ty)?;
            self.advance(1);
            ty.primitive |= self.eat("primitive");
            self.expect("]")?;
        }
        Ok(())
    }

    pub(super) fn add_dimension(&self, ty: &mut TypeName<'a>) -> Parsed<()> {
        let too_many = || Diagnostic::new(self.span(), format!("an array has at most {} dimensions", u8::MAX));
        ty.dimensions = ty.dimensions.checked_add(1).ok_or_else(too_many)?;
        Ok(())
    }
}
