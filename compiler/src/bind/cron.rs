//! Crontabs.

use super::{Binder, Bound, Scope};
use crate::ir::Placement;
use crate::plan::Cron;
use crate::syntax::ast;
use crate::{Diagnostic, Span};

impl<'a> Binder<'a> {
    /// The fields may use `scope`, whose variables `placement` finds in the frame's `other`.
    pub(super) fn cron(
        &mut self,
        _scope: &Scope,
        _placement: &Placement,
        _fields: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<Cron> {
        Err(Diagnostic::unsupported(span, "crontabs"))
    }
}
