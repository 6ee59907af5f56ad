//! What operators apply to: chains of names and calls, and the forms with a syntax of their own.

use super::{CURLY, Parsed, Parser, ROUND, SQUARE};
use crate::syntax::ast::{Call, Expr, ExprKind, Link, Name};

/// Reserved words that name a function.
const RESERVED_FUNCTIONS: [&str; 6] = ["exists", "grouping", "grouping_id", "istream", "prevcount", "prevwindow"];

type Form<'a> = fn(&mut Parser<'a>) -> Parsed<ExprKind<'a>>;

impl<'a> Parser<'a> {
    pub(super) fn operand(&mut self) -> Parsed<Expr<'a>> {
        if self.sees_literal() {
            return self.literal();
        }
        let start = self.span();
        let head = match self.special_form() {
            Some(form) => form(self).map(|kind| self.expr(start, kind)),
            None if self.sees(0, "(") => self.enclosed(ROUND, Self::expression),
            None => return self.chain(),
        }?;
        Ok(match self.links(Vec::new())? {
            [] => head,
            links => self.expr(start, ExprKind::Chain { head: Some(self.arena.alloc(head)), links }),
        })
    }

    /// The rule for the operand at the cursor, unless that is a chain or merely in brackets.
    fn special_form(&mut self) -> Option<Form<'a>> {
        let called = self.sees(1, "(");
        Some(match self.text(0) {
            "-" => Self::minus,
            "{" if self.sees(2, ":") && self.sees_identifier(1) => Self::settings,
            "{" => Self::array,
            "?" => Self::parameter,
            _ if self.sees_subquery() => |parser| parser.subquery().map(ExprKind::Subquery),
            _ if self.at("case") => Self::case,
            _ if self.at("new") => Self::construction,
            _ if called && self.sees(0, "cast") => Self::cast,
            _ if called && self.sees(0, "instanceof") => Self::instance_of,
            _ if called && self.sees(0, "exists") && self.sees(2, "select") => Self::exists,
            _ => return None,
        })
    }

    // Chains

    /// A chain that begins with a name or a call.
    pub(super) fn chain(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        let first = if self.sees(0, "current_timestamp") {
            self.current_timestamp()
        } else if self.sees_any(0, &RESERVED_FUNCTIONS) && self.sees(1, "(") {
            let name = self.take_name();
            self.call(name)
        } else if self.sees_property_name(0) {
            self.member()
        } else {
            Err(self.expected_name("an expression"))
        }?;
        let links = self.links(vec![first])?;
        Ok(self.expr(start, ExprKind::Chain { head: None, links }))
    }

    pub(super) fn name_expr(&self, name: Name<'a>) -> Expr<'a> {
        Expr { kind: ExprKind::Chain { head: None, links: self.arena.slice(&[Link::Name(name)]) }, span: name.span }
    }

    fn links(&mut self, mut links: Vec<Link<'a>>) -> Parsed<&'a [Link<'a>]> {
        loop {
            let link = if self.eat(".") {
                self.member()
            } else if self.eat("[") {
                self.list_until("]", Self::expression).map(Link::Index)
            } else if !matches!(links.last(), None | Some(Link::Dynamic)) && self.eat("?") {
                Ok(Link::Dynamic)
            } else {
                return Ok(self.arena.slice(&links));
            };
            links.push(link?);
            self.deepen()?;
        }
    }

    fn member(&mut self) -> Parsed<Link<'a>> {
        let name = self.property_name()?;
        if self.sees(0, "(") { self.call(name) } else { Ok(Link::Name(name)) }
    }

    fn call(&mut self, name: Name<'a>) -> Parsed<Link<'a>> {
        self.expect("(")?;
        let quantifier = self.choose(&[("distinct", true), ("all", false)]);
        let arguments = if quantifier.is_none() && self.eat(")") { &[] } else { self.list_until(")", Self::argument)? };
        Ok(Link::Call(Call { name, distinct: quantifier == Some(true), arguments, span: self.since(name.span) }))
    }

    fn current_timestamp(&mut self) -> Parsed<Link<'a>> {
        let name = self.take_name();
        self.after("(", |parser| parser.expect(")"))?;
        Ok(Link::Call(Call { name, distinct: false, arguments: &[], span: self.since(name.span) }))
    }

    // Special forms

    fn minus(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        let operand = self.nested(Self::operand)?;
        Ok(ExprKind::Negate(self.arena.alloc(operand)))
    }

    fn array(&mut self) -> Parsed<ExprKind<'a>> {
        self.enclosed_long_list(CURLY, Self::expression).map(ExprKind::Array)
    }

    /// `{topk: 10}`, the settings of a count-min sketch.
    fn settings(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        let fields = self.list_until("}", |parser| {
            let name = parser.identifier()?;
            parser.expect(":")?;
            Ok((name, Some(parser.expression()?)))
        });
        fields.map(ExprKind::NewStruct)
    }

    /// A colon that no name follows is left alone: it belongs to a range, as in `[?:?]`.
    pub(super) fn parameter(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        let mut name = None;
        if self.sees(0, ":") && self.sees(1, ":") {
            self.advance(1);
        } else if self.sees_property_name(1) && self.eat(":") {
            name = Some(self.joined(Self::property_name, |parser| parser.sees(0, ".") && !parser.sees(2, "("))?);
        } else {
            return Ok(ExprKind::Parameter { name, ty: None });
        }
        let typed = name.is_none() || self.sees_identifier(1);
        let ty = if typed { self.after(":", Self::parameter_type)? } else { None };
        Ok(ExprKind::Parameter { name, ty })
    }

    fn case(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        let subject = if self.at("when") { None } else { Some(self.expression_ref()?) };
        let arms = self.repeated(Self::case_arm, |parser| parser.at("when"))?;
        let otherwise = self.after("else", Self::expression_ref)?;
        self.expect("end")?;
        Ok(ExprKind::Case { subject, arms, otherwise })
    }

    fn case_arm(&mut self) -> Parsed<(Expr<'a>, Expr<'a>)> {
        self.expect("when")?;
        let condition = self.expression()?;
        self.expect("then")?;
        Ok((condition, self.expression()?))
    }

    fn cast(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(2);
        let value = self.expression_ref()?;
        if !self.eat_any(&[",", "as"]) {
            return Err(self.expected("`,` or `as`"));
        }
        let ty = self.type_name()?;
        let options = self.each(|parser| parser.eat(","), Self::named_argument)?;
        self.expect(")")?;
        Ok(ExprKind::Cast { value, ty, options })
    }

    fn instance_of(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(2);
        let value = self.expression_ref()?;
        self.expect(",")?;
        Ok(ExprKind::InstanceOf { value, types: self.list_until(")", Self::type_name)? })
    }

    fn exists(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        self.subquery().map(ExprKind::Exists)
    }

    fn construction(&mut self) -> Parsed<ExprKind<'a>> {
        self.advance(1);
        if self.at("{") {
            return self.enclosed(CURLY, |parser| parser.list(Self::field)).map(ExprKind::NewStruct);
        }
        let mut ty = self.type_name()?;
        if ty.dimensions > 0 {
            let start = self.span();
            let items = self.array().map(|kind| self.arena.alloc(self.expr(start, kind)))?;
            return Ok(ExprKind::NewArray { ty, lengths: &[], items: Some(items) });
        }
        if !self.at("[") {
            return Ok(ExprKind::NewObject { ty, arguments: self.bracketed_or_empty(Self::expression)? });
        }
        let lengths = self.repeated(
            |parser| parser.add_dimension(&mut ty).and_then(|()| parser.enclosed(SQUARE, Self::expression)),
            |parser| parser.sees(0, "[") && !parser.sees(1, "]"),
        )?;
        self.empty_dimensions(&mut ty)?;
        Ok(ExprKind::NewArray { ty, lengths, items: None })
    }

    fn field(&mut self) -> Parsed<(Name<'a>, Option<Expr<'a>>)> {
        let name = self.joined(Self::property_name, |parser| parser.sees(0, "."))?;
        Ok((name, self.after("=", Self::expression)?))
    }
}
