//! The branches of a split stream.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Area;

use crate::bind::input::in_slots;
use crate::bind::kernels::in_row;
use crate::bind::projection::outputs;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Var};
use crate::lower::Step;
use crate::plan::{Branch, Target};
use crate::syntax::ast::{self};

impl<'a> Binder<'a> {
    pub(super) fn branch(&mut self, trigger: Var, stream: &Stream, tree: &ast::Select<'a>) -> Bound<Branch> {
        let in_other = in_slots(Area::Other, [trigger]);
        let (var, mut contained) = (self.new_var(), None);
        let mut scope = Scope::of(vec![Stream { row: Expr::var(var, stream.row.ty.clone()), ..stream.clone() }]);
        if let [ast::Stream { source: ast::Source::Filter(filter), alias, .. }] = tree.from {
            let ty = stream.row.ty.row().expect("a stream has rows").clone();
            let (kernel, ty) = self.contained(filter, stream.alias.as_deref(), ty, &Scope::default(), &[])?;
            contained = kernel;
            scope = Scope::of(vec![stream.clone()])
                .inner(vec![Stream::new(alias.map(|alias| alias.text), Expr::var(var, Type::Row(ty)))]);
        }
        let Some(into) = &tree.insert_into else { return refuse(tree.span, "each branch begins with `insert into`") };
        let plain = tree.group_by.is_empty()
            && tree.having.is_none()
            && tree.order_by.is_empty()
            && tree.limit.is_none()
            && !tree.distinct;
        ensure(
            plain && !crate::bind::results::wants_leaving(tree),
            tree.span,
            "a branch has only a select list and a `where`",
        )?;
        let selection = self.selection(&scope, tree.items, &scope.streams[0].row, tree.span)?;
        let filter = self.optional_condition(&scope, tree.filter)?;
        let (result, mut insert) = self.insertion(into, selection)?;
        if insert.target == Target::Stream {
            insert.target = Target::Ahead;
        }
        let (shape, steps) = outputs(&result);
        let select = self.kernel(
            "where, select",
            filter.into_iter().map(Step::Require).chain(steps),
            &[&in_row(var)[..], &in_other].concat(),
        );
        Ok(Branch { contained, select, shape, insert })
    }
}
