//! Takes a lookup by key out of a `select`'s kernel. The operator finds the row first, which spares the kernel a call.

use tickweir_vm::Value;
use tickweir_vm::bytecode::Area;

use crate::bind::Binder;
use crate::bind::results::{Clauses, Sources};
use crate::ir::{Expr, Node, Var};
use crate::plan::{Beside, Keyed, Request};

impl Binder<'_> {
    /// Has the clauses read the columns of the first row that they find by columns of their own from `other`.
    pub(super) fn beside(&self, sources: &mut Sources, clauses: &mut Clauses) -> Option<Beside> {
        let stream = sources.placement[0].0;
        let joined = sources.placement.iter().position(|(_, place)| self.keyed_by_columns(place, stream).is_some());
        let (found, request) = match joined {
            Some(position) => {
                let (var, request) = &sources.placement[position];
                (Expr::var(*var, request.ty.clone()), request.clone())
            }
            None => {
                let mut first = None;
                let mut is_keyed = |part: &Expr| {
                    first = self.keyed_by_columns(part, stream).map(|_| part.clone());
                    first.is_some()
                };
                clauses
                    .filter
                    .iter()
                    .chain(&clauses.having)
                    .chain([&clauses.result])
                    .find(|it| it.any(&mut is_keyed))?;
                (first.clone()?, first?)
            }
        };
        let (rows, key) = self.keyed_by_columns(&request, stream)?;
        let mut from_other = |part: &Expr| match &*part.node {
            Node::Field(row, column) if row.node == found.node => {
                Some(Expr::slot(Area::Other, *column as usize, part.ty.clone()))
            }
            // An inner join has no result without the row.
            Node::IsNull(row) if joined.is_some() && row.node == found.node => Some(Expr::truth(false)),
            _ => None,
        };
        clauses.rewrite_selection(&mut from_other);
        sources.placement.iter_mut().for_each(|(_, place)| *place = place.rewrite(&mut from_other));
        if let (Some(position), Node::Var(var)) = (joined, &*found.node) {
            let places = sources.placement.iter().map(|(_, place)| place);
            if !clauses.selection().chain(places).any(|expr| expr.uses(*var)) {
                sources.placement.remove(position);
            }
        }
        let absent = joined.is_none().then(|| vec![Value::NULL; found.fields().len()].into());
        Some(Beside { rows, key, absent })
    }

    /// Where the expression looks, and by which columns of `stream`, if it is such a lookup.
    fn keyed_by_columns(&self, expr: &Expr, stream: Var) -> Option<(Keyed, Box<[u32]>)> {
        let Node::Ask { arguments, .. } = &*expr.node else { return None };
        let rows = match *self.request_of(expr)? {
            Request::TableRow(table) => Keyed::Table(table),
            Request::UniqueRow(input) => Keyed::Latest(input),
            _ => return None,
        };
        Some((rows, arguments.iter().map(|argument| argument.column_of(stream)).collect::<Option<_>>()?))
    }
}

impl Clauses {
    /// What decides a result, apart from groups and aggregates.
    pub(super) fn selection(&self) -> impl Iterator<Item = &Expr> {
        self.filter.iter().chain(&self.having).chain([&self.result])
    }

    pub(super) fn rewrite_selection(&mut self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) {
        let exprs = self.filter.iter_mut().chain(&mut self.having).chain([&mut self.result]);
        exprs.for_each(|expr| *expr = expr.rewrite(replacement));
    }
}
