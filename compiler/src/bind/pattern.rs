//! Patterns.

use std::rc::Rc;

use tickweir_vm::RowType;

use super::{Binder, Bound};
use crate::Diagnostic;
use crate::plan::Pattern;
use crate::syntax::ast;

impl<'a> Binder<'a> {
    /// A pattern in a `from` clause, and the type of its matches, which has a column for each tag.
    pub(super) fn pattern_stream(
        &mut self,
        _annotations: &[ast::Annotation<'a>],
        tree: &ast::Pattern<'a>,
    ) -> Bound<(Pattern, Rc<RowType>)> {
        Err(Diagnostic::unsupported(tree.span, "patterns"))
    }
}
