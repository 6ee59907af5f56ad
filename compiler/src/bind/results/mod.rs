//! The clauses that turn rows into results: `where`, `group by`, `having`, the select list, `order by` and `limit`.
//! Statements, subqueries and `on … select` share them.

mod clauses;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;
use tickweir_vm::{Column, RowType, Type};

use super::grouping::{GroupKey, at_level};
use super::input::From;
use super::kernels::in_row;
use super::projection::outputs;
use super::{Binder, Bound, Scope, ensure};
use crate::Span;
use crate::catalog::Kind;
use crate::ir::{Aggregate, Expr, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Aggregation, Insert, Level, Limit, Results, Scalar};
use crate::syntax::ast::{self, JoinKind, Selector};

/// The rows that the clauses work on.
pub(super) struct Sources {
    /// With aggregates allowed.
    pub scope: Scope,
    /// What `*` selects.
    pub everything: Expr,
    /// The streams that the frame's row holds.
    pub own: Vec<Var>,
    /// Where every stream is, outer ones included.
    pub placement: Vec<(Var, Expr)>,
    pub leaving: Leaving,
}

impl Sources {
    pub fn new(scope: Scope, everything: Expr, placement: Vec<(Var, Expr)>, leaving: Leaving) -> Self {
        let scope = scope.aggregating(leaving);
        Self { scope, everything, own: placement.iter().map(|(var, _)| *var).collect(), placement, leaving }
    }

    pub fn single(from: &From) -> Self {
        let scope = Scope { history: true, ..Scope::of(vec![from.stream.clone()]) };
        Self::new(scope, from.stream.row.clone(), in_row(from.var).into(), from.leaving)
    }
}

/// The clauses as IR.
pub(super) struct Clauses {
    pub filter: Option<Expr>,
    pub keys: Vec<GroupKey>,
    /// The positions of the keys in each level.
    pub levels: Vec<Vec<usize>>,
    pub aggregates: Vec<Aggregate>,
    pub having: Option<Expr>,
    /// A row.
    pub result: Expr,
    pub insert: Option<Insert>,
    pub order: Vec<Expr>,
    /// A result for each group, since it depends on nothing but keys and aggregates.
    pub per_group: bool,
}

impl Clauses {
    pub fn is_aggregated(&self) -> bool {
        !self.aggregates.is_empty() || !self.keys.is_empty()
    }

    /// What decides whether, where and with what a row enters the aggregates.
    pub fn contribution(&self) -> impl Iterator<Item = &Expr> {
        let inputs = self.aggregates.iter().flat_map(|aggregate| aggregate.inputs.iter().chain(&aggregate.filter));
        self.filter.iter().chain(self.keys.iter().map(|key| &key.value)).chain(inputs)
    }
}

pub(super) fn wants_leaving(select: &ast::Select<'_>) -> bool {
    select.selector != Selector::Istream || select.insert_into.is_some_and(|into| into.selector != Selector::Istream)
}

impl<'a> Binder<'a> {
    pub(super) fn results(&mut self, select: &ast::Select<'a>, sources: &Sources, clauses: &Clauses) -> Bound<Results> {
        self.count_copies(clauses.levels.len(), select.span)?;
        let table = select.into_table.map(|name| self.table_target(name, select, clauses)).transpose()?;
        let own_aggregates = if table.is_some() { &[][..] } else { &clauses.aggregates };
        // An outer join may withdraw a result that it never gave, which only accumulators guard against.
        let is_outer = select.from.iter().any(|stream| stream.join.is_some_and(|join| join.kind != JoinKind::Inner));
        let inline = self.compiler.settings.optimise && (!is_outer || sources.leaving == Leaving::Never);
        let layout = Layout::new(own_aggregates, sources.leaving, inline);
        let finished = |expr: &Expr, level: &[usize]| {
            let expr = at_level(expr, &clauses.keys, level);
            table.as_ref().map_or(expr.clone(), |table| table.reading_cells(&expr))
        };
        // The one result of an ungrouped aggregate has no row behind it.
        let rowless: Vec<_> = sources
            .own
            .iter()
            .map(|var| (*var, Expr::null(Type::Null)))
            .filter(|_| clauses.per_group && clauses.keys.is_empty())
            .collect();
        let placement = [rowless, sources.placement.clone()].concat();
        let mut levels = Vec::new();
        for level in &clauses.levels {
            let parts: Vec<_> = level.iter().map(|position| clauses.keys[*position].value.clone()).collect();
            let parts = table.as_ref().map_or(parts.clone(), |table| table.key(&clauses.keys, level));
            let having = clauses.having.iter().map(|having| Step::Require(finished(having, level)));
            let steps: Vec<_> = having.chain(outputs(&finished(&clauses.result, level)).1).collect();
            let order: Vec<_> = clauses.order.iter().map(|key| finished(key, level)).collect();
            levels.push(Level {
                key: (!parts.is_empty()).then(|| self.key("group key", &parts, &sources.placement)),
                select: self.stateful_kernel("having, select", steps, &placement, &layout),
                sort_key: (!order.is_empty()).then(|| {
                    let ty = RowType::anonymous(order.iter().map(|key| Column::new("", key.ty.clone())).collect());
                    let (shape, steps) = outputs(&Expr::record(&ty, order));
                    (self.stateful_kernel("order by", steps, &placement, &layout), shape)
                }),
            });
        }
        let aggregation =
            clauses.is_aggregated().then(|| self.aggregation(sources, clauses, &layout, table.as_ref())).transpose()?;
        let (per_group, keys) = (clauses.per_group, clauses.keys.len());
        self.note(|| format!("a result for each {}; {keys} group keys", if per_group { "group" } else { "row" }));
        Ok(Results {
            filter: self.condition_kernel("where", clauses.filter.clone(), &sources.placement),
            aggregation,
            levels,
            per_group,
            shape: outputs(&clauses.result).0,
            leaving: wants_leaving(select),
            order: select.order_by.iter().map(|ordered| ordered.descending).collect(),
            distinct: select.distinct,
            limit: select.limit.map(|limit| self.limit(limit)).transpose()?,
            into_table: table.map(|table| table.table),
        })
    }

    fn aggregation(
        &mut self,
        sources: &Sources,
        clauses: &Clauses,
        layout: &Layout,
        table: Option<&super::store::TableTarget>,
    ) -> Bound<Aggregation> {
        let windowed = sources.leaving != Leaving::Never;
        let inputs = table.map_or(layout.inputs.clone(), |table| table.inputs());
        let update = |inputs: Vec<Expr>, remove| match table {
            Some(table) => table.update_cells(&inputs, remove),
            None => vec![if remove { Step::Leave(inputs) } else { Step::Enter(inputs) }],
        };
        let reclaim = self.reclaim()?.filter(|_| !clauses.keys.is_empty());
        // A row must not be taken out of a group that was reclaimed, and has begun again, since it entered.
        // Nor may the batch that a named window released before this statement started.
        let may_be_strange = reclaim.is_some() || self.reads_named_batches();
        let saves = windowed && (may_be_strange || !clauses.contribution().all(Expr::is_pure));
        let (mut enter, computed) = self.computed_first(&inputs);
        let (mut leave, mut taken_back) = (enter.clone(), computed.clone());
        if saves {
            enter.extend(saving(&computed, 0));
            (leave, taken_back) = (Vec::new(), saved(&inputs, 0));
        }
        enter.extend(update(computed, false));
        leave.extend(update(taken_back, true));
        Ok(Aggregation {
            layout: layout.state(),
            enter: self.stateful_kernel("enter", enter, &sources.placement, layout),
            leave: self.stateful_kernel("leave", leave.into_iter().filter(|_| windowed), &sources.placement, layout),
            windowed,
            saved: saves.then_some(inputs.len()),
            starts_anew: false,
            keeps_empty_groups: self.statement.directives.hint("disable_reclaim_group").is_some(),
            reclaim,
        })
    }

    fn reads_named_batches(&self) -> bool {
        self.statement.uses.iter().any(|used| matches!(&used.kind, Kind::Window(window) if window.batches))
    }

    /// Steps that compute the values, and variables that then hold them.
    pub(super) fn computed_first(&mut self, values: &[Expr]) -> (Vec<Step>, Vec<Expr>) {
        let bind = |value: &Expr| {
            let var = self.new_var();
            (Step::Let(var, value.clone()), Expr::var(var, value.ty.clone()))
        };
        values.iter().map(bind).unzip()
    }

    fn limit(&mut self, limit: ast::Limit<'a>) -> Bound<Limit> {
        let mut amount = |tree: &ast::Expr<'a>| -> Bound<(Scalar, Span)> {
            let value = self.integer(&Scope::bare("a `limit`"), tree)?;
            Ok((self.scalar("limit", value, &[]), tree.span))
        };
        let (count, offset) = (amount(limit.count)?.0, limit.offset.map(amount).transpose()?);
        if let Some((Scalar::Constant(skipped), span)) = &offset {
            ensure(skipped.as_i64().is_some_and(|skipped| skipped >= 0), *span, "an offset cannot be negative")?;
        }
        Ok(Limit { count, offset: offset.map(|(offset, _)| offset) })
    }
}

/// Writes the values to `saved`, from slot `first` on.
pub(super) fn saving(values: &[Expr], first: usize) -> impl Iterator<Item = Step> {
    (first..).zip(values).map(|(slot, value)| Step::Store(Area::Saved, slot, value.clone()))
}

/// Reads back what [`saving`] wrote.
pub(super) fn saved(values: &[Expr], first: usize) -> Vec<Expr> {
    (first..).zip(values).map(|(slot, value)| Expr::slot(Area::Saved, slot, value.ty.clone())).collect()
}
