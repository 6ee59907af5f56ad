//! Subqueries. The outer values that one reads are the arguments of its request, and reach its kernels in `other`.

use std::slice::from_ref;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::{Area, Test};

use super::access::Split;
use super::comparison::among;
use super::expr::compare;
use super::input::{Rows, in_slots};
use super::results::{Clauses, Sources};
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Span;
use crate::catalog::Kind;
use crate::ir::{Expr, Node, Var};
use crate::plan::{Answer, NullWhen, Reader, Request, Subquery, SubquerySource};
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
    /// Only rows whose column has the value that is sought.
    Matches,
    /// The row that `*` selects.
    Event,
}

impl<'a> Binder<'a> {
    pub(super) fn subquery(&mut self, scope: &Scope, select: &ast::Select<'a>) -> Bound<Expr> {
        let asking = self.plan_subquery(scope, select, None)?;
        let row = self.answer(&asking, Answer::One, asking.row.clone());
        let one = match asking.gives {
            Gives::Value | Gives::Total => row.field(0),
            Gives::Event | Gives::Matches => row,
            // As in Esper, without exactly one row it is the columns that are null.
            Gives::Columns => row.or_blank(),
        };
        let all = self.all_values(&asking)?;
        self.statement.collections.push((one.clone(), all));
        Ok(one)
    }

    pub(super) fn exists(&mut self, scope: &Scope, select: &ast::Select<'a>) -> Bound<Expr> {
        let asking = self.plan_subquery(scope, select, None)?;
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
        let is_required = self.is_required(select.span);
        let may_seek = test == Test::Equal && !all && is_required && self.compiler.settings.optimise;
        self.sharing(value, |this, value| {
            let asking = this.plan_subquery(scope, select, may_seek.then_some(value))?;
            match asking.gives {
                Gives::Matches => Ok(this.answer(&asking, Answer::Exists, Type::Bool)),
                Gives::Total => {
                    compare(test, value, &this.answer(&asking, Answer::One, asking.row.clone()).field(0), select.span)
                }
                _ => among(test, all, value, &this.all_values(&asking)?, select.span),
            }
        })
    }

    fn answer(&mut self, asking: &Asking, answer: Answer, ty: Type) -> Expr {
        self.ask(Request::Subquery(asking.index, answer), asking.arguments.clone(), ty)
    }

    fn all_values(&mut self, asking: &Asking) -> Bound<Expr> {
        let rows = self.answer(asking, Answer::All, Type::collection_of(asking.row.clone()));
        if matches!(asking.gives, Gives::Value | Gives::Total) {
            self.map(&rows, |_, row, _| Ok(row.field(0)))
        } else {
            Ok(rows)
        }
    }

    /// If it can, the subquery finds only rows whose one column equals `sought`, which an index does quickly.
    fn plan_subquery(&mut self, scope: &Scope, select: &ast::Select<'a>, sought: Option<&Expr>) -> Bound<Asking> {
        if let Some(place) = scope.no_subqueries {
            return refuse(select.span, format!("a subquery is not allowed in {place}"));
        }
        let [stream] = select.from else { return refuse(select.span, "a subquery reads exactly one stream") };
        self.statement.subquery_spans.push(select.span);
        let earlier = self.statement.subqueries.len();
        let from = self.from(stream, Reader::Subquery(usize::MAX))?;
        ensure(
            self.statement.subqueries.len() == earlier,
            stream.span,
            "a subquery is not allowed in another subquery",
        )?;
        let mut sources = Sources::single(&from);
        sources.scope.outer = Some(scope.without_aggregates().into());
        sources.scope.no_subqueries = Some("another subquery");
        let mut clauses = self.clauses(select, &sources)?;
        check_subquery(select, &clauses, from.retains, from.var)?;
        let matches = sought.and_then(|value| match_of(&clauses, value, select.span));
        if let Some(test) = &matches {
            clauses.filter = Some(Expr::and(clauses.filter.take().into_iter().chain([test.clone()]).collect()));
        }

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
        let null_when =
            self.null_when(source, &Split::new(from.var, &[&conditions, clauses.filter.as_slice()].concat(), |_| true));
        let lookup = (!running).then(|| {
            // What the lookup finds decides between a null and an empty collection, so it takes only what Esper's does.
            let is_indexable = |term: &Expr| Split::new(from.var, from_ref(term), |_| true).selectivity() > 0;
            let terms = clauses.filter.iter().flat_map(Expr::conjuncts);
            let (early, late): (Vec<_>, Vec<_>) = terms.partition(|term| clauses.is_aggregated() || is_indexable(term));
            conditions.extend(early);
            clauses.filter = (!late.is_empty()).then(|| Expr::and(late));
            sources.leaving = Leaving::Never;
            let split = self.split(from.var, &conditions, |_| true);
            self.lookup(split, &from.stream.row, &in_other)
        });
        let results = self.results(select, &sources, &clauses)?;
        self.statement.subqueries.push(Subquery { source, lookup, results, null_when });
        let gives = match select.items {
            _ if matches.is_some() => Gives::Matches,
            [ast::SelectItem { expr, alias: None, .. }] if expr.is_wildcard() => Gives::Event,
            [_] if clauses.per_group && clauses.keys.is_empty() => Gives::Total,
            [_] => Gives::Value,
            _ => Gives::Columns,
        };
        let arguments = outer.into_iter().map(|var| Expr::var(var, Type::Object)).collect();
        Ok(Asking { index, arguments, row: clauses.result.ty, gives })
    }

    /// Esper makes no index for a subquery on a table, and its search by the key or a declared index never gives null.
    fn null_when(&self, source: SubquerySource, split: &Split) -> NullWhen {
        let SubquerySource::Store(store) = source else { return NullWhen::NoRowIsFound };
        let definition = &self.statement.uses[store.0];
        let Kind::Table(table) = &definition.kind else { return NullWhen::NoRowIsFound };
        let is_indexed = split.fits(&table.primary_key, &[])
            || self.indexes_on(definition).any(|index| split.fits(&index.hashed, &index.ordered));
        if is_indexed { NullWhen::Never } else { NullWhen::NoRowIsStored }
    }
}

/// The test that a row's one column is `value`, if each row is a result by itself.
fn match_of(clauses: &Clauses, value: &Expr, span: Span) -> Option<Expr> {
    let [(_, column)] = &clauses.result.fields()[..] else { return None };
    let is_plain = matches!(*clauses.result.node, Node::Record { of: None, .. }) && column.is_pure();
    let alike = column.ty == value.ty || (column.ty.is_integer() && value.ty.is_integer());
    let by_row = !clauses.per_group && !clauses.is_aggregated();
    compare(Test::Equal, column, value, span).ok().filter(|_| is_plain && alike && by_row && value.is_pure())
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
    let uncorrelated = clauses.filter.as_ref().is_none_or(is_own);
    let wildcards = select.items.iter().any(|item| matches!(item.expr.kind, ExprKind::Wildcard));
    let whole_rows = select.items.iter().any(|item| item.expr.is_wildcard());
    ensure(
        retains || (uncorrelated && (clauses.per_group || wildcards)),
        span,
        "a subquery needs a window on its stream, unless it only aggregates",
    )?;
    ensure(
        clauses.keys.iter().all(|key| key.value.is_pure()),
        span,
        "a subquery is grouped only by what its own row holds",
    )?;
    ensure(select.items.len() == 1 || !whole_rows, span, "a subquery with several columns cannot select `*`")
}
