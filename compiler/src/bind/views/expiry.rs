//! The expression of `#expr` and `#expr_batch`.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;

use super::Subject;
use crate::Diagnostic;
use crate::bind::input::in_slots;
use crate::bind::{Binder, Bound};
use crate::ir::Expr;
use crate::lower::Step;
use crate::plan::Expiry;
use crate::syntax::ast;

impl<'a> Binder<'a> {
    pub(super) fn expiry(&mut self, tree: &ast::Expr<'a>, subject: &Subject, batches: bool) -> Bound<Rc<Expiry>> {
        let row = Type::Row(subject.ty.clone());
        let types = [Type::Int, Type::Int, row.clone(), Type::Long, row, Type::Long];
        let vars = Expiry::PROPERTIES.map(|_| self.new_var());
        let properties = Expiry::PROPERTIES.into_iter().zip(vars).zip(types);
        let handle = self.new_var();
        // Another window beside this one may take any row away.
        let scope = subject
            .scope
            .aggregating(Leaving::AnyOrder)
            .with_locals(properties.map(|((name, var), ty)| (name.into(), Expr::var(var, ty))))
            .with_locals([("view_reference".into(), Expr::var(handle, Type::Object))]);
        let condition = self.condition(&scope, tree)?;
        if condition.uses(handle) {
            return Err(Diagnostic::unsupported(tree.span, "`view_reference`, which is a Java object"));
        }

        let Some((totals, layout)) = self.totals(&scope, subject.var, Leaving::AnyOrder) else {
            return Err(Diagnostic::unsupported(tree.span, "a window's built-in properties within an aggregate"));
        };
        let variables = self.variables_read_by(layout.inputs.iter().chain([&condition]));
        let label = if batches { "end of batch" } else { "keep oldest" };
        let placement = in_slots(Area::Other, [subject.var].into_iter().chain(vars));
        let condition = self.stateful_kernel(label, [Step::Require(condition)], &placement, &layout);
        Ok(Rc::new(Expiry { totals, condition, variables }))
    }
}
