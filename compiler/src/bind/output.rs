//! The `output` clause.

use super::results::{Clauses, Sources};
use super::{Binder, Bound};
use crate::Diagnostic;
use crate::plan::Output;
use crate::syntax::ast;

impl<'a> Binder<'a> {
    pub(super) fn output(
        &mut self,
        select: &ast::Select<'a>,
        _sources: &Sources,
        _clauses: &Clauses,
    ) -> Bound<Option<Output>> {
        select.output.map_or(Ok(None), |output| Err(Diagnostic::unsupported(output.span, "output control")))
    }
}
