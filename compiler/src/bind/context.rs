//! Contexts.

use super::module::Planned;
use super::{Binder, Bound};
use crate::Diagnostic;
use crate::ir::Expr;
use crate::syntax::ast::{self, Name};

impl<'a> Binder<'a> {
    pub(super) fn create_context(&mut self, name: Name<'a>, _tree: &ast::Context<'a>) -> Bound<Planned> {
        Err(Diagnostic::unsupported(name.span, "contexts"))
    }

    /// The row that `context.` reads, within a context.
    pub(super) fn context_properties(&mut self) -> Option<Expr> {
        None
    }

    /// What makes `row` one of the current partition's: expressions on it alone, each with the value that it must have.
    pub(super) fn context_keys(&mut self, _row: &Expr) -> Bound<Vec<(Expr, Expr)>> {
        Ok(Vec::new())
    }

    /// Refuses a bound statement that cannot run in its context.
    pub(super) fn check_context_use(&mut self, _tree: &ast::Statement<'a>) -> Bound<()> {
        Ok(())
    }
}
