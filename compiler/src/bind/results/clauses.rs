//! Binds the clauses of a `select`, and decides whether its results are for rows or for groups.

use super::{Clauses, Sources};
use crate::Span;
use crate::bind::projection::Selection;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Aggregate, Expr, Node, Var};
use crate::plan::Request;
use crate::syntax::ast::{self, ExprKind, Link};

/// A stream, and the slots that lead to one of its properties, or a property of that; none for the whole row.
type Property = (Var, Vec<u32>);

impl<'a> Binder<'a> {
    pub(in crate::bind) fn clauses(&mut self, select: &ast::Select<'a>, sources: &Sources) -> Bound<Clauses> {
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
        let mut selection = self.selection(scope, select.items, &sources.everything, select.span)?;
        let selected = collector.borrow().all.len();
        let mut having = self.optional_condition(scope, select.having)?;
        let unordered = collector.borrow().all.len();
        let mut order = self.order_by(scope, select, &selection)?;
        let aggregates = collector.borrow().all.clone();
        ensure(
            aggregates[unordered..].iter().all(|it| aggregates[..selected].iter().any(|other| are_alike(it, other))),
            select.span,
            "an aggregate in `order by` must also be in the select list",
        )?;

        // A partition's key is the same in all its rows, so naming it does not call for a result for each row.
        if !aggregates.is_empty() && keys.iter().all(|key| key.absent.is_none()) {
            let columns = selection.columns.iter_mut().map(|(_, value, _)| value);
            for expr in columns.chain(&mut having).chain(&mut order) {
                *expr = self.with_partition_keys(scope, expr)?;
            }
        }

        let grouped = self.properties(keys.iter().map(|key| &key.value), &sources.own);
        let within_keys = |exprs: Vec<&Expr>| {
            let used = self.properties(exprs, &sources.own);
            used.iter().all(|(stream, path)| grouped.iter().any(|key| key.0 == *stream && path.starts_with(&key.1)))
        };
        let per_group = (!aggregates.is_empty() || !keys.is_empty())
            && within_keys(having.iter().collect())
            && within_keys(selection.exprs().chain(order.iter().filter(|_| !keys.is_empty())).collect());
        if !aggregates.is_empty() {
            // An aggregate's own `group_by` may read any property.
            let outside = having.as_ref().map(without_aggregates);
            if let Some(tree) = select.having.filter(|_| !grouped.is_empty() && !within_keys(outside.iter().collect()))
            {
                return refuse(tree.span, "a property in `having` must be in an aggregate, or in the `group by`");
            }
            self.refuse_previous(select.filter.zip(filter.as_ref()))?;
            self.refuse_previous(select.having.zip(having.as_ref()))?;
        }
        if keys.iter().any(|key| key.absent.is_some()) {
            self.check_rollup(&aggregates, per_group, select.span)?;
        }
        let (result, insert) = match &select.insert_into {
            Some(into) => self.insertion(into, selection).map(|(result, insert)| (result, Some(insert)))?,
            None => (self.result(&selection)?, None),
        };
        Ok(Clauses { filter, keys, levels, aggregates, having, result, insert, order, per_group })
    }

    /// The names of selected columns hide those of properties.
    fn order_by(&mut self, scope: &Scope, select: &ast::Select<'a>, selection: &Selection) -> Bound<Vec<Expr>> {
        let is_alias = |name: &str| select.items.iter().any(|item| item.alias.is_some_and(|alias| alias.text == name));
        let aliases = selection.columns.iter().filter(|(name, ..)| is_alias(name));
        let with_aliases = scope
            .with_locals(aliases.map(|(name, value, _)| (name.clone(), value.clone())))
            .without_subqueries("an `order by`");
        let key = |ordered: &ast::Ordered<'a>| match scope.group_key_spelled(&self.source[ordered.expr.span.range()]) {
            Some(key) if !matches!(ordered.expr.kind, ExprKind::Chain { links: [Link::Name(_)], .. }) => Ok(key),
            _ => self.expr(&with_aliases, &ordered.expr),
        };
        select.order_by.iter().map(key).collect()
    }

    /// A leaving row has no rows before it, so such a condition could let a row into an aggregate and never out.
    fn refuse_previous(&self, condition: Option<(&ast::Expr<'a>, &Expr)>) -> Bound<()> {
        let mut is_previous = |part: &Expr| matches!(self.request_of(part), Some(Request::Previous(..)));
        match condition.filter(|(_, condition)| condition.any(&mut is_previous)) {
            Some((tree, _)) => refuse(tree.span, "beside aggregates, `prev` is not allowed in `where` or `having`"),
            None => Ok(()),
        }
    }

    fn check_rollup(&self, aggregates: &[Aggregate], per_group: bool, span: Span) -> Bound<()> {
        let mut hints = ["disable_reclaim_group", "reclaim_group_aged"].into_iter();
        if let Some((_, span)) = hints.find_map(|hint| self.statement.directives.hint(hint)) {
            return refuse(span, "hints on reclaiming groups do not go with a rollup");
        }
        ensure(!aggregates.is_empty(), span, "a rollup needs an aggregate")?;
        ensure(per_group, span, "under a rollup, every property must be in an aggregate or in the `group by`")
    }

    /// What the expressions read of `streams`, outside aggregates and subqueries.
    fn properties<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, streams: &[Var]) -> Vec<Property> {
        let mut found = Vec::new();
        let mut visit = |part: &Expr| {
            match &*part.node {
                _ if let Some(property) = as_property(part) => found.push(property),
                // A property of an earlier row counts as that property of its stream.
                Node::Let { var, value, body } if let Some(stream) = self.earlier_row_of(value) => {
                    let columns = self.properties([body], &[*var]).into_iter().filter(|(_, path)| !path.is_empty());
                    let known = found.len();
                    found.extend(columns.map(|(_, path)| (stream, path)));
                    found.extend((found.len() == known).then_some((stream, Vec::new())));
                }
                _ if matches!(self.request_of(part), Some(Request::Subquery(..))) => {}
                _ => return None,
            }
            Some(part.clone())
        };
        exprs.into_iter().for_each(|expr| drop(expr.rewrite(&mut visit)));
        found.retain(|(var, _)| streams.contains(var));
        found
    }

    /// The stream, if this finds one of its earlier rows.
    fn earlier_row_of(&self, expr: &Expr) -> Option<Var> {
        let Node::Ask { arguments, .. } = &*expr.node else { return None };
        match (self.request_of(expr)?, &*arguments.first()?.node) {
            (Request::Previous(..) | Request::Prior(..), Node::Var(stream)) => Some(*stream),
            _ => None,
        }
    }
}

fn as_property(expr: &Expr) -> Option<Property> {
    match &*expr.node {
        Node::Var(var) => Some((*var, Vec::new())),
        Node::Field(row, slot) => as_property(row).map(|(var, path)| (var, [path, vec![*slot]].concat())),
        _ => None,
    }
}

fn without_aggregates(expr: &Expr) -> Expr {
    expr.rewrite(&mut |part| matches!(*part.node, Node::Aggregate { .. }).then(|| Expr::null(part.ty.clone())))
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
