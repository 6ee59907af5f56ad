//! Declared expressions, which are bound anew wherever they are used.

use std::rc::Rc;

use hashbrown::hash_map::Entry;

use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure};
use crate::catalog::{Kind, Namespace};
use crate::ir::Expr;
use crate::syntax::ast::{self, Declaration, Name};
use crate::syntax::{NESTING_MAX, parse_declaration};
use crate::{Diagnostic, Span};

/// Each takes stack while the expression is bound.
const PARAMETERS_MAX: usize = 100;

impl<'a> Binder<'a> {
    pub(super) fn declare(&mut self, declarations: &'a [ast::Declaration<'a>]) -> Bound<()> {
        for (position, declaration) in declarations.iter().enumerate() {
            let repeated = declarations[..position].iter().any(|earlier| earlier.name == declaration.name);
            ensure(!repeated, declaration.name.span, "this expression is declared twice")?;
        }
        self.statement.declarations = declarations;
        Ok(())
    }

    pub(super) fn declaration(&mut self, name: Name<'a>) -> Bound<Option<Declaration<'a>>> {
        if let Some(local) = self.statement.declarations.iter().find(|declaration| declaration.name == name) {
            return Ok(Some(*local));
        }
        let Some(definition) = self.find(Namespace::Expression, name)? else { return Ok(None) };
        let Kind::Expression(text) = &definition.kind else { return Ok(None) };
        let parsed = match self.parsed_declarations.entry(Rc::as_ptr(&definition)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(parse_declaration(self.arena, self.arena.text(text))?),
        };
        Ok(Some(*parsed))
    }

    /// An alias sees the streams where it is used; any other declared expression sees only its parameters.
    pub(super) fn expand(
        &mut self,
        scope: &Scope,
        declaration: &Declaration<'a>,
        arguments: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<Expr> {
        let name = declaration.name;
        ensure(
            !self.statement.expanding.contains(&name),
            span,
            &format!("the expression `{}` uses itself", name.text),
        )?;
        let too_deep = format!("declared expressions use each other at most {NESTING_MAX} levels deep");
        ensure(self.statement.expanding.len() < NESTING_MAX, span, &too_deep)?;
        let expected = declaration.parameters.len();
        ensure(expected <= PARAMETERS_MAX, span, &format!("an expression has at most {PARAMETERS_MAX} parameters"))?;
        ensure(
            arguments.len() == expected,
            span,
            &format!("the expression `{}` takes {expected} arguments", name.text),
        )?;
        let values = self.exprs(scope, arguments)?;
        let inner = if declaration.alias {
            scope.clone()
        } else {
            Scope { streams: Vec::new(), locals: Vec::new(), outer: None, ..scope.clone() }
        };
        self.statement.expanding.push(name);
        let body = self.expand_with(inner, scope, declaration.parameters, &values, declaration.body);
        self.statement.expanding.pop();
        // The spans of a definition from elsewhere mean nothing in this text.
        let is_local = self.statement.declarations.iter().any(|local| local.name == name);
        body.map_err(|diagnostic| if is_local { diagnostic } else { Diagnostic { span, ..diagnostic } })
    }

    fn expand_with(
        &mut self,
        mut inner: Scope,
        caller: &Scope,
        names: &[Name<'a>],
        values: &[Expr],
        body: &ast::Expr<'a>,
    ) -> Bound<Expr> {
        let ([name, names @ ..], [value, values @ ..]) = (names, values) else { return self.expr(&inner, body) };
        // Aggregates take their inputs before any `Let` has run, so where they are allowed, a value is repeated.
        let repeated = inner.aggregates.is_some();
        let mut bind = |this: &mut Self, value: &Expr| {
            let stream = caller.all_streams().find(|stream| stream.row == *value).cloned();
            match stream.or_else(|| value.ty.row().map(|_| Stream::new(None, value.clone()))) {
                Some(stream) => inner.streams.push(Stream { alias: Some(name.text.into()), ..stream }),
                None => inner.locals.push((name.text.into(), value.clone())),
            }
            this.expand_with(inner.clone(), caller, names, values, body)
        };
        if repeated { bind(self, value) } else { self.sharing(value.clone(), bind) }
    }
}
