//! Named windows, tables and their indexes.

use std::rc::Rc;

use tickweir_vm::bytecode::Area;
use tickweir_vm::intrinsics::structure;
use tickweir_vm::{Column, Kernel, RowType, Type};

use super::chain::Resolved;
use super::grouping::GroupKey;
use super::input::Terms;
use super::kernels::in_row;
use super::module::Planned;
use super::projection::outputs;
use super::results::Clauses;
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Diagnostic;
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{AggregatePlace, Expr, Node, Var};
use crate::lower::Step;
use crate::plan::{self, Body, Origin, Reader, Request, TableShape, UseId, WindowCopy};
use crate::syntax::ast::{self, Link, Name, TableColumnKind, WindowShape};

/// The row in `var` of a named window or table, as statements see it.
pub(super) fn stored_row(definition: &Definition, var: Var) -> Expr {
    match &definition.kind {
        Kind::Table(table) => published(table, Expr::var(var, Type::Row(table.stored.clone()))),
        _ => Expr::var(var, Type::Row(definition.row_type().expect("a store has rows").clone())),
    }
}

fn published(table: &TableShape, stored: Expr) -> Expr {
    if Rc::ptr_eq(&table.ty, &table.stored) {
        return stored;
    }
    let field = |(slot, aggregate): (usize, &Option<Rc<_>>)| match aggregate.clone() {
        Some(function) => {
            let place = AggregatePlace::Cell(stored.field(slot));
            Expr::new(table.ty.columns[slot].ty.clone(), Node::Aggregate { function, place, arguments: Vec::new() })
        }
        None => stored.field(slot),
    };
    let fields = table.aggregates.iter().enumerate().map(field).collect();
    Expr::new(Type::Row(table.ty.clone()), Node::Record { of: Some(stored), fields })
}

/// The table of an `into table`. Its kernels find the group's row in `other[0]`.
pub(super) struct TableTarget {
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
    pub(super) fn store_named(&mut self, name: Name<'a>) -> Bound<Rc<Definition>> {
        let definition = self.expect(Namespace::Stream, name, "named window or table")?;
        ensure(
            matches!(definition.kind, Kind::Window(_) | Kind::Table(_)),
            name.span,
            "this is an event type, not a named window or table",
        )?;
        Ok(definition)
    }

    pub(super) fn create_window(&mut self, tree: &ast::CreateWindow<'a>) -> Bound<Planned> {
        let span = tree.name.span;
        let (ty, model) = self.window_type(tree)?;
        let views = self.views(&tree.views, ty.clone(), None, true)?;
        ensure(views.windowed && views.ty == ty, span, "a named window needs a data window, and takes no other view")?;
        let shape = plan::WindowShape { ty: ty.clone(), model, batches: views.batches };
        let definition = self.define(tree.name, Kind::Window(shape))?;
        let row = Expr::var(self.new_var(), Type::Row(ty.clone()));
        let terms = Terms { context_keys: self.context_keys(&row)?, row, conditions: Vec::new() };
        let origin = Origin::Filter(self.filter_of(&terms, &[]));
        self.statement.inputs.push(plan::Input {
            origin,
            contained: None,
            view: views.view,
            shortcut: None,
            prior: 0,
            reader: Reader::Stream(0),
        });
        let copy = match (tree.insert, tree.shape) {
            (None, _) => None,
            (Some(filter), WindowShape::ModelledOn { model, .. }) => Some(self.window_copy(model, filter)?),
            (Some(_), _) => return refuse(span, "`insert` copies from the named window that this one is modelled on"),
        };
        Ok((Body::Window { window: self.use_of(&definition, span)?, copy }, Some(ty)))
    }

    /// The window's type, and its model if it has all of that one's columns.
    fn window_type(&mut self, tree: &ast::CreateWindow<'a>) -> Bound<(Rc<RowType>, Option<Rc<RowType>>)> {
        let (columns, model) = match tree.shape {
            WindowShape::Columns(columns) => (self.columns(columns)?, None),
            WindowShape::ModelledOn { items, model } => {
                let model = self.event_type(model)?;
                let row = Expr::var(self.new_var(), Type::Row(model.clone()));
                let scope =
                    Scope::of(vec![Stream::new(None, row.clone())]).without_subqueries("the columns of a named window");
                let selection = self.selection(&scope, items, &row, tree.name.span)?;
                let shape = if items.is_empty() { row } else { self.result(&selection)? };
                let columns = shape.fields().into_iter().map(|(name, value)| Column::new(&name, value.ty)).collect();
                (columns, Some(model).filter(|_| items.is_empty() || selection.base.is_some()))
            }
        };
        let mut ty = self.row_type(tree.name.text, columns, tree.name.span)?;
        if let Some(model) = &model {
            (ty.start_timestamp, ty.end_timestamp, ty.variant) =
                (model.start_timestamp, model.end_timestamp, model.variant);
        }
        Ok((Rc::new(ty), model))
    }

    fn window_copy(&mut self, model: Name<'a>, filter: Option<&ast::Expr<'a>>) -> Bound<WindowCopy> {
        let (definition, var) = (self.store_named(model)?, self.new_var());
        ensure(matches!(definition.kind, Kind::Window(_)), model.span, "`insert` copies only from a named window")?;
        let scope =
            Scope::of(vec![Stream::new(None, stored_row(&definition, var))]).without_subqueries("`insert where`");
        let filter = self.optional_condition(&scope, filter)?;
        Ok(WindowCopy {
            from: self.use_of(&definition, model.span)?,
            filter: self.condition_kernel("where", filter, &in_row(var)),
        })
    }

    pub(super) fn create_table(&mut self, name: Name<'a>, trees: &[ast::TableColumn<'a>]) -> Bound<Planned> {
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
    pub(super) fn publisher(&mut self, definition: &Definition) -> Option<Kernel> {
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

    /// `Table[key]`, a table without a key, or all the rows of a named window.
    pub(super) fn stored_rows(&mut self, scope: &Scope, name: Name<'a>, links: &[Link<'a>]) -> Bound<Resolved> {
        let Some(definition) = self.find(Namespace::Stream, name)? else { return Ok(None) };
        let table = match &definition.kind {
            Kind::Table(table) => table,
            Kind::Window(window) if links.len() > 1 => {
                let request = Request::AllRows(self.use_of(&definition, name.span)?);
                return Ok(Some((self.ask(request, Vec::new(), Type::collection_of(Type::Row(window.ty.clone()))), 1)));
            }
            _ => return Ok(None),
        };
        let store = self.use_of(&definition, name.span)?;
        let key_types: Vec<_> =
            table.primary_key.iter().map(|slot| table.ty.columns[*slot as usize].ty.clone()).collect();
        let (keys, used) = match links.get(1) {
            Some(Link::Index(keys)) => (*keys, 2),
            Some(Link::Call(call)) if call.name.is("keys") && !key_types.is_empty() => {
                let rows =
                    self.ask(Request::AllRows(store), Vec::new(), Type::collection_of(Type::Row(table.stored.clone())));
                let key = |row: Expr| match &table.primary_key[..] {
                    [only] => row.field(*only as usize),
                    all => Expr::list(
                        all.iter().map(|slot| row.field(*slot as usize)).collect(),
                        Type::array_of(Type::Object),
                    ),
                };
                return Ok(Some((self.map(&rows, |_, row, _| Ok(key(row)))?.retyped(Type::array_of(Type::Object)), 2)));
            }
            _ => (&[][..], 1),
        };
        let call = ast::Call { name, distinct: false, arguments: keys, span: name.span };
        ensure(
            keys.len() == key_types.len(),
            name.span,
            &format!("a row of `{}` is found by {} keys", name.text, key_types.len()),
        )?;
        let keys = self.arguments(scope, &call, &key_types)?;
        Ok(Some((published(table, self.ask(Request::TableRow(store), keys, Type::Row(table.stored.clone()))), used)))
    }

    pub(super) fn table_target(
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
        let key_types: Vec<_> =
            table.primary_key.iter().map(|slot| table.ty.columns[*slot as usize].ty.clone()).collect();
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
            let same = |other: &crate::ir::Aggregate| {
                (&other.function.name, &other.inputs, &other.filter)
                    == (&aggregate.function.name, &aggregate.inputs, &aggregate.filter)
            };
            let found = feeds.iter().find(|(number, ..)| same(&clauses.aggregates[*number]));
            found.map(|(_, cell, _)| cell.clone()).ok_or_else(|| {
                Diagnostic::new(select.span, "each aggregate of an `into table` must be one of the table's columns")
            })
        };
        let cells = clauses.aggregates.iter().map(cell_of).collect::<Bound<_>>()?;
        Ok(TableTarget { table: self.use_of(&definition, name.span)?, key_types, feeds, cells })
    }
}
