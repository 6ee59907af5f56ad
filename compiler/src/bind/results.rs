//! The clauses that turn rows into results: `where`, `group by`, `having`, the select list, `order by` and `limit`.
//! Statements, subqueries and `on … select` share them.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;

use super::aggregates::Aggregates;
use super::grouping::{GroupKey, at_level};
use super::input::From;
use super::kernels::in_row;
use super::projection::outputs;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Span;
use crate::ir::{Aggregate, Expr, Node, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Aggregation, Insert, Level, Limit, Reclaim, Request, Results, Scalar};
use crate::syntax::ast::{self, Link, Selector};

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
    pub fn new(mut scope: Scope, everything: Expr, placement: Vec<(Var, Expr)>, leaving: Leaving) -> Self {
        scope.aggregates = Some(Rc::new(RefCell::new(Aggregates::new(leaving))));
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

/// A stream, and one of its columns or else all of it.
type Property = (Var, Option<u32>);

impl<'a> Binder<'a> {
    pub(super) fn clauses(&mut self, select: &ast::Select<'a>, sources: &Sources) -> Bound<Clauses> {
        let scope = &sources.scope;
        let collector = scope.aggregates.clone().expect("`Sources` allow aggregates");
        collector.borrow_mut().into_table = select.into_table.is_some();
        let filter = self.optional_condition(&scope.without_aggregates(), select.filter);
        let filter = filter.unwrap_or_else(|diagnostic| {
            self.statement.diagnostics.push(diagnostic);
            None
        });
        let (keys, levels) = self.group_by(scope, select.group_by, select.span)?;
        collector.borrow_mut().keys = keys.clone();
        let selection = self.selection(scope, select.items, &sources.everything, select.span)?;
        let selected = collector.borrow().all.len();
        let having = self.optional_condition(scope, select.having)?;
        let unordered = collector.borrow().all.len();
        let aliases = select.items.iter().filter_map(|item| {
            selection.columns.iter().find(|(name, ..)| Some(&**name) == item.alias.map(|alias| alias.text))
        });
        let order_scope = scope
            .with_locals(aliases.map(|(name, value, _)| (name.clone(), value.clone())))
            .without_subqueries("an `order by`");
        let key = |ordered: &ast::Ordered<'a>| match scope.group_key_spelled(&self.source[ordered.expr.span.range()]) {
            Some(key) if !matches!(ordered.expr.kind, ast::ExprKind::Chain { links: [Link::Name(_)], .. }) => Ok(key),
            _ => self.expr(&order_scope, &ordered.expr),
        };
        let order = select.order_by.iter().map(key).collect::<Bound<Vec<_>>>()?;
        let aggregates = collector.borrow().all.clone();
        ensure(
            aggregates[unordered..].iter().all(|it| aggregates[..selected].iter().any(|other| are_alike(it, other))),
            select.span,
            "an aggregate in `order by` must also be in the select list",
        )?;

        let grouped = self.properties(keys.iter().map(|key| &key.value), &sources.own);
        let within_keys = |exprs: Vec<&Expr>| {
            self.properties(exprs, &sources.own)
                .iter()
                .all(|used| grouped.contains(used) || grouped.contains(&(used.0, None)))
        };
        let having_is_grouped = within_keys(having.iter().collect());
        if let Some(tree) =
            select.having.filter(|_| !(grouped.is_empty() || aggregates.is_empty() || having_is_grouped))
        {
            return refuse(tree.span, "a property in `having` must be in an aggregate, or in the `group by`");
        }
        let per_group = (!aggregates.is_empty() || !keys.is_empty())
            && having_is_grouped
            && within_keys(selection.exprs().chain(order.iter().filter(|_| !keys.is_empty())).collect());
        if keys.iter().any(|key| key.absent.is_some()) {
            let mut hints = ["disable_reclaim_group", "reclaim_group_aged"].into_iter();
            if let Some((_, span)) = hints.find_map(|hint| self.statement.directives.hint(hint)) {
                return refuse(span, "hints on reclaiming groups do not go with a rollup");
            }
            ensure(!aggregates.is_empty(), select.span, "a rollup needs an aggregate")?;
            ensure(
                per_group,
                select.span,
                "under a rollup, every property must be in an aggregate or in the `group by`",
            )?;
        }
        let (result, insert) = match &select.insert_into {
            Some(into) => self.insertion(into, selection).map(|(result, insert)| (result, Some(insert)))?,
            None => (self.result(&selection)?, None),
        };
        Ok(Clauses { filter, keys, levels, aggregates, having, result, insert, order, per_group })
    }

    /// What the expressions read of `streams`, outside aggregates and subqueries.
    fn properties<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, streams: &[Var]) -> Vec<Property> {
        let mut found = Vec::new();
        let mut visit = |part: &Expr| {
            let property = match &*part.node {
                Node::Var(var) => Some((*var, None)),
                Node::Field(row, slot) if let Node::Var(var) = *row.node => Some((var, Some(*slot))),
                Node::Ask { request, .. }
                    if matches!(self.statement.requests[*request as usize], Request::Subquery(..)) =>
                {
                    None
                }
                _ => return None,
            };
            found.extend(property.filter(|(var, _)| streams.contains(var)));
            Some(part.clone())
        };
        exprs.into_iter().for_each(|expr| drop(expr.rewrite(&mut visit)));
        found
    }

    pub(super) fn results(&mut self, select: &ast::Select<'a>, sources: &Sources, clauses: &Clauses) -> Bound<Results> {
        let table = select.into_table.map(|name| self.table_target(name, select, clauses)).transpose()?;
        let own_aggregates = if table.is_some() { &[][..] } else { &clauses.aggregates };
        let layout = Layout::new(own_aggregates, sources.leaving, self.compiler.settings.optimise);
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
            let order: Vec<_> = Step::outputs(clauses.order.iter().map(|key| finished(key, level))).collect();
            levels.push(Level {
                key: (!parts.is_empty()).then(|| self.key("group key", &parts, &sources.placement)),
                select: self.stateful_kernel("having, select", steps, &placement, &layout),
                sort_key: (!order.is_empty()).then(|| self.stateful_kernel("order by", order, &placement, &layout)),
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
        let saves = windowed && (reclaim.is_some() || !clauses.contribution().all(Expr::is_pure));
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

    /// Steps that compute the values, and variables that then hold them.
    pub(super) fn computed_first(&mut self, values: &[Expr]) -> (Vec<Step>, Vec<Expr>) {
        let bind = |value: &Expr| {
            let var = self.new_var();
            (Step::Let(var, value.clone()), Expr::var(var, value.ty.clone()))
        };
        values.iter().map(bind).unzip()
    }

    fn reclaim(&mut self) -> Bound<Option<Reclaim>> {
        let Some(age) = self.hinted_seconds("reclaim_group_aged")? else { return Ok(None) };
        Ok(Some(Reclaim { every: self.hinted_seconds("reclaim_group_freq")?.unwrap_or(age.clone()), age }))
    }

    /// A hint's value, which is a number or names a variable.
    pub(super) fn hinted_seconds(&mut self, hint: &str) -> Bound<Option<Scalar>> {
        let Some((text, span)) = self.statement.directives.hint(hint) else { return Ok(None) };
        let seconds = match text.parse::<f64>() {
            Ok(seconds) if seconds > 0.0 => Some(Expr::constant(seconds, Type::Double)),
            _ => self.variable(self.arena.name(text, span))?.filter(|variable| variable.ty.is_numeric()),
        };
        let Some(seconds) = seconds else {
            return refuse(span, format!("`{hint}` takes a positive number of seconds, or a numeric variable"));
        };
        Ok(Some(self.scalar("seconds", seconds, &[])))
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

/// Whether two aggregates may be the same. Calls and lambdas are never equal as IR, so they get the benefit of the doubt.
fn are_alike(a: &Aggregate, b: &Aggregate) -> bool {
    let is_opaque = |expr: &Expr| {
        expr.any(&mut |part| {
            matches!(*part.node, Node::Call { .. } | Node::Let { .. } | Node::Fold { .. } | Node::Ask { .. })
        })
    };
    let mut pairs = a.inputs.iter().chain(&a.filter).zip(b.inputs.iter().chain(&b.filter));
    a.function.name == b.function.name && pairs.all(|(a, b)| a == b || (is_opaque(a) && is_opaque(b)))
}

/// Writes the values to `saved`, from slot `first` on.
pub(super) fn saving(values: &[Expr], first: usize) -> impl Iterator<Item = Step> {
    (first..).zip(values).map(|(slot, value)| Step::Store(Area::Saved, slot, value.clone()))
}

/// Reads back what [`saving`] wrote.
pub(super) fn saved(values: &[Expr], first: usize) -> Vec<Expr> {
    (first..).zip(values).map(|(slot, value)| Expr::slot(Area::Saved, slot, value.ty.clone())).collect()
}
