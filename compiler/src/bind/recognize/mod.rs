//! `match_recognize`.

mod automaton;
mod measures;
mod scan;
mod variables;

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;

use self::variables::Variables;
use super::input::{From, Rows};
use super::kernels::in_row;
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Diagnostic;
use crate::ir::{Expr, Node, Var};
use crate::lower::Step;
use crate::plan::{Automaton, Condition, Interval, Merging, Recognize, Shortcut, Skip, View};
use crate::syntax::ast::{self, Call, ExprKind, Literal};

const PLACE: &str = "`match_recognize`";

/// What `prev` means within a `define` clause.
pub(super) struct Earlier {
    /// The rows whose properties it takes: the current one, and those of the variables.
    subjects: Vec<Var>,
    /// How far back each row that it has asked for lies, and what stands for that row.
    rows: RefCell<Vec<(usize, Var)>>,
}

impl<'a> Binder<'a> {
    /// Appends the recogniser to the stream's views, and gives the stream of its measures.
    pub(super) fn recognize(&mut self, tree: &ast::Recognize<'a>, from: From) -> Bound<From> {
        let Rows::Pushed(input) = from.rows else { return refuse(from.span, "`match_recognize` cannot read a table") };
        let (automaton, declared) = automaton::compile(tree)?;
        let mut variables = self.pattern_variables(declared, &automaton, &from);
        let scope = Scope::of(vec![Stream::new(None, from.stream.row.clone())]).without_subqueries(PLACE);
        let keys = self.exprs(&scope, tree.partition_by)?;
        let earlier = Rc::new(Earlier { subjects: variables.single_rows(), rows: RefCell::default() });
        let definitions = self.definitions(tree, &automaton, &mut variables, &earlier)?;
        let earlier = earlier.rows.take();
        variables.earlier = earlier.iter().map(|(_, row)| *row).collect();
        let measured = self.measures(tree, &mut variables)?;
        let (ty, partition) = (measured.result.ty.clone(), self.key("partition key", &keys, &in_row(from.var)));

        let on_rows_alone = variables.read_by(&definitions).is_empty();
        let merges = self.compiler.settings.optimise && on_rows_alone && !tree.all_matches;
        let merging = Merging {
            later_starts: merges && tree.skip == Skip::PastLastRow && tree.interval.is_none() && !from.retains,
            later_paths: merges && !automaton.positions.iter().any(|position| position.greedy),
        };
        let iterate_only = self.statement.directives.hint("iterate_only").is_some();
        let takes_events =
            self.statement.inputs[input.0 as usize].is_plain_filter() && !self.statement.directives.audited;
        self.note(|| format!("row pattern of {} positions", automaton.positions.len()));
        if merging.later_starts
            && takes_events
            && !iterate_only
            && !definitions.iter().any(Expr::can_fault)
            && scan::is_scannable(&automaton, &earlier)
        {
            let scan = self.scan(partition, automaton, (&definitions, &earlier), measured, &variables);
            self.statement.inputs[input.0 as usize].shortcut = Some(Shortcut::Scan(Rc::new(scan)));
        } else {
            let (verdicts, conditions): (Vec<_>, Vec<_>) =
                definitions.into_iter().map(|definition| self.row_condition(definition, &variables)).unzip();
            let recognize = View::Recognize(Rc::new(Recognize {
                partition,
                automaton,
                classify: self.kernel("define", Step::outputs(verdicts), &variables.placement()),
                conditions,
                earlier: earlier.iter().map(|(back, _)| *back).collect(),
                slots: variables.slots(),
                measured: variables.read_by(measured.exprs()),
                measures: self.measure_kernels(measured, &variables.placement()),
                all_matches: tree.all_matches,
                skip: tree.skip,
                interval: tree.interval.map(|period| self.match_interval(period, tree.or_terminated)).transpose()?,
                merging,
                windowed: from.retains,
                iterate_only,
            }));
            let view = &mut self.statement.inputs[input.0 as usize].view;
            *view = Some(match view.take() {
                Some(before) => View::Chain(vec![before, recognize]),
                None => recognize,
            });
        }
        let var = self.new_var();
        let stream = Stream { row: Expr::var(var, ty), windowed: false, ..from.stream };
        Ok(From { var, stream, leaving: Leaving::Never, ..from })
    }

    /// Each variable's condition.
    fn definitions(
        &mut self,
        tree: &ast::Recognize<'a>,
        automaton: &Automaton,
        variables: &mut Variables,
        earlier: &Rc<Earlier>,
    ) -> Bound<Vec<Expr>> {
        let mut conditions = vec![None; variables.count()];
        for (name, condition) in tree.definitions {
            let Some(variable) = variables.number(name.text) else {
                return refuse(name.span, format!("the pattern has no variable `{}`", name.text));
            };
            ensure(conditions[variable as usize].is_none(), name.span, &format!("`{}` is defined twice", name.text))?;
            // Variables are numbered as they occur, so these are the ones that can have rows by then.
            let up_to_last = automaton.positions.iter().rev().skip_while(|position| position.variable != variable);
            let newest = up_to_last.map(|position| position.variable).max().unwrap_or(variable);
            let scope = Scope { earlier: Some(earlier.clone()), ..variables.defining(variable, newest) };
            let bound = self.condition(&scope, condition)?;
            conditions[variable as usize] = Some(variables.placed(self, &bound, condition.span)?);
        }
        Ok(conditions.into_iter().map(|condition| condition.unwrap_or(Expr::truth(true))).collect())
    }

    /// What the one kernel that sees every row says of a variable, and the variable's own kernel if it needs one.
    /// A condition that could fault waits until a partial match asks for it.
    fn row_condition(&mut self, condition: Expr, variables: &Variables) -> (Expr, Option<Condition>) {
        let reads = variables.read_by([&condition]);
        if reads.is_empty() && !condition.can_fault() {
            return (condition.or_else(Expr::truth(false)), None);
        }
        let kernel = self.kernel("define", [Step::Require(condition)], &variables.placement());
        (Expr::null(Type::Bool), Some(Condition { kernel, reads }))
    }

    fn match_interval(&mut self, period: &ast::Expr<'a>, or_terminated: bool) -> Bound<Interval> {
        let period = self.period(&Scope::bare(PLACE), period)?;
        Ok(Interval { period: self.scalar("interval", period, &[]), or_terminated })
    }

    /// `prev` and its kin, if this is within a `define` clause.
    pub(super) fn recognize_previous(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        let Some(earlier) = &scope.earlier else { return Ok(None) };
        if !call.name.is("prev") {
            let message = format!("`{}` is not allowed in `define`", call.name.text);
            return Err(Diagnostic::new(call.span, message).with_help("use `prev`"));
        }
        let distance = |tree: &ast::Expr<'_>| match tree.kind {
            ExprKind::Literal(Literal::Int(back)) => usize::try_from(back).ok(),
            ExprKind::Literal(Literal::Long(back)) => usize::try_from(back).ok(),
            _ => None,
        };
        let (property, back) = match call.arguments {
            [property] => (property, 1),
            [property, back] if let Some(back) = distance(back) => (property, back),
            [back, property] if let Some(back) = distance(back) => (property, back),
            _ => return refuse(call.span, "here `prev` takes a property, and perhaps a number of rows written out"),
        };
        let value = self.expr(scope, property)?;
        let is_property =
            matches!(property.kind, ExprKind::Chain { head: None, .. } if !matches!(*value.node, Node::Var(_)));
        let subject = earlier.subjects.iter().find(|subject| is_property && value.uses(**subject));
        let Some(&subject) = subject else {
            return refuse(property.span, "here `prev` takes a property of the variable being defined");
        };
        let mut rows = earlier.rows.borrow_mut();
        let row = match rows.iter().find(|(known, _)| *known == back) {
            Some((_, row)) => *row,
            None if back == 0 => earlier.subjects[0],
            None => rows.push_mut((back, self.new_var())).1,
        };
        Ok(Some(value.substitute(&[(subject, Expr::var(row, Type::Object))])))
    }
}
