//! `into table`: a statement's aggregates feed the cells of a table's rows.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Area;
use tickweir_vm::intrinsics::structure;

use crate::Diagnostic;
use crate::bind::grouping::GroupKey;
use crate::bind::results::Clauses;
use crate::bind::{Binder, Bound, ensure, refuse};
use crate::catalog::{Kind, Namespace};
use crate::ir::{AggregatePlace, Expr, Node};
use crate::lower::Step;
use crate::plan::UseId;
use crate::syntax::ast::{self, Name};

/// The table of an `into table`. Its kernels find the group's row in `other[0]`.
pub(in crate::bind) struct TableTarget {
    pub table: UseId,
    key_types: Vec<Type>,
    /// For each of the statement's aggregates that is a column: its number, its cell, and its filter and inputs.
    feeds: Vec<(usize, Expr, Vec<Expr>)>,
    /// The cell that each of the statement's aggregates reads.
    cells: Vec<Expr>,
}

impl TableTarget {
    pub fn key(&self, keys: &[GroupKey], level: &[usize]) -> Vec<Expr> {
        let part = |(position, ty): (usize, &Type)| {
            if level.contains(&position) { keys[position].value.convert(ty) } else { Expr::null(ty.clone()) }
        };
        self.key_types.iter().enumerate().map(part).collect()
    }

    pub fn inputs(&self) -> Vec<Expr> {
        self.feeds.iter().flat_map(|(_, _, inputs)| inputs.clone()).collect()
    }

    /// `inputs` stand for those of [`TableTarget::inputs`].
    pub fn update_cells(&self, inputs: &[Expr], remove: bool) -> Vec<Step> {
        let mut inputs = inputs.iter().cloned();
        let update = |(_, cell, own): &(usize, Expr, Vec<Expr>)| {
            let arguments = [cell.clone()].into_iter().chain(inputs.by_ref().take(own.len())).collect();
            Step::Evaluate(Expr::call_volatile(structure::update_cell(remove), arguments, Type::Null))
        };
        self.feeds.iter().map(update).collect()
    }

    pub fn reading_cells(&self, expr: &Expr) -> Expr {
        expr.rewrite(&mut |part| match &*part.node {
            Node::Aggregate { function, place: AggregatePlace::Own(number), arguments } => {
                let place = AggregatePlace::Cell(self.cells[*number].clone());
                Some(Expr::new(
                    part.ty.clone(),
                    Node::Aggregate { function: function.clone(), place, arguments: arguments.clone() },
                ))
            }
            _ => None,
        })
    }
}

impl<'a> Binder<'a> {
    pub(in crate::bind) fn table_target(
        &mut self,
        name: Name<'a>,
        select: &ast::Select<'a>,
        clauses: &Clauses,
    ) -> Bound<TableTarget> {
        let definition = self.expect(Namespace::Stream, name, "table")?;
        let Kind::Table(table) = &definition.kind else { return refuse(name.span, "`into table` needs a table") };
        ensure(!clauses.aggregates.is_empty(), select.span, "`into table` needs an aggregate in the select list")?;
        ensure(
            select.from.iter().all(|stream| !stream.unidirectional),
            select.span,
            "`into table` cannot have a `unidirectional` stream",
        )?;
        let key_types = table.key_types();
        let keys_fit = clauses.keys.len() == key_types.len()
            && clauses.keys.iter().zip(&key_types).all(|(key, ty)| key.value.assign(ty).is_some());
        ensure(keys_fit, select.span, &format!("the `group by` must match the primary key of `{}`", name.text))?;

        let row = Expr::slot(Area::Other, 0, Type::Row(table.stored.clone()));
        let mut feeds = Vec::new();
        for (column, value) in clauses.result.fields() {
            let Node::Aggregate { place: AggregatePlace::Own(number), .. } = *value.node else { continue };
            // A call of a declared expression goes by that expression's name.
            let column = column.split_once('(').map_or(&*column, |(name, _)| name);
            let declared = table.ty.slot(column).and_then(|slot| Some((slot, table.aggregates[slot].clone()?)));
            let Some((slot, declared)) = declared else {
                return refuse(select.span, format!("`{}` has no aggregate called `{column}`", name.text));
            };
            let aggregate = &clauses.aggregates[number];
            let filter = aggregate.filter.clone().unwrap_or(Expr::truth(true));
            feeds.push((
                number,
                row.field(slot),
                [vec![filter], self.cell_inputs(&declared, aggregate, select.span)?].concat(),
            ));
        }
        let cell_of = |aggregate: &crate::ir::Aggregate| {
            let found = feeds.iter().find(|(number, ..)| clauses.aggregates[*number].is_same_as(aggregate));
            found.map(|(_, cell, _)| cell.clone()).ok_or_else(|| {
                Diagnostic::new(select.span, "each aggregate of an `into table` must be one of the table's columns")
            })
        };
        let cells = clauses.aggregates.iter().map(cell_of).collect::<Bound<_>>()?;
        Ok(TableTarget { table: self.use_of(&definition, name.span)?, key_types, feeds, cells })
    }
}
