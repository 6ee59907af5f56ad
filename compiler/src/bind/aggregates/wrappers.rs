//! What can be put around an aggregate: `distinct`, and a `group_by` of its own.

use std::rc::Rc;

use tickweir_vm::accumulators::{self as kept, Leaving};

use super::Applied;
use super::site::{Place, Site};
use crate::bind::{Binder, Bound};
use crate::ir::AggregateFunction;
use crate::syntax::ast;

/// How values leave an aggregate that is not given the rows themselves.
pub(super) fn unordered(leaving: Leaving) -> Leaving {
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

impl<'a> Binder<'a> {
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
