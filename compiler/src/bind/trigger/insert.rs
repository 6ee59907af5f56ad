//! The queries that insert into a named window or table.

use std::rc::Rc;

use super::merge::Merging;
use super::nothing;
use crate::bind::module::Planned;
use crate::bind::projection::{Selection, outputs, rename};
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::plan::{Clause, Effect};
use crate::syntax::ast::{self};

impl<'a> Binder<'a> {
    pub(in crate::bind) fn insert_select_query(
        &mut self,
        into: &ast::InsertInto<'a>,
        select: &ast::Select<'a>,
    ) -> Bound<Planned> {
        let only_values =
            select.from.is_empty() && select.filter.is_none() && select.having.is_none() && select.group_by.is_empty();
        ensure(
            only_values && select.order_by.is_empty() && select.limit.is_none(),
            select.span,
            "a query that inserts has only a select list",
        )?;
        let mut selection = self.selection(&Scope::default(), select.items, &nothing(), select.span)?;
        ensure(selection.base.is_none(), select.span, "a query that inserts has no stream for `*` to select")?;
        if select.items.iter().all(|item| item.alias.is_none()) {
            selection.columns.iter_mut().for_each(|(name, ..)| *name = "".into());
        }
        self.inserting(into, vec![selection])
    }

    pub(in crate::bind) fn insert_query(
        &mut self,
        into: &ast::InsertInto<'a>,
        rows: &[&[ast::Expr<'a>]],
    ) -> Bound<Planned> {
        let mut selections = Vec::new();
        for row in rows {
            let columns = row.iter().map(|value| Ok((Rc::from(""), self.expr(&Scope::default(), value)?, value.span)));
            selections.push(Selection { base: None, columns: columns.collect::<Bound<_>>()?, span: into.target.span });
        }
        self.inserting(into, selections)
    }

    /// Values that do not name the target's columns fill them in order.
    fn inserting(&mut self, into: &ast::InsertInto<'a>, selections: Vec<Selection>) -> Bound<Planned> {
        ensure(into.precedence.is_none(), into.target.span, "a row that a query inserts has no precedence")?;
        let definition = self.store_named(into.target)?;
        let ty = definition.row_type().expect("a store has rows").clone();
        let acting = self.acting(definition, None, None);
        let mut effects = Vec::new();
        for mut selection in selections {
            rename(&mut selection, into.columns, into.target.span)?;
            if into.columns.is_empty() && selection.columns.iter().all(|(name, ..)| name.is_empty()) {
                selection
                    .columns
                    .iter_mut()
                    .zip(&ty.columns)
                    .for_each(|((name, ..), column)| *name = column.name.clone());
            }
            let (shape, steps) = outputs(&self.fit(&selection, &acting.definition)?);
            effects.push(Effect::Insert { select: self.kernel("insert", steps, &[]), shape, elsewhere: None });
        }
        let unmatched = vec![Clause { condition: None, effects }];
        self.merging(&acting, into.target.span, Merging { unmatched, ..Merging::default() })
    }
}
