//! Built-in functions, methods, and the everyday Java that rule sets contain.

use super::chain::Resolved;
use super::{Binder, Bound, Scope};
use crate::Diagnostic;
use crate::ir::Expr;
use crate::syntax::ast::{self, Call, Link};

impl<'a> Binder<'a> {
    /// A built-in function that is no aggregate, if there is one of this name.
    pub(super) fn function(&mut self, _scope: &Scope, _call: &Call<'a>) -> Bound<Option<Expr>> {
        Ok(None)
    }

    /// The names of all functions and aggregates, for suggestions.
    pub(super) fn function_names(&self) -> Vec<String> {
        self.compiler.extensions.functions.keys().cloned().collect()
    }

    /// A chain that begins with a Java class, such as `Math.abs(x)`.
    pub(super) fn static_member(&mut self, _scope: &Scope, _links: &[Link<'a>]) -> Bound<Resolved> {
        Ok(None)
    }

    /// A method of `owner`, if it has one of this name. The count includes the call; `rest` is the links after it.
    pub(super) fn method(
        &mut self,
        _scope: &Scope,
        _owner: &Expr,
        _call: &Call<'a>,
        _rest: &[Link<'a>],
    ) -> Bound<Resolved> {
        Ok(None)
    }

    /// `like`, `regexp`, `cast`, `instanceof`, and `new` with a class or an array.
    pub(super) fn special_form(&mut self, _scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        Err(Diagnostic::unsupported(tree.span, "this expression"))
    }
}
