//! Windows and derived views.

use std::rc::Rc;

use tickweir_vm::RowType;
use tickweir_vm::accumulators::Leaving;

use super::{Binder, Bound, Scope};
use crate::Diagnostic;
use crate::ir::Expr;
use crate::plan::View;
use crate::syntax::ast;

pub(super) struct Views {
    pub view: Option<View>,
    /// The rows that come out.
    pub ty: Rc<RowType>,
    pub leaving: Leaving,
    /// Whether there is a data window among them.
    pub windowed: bool,
    /// Whether rows come out in batches.
    pub batches: bool,
}

pub(super) fn is_derived(view: &ast::View<'_>) -> bool {
    view.name.is("weighted_avg")
}

impl<'a> Binder<'a> {
    /// `removes` says whether rows also leave before the views, as they do from a named window.
    pub(super) fn views(
        &mut self,
        tree: &ast::Views<'a>,
        ty: Rc<RowType>,
        _alias: Option<&str>,
        removes: bool,
    ) -> Bound<Views> {
        let scope = Scope::bare("a view's parameters");
        let view = match tree.chain {
            [] => None,
            [view] if view.name.is("keepall") => Some(View::KeepAll),
            [ast::View { name, arguments: [length], .. }] if name.is("length") => {
                let length = self.integer(&scope, length)?;
                Some(View::Length(self.scalar("length", length, &[])))
            }
            [ast::View { name, arguments: [period], .. }] if name.is("time") => {
                let period = self.period(&scope, period)?;
                Some(View::Time(self.scalar("period", period, &[])))
            }
            [view, ..] => return Err(Diagnostic::unsupported(view.span, "this view")),
        };
        let leaving = if removes {
            Leaving::AnyOrder
        } else if view.is_some() {
            Leaving::InOrder
        } else {
            Leaving::Never
        };
        Ok(Views { windowed: view.is_some(), view, ty, leaving, batches: false })
    }

    /// The columns of a derived view, as aggregates in `scope`.
    pub(super) fn derived_columns(&mut self, _scope: &Scope, view: &ast::View<'a>) -> Bound<Vec<(Rc<str>, Expr)>> {
        Err(Diagnostic::unsupported(view.span, "this view"))
    }
}
