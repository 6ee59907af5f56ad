//! `create table`.

use std::rc::Rc;

use tickweir_vm::{Column, Kernel, RowType, Type};

use super::stored_row;
use crate::bind::kernels::in_row;
use crate::bind::module::Planned;
use crate::bind::projection::outputs;
use crate::bind::{Binder, Bound, ensure};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{Expr, Node};
use crate::plan::{Body, TableShape};
use crate::syntax::ast::{self, Name, TableColumnKind};

impl<'a> Binder<'a> {
    pub(in crate::bind) fn create_table(&mut self, name: Name<'a>, trees: &[ast::TableColumn<'a>]) -> Bound<Planned> {
        ensure(self.find(Namespace::Variable, name)?.is_none(), name.span, "this is already the name of a variable")?;
        let (mut columns, mut stored, mut aggregates) = (Vec::<Column>::new(), Vec::new(), Vec::new());
        for tree in trees {
            ensure(
                columns.iter().all(|column| &*column.name != tree.name.text),
                tree.name.span,
                "this name is given to two columns",
            )?;
            let (ty, aggregate) = match tree.kind {
                TableColumnKind::Plain(ty) => (self.type_named(&ty)?, None),
                TableColumnKind::Aggregate(call) => {
                    let function = self.table_aggregate(call, tree.annotations)?;
                    (function.result.clone(), Some(function))
                }
            };
            let holds_events = ty.item().unwrap_or(&ty).row().is_some();
            ensure(
                !tree.primary_key || (aggregate.is_none() && !holds_events),
                tree.name.span,
                "an aggregate or an event cannot be a primary key",
            )?;
            stored.push(Column::new(tree.name.text, if aggregate.is_some() { Type::Object } else { ty.clone() }));
            columns.push(Column::new(tree.name.text, ty));
            aggregates.push(aggregate);
        }
        let ty = Rc::new(self.row_type(name.text, columns, name.span)?);
        let stored =
            if aggregates.iter().all(Option::is_none) { ty.clone() } else { Rc::new(RowType::new(name.text, stored)) };
        let primary_key = (0..).zip(trees).filter(|(_, tree)| tree.primary_key).map(|(slot, _)| slot).collect();
        let definition =
            self.define(name, Kind::Table(TableShape { ty: ty.clone(), stored, primary_key, aggregates }))?;
        Ok((
            Body::Table { table: self.use_of(&definition, name.span)?, publish: self.publisher(&definition) },
            Some(ty),
        ))
    }

    /// Turns a stored `row` into the slots of the one that statements see, where they differ.
    pub(in crate::bind) fn publisher(&mut self, definition: &Definition) -> Option<Kernel> {
        let var = self.new_var();
        let row = stored_row(definition, var);
        let fields = row.fields().into_iter().map(|(_, value)| value).collect();
        matches!(*row.node, Node::Record { .. }).then(|| {
            self.kernel(
                "publish",
                outputs(&Expr::record(row.ty.row().expect("it is a record"), fields)).1,
                &in_row(var),
            )
        })
    }
}
