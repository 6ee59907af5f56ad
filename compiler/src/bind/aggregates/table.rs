//! Aggregates as columns of tables: their declarations, and what `into table` may feed them.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;

use super::events;
use super::site::{Place, Site};
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Aggregate, AggregateFunction, Expr};
use crate::syntax::ast::{self, ExprKind, Literal};
use crate::{Diagnostic, Span};

impl<'a> Binder<'a> {
    /// The aggregate of a table's column, whose arguments name types.
    pub(in crate::bind) fn table_aggregate(
        &mut self,
        tree: &ast::Expr<'a>,
        annotations: &[ast::Annotation<'a>],
    ) -> Bound<Rc<AggregateFunction>> {
        let Some(call) = tree.as_call().filter(|call| self.is_aggregate(call)) else {
            return refuse(tree.span, "a column is declared by a type or by an aggregate");
        };
        let event =
            self.annotated_type(annotations)?.map(|ty| Stream::new(None, Expr::var(AggregateFunction::EVENT, ty)));
        let scope = Scope::of(Vec::from_iter(event)).without_subqueries("a table's column");
        let site = Site::new(&scope, call, Place::Column, Leaving::AnyOrder)?;

        // Sort keys become part of other statements, so their variables must not be those of any.
        let statements_own = std::mem::replace(&mut self.statement.vars, AggregateFunction::EVENT.0);
        let applied = self.apply(&site);
        self.statement.vars = statements_own;
        let applied = applied?;
        if is_keyed(&applied.function) && applied.inputs.iter().any(Expr::asks) {
            return Err(Diagnostic::unsupported(tree.span, "a column's sort key that reads more than its event"));
        }
        let (declared_inputs, declared_filter) = (applied.inputs, applied.filter.is_some());
        Ok(Rc::new(AggregateFunction { declared_inputs, declared_filter, ..applied.function }))
    }

    fn annotated_type(&mut self, annotations: &[ast::Annotation<'a>]) -> Bound<Option<Type>> {
        let (annotation, tree) = match annotations {
            [] => return Ok(None),
            [only @ ast::Annotation { arguments: [(_, tree)], .. }] if only.name.is("type") => (only, tree),
            [.., last] => return refuse(last.span, "a column takes only one annotation, such as `@type(Trade)`"),
        };
        let name = match tree.kind {
            ExprKind::Literal(Literal::String(text)) => self.arena.name(text, tree.span),
            _ => tree.as_name().unwrap_or_else(|| self.arena.name(&self.text(tree.span), annotation.span)),
        };
        Ok(Some(Type::Row(self.event_type(name)?)))
    }

    /// What `aggregate` gives to a table's `column`, which must be of its kind.
    pub(in crate::bind) fn cell_inputs(
        &mut self,
        column: &AggregateFunction,
        aggregate: &Aggregate,
        span: Span,
    ) -> Bound<Vec<Expr>> {
        let (given, stem, declared) = (&*aggregate.function, column.stem(), &column.declared_inputs);
        let [expected, found] =
            [column, given].map(|function| if is_keyed(function) { function.stem() } else { &function.name });
        ensure(expected == found, span, &format!("the table's column is `{expected}`, but it is given `{found}`"))?;
        let (is_count, of_events) = (matches!(stem, "count" | "countever"), events::NAMES.contains(&stem));
        let takes_any_filter = is_count || of_events || matches!(stem, "countminsketch" | "user");
        ensure(
            takes_any_filter || column.declared_filter == aggregate.filter.is_some(),
            span,
            "an aggregate has a filter only if its column is declared with one, as in `sum(int, boolean)`",
        )?;
        if of_events {
            // The event as it came is last, since it may be converted anew each time to the type of the column.
            let (event, shown) = (&aggregate.inputs[0], declared.last().expect("the event is an input"));
            let placement = [(AggregateFunction::EVENT, fitted(event, &shown.ty, span)?)];
            let inputs = declared.iter().map(|input| input.substitute(&placement));
            return Ok(inputs.chain([event.clone()]).collect());
        }
        let message = "the table's column and its aggregate must both count `*`, or both count values";
        ensure(declared.len() == aggregate.inputs.len(), span, message)?;
        if is_count && column.name.len() == stem.len() {
            return Ok(aggregate.inputs.clone());
        }
        let input = |(input, declared): (&Expr, &Expr)| match (&input.ty, &column.result) {
            // What is only added up need not fit 32 bits.
            (Type::WideInt, result) if declared.ty == Type::Int && *result != Type::Int => Ok(input.clone()),
            _ => fitted(input, &declared.ty, span),
        };
        aggregate.inputs.iter().zip(declared).map(input).collect()
    }
}

/// Whether it orders events by keys.
fn is_keyed(function: &AggregateFunction) -> bool {
    matches!(function.stem(), "sorted" | "minby" | "maxby" | "minbyever" | "maxbyever")
}

/// A column takes values of its own type or of one that inherits from it; numbers do not widen.
fn fitted(input: &Expr, ty: &Type, span: Span) -> Bound<Expr> {
    let fits = match (&input.ty, ty) {
        (Type::Row(given), Type::Row(declared)) => given.is_a(declared),
        (Type::Null, _) => false,
        (given, _) => given == ty || *ty == Type::Object || (given.kind().is_some() && given.kind() == ty.kind()),
    };
    ensure(fits, span, &format!("the table's column takes values of type {ty}, but it is given {}", input.ty))?;
    Ok(input.convert(ty))
}
