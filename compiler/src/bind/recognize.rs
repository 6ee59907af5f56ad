//! `match_recognize`.

use super::input::From;
use super::{Binder, Bound, Scope};
use crate::Diagnostic;
use crate::ir::Expr;
use crate::syntax::ast::{self, Call};

impl<'a> Binder<'a> {
    /// Appends the recogniser to the stream's views, and gives the stream of its measures.
    pub(super) fn recognize(&mut self, tree: &ast::Recognize<'a>, _from: From) -> Bound<From> {
        Err(Diagnostic::unsupported(tree.span, "`match_recognize`"))
    }

    /// `prev` and its kin, if this is within a `define` clause.
    pub(super) fn recognize_previous(&mut self, _scope: &Scope, _call: &Call<'a>) -> Bound<Option<Expr>> {
        Ok(None)
    }
}
