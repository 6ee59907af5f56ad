//! `like` and `regexp`.

use tickweir_vm::intrinsics::matching;
use tickweir_vm::{Function, Type, Value};

use super::cast::to_text;
use crate::Span;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, ExprKind, Literal};

impl<'a> Binder<'a> {
    pub(super) fn like(
        &mut self,
        scope: &Scope,
        value: &ast::Expr<'a>,
        pattern: &ast::Expr<'a>,
        escape: Option<&ast::Expr<'a>>,
    ) -> Bound<Expr> {
        let escape = match escape {
            None => '\\',
            Some(ast::Expr { kind: ExprKind::Literal(Literal::String(text)), .. }) => {
                text.chars().next().unwrap_or('\\')
            }
            Some(other) => return refuse(other.span, "the escape character is written as a string"),
        };
        self.matches(scope, matching::like(escape), value, pattern)
    }

    pub(super) fn regexp(&mut self, scope: &Scope, value: &ast::Expr<'a>, pattern: &ast::Expr<'a>) -> Bound<Expr> {
        self.matches(scope, matching::regexp(), value, pattern)
    }

    /// A number is matched as it prints.
    fn matches(
        &mut self,
        scope: &Scope,
        test: Function,
        value: &ast::Expr<'a>,
        pattern: &ast::Expr<'a>,
    ) -> Bound<Expr> {
        let subject = self.expr(scope, value)?;
        ensure(subject.ty == Type::String || subject.ty.is_numeric(), value.span, "expected a string or a number")?;
        let operands = vec![to_text(subject), self.typed(scope, pattern, &Type::String)?];
        call_with_pattern(test, operands, Type::Bool, pattern.span)
    }
}

/// A call whose second operand is a pattern. One that is constant is checked, and compiled, now.
pub(super) fn call_with_pattern(function: Function, operands: Vec<Expr>, ty: Type, span: Span) -> Bound<Expr> {
    if let Some(pattern) = operands[1].as_constant().filter(|pattern| !pattern.is_null())
        && let Err(fault) = function.call(&[Value::NULL, pattern.clone()])
    {
        return refuse(span, fault.message());
    }
    Ok(Expr::call(function, operands, ty))
}
