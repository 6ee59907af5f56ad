//! The `output` clause.

use tickweir_vm::bytecode::Area;
use tickweir_vm::{Period, Type};

use super::results::Clauses;
use super::{Binder, Bound, Scope, ensure};
use crate::ir::{Expr, Node};
use crate::plan::{Every, Output, OutputMode, Request, Scalar, Schedule, When};
use crate::syntax::ast::{self, OutputTrigger};

const PLACE: &str = "an `output` clause";

impl<'a> Binder<'a> {
    pub(super) fn output(&mut self, select: &ast::Select<'a>, clauses: &Clauses) -> Bound<Option<Output>> {
        let Some(tree) = select.output else { return Ok(None) };
        if let Some(condition) = tree.terminated.and_then(|when| when.condition) {
            let is_conditional = matches!(tree.trigger, None | Some(OutputTrigger::When(_)));
            ensure(is_conditional, condition.span, "after `every` or `at`, `when terminated` takes no condition")?;
        }
        let schedule = match tree.trigger {
            Some(OutputTrigger::Every(every)) => Some(Schedule::Every(self.output_rate(every)?)),
            Some(OutputTrigger::At(fields)) => {
                Some(Schedule::At(self.cron(&Scope::bare(PLACE), &[], fields, tree.span)?))
            }
            Some(OutputTrigger::When(when)) => Some(Schedule::When(self.output_when(when)?)),
            None => None,
        };
        let batched = self.is_batched(select, tree.mode)?;
        let is_plain = !clauses.is_aggregated() && clauses.having.is_none();
        Ok(Some(Output {
            after: tree.after.map(|after| self.output_amount(after)).transpose()?,
            mode: tree.mode,
            schedule,
            terminated: tree.terminated.map(|when| self.output_when(when)).transpose()?,
            batched,
            has_having: clauses.having.is_some(),
            deferred: (batched || is_plain) && self.must_defer(select, tree.mode, clauses),
        }))
    }

    fn is_batched(&self, select: &ast::Select<'a>, mode: OutputMode) -> Bound<bool> {
        let (directives, ordered) = (&self.statement.directives, !select.order_by.is_empty());
        if let Some((_, span)) = directives.hint("enable_outputlimit_opt") {
            ensure(!ordered, span, "`enable_outputlimit_opt` does not go with `order by`")?;
        }
        Ok(mode == OutputMode::Default || ordered || directives.hint("disable_outputlimit_opt").is_some())
    }

    /// Where the results cannot tell when they were computed, `all` and `last` do it at once, which keeps less.
    fn must_defer(&self, select: &ast::Select<'a>, mode: OutputMode, clauses: &Clauses) -> bool {
        // Earlier rows can be found only while their successor is passing.
        let is_history = |request: &Request| matches!(request, Request::Previous(..) | Request::Prior(..));
        if self.statement.requests.iter().any(is_history) || select.into_table.is_some() {
            return false;
        }
        let mut is_unsteady =
            |part: &Expr| matches!(*part.node, Node::Ask { steady: false, .. }) || self.changes_at_end(part);
        let mut computed = clauses.having.iter().chain([&clauses.result]).chain(&clauses.order);
        mode == OutputMode::Default || computed.any(|expr| expr.any(&mut is_unsteady))
    }

    fn output_rate(&mut self, tree: ast::Every<'a>) -> Bound<Every> {
        let (ast::Every::Period(amount) | ast::Every::Events(amount)) = tree;
        let every = self.output_amount(tree)?;
        let is_positive = match &every {
            Every::Period(Scalar::Constant(period)) => Period::from_value(period).is_some_and(Period::is_positive),
            Every::Events(Scalar::Constant(count)) => count.as_i64().is_some_and(|count| count > 0),
            _ => true,
        };
        ensure(is_positive, amount.span, "an output rate must be more than zero")?;
        Ok(every)
    }

    fn output_amount(&mut self, tree: ast::Every<'a>) -> Bound<Every> {
        let scope = Scope::bare(PLACE);
        Ok(match tree {
            ast::Every::Period(period) => {
                let period = self.period(&scope, period)?;
                Every::Period(self.scalar("output period", period, &[]))
            }
            ast::Every::Events(count) => {
                let count = self.integer(&scope, count)?;
                Every::Events(self.scalar("output count", count, &[]))
            }
        })
    }

    fn output_when(&mut self, tree: ast::When<'a>) -> Bound<When> {
        let property = |(slot, name): (usize, &str)| {
            let ty = if name.starts_with("count") { Type::WideInt } else { Type::Long };
            (name.into(), Expr::slot(Area::Other, slot, ty))
        };
        let scope = Scope::bare(PLACE).with_locals(When::PROPERTIES.into_iter().enumerate().map(property));
        let condition = self.optional_condition(&scope, tree.condition)?;
        let variables = self.variables_read_by(&condition);
        let (assignments, _) = self.assign_variables(&scope, tree.then)?;
        Ok(When {
            condition: self.condition_kernel("output when", condition, &[]),
            then: (!assignments.is_empty()).then(|| self.kernel("then set", assignments, &[])),
            variables,
        })
    }
}
