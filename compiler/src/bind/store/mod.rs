//! Named windows and tables, as statements see them.

mod index;
mod into_table;
mod table;
mod window;

use std::rc::Rc;

use tickweir_vm::Type;

pub(super) use self::into_table::TableTarget;
use crate::bind::chain::Resolved;
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{AggregatePlace, Expr, Node, Var};
use crate::plan::{Request, TableShape};
use crate::syntax::ast::{self, Link, Name};

/// The row in `var` of a named window or table, as statements see it.
pub(in crate::bind) fn stored_row(definition: &Definition, var: Var) -> Expr {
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

impl<'a> Binder<'a> {
    pub(in crate::bind) fn store_named(&mut self, name: Name<'a>) -> Bound<Rc<Definition>> {
        let definition = self.expect(Namespace::Stream, name, "named window or table")?;
        ensure(
            matches!(definition.kind, Kind::Window(_) | Kind::Table(_)),
            name.span,
            "this is an event type, not a named window or table",
        )?;
        Ok(definition)
    }

    /// `Table[key]`, a table without a key, or all the rows of a named window.
    pub(in crate::bind) fn stored_rows(
        &mut self,
        scope: &Scope,
        name: Name<'a>,
        links: &[Link<'a>],
    ) -> Bound<Resolved> {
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
        let key_types = table.key_types();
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
}
