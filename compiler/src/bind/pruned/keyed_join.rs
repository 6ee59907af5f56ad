//! A join that only enriches one stream, with at most one row of each other, is planned as a select on that stream.
//!
//! The other rows come from `#unique` windows or tables by their keys, so no tuple is built and no second index kept.

use crate::bind::Binder;
use crate::bind::input::{From, Rows};
use crate::bind::kernels::in_row;
use crate::bind::results::{Clauses, Sources};
use crate::catalog::Kind;
use crate::ir::{Expr, Var};
use crate::plan::{Input, InputId, JoinStream, Key, Reader, Request, Shortcut, View};
use crate::syntax::ast;

impl Binder<'_> {
    /// If the inner join on `conditions` is such a one, rewrites it, and gives the input that it then reads.
    pub(in crate::bind) fn keyed_join(
        &mut self,
        select: &ast::Select<'_>,
        (froms, streams): (&[From], &[JoinStream]),
        conditions: &[Expr],
        sources: &mut Sources,
        clauses: &mut Clauses,
    ) -> Option<InputId> {
        let (start, input) = streams.iter().enumerate().find_map(|(position, stream)| match stream {
            JoinStream::Unidirectional(input) => Some((&froms[position], *input)),
            _ => None,
        })?;
        let own = &self.statement.inputs[input.0 as usize];
        let unviewed = own.is_plain_filter() && own.view.is_none();
        // A join runs at the end of its turn, when subqueries have taken the event whatever the setting.
        let in_turn = self.compiler.settings.subqueries_first || self.statement.subqueries.is_empty();
        (unviewed && in_turn && !clauses.is_aggregated() && self.prunable_select(select).is_ok()).then_some(())?;

        let mut placement = in_row(start.var).to_vec();
        let mut required = Vec::new();
        while placement.len() < froms.len() {
            let known: Vec<_> = placement.iter().map(|(var, _)| *var).collect();
            let mut unplaced = froms.iter().filter(|from| !known.contains(&from.var));
            let (from, row) = unplaced.find_map(|from| Some((from, self.row_by_key(from, conditions, &known)?)))?;
            required.push(Expr::var(from.var, row.ty.clone()).is_null().not());
            placement.push((from.var, row));
        }
        for joined in self.statement.inputs.iter_mut().filter(|input| matches!(input.reader, Reader::Stream(_))) {
            if let Some(View::Unique(Key::Columns(columns))) = joined.view.take() {
                joined.shortcut = Some(Shortcut::Latest(columns));
            }
        }
        self.note(|| "a join that finds each other stream's one row by its key".to_owned());
        clauses.filter = Some(Expr::and([&required[..], conditions, clauses.filter.as_slice()].concat()));
        sources.placement = placement;
        Some(input)
    }

    /// The only row of `from` that can meet the conditions, if they give its whole key from the `known` streams.
    fn row_by_key(&mut self, from: &From, conditions: &[Expr], known: &[Var]) -> Option<Expr> {
        let (request, columns) = match &from.rows {
            Rows::Pushed(input) => match &self.statement.inputs[input.0 as usize] {
                plan @ Input { view: Some(View::Unique(Key::Columns(columns))), .. } if plan.is_plain_filter() => {
                    (Request::UniqueRow(*input), columns.to_vec())
                }
                _ => return None,
            },
            Rows::Stored(store, _) => match &self.statement.uses[store.0].kind {
                Kind::Table(table) => (Request::TableRow(*store), table.primary_key.clone()),
                _ => return None,
            },
        };
        let is_known = |value: &Expr| {
            value.is_pure() && !value.can_fault() && value.free_vars().iter().all(|var| known.contains(var))
        };
        let split = self.split(from.var, conditions, is_known);
        let key = columns.iter().map(|column| split.value_of(*column)).collect::<Option<_>>()?;
        Some(self.ask(request, key, from.stream.row.ty.clone()))
    }
}
