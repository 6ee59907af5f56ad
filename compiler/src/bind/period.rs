//! Time periods.

use tickweir_vm::Type;
use tickweir_vm::intrinsics::operators;

use super::expr::constant;
use super::{Binder, Bound, Scope};
use crate::ir::Expr;
use crate::plan::Request;
use crate::syntax::ast::{self, BinaryOp, ExprKind, Literal, TimeUnit};

impl<'a> Binder<'a> {
    /// A time period, or a number of seconds, as the value of a [`Period`](tickweir_vm::Period).
    pub(super) fn period(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let parts = if let ExprKind::Period(parts) = tree.kind { parts } else { &[(*tree, TimeUnit::Second)][..] };
        let (mut months, mut millis) = (constant(Literal::Long(0)), constant(Literal::Double(0.0)));
        for (amount, unit) in parts {
            let (total, amount, scale) = match unit {
                TimeUnit::Year => (&mut months, self.integer(scope, amount)?, 12),
                TimeUnit::Month => (&mut months, self.integer(scope, amount)?, 1),
                TimeUnit::Week => (&mut millis, self.real(scope, amount)?, 604_800_000),
                TimeUnit::Day => (&mut millis, self.real(scope, amount)?, 86_400_000),
                TimeUnit::Hour => (&mut millis, self.real(scope, amount)?, 3_600_000),
                TimeUnit::Minute => (&mut millis, self.real(scope, amount)?, 60_000),
                TimeUnit::Second => (&mut millis, self.real(scope, amount)?, 1000),
                TimeUnit::Millisecond => (&mut millis, self.real(scope, amount)?, 1),
                TimeUnit::Microsecond => {
                    let micros = self.real(scope, amount)?;
                    (&mut millis, Expr::call(operators::whole_millis(), vec![micros], Type::Double), 1)
                }
            };
            let part = self.binary(BinaryOp::Multiply, amount, constant(Literal::Int(scale)), tree.span)?;
            *total = self.binary(BinaryOp::Add, total.clone(), part, tree.span)?;
        }
        Ok(Expr::call(operators::period(), vec![months, millis], Type::Object))
    }

    /// A period's length as a `long`, with months measured from now.
    pub(super) fn period_millis(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let period = self.period(scope, tree)?;
        Ok(in_millis(period, tree, || self.ask(Request::Clock, Vec::new(), Type::Long)))
    }
}

/// The length as a `long` of the `period` that `tree` gave. If it has months, they are measured from `start`.
pub(super) fn in_millis(period: Expr, tree: &ast::Expr<'_>, start: impl FnOnce() -> Expr) -> Expr {
    match tree.kind {
        ExprKind::Period([(_, TimeUnit::Year | TimeUnit::Month), ..]) => {
            Expr::call(operators::period_length(), vec![period, start()], Type::Long)
        }
        _ => period.retyped(Type::Long),
    }
}
