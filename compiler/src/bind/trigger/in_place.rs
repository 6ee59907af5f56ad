//! The usual work of a trigger on a table, as one kernel: to update the row whose primary key the trigger has.

use tickweir_vm::bytecode::Area;

use super::Acting;
use super::assignment::Assigned;
use crate::bind::Binder;
use crate::bind::kernels::in_row;
use crate::catalog::Kind;
use crate::ir::Expr;
use crate::lower::Step;
use crate::plan::{InPlace, UseId};

impl Binder<'_> {
    /// `assigned` is all that happens to a row that meets the `conditions`.
    pub(super) fn in_place(
        &mut self,
        acting: &Acting,
        table: UseId,
        conditions: &[Expr],
        assigned: &Assigned,
    ) -> Option<InPlace> {
        let (Kind::Table(shape), Some(_)) = (&acting.definition.kind, &acting.trigger) else { return None };
        let [(trigger, _), (initial, _)] = acting.in_other[..] else { return None };
        let split = self.split(acting.var, conditions, |_| true);
        let key = shape.primary_key.iter().map(|column| split.value_of(*column)?.column_of(trigger));
        let key = key.collect::<Option<_>>()?;
        let required = conditions.iter().cloned().map(Step::Require);
        let stores = assigned.values.iter().map(|(slot, value)| Step::Store(Area::Saved, *slot, value.clone()));
        let steps: Vec<_> = required.chain(assigned.steps.iter().cloned()).chain(stores).collect();
        // The operator starts afresh if the kernel does not pass, so nothing in it may have an effect.
        let repeatable = steps.iter().flat_map(Step::exprs).all(Expr::is_pure);
        let keeps_key = assigned.values.iter().all(|(slot, _)| !shape.primary_key.contains(&(*slot as u32)));
        (self.compiler.settings.optimise && repeatable && keeps_key).then_some(())?;

        let columns = shape.stored.columns.iter().enumerate();
        let stored = columns.map(|(slot, column)| Expr::slot(Area::Saved, slot, column.ty.clone())).collect();
        let stored = Expr::record(&shape.stored, stored);
        let placement = [&in_row(trigger)[..], &[(acting.var, stored.clone()), (initial, stored)]].concat();
        self.note(|| "an update in place, by the primary key".to_owned());
        Some(InPlace { table, key, kernel: self.kernel("update in place", steps, &placement) })
    }
}
