//! Making the statement's kernels.

use tickweir_vm::{Kernel, Value};

use super::{Binder, Bound, refuse};
use crate::ir::{Expr, Placement, Var};
use crate::lower::{self, Layout, Step};
use crate::plan::{Key, Scalar, SharedKey};
use crate::{Diagnostic, Purpose, Span};

/// Puts a stream in the frame's row.
pub(super) fn in_row(stream: Var) -> [(Var, Expr); 1] {
    [(stream, Expr::frame_row())]
}

impl Binder<'_> {
    /// `label` says in explanations what it is for.
    pub(super) fn kernel(
        &mut self,
        label: &'static str,
        steps: impl IntoIterator<Item = Step>,
        placement: &Placement,
    ) -> Kernel {
        self.stateful_kernel(label, steps, placement, &Layout::default())
    }

    pub(super) fn stateful_kernel(
        &mut self,
        label: &'static str,
        steps: impl IntoIterator<Item = Step>,
        placement: &Placement,
        layout: &Layout,
    ) -> Kernel {
        let program = lower::lower(&Vec::from_iter(steps), placement, layout, &mut self.statement.params);
        let program = program.unwrap_or_else(|error| {
            let message = format!("the {label} of `{}` cannot be compiled: {error}", self.statement.name);
            self.statement.diagnostics.push(Diagnostic::new(Span::default(), message));
            lower::lower(&[], &[], layout, &mut Vec::new()).expect("an empty kernel is sound")
        });
        // Queries run once, so they are interpreted.
        let kernel = if self.purpose == Purpose::Query {
            Kernel::interpreted(program)
        } else {
            self.compiler.kernels.share(program)
        };
        if self.purpose == Purpose::Explain {
            self.statement.explanation.kernels.push((label, kernel.clone()));
        }
        kernel
    }

    /// Passes when all the conditions are true; `None` if there are none.
    pub(super) fn condition_kernel(
        &mut self,
        label: &'static str,
        conditions: impl IntoIterator<Item = Expr>,
        placement: &Placement,
    ) -> Option<Kernel> {
        let steps: Vec<_> = conditions.into_iter().map(Step::Require).collect();
        (!steps.is_empty()).then(|| self.kernel(label, steps, placement))
    }

    pub(super) fn scalar(&mut self, label: &'static str, value: Expr, placement: &Placement) -> Scalar {
        match lower::evaluate(&value) {
            Some(Ok(constant)) => Scalar::Constant(constant),
            _ => Scalar::Computed(self.kernel(label, Step::outputs([value]), placement)),
        }
    }

    pub(super) fn key(&mut self, label: &'static str, parts: &[Expr], placement: &Placement) -> Key {
        let column = |part: &Expr| match *part.substitute(placement).node {
            crate::ir::Node::Slot(tickweir_vm::bytecode::Area::Row, slot) => Some(slot),
            _ => None,
        };
        match parts.iter().map(column).collect() {
            Some(slots) => Key::Columns(slots),
            None => Key::Computed(self.kernel(label, Step::outputs(parts.iter().cloned()), placement), parts.len()),
        }
    }

    /// `parts` depend on nothing but the row of `stream`.
    pub(super) fn shared_key(&mut self, parts: &[Expr], stream: Var) -> SharedKey {
        let statements_own = std::mem::take(&mut self.statement.params);
        let key = self.key("index key", parts, &in_row(stream));
        SharedKey { key, params: std::mem::replace(&mut self.statement.params, statements_own).into() }
    }

    /// The value of an expression that must be known when compiling.
    pub(super) fn constant(&self, expr: &Expr, span: Span, what: &str) -> Bound<Value> {
        match lower::evaluate(expr) {
            Some(Ok(value)) => Ok(value),
            Some(Err(fault)) => refuse(span, fault.message()),
            None => refuse(span, format!("{what} must be a constant")),
        }
    }
}
