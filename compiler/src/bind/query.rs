//! `select` statements.

use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::{RowType, Type};

use super::input::{From, Rows};
use super::kernels::in_row;
use super::module::Planned;
use super::results::{Clauses, Sources, wants_leaving};
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Purpose;
use crate::ir::Expr;
use crate::plan::{Batching, Body, Delivery, Insert, Query, Reader, Source};
use crate::syntax::ast;

impl<'a> Binder<'a> {
    pub(super) fn select_statement(&mut self, select: &ast::Select<'a>) -> Bound<Planned> {
        if self.purpose == Purpose::Query {
            ensure(select.output.is_none(), select.span, "a query has no `output` clause")?;
            ensure(
                select.recognize.is_none() && select.into_table.is_none(),
                select.span,
                "a query has no `match_recognize` or `into table`",
            )?;
            if let Some(into) = &select.insert_into {
                return self.insert_select_query(into, select);
            }
        }
        ensure(
            select.recognize.is_none() || select.from.len() == 1,
            select.span,
            "`match_recognize` reads exactly one stream",
        )?;
        let (source, mut sources, mut clauses) = match select.from {
            [] => {
                let sources = Sources::new(
                    Scope::default(),
                    Expr::record(&RowType::anonymous(Vec::new()), Vec::new()),
                    Vec::new(),
                    Leaving::Never,
                );
                let clauses = self.clauses(select, &sources)?;
                (Source::Nothing, sources, clauses)
            }
            [stream] => self.single_stream(select, stream)?,
            _ => self.join(select)?,
        };
        let delivery = self.delivery(select, clauses.insert.take(), &clauses.result)?;
        let ty = clauses.result.ty.row().cloned();
        let delivery = match self.pruned(select, &source, &mut sources, &mut clauses, delivery) {
            Ok(pruned) => return Ok((Body::Pruned(Rc::new(pruned)), ty)),
            Err(delivery) => delivery,
        };
        let mut results = self.results(select, &sources, &clauses)?;
        if let (Source::Join(join), Some(aggregation)) = (&source, &mut results.aggregation) {
            aggregation.starts_anew = join.is_unidirectional();
        }
        let output = self.output(select, &clauses)?;
        let unbound = matches!(source, Source::Input(_)) && sources.leaving == Leaving::Never;
        let iterable_unbound = unbound && self.statement.directives.iterable_unbound;
        let snapshots = select.output.is_some_and(|output| output.mode == ast::OutputMode::Snapshot);
        let iterable = !(unbound && results.is_grouped()) || iterable_unbound || snapshots;
        Ok((Body::Query(Rc::new(Query { source, results, output, delivery, iterable, iterable_unbound })), ty))
    }

    fn single_stream(&mut self, select: &ast::Select<'a>, tree: &ast::Stream<'a>) -> Bound<(Source, Sources, Clauses)> {
        ensure(!tree.unidirectional, tree.span, "`unidirectional` has meaning only in a join")?;
        if let Some(inlined) = self.inlined_derived_view(select, tree)? {
            return Ok(inlined);
        }
        let mut from = self.from(tree, Reader::Stream(0))?;
        if let Some(recognize) = select.recognize {
            from = self.recognize(recognize, from)?;
        }
        let sources = Sources::single(&from);
        let mut clauses = self.clauses(select, &sources)?;
        let source = match from.rows {
            Rows::Pushed(input) => Source::Input(input),
            Rows::Stored(store, mut conditions) => {
                conditions.extend(clauses.filter.take());
                let split = self.split(from.var, &conditions, |_| true);
                Source::Store(store, Box::new(self.lookup(split, &from.stream.row, &[])))
            }
        };
        Ok((source, sources, clauses))
    }

    /// A plain select from a derived view, such as `#weighted_avg`, is the same as one with that view's aggregates
    /// written in its place, which makes them one kernel.
    fn inlined_derived_view(
        &mut self,
        select: &ast::Select<'a>,
        tree: &ast::Stream<'a>,
    ) -> Bound<Option<(Source, Sources, Clauses)>> {
        let [before @ .., last] = tree.views.chain else { return Ok(None) };
        let is_plain = |item: &ast::SelectItem<'_>| match item.expr.kind {
            ast::ExprKind::Chain { head, links } => head.is_none() && matches!(links, [ast::Link::Name(_)]),
            kind => matches!(kind, ast::ExprKind::Literal(_) | ast::ExprKind::Wildcard),
        };
        let plain = select.items.iter().all(is_plain)
            && !wants_leaving(select)
            && (select.filter.is_none()
                && select.having.is_none()
                && select.output.is_none()
                && select.recognize.is_none())
            && (select.group_by.is_empty() && select.order_by.is_empty() && select.into_table.is_none())
            && matches!(before, [window] if window.name.is("length") || window.name.is("time"));
        if !(plain && self.compiler.settings.optimise && super::views::is_derived(last)) {
            return Ok(None);
        }
        let windowed = ast::Stream { views: ast::Views { chain: before, ..tree.views }, ..*tree };
        let from @ From { rows: Rows::Pushed(input), .. } = self.from(&windowed, Reader::Stream(0))? else {
            return refuse(tree.span, "a table cannot have views");
        };
        let mut sources = Sources::single(&from);
        let columns = self.derived_columns(&sources.scope, last)?;
        sources.everything = self.record_of(columns, last.span)?;
        sources.scope.streams = vec![Stream::new(from.stream.alias.as_deref(), sources.everything.clone())];
        let clauses = self.clauses(select, &sources)?;
        Ok(Some((Source::Input(input), sources, clauses)))
    }

    pub(super) fn delivery(
        &mut self,
        select: &ast::Select<'a>,
        insert: Option<Insert>,
        result: &Expr,
    ) -> Bound<Delivery> {
        let batching = match select.delivery {
            [] => Batching::Together,
            [(word, [])] if word.is("discrete_delivery") => Batching::Discrete,
            [(word, keys @ [_, ..])] if word.is("grouped_delivery") => {
                let var = self.new_var();
                let scope = Scope::of(vec![Stream::new(None, Expr::var(var, Type::clone(&result.ty)))]);
                let keys = self.exprs(&scope.without_subqueries("a `for` clause"), *keys)?;
                Batching::Grouped(self.key("delivery key", &keys, &in_row(var)))
            }
            [(word, _), ..] => {
                return refuse(word.span, "expected one `for discrete_delivery` or one `for grouped_delivery(keys)`");
            }
        };
        Ok(Delivery { listeners: select.selector, insert, batching })
    }
}
