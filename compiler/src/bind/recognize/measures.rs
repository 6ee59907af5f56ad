//! The `measures` clause. Its aggregates run over the rows of one group variable, once a match is reported.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::{Area, Test};

use super::variables::Variables;
use crate::Span;
use crate::bind::expr::compare;
use crate::bind::projection::outputs;
use crate::bind::{Binder, Bound, ensure, refuse};
use crate::ir::{Aggregate, AggregatePlace, Expr, Node, Placement, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Fold, MatchSlot, Measures, Pick};
use crate::syntax::ast;

/// The aggregates that need every row of their variable, and those variables.
#[derive(Default)]
struct Folded {
    aggregates: Vec<Aggregate>,
    variables: Vec<u32>,
}

/// The `measures` clause, bound.
pub(super) struct Measured {
    pub result: Expr,
    folded: Folded,
}

impl Measured {
    pub fn folds(&self) -> bool {
        !self.folded.aggregates.is_empty()
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let aggregates = self.folded.aggregates.iter();
        aggregates.flat_map(|aggregate| aggregate.inputs.iter().chain(&aggregate.filter)).chain([&self.result])
    }

    pub fn rewrite(&mut self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) {
        let aggregates = self.folded.aggregates.iter_mut();
        let inputs = aggregates.flat_map(|aggregate| aggregate.inputs.iter_mut().chain(&mut aggregate.filter));
        inputs.chain([&mut self.result]).for_each(|expr| *expr = expr.rewrite(replacement));
    }
}

impl<'a> Binder<'a> {
    pub(super) fn measures(&mut self, tree: &ast::Recognize<'a>, variables: &mut Variables) -> Bound<Measured> {
        let (mut columns, mut folded) = (Vec::new(), Folded::default());
        for measure in tree.measures {
            let value = self.measure(&measure.expr, variables, &mut folded)?;
            let Some(name) = measure.alias else { return refuse(measure.expr.span, "name this measure with `as`") };
            // A later measure replaces an earlier one of the same name.
            columns.retain(|(known, _): &(Rc<str>, _)| &**known != name.text);
            columns.push((name.text.into(), value));
        }
        Ok(Measured { result: self.record_of(columns, tree.span)?, folded })
    }

    pub(super) fn measure_kernels(&mut self, Measured { result, folded }: Measured, placement: &Placement) -> Measures {
        let layout = Layout::new(&folded.aggregates, Leaving::Never, self.compiler.settings.optimise);
        let (shape, steps) = outputs(&result);
        let fold = (!folded.aggregates.is_empty()).then(|| Fold {
            layout: layout.state(),
            enter: self.stateful_kernel("enter", [Step::Enter(layout.inputs.clone())], placement, &layout),
            variables: folded.variables,
        });
        Measures { select: self.stateful_kernel("measures", steps, placement, &layout), shape, fold }
    }

    fn measure(&mut self, tree: &ast::Expr<'a>, variables: &mut Variables, folded: &mut Folded) -> Bound<Expr> {
        let scope = variables.measuring().aggregating(Leaving::Never);
        let (value, aggregates) = (self.expr(&scope, tree)?, scope.collected());
        let mut outcome = Ok(());
        let value = value.rewrite(&mut |part| {
            let Node::Aggregate { place: AggregatePlace::Own(number), arguments, .. } = &*part.node else {
                return None;
            };
            let reading = self.group_aggregate(&aggregates[*number], arguments, variables, folded, tree.span);
            Some(reading.map_err(|diagnostic| outcome = Err(diagnostic)).ok()?.retyped(part.ty.clone()))
        });
        outcome?;
        variables.placed(self, &value, tree.span)
    }

    /// A reading of an aggregate with these `arguments`.
    fn group_aggregate(
        &mut self,
        aggregate: &Aggregate,
        arguments: &[Expr],
        variables: &mut Variables,
        folded: &mut Folded,
        span: Span,
    ) -> Bound<Expr> {
        let Aggregate { function, inputs, filter } = aggregate;
        ensure(!function.spans_groups, span, "an aggregate in `measures` has no `group_by`")?;
        let [(variable, row)] = variables.group_rows_in(&Vec::from_iter(inputs.iter().chain(filter)))[..] else {
            return refuse(span, "an aggregate in `measures` reads the properties of exactly one group variable");
        };
        if let Some((pick, column)) = end_of_column(aggregate, row).filter(|_| arguments.is_empty()) {
            let picked = variables.slot(self, MatchSlot { variable, pick });
            return Ok(Expr::new(function.result.clone(), Node::Field(Expr::var(picked, Type::Object), column)));
        }
        // One kernel takes the rows of all variables, so each aggregate looks only at its own.
        let entering = Expr::slot(Area::Saved, 0, Type::Long);
        let is_own = compare(Test::Equal, &entering, &Expr::constant(i64::from(variable), Type::Long), span)?;
        let mut on_own_row = |expr: &Expr| {
            let value = variables.placed(self, &expr.substitute(&[(row, Expr::frame_row())]), span)?;
            Ok(is_own.choose(value, Expr::null(expr.ty.clone())))
        };
        let inputs = inputs.iter().map(&mut on_own_row).collect::<Bound<_>>()?;
        let filter = Some(filter.as_ref().map_or(Ok(is_own.clone()), on_own_row)?);
        let place = AggregatePlace::Own(folded.aggregates.len());
        folded.aggregates.push(Aggregate { inputs, filter, ..aggregate.clone() });
        if !folded.variables.contains(&variable) {
            folded.variables.push(variable);
        }
        let reading = Node::Aggregate { function: function.clone(), place, arguments: arguments.to_vec() };
        Ok(Expr::new(function.result.clone(), reading))
    }
}

/// The one row that decides a `first` or `last` of a plain column of `row`, and that column. Both pass over nulls.
fn end_of_column(aggregate: &Aggregate, row: Var) -> Option<(Pick, u32)> {
    let ([input], None) = (&aggregate.inputs[..], &aggregate.filter) else { return None };
    let column = input.column_of(row)?;
    match &*aggregate.function.name {
        "first" | "firstever" => Some((Pick::FirstWith(column), column)),
        "last" | "lastever" => Some((Pick::LastWith(column), column)),
        _ => None,
    }
}
