//! Subqueries. The outer values that one reads are the arguments of its request, and reach its kernels in `other`.

use tickweir_vm::Type;
use tickweir_vm::bytecode::{Area, Test};

use super::expr::{among, compare};
use super::input::{Rows, in_slots};
use super::results::{Clauses, Sources};
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Var};
use crate::plan::{Answer, Reader, Request, Subquery, SubquerySource};
use crate::syntax::ast::{self, ExprKind};

/// A planned subquery, ready to be asked.
struct Asking {
    index: usize,
    arguments: Vec<Expr>,
    row: Type,
    gives: Gives,
}

#[derive(Clone, Copy, PartialEq)]
enum Gives {
    /// Its one column.
    Value,
    /// Its one column, of a single row of aggregates.
    Total,
    Columns,
    /// The row that `*` selects.
    Event,
}

impl<'a> Binder<'a> {
    pub(super) fn subquery(&mut self, scope: &Scope, select: &ast::Select<'a>) -> Bound<Expr> {
        let asking = self.plan_subquery(scope, select)?;
        let row = self.answer(&asking, Answer::One, asking.row.clone());
        let one = match asking.gives {
            Gives::Value | Gives::Total => row.field(0),
            Gives::Event => row,
            // As in Esper, without exactly one row it is the columns that are null.
            Gives::Columns => {
                let blank = row.fields().into_iter().map(|(_, column)| Expr::null(column.ty)).collect();
                row.or_else(Expr::record(asking.row.row().expect("a result is a row"), blank))
            }
        };
        let all = self.all_values(&asking)?;
        self.statement.collections.push((one.clone(), all));
        Ok(one)
    }

    pub(super) fn exists(&mut self, scope: &Scope, select: &ast::Select<'a>) -> Bound<Expr> {
        let asking = self.plan_subquery(scope, select)?;
        Ok(self.answer(&asking, Answer::Exists, Type::Bool))
    }

    pub(super) fn quantified_subquery(
        &mut self,
        scope: &Scope,
        test: Test,
        all: bool,
        value: Expr,
        select: &ast::Select<'a>,
    ) -> Bound<Expr> {
        ensure(select.items.len() == 1, select.span, "a subquery that is compared with a value has one column")?;
        let asking = self.plan_subquery(scope, select)?;
        if asking.gives == Gives::Total {
            return compare(test, &value, &self.answer(&asking, Answer::One, asking.row.clone()).field(0), select.span);
        }
        let candidates = self.all_values(&asking)?;
        among(test, all, &value, &candidates, select.span)
    }

    fn answer(&mut self, asking: &Asking, answer: Answer, ty: Type) -> Expr {
        self.ask(Request::Subquery(asking.index, answer), asking.arguments.clone(), ty)
    }

    fn all_values(&mut self, asking: &Asking) -> Bound<Expr> {
        let rows = self.answer(asking, Answer::All, Type::collection_of(asking.row.clone()));
        if matches!(asking.gives, Gives::Value | Gives::Total) { self.map(&rows, |_, row, _| Ok(row.field(0))) } else { Ok(rows) }
    }

    fn plan_subquery(&mut self, scope: &Scope, select: &ast::Select<'a>) -> Bound<Asking> {
        if let Some(place) = scope.no_subqueries {
            return refuse(select.span, format!("a subquery is not allowed in {place}"));
        }
        let [stream] = select.from else { return refuse(select.span, "a subquery reads exactly one stream") };
        self.statement.subquery_spans.push(select.span);
        let from = self.from(stream, Reader::Subquery(usize::MAX))?;
        let mut sources = Sources::single(&from);
        sources.scope.outer = Some(scope.without_aggregates().into());
        sources.scope.no_subqueries = Some("another subquery");
        let mut clauses = self.clauses(select, &sources)?;
        check_subquery(select, &clauses, from.retains, from.var)?;

        let read = clauses.contribution().chain(&clauses.having).chain([&clauses.result]);
        let mut outer: Vec<Var> = read
            .flat_map(Expr::free_vars)
            .filter(|var| *var != from.var && clauses.keys.iter().all(|key| key.absent != Some(*var)))
            .collect();
        outer.sort();
        outer.dedup();
        let in_other = in_slots(Area::Other, outer.iter().copied());
        sources.placement.extend(in_other.clone());

        let index = self.statement.subqueries.len();
        let (source, mut conditions) = match from.rows {
            Rows::Pushed(input) => {
                self.statement.inputs[input.0 as usize].reader = Reader::Subquery(index);
                (SubquerySource::Input(input), Vec::new())
            }
            Rows::Stored(store, conditions) => (SubquerySource::Store(store), conditions),
        };
        let correlated = clauses
            .filter
            .as_ref()
            .is_some_and(|filter| filter.free_vars().iter().any(|var| *var != from.var) || !filter.is_pure());
        let running = clauses.per_group && (!correlated || !from.retains) && matches!(source, SubquerySource::Input(_));
        let lookup = (!running).then(|| {
            conditions.extend(clauses.filter.take());
            sources.leaving = tickweir_vm::accumulators::Leaving::Never;
            let split = self.split(from.var, &conditions, |_| true);
            self.lookup(split, &from.stream.row, &in_other)
        });
        let results = self.results(select, &sources, &clauses)?;
        self.statement.subqueries.push(Subquery { source, lookup, results });
        let gives = match select.items {
            [ast::SelectItem { expr, alias: None, .. }] if matches!(expr.kind, ExprKind::Wildcard | ExprKind::StreamWildcard(_)) => Gives::Event,
            [_] if clauses.per_group && clauses.keys.is_empty() => Gives::Total,
            [_] => Gives::Value,
            _ => Gives::Columns,
        };
        let arguments = outer.into_iter().map(|var| Expr::var(var, Type::Object)).collect();
        Ok(Asking { index, arguments, row: clauses.result.ty, gives })
    }
}

fn check_subquery(select: &ast::Select<'_>, clauses: &Clauses, retains: bool, own: Var) -> Bound<()> {
    let span = select.span;
    let is_own = |expr: &Expr| expr.free_vars().iter().all(|var| *var == own);
    let mut inputs = clauses.aggregates.iter().flat_map(|aggregate| aggregate.inputs.iter().chain(&aggregate.filter));
    ensure(inputs.all(is_own), span, "the aggregates of a subquery take only properties of its own stream")?;
    ensure(
        clauses.keys.iter().all(|key| is_own(&key.value)),
        span,
        "a subquery is grouped only by properties of its own stream",
    )?;
    ensure(clauses.keys.iter().all(|key| key.absent.is_none()), span, "a subquery cannot have a rollup")?;
    ensure(
        clauses.per_group || !clauses.is_aggregated(),
        span,
        "every property of this subquery must be in an aggregate or in the `group by`",
    )?;
    let runs_alone = clauses.per_group && clauses.filter.as_ref().is_none_or(is_own);
    let wildcards = select.items.iter().any(|item| matches!(item.expr.kind, ExprKind::Wildcard));
    ensure(retains || runs_alone || wildcards, span, "a subquery needs a window on its stream, unless it only aggregates")?;
    ensure(clauses.keys.iter().all(|key| key.value.is_pure()), span, "a subquery is grouped only by what its own row holds")?;
    ensure(select.items.len() == 1 || !wildcards, span, "a subquery with several columns cannot select `*`")
}
