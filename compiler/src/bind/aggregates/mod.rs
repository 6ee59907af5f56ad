//! Calls of aggregate functions, and of their methods.

mod values;

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;

use super::chain::Resolved;
use super::grouping::GroupKey;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Aggregate, AggregateFunction, AggregatePlace, Expr, Node};
use crate::syntax::ast::{self, Call, ExprKind, Link};
use crate::{Diagnostic, Span};

/// The aggregates that one select has met so far.
pub(super) struct Aggregates {
    pub all: Vec<Aggregate>,
    pub keys: Vec<GroupKey>,
    pub leaving: Leaving,
    /// They feed the columns of a table.
    pub into_table: bool,
}

impl Aggregates {
    pub fn new(leaving: Leaving) -> Self {
        Self { all: Vec::new(), keys: Vec::new(), leaving, into_table: false }
    }

    /// Adds an aggregate unless there is an equal one, and gives its plain reading.
    pub fn add(&mut self, aggregate: Aggregate) -> Expr {
        let equal = |known: &Aggregate| {
            (&known.function.name, &known.inputs, &known.filter)
                == (&aggregate.function.name, &aggregate.inputs, &aggregate.filter)
        };
        let number = self.all.iter().position(equal).unwrap_or_else(|| {
            self.all.push(aggregate);
            self.all.len() - 1
        });
        let (function, place) = (self.all[number].function.clone(), AggregatePlace::Own(number));
        Expr::new(function.result.clone(), Node::Aggregate { function, place, arguments: Vec::new() })
    }
}

impl<'a> Binder<'a> {
    /// `rest` is the links that follow the call.
    pub(super) fn aggregate(&mut self, scope: &Scope, call: &Call<'a>, _rest: &[Link<'a>]) -> Bound<Resolved> {
        let name = call.name.text.to_lowercase();
        if !values::NAMES.contains(&&*name) {
            return Ok(None);
        }
        let inner = scope.without_aggregates();
        let (input, filter) = match call.arguments {
            [input] => (input, None),
            [_, _, ..] if matches!(&*name, "min" | "max") => return Ok(None),
            [input, ast::Expr { kind: ExprKind::Named { name, values: [filter] }, .. }] if name.is("filter") => {
                (input, Some(filter))
            }
            [input, filter] if !matches!(filter.kind, ExprKind::Named { .. }) => (input, Some(filter)),
            _ => return Err(Diagnostic::unsupported(call.span, "this form of the aggregate")),
        };
        if call.distinct {
            return Err(Diagnostic::unsupported(call.span, "`distinct` in an aggregate"));
        }
        let counts_rows = name.starts_with("count") && matches!(input.kind, ExprKind::Wildcard);
        let inputs = if counts_rows { Vec::new() } else { vec![self.expr(&inner, input)?] };
        let filter = self.optional_condition(&inner, filter)?;
        Ok(Some((self.plain_aggregate(scope, &name, inputs, filter, call.span)?, 1)))
    }

    /// An aggregate of values, by its name in lower case. Besides those of EPL there is `comoment`, of two doubles.
    pub(super) fn plain_aggregate(
        &mut self,
        scope: &Scope,
        name: &str,
        mut inputs: Vec<Expr>,
        filter: Option<Expr>,
        span: Span,
    ) -> Bound<Expr> {
        let Some(aggregates) = &scope.aggregates else { return refuse(span, "an aggregate is not allowed here") };
        let leaving = aggregates.borrow().leaving;
        if name.starts_with("count") {
            for input in inputs.iter_mut().filter(|input| input.ty.kind().is_none()) {
                *input = input.is_null().choose(Expr::null(Type::Bool), Expr::truth(true));
            }
        }
        if matches!(name, "first" | "last") && leaving == Leaving::AnyOrder {
            let vars = inputs[0].free_vars();
            ensure(vars.len() <= 1, span, "this aggregate takes the properties of one stream")?;
            let owner = scope.streams.iter().find(|stream| vars.iter().all(|var| stream.row.uses(*var)));
            inputs.extend(owner.map(|stream| stream.row.clone()));
        }
        let ty = inputs.first().map_or(Type::Bool, |input| input.ty.clone());
        let function = Rc::new(values::function(name, &ty, leaving, span)?);
        Ok(aggregates.borrow_mut().add(Aggregate { function, inputs, filter }))
    }

    /// A method of an aggregate that `owner` reads, such as a table's column. `links[0]` is the call.
    pub(super) fn aggregate_method(&mut self, _scope: &Scope, _owner: &Expr, _links: &[Link<'a>]) -> Bound<Resolved> {
        Ok(None)
    }

    /// The aggregate of a table's column, whose arguments name types.
    pub(super) fn table_aggregate(
        &mut self,
        call: &ast::Expr<'a>,
        _annotations: &[ast::Annotation<'a>],
    ) -> Bound<Rc<AggregateFunction>> {
        Err(Diagnostic::unsupported(call.span, "aggregates in tables"))
    }

    /// What `aggregate` gives to a table's `column`, which must be of its kind.
    pub(super) fn cell_inputs(
        &mut self,
        _column: &AggregateFunction,
        _aggregate: &Aggregate,
        span: crate::Span,
    ) -> Bound<Vec<Expr>> {
        Err(Diagnostic::unsupported(span, "aggregates in tables"))
    }
}
