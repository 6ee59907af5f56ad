//! Variables and constants: declaring and reading them.

use tickweir_vm::{Column, RowType, Type, Value};

use super::module::Planned;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Span;
use crate::catalog::{Kind, Namespace};
use crate::ir::Expr;
use crate::plan::{Body, Request, Scalar, UseId};
use crate::syntax::ast::{self, Name};

impl<'a> Binder<'a> {
    pub(super) fn create_variable(
        &mut self,
        constant: bool,
        ty: &ast::TypeName<'a>,
        name: Name<'a>,
        initial: Option<&ast::Expr<'a>>,
    ) -> Bound<Planned> {
        let ty = self.type_named(ty)?;
        let holds_events = matches!(&ty, Type::Array(item) if item.row().is_some());
        ensure(!holds_events, name.span, "a variable cannot be an array of events")?;
        if self.find(Namespace::Stream, name)?.is_some_and(|namesake| matches!(namesake.kind, Kind::Table(_))) {
            return refuse(name.span, format!("`{}` is already the name of a table", name.text));
        }
        let value = match initial {
            Some(initial) => {
                let value = self.expr(&Scope::bare("a variable's first value"), initial)?;
                self.initial_value(value, &ty, initial.span)?
            }
            None => Expr::null(ty.clone()),
        };
        let results = Some(RowType::anonymous(vec![Column::new(name.text, ty.clone())]));
        let initial = self.scalar("first value", value, &[]);
        let kind = match &initial {
            Scalar::Constant(value) if constant => Kind::Constant(ty, Some(value.clone())),
            _ if constant => Kind::Constant(ty, None),
            _ => Kind::Variable(ty),
        };
        let definition = self.define(name, kind)?;
        Ok((Body::Variable { variable: self.use_of(&definition, name.span)?, initial }, results))
    }

    /// A variable also takes a string that spells its value.
    fn initial_value(&mut self, value: Expr, ty: &Type, span: Span) -> Bound<Expr> {
        let spelled =
            value.as_constant().and_then(|constant| constant.as_str()).map(str::trim).and_then(|text| match ty {
                Type::Bool => text.to_lowercase().parse::<bool>().ok().map(Value::from),
                _ if ty.is_integer() => ty.coerce(&text.parse::<i64>().ok()?.into()).ok(),
                _ if ty.is_floating() => ty.coerce(&text.parse::<f64>().ok()?.into()).ok(),
                _ => None,
            });
        match spelled {
            Some(value) => Ok(Expr::constant(value, ty.clone())),
            None => self.assigned(&value, ty, span, "the variable"),
        }
    }

    pub(super) fn variable(&mut self, name: Name<'_>) -> Bound<Option<Expr>> {
        let Some(definition) = self.find(Namespace::Variable, name)? else { return Ok(None) };
        Ok(match &definition.kind {
            Kind::Constant(ty, Some(value)) => Some(Expr::constant(value.clone(), ty.clone())),
            Kind::Variable(ty) | Kind::Constant(ty, None) => {
                let variable = self.use_of(&definition, name.span)?;
                Some(self.ask(Request::Variable(variable), Vec::new(), ty.clone()))
            }
            _ => None,
        })
    }

    /// The variables that the expressions read, each once.
    pub(super) fn variables_read_by<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<UseId> {
        let mut variables = Vec::new();
        let mut note = |part: &Expr| {
            match self.request_of(part) {
                Some(Request::Variable(variable)) if !variables.contains(variable) => variables.push(*variable),
                _ => {}
            }
            false
        };
        exprs.into_iter().for_each(|expr| _ = expr.any(&mut note));
        variables
    }
}
