//! Aggregates within the argument of another, as in `max(max(price) - price)`.
//!
//! A statement computes all of a row's inputs before it updates anything, but the outer input must see the inner
//! aggregates after the update. So those belong to the outer accumulator, which runs kernels of its own.

use std::rc::Rc;

use tickweir_vm::accumulators::{Feeder, Leaving, Nested};
use tickweir_vm::bytecode::Area;

use super::Applied;
use super::site::{Place, Site};
use super::wrappers::unordered;
use crate::Diagnostic;
use crate::bind::{Binder, Bound};
use crate::ir::{Aggregate, AggregateFunction, Expr, Node};
use crate::lower::{Layout, Step};
use crate::syntax::ast;

impl<'a> Binder<'a> {
    /// An argument, and the aggregates that it reads.
    pub(super) fn input_with_aggregates(
        &mut self,
        site: &Site<'a>,
        tree: &ast::Expr<'a>,
    ) -> Bound<(Expr, Vec<Aggregate>)> {
        if matches!(site.place, Place::IntoTable | Place::Column) {
            return Ok((self.aggregate_input(site, tree)?, Vec::new()));
        }
        let within = site.scope.aggregating(site.leaving);
        Ok((self.expr(&within, tree)?, within.collected()))
    }

    /// `outer`, whose one input reads the `inner` aggregates.
    pub(super) fn nested(&mut self, site: &Site<'a>, outer: Applied, inner: &[Aggregate]) -> Bound<Applied> {
        let grouped = site.group_by.is_some() || inner.iter().any(|aggregate| aggregate.function.spans_groups);
        if grouped || outer.filter.is_some() || site.filter.is_some() {
            return Err(Diagnostic::unsupported(site.span, "a filter or a `group_by` in an aggregate of aggregates"));
        }
        let layout = Layout::new(inner, site.leaving, self.compiler.settings.optimise);
        let mut inputs = layout.inputs.clone();
        let updates: Vec<_> = inputs.iter().enumerate().map(|(slot, input)| passed(slot, input)).collect();
        let value = lifted(&outer.inputs[0], &mut inputs);
        if value.asks() {
            return Err(Diagnostic::unsupported(site.span, "this lookup within an aggregate of aggregates"));
        }

        let statements_own = std::mem::take(&mut self.statement.params);
        let [enter, leave] = [Step::Enter(updates.clone()), Step::Leave(updates)].map(|update| {
            self.stateful_kernel("inner aggregates", [update, Step::Store(Area::Out, 0, value.clone())], &[], &layout)
        });
        let params = std::mem::replace(&mut self.statement.params, statements_own);
        let (feeder, make) =
            (Rc::new(Feeder { layout: layout.state(), enter, leave, params }), outer.function.make.clone());
        let function = AggregateFunction {
            // Its inputs do not tell it from another, so its name must.
            name: format!("{} of aggregates {}", outer.function.name, self.new_var().0).into(),
            make: Rc::new(move |leaving| Box::new(Nested::new(feeder.clone(), make(unordered(leaving)), leaving))),
            inline: None,
            remembers: site.leaving != Leaving::Never,
            ..outer.function
        };
        Ok(Applied::new(function, inputs))
    }
}

/// The accumulator's input number `slot`, as its kernels see it.
fn passed(slot: usize, input: &Expr) -> Expr {
    Expr::slot(Area::Other, slot, input.ty.clone())
}

/// `expr` with whatever it reads of the statement moved out to `inputs`.
fn lifted(expr: &Expr, inputs: &mut Vec<Expr>) -> Expr {
    let outside = expr.free_vars();
    expr.rewrite(&mut |part| {
        let reads = matches!(*part.node, Node::Var(_) | Node::Field(..) | Node::Ask { .. });
        (reads && !part.is_aggregated() && part.free_vars().iter().all(|var| outside.contains(var))).then(|| {
            inputs.push(part.clone());
            passed(inputs.len() - 1, part)
        })
    })
}
