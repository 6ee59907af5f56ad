//! Calls of aggregate functions, and of their methods.

use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;

use super::chain::Resolved;
use super::grouping::GroupKey;
use super::{Binder, Bound, Scope};
use crate::Diagnostic;
use crate::ir::{Aggregate, AggregateFunction, AggregatePlace, Expr, Node};
use crate::syntax::ast::{self, Call, Link};

/// The aggregates that one select has met so far.
pub(super) struct Aggregates {
    pub all: Vec<Aggregate>,
    pub keys: Vec<GroupKey>,
    pub leaving: Leaving,
}

impl Aggregates {
    pub fn new(leaving: Leaving) -> Self {
        Self { all: Vec::new(), keys: Vec::new(), leaving }
    }

    /// Adds an aggregate, and gives its plain reading.
    pub fn add(&mut self, aggregate: Aggregate) -> Expr {
        let (function, place) = (aggregate.function.clone(), AggregatePlace::Own(self.all.len()));
        self.all.push(aggregate);
        Expr::new(function.result.clone(), Node::Aggregate { function, place, arguments: Vec::new() })
    }
}

impl<'a> Binder<'a> {
    /// `rest` is the links that follow the call.
    pub(super) fn aggregate(&mut self, _scope: &Scope, _call: &Call<'a>, _rest: &[Link<'a>]) -> Bound<Resolved> {
        Ok(None)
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
