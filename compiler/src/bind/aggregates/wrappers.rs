//! What can be put around an aggregate: `distinct`, a `group_by` of its own, and another aggregate.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_vm::accumulators::{self as kept, Leaving};

use super::site::{Place, Site};
use super::{Aggregates, Applied};
use crate::Diagnostic;
use crate::bind::{Binder, Bound, Scope};
use crate::ir::{Aggregate, AggregateFunction, Expr, Node};
use crate::syntax::ast::{self, ExprKind};

/// How values leave an aggregate that is not given the rows themselves.
fn unordered(leaving: Leaving) -> Leaving {
    if leaving == Leaving::Never { leaving } else { Leaving::AnyOrder }
}

pub(super) fn distinct(function: AggregateFunction) -> AggregateFunction {
    let inner = function.make.clone();
    AggregateFunction {
        name: format!("{} distinct", function.name).into(),
        make: Rc::new(move |leaving| Box::new(kept::Distinct::new(inner(unordered(leaving))))),
        inline: None,
        ..function
    }
}

/// `outer`, fed with the results of `inner`.
pub(super) fn nested(site: &Site<'_>, outer: Applied, inner: Aggregate, filtered: bool) -> Bound<Applied> {
    if filtered || site.filter.is_some() || site.group_by.is_some() {
        return Err(Diagnostic::unsupported(site.span, "a filter or a `group_by` on an aggregate of an aggregate"));
    }
    let (make_inner, make_outer) = (inner.function.make.clone(), outer.function.make.clone());
    let function = AggregateFunction {
        name: format!("{} of {}", outer.function.name, inner.function.name).into(),
        make: Rc::new(move |leaving| Box::new(kept::Nested::new(make_inner(leaving), make_outer(unordered(leaving))))),
        inline: None,
        remembers: site.leaving != Leaving::Never,
        ..outer.function
    };
    Ok(Applied::new(function, [vec![inner.filter.unwrap_or(Expr::truth(true))], inner.inputs].concat()))
}

impl<'a> Binder<'a> {
    /// An argument, and the aggregate that it is, if it is one.
    pub(super) fn input_or_aggregate(
        &mut self,
        site: &Site<'a>,
        tree: &ast::Expr<'a>,
    ) -> Bound<(Expr, Option<Aggregate>)> {
        if matches!(site.place, Place::IntoTable | Place::Column) || matches!(tree.kind, ExprKind::StreamWildcard(_)) {
            return Ok((self.aggregate_input(site, tree)?, None));
        }
        let within = Rc::new(RefCell::new(Aggregates::new(site.leaving)));
        let input = self.expr(&Scope { aggregates: Some(within.clone()), ..site.scope.clone() }, tree)?;
        let inner = within.borrow_mut().all.pop();
        let is_plain = matches!(&*input.node, Node::Aggregate { function, arguments, .. } if arguments.is_empty() && !function.spans_groups);
        if inner.is_some() && !is_plain {
            return Err(Diagnostic::unsupported(tree.span, "an aggregate of an expression that contains an aggregate")
                .with_help("`insert into` a stream, and aggregate that"));
        }
        Ok((input, inner))
    }

    pub(super) fn locally_grouped(
        &mut self,
        site: &Site<'a>,
        applied: Applied,
        trees: &[ast::Expr<'a>],
    ) -> Bound<Applied> {
        site.ensure(site.place == Place::Select, "cannot have a `group_by` in a subquery, or with `into table`")?;
        site.ensure(site.keys.iter().all(|key| key.absent.is_none()), "cannot have a `group_by` under a rollup")?;
        let scope = site.scope.without_subqueries("a `group_by`");
        let key = |tree: &ast::Expr<'a>| {
            let spelled = site.keys.iter().find(|key| self.source.get(tree.span.range()) == Some(&key.text));
            spelled.map_or_else(|| self.expr(&scope, tree), |key| Ok(key.value.clone()))
        };
        let keys = trees.iter().map(key).collect::<Bound<Vec<_>>>()?;
        let statements: Vec<_> = site.keys.iter().map(|key| key.value.clone()).collect();
        if keys.iter().all(|key| statements.contains(key)) && statements.iter().all(|key| keys.contains(key)) {
            return Ok(applied);
        }
        let (inner, parts) = (applied.function.make.clone(), keys.len());
        let function = AggregateFunction {
            name: format!("{} by {parts} keys", applied.function.name).into(),
            make: Rc::new(move |leaving| {
                let inner = inner.clone();
                Box::new(kept::Grouped::new(parts, move || inner(leaving)))
            }),
            inline: None,
            spans_groups: true,
            ..applied.function
        };
        let (inputs, arguments) = ([keys.clone(), applied.inputs].concat(), [keys, applied.arguments].concat());
        Ok(Applied { function, inputs, arguments, ..applied })
    }
}
