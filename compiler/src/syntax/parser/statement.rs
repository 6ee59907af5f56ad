//! Modules, statements, and what may stand before a statement: annotations and declared expressions.

use super::{CURLY, Parsed, Parser};
use crate::diagnostic::{Diagnostic, MISTAKES_MAX, Span};
use crate::syntax::LIST_ITEMS_MAX;
use crate::syntax::ast::{Annotation, Declaration, Expr, ExprKind, Module, Name, Statement, StatementKind};
use crate::syntax::lexer::TokenKind;

#[derive(Default)]
struct ModuleParts<'a> {
    name: Option<Name<'a>>,
    uses: Vec<Name<'a>>,
    imports: Vec<Name<'a>>,
    statements: Vec<Statement<'a>>,
}

impl<'a> Parser<'a> {
    pub(super) fn module(&mut self) -> Module<'a> {
        let mut parts = ModuleParts::default();
        while self.kind(0) != TokenKind::End && self.diagnostics.len() < MISTAKES_MAX {
            self.resumed_at = None;
            if !self.eat(";")
                && let Err(mistake) = self.module_item(&mut parts)
            {
                self.report(mistake);
                self.skip_statement();
            }
        }
        Module {
            name: parts.name,
            uses: self.arena.slice(&parts.uses),
            imports: self.arena.slice(&parts.imports),
            statements: self.arena.slice(&parts.statements),
        }
    }

    fn module_item(&mut self, parts: &mut ModuleParts<'a>) -> Parsed<()> {
        let Some(keyword) = self.eat_name(&["module", "uses", "import"]) else {
            let mistakes_before = self.diagnostics.len();
            let statement = self.statement()?;
            self.statement_end()?;
            if self.diagnostics.len() == mistakes_before {
                parts.statements.push(statement);
            }
            return Ok(());
        };
        if !parts.statements.is_empty() {
            return Err(Diagnostic::new(keyword.span, format!("`{}` must come before the statements", keyword.text)));
        }
        let name = self.module_name()?;
        if keyword.is("uses") {
            parts.uses.push(name);
        } else if keyword.is("import") {
            parts.imports.push(name);
        } else if parts.name.replace(name).is_some() {
            return Err(Diagnostic::new(name.span, "the module already has a name"));
        }
        self.statement_end()
    }

    fn statement_end(&self) -> Parsed<()> {
        if self.sees_statement_end(0) { Ok(()) } else { Err(self.expected("`;`")) }
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        let start = self.span();
        let (mut annotations, mut declarations) = (Vec::new(), Vec::new());
        loop {
            self.check_room(&annotations, LIST_ITEMS_MAX).and(self.check_room(&declarations, LIST_ITEMS_MAX))?;
            if self.at("@") {
                annotations.push(self.annotation()?);
            } else if self.at("expression") {
                declarations.push(self.declaration()?);
            } else if self.at("inlined_class") {
                return Err(jvm_code(self.span(), "inlined Java classes"));
            } else {
                break;
            }
        }
        Ok(Statement {
            annotations: self.arena.slice(&annotations),
            declarations: self.arena.slice(&declarations),
            context: self.after("context", Self::identifier)?,
            kind: self.statement_kind()?,
            span: self.since(start),
        })
    }

    fn statement_kind(&mut self) -> Parsed<StatementKind<'a>> {
        if self.at("select") || self.at("insert") || self.at("into") {
            self.query()
        } else if self.eat("create") {
            self.definition()
        } else if self.eat("on") {
            self.triggered()
        } else if self.eat("update") {
            let kind = if self.eat("istream") { StatementKind::UpdateIstream } else { StatementKind::Update };
            self.update().map(kind)
        } else if self.eat("delete") {
            self.delete().map(StatementKind::Delete)
        } else {
            Err(self.expected("a statement"))
        }
    }

    pub(super) fn annotations(&mut self) -> Parsed<&'a [Annotation<'a>]> {
        self.each(|parser| parser.at("@"), Self::annotation)
    }

    fn annotation(&mut self) -> Parsed<Annotation<'a>> {
        let start = self.span();
        self.expect("@")?;
        let name = self.dotted_name()?;
        let arguments = if self.at("(") { self.bracketed_or_empty(Self::annotation_argument)? } else { &[] };
        Ok(Annotation { name, arguments, span: self.since(start) })
    }

    fn annotation_argument(&mut self) -> Parsed<(Option<Name<'a>>, Expr<'a>)> {
        let key = if self.sees(1, "=") { Some(self.property_name()?) } else { None };
        self.advance(usize::from(key.is_some()));
        Ok((key, self.annotation_value()?))
    }

    fn annotation_value(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        if self.sees_literal() {
            self.literal()
        } else if self.sees_property_name(0) {
            self.chain()
        } else if self.at("{") {
            let items = self.enclosed(CURLY, |parser| parser.each(|parser| !parser.at("}"), Self::annotation_item))?;
            Ok(self.expr(start, ExprKind::Array(items)))
        } else if self.at("@") {
            Err(Diagnostic::unsupported(start, "an annotation as the value of another")
                .with_help("give the value as a string or an array"))
        } else {
            Err(self.expected_name("a constant"))
        }
    }

    /// As in Java, the last item of an array may have a comma after it too.
    fn annotation_item(&mut self) -> Parsed<Expr<'a>> {
        let item = self.nested(Self::annotation_value)?;
        if self.eat(",") || self.at("}") { Ok(item) } else { Err(self.expected("`,` or `}`")) }
    }

    pub(super) fn declaration(&mut self) -> Parsed<Declaration<'a>> {
        let start = self.span();
        self.expect("expression")?;
        if self.skip_script() {
            return Err(jvm_code(start, "scripts"));
        }
        let name = self.identifier()?;
        let alias = self.after("alias", |parser| parser.expect("for"))?.is_some();
        self.expect("{")?;
        let parameters = if !alias && self.sees_lambda() { self.lambda_parameters()? } else { &[] };
        let body = self.expression_ref()?;
        self.expect("}")?;
        Ok(Declaration { name, alias, parameters, body, span: self.since(start) })
    }

    /// A script has its body in square brackets, which are skipped here because they may hold semicolons.
    fn skip_script(&mut self) -> bool {
        let mut body = 0;
        while !self.sees(body, "[") || self.sees_any(body + 1, &["]", "primitive"]) {
            if self.sees_statement_end(body) || self.sees_any(body, &["{", "for", "select"]) {
                return false;
            }
            body += 1;
        }
        self.advance(body + 1);
        let mut open_brackets = 1;
        while open_brackets > 0 && self.kind(0) != TokenKind::End {
            open_brackets += self.bracket_step(0);
            self.advance(1);
        }
        true
    }
}

/// Refuses `what`, which would need a JVM.
pub(super) fn jvm_code(span: Span, what: &str) -> Diagnostic {
    Diagnostic::unsupported(span, what)
        .with_help("write it in EPL with `create expression`, or register a Rust function with the engine")
}
