//! Derived views. Each column is an expression over aggregates, so it is as exact as they are.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::{Area, Test};

use super::names::{Statistic, ViewKind, misused};
use super::{Subject, spelling};
use crate::Span;
use crate::bind::kernels::in_row;
use crate::bind::projection::outputs;
use crate::bind::results::{saved, saving};
use crate::bind::{Binder, Bound, Scope, refuse};
use crate::ir::{Arithmetic, Expr, Node, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Derived, Totals};
use crate::syntax::ast::{self, ExprKind};

type Columns = Vec<(Rc<str>, Expr)>;

/// The aggregates of one number, over the rows where it is not null.
struct Series {
    count: Expr,
    sum: Expr,
    /// n·Σx² − (Σx)²
    spread: Expr,
}

impl Series {
    fn size(&self) -> Expr {
        self.count.convert(&Type::Double)
    }

    fn mean(&self) -> Expr {
        over(&self.sum, &self.size())
    }

    fn variance(&self) -> Expr {
        over(&self.spread, &times(&self.size(), &minus(&self.size(), &double(1.0))))
    }

    fn population_deviation(&self) -> Expr {
        over(&root(&self.spread), &self.size())
    }
}

impl<'a> Binder<'a> {
    /// `group` is the key of the `#groupwin` around it; those parts that are properties become columns too.
    pub(super) fn derived(
        &mut self,
        statistic: Statistic,
        tree: &ast::View<'a>,
        subject: &Subject,
        group: &[(Rc<str>, Expr)],
        retracts: bool,
    ) -> Bound<Derived> {
        let scope = subject.scope.aggregating(subject.leaving);
        let mut columns = self.derived_columns(&scope, tree)?;
        for (position, (name, part)) in group.iter().enumerate() {
            if matches!(*part.node, Node::Field(..)) && columns.iter().all(|(known, _)| known != name) {
                columns.push((name.clone(), Expr::slot(Area::Other, position, part.ty.clone())));
            }
        }
        let (shape, steps) = outputs(&self.record_of(columns, tree.span)?);
        let (totals, layout) = self.totals(&scope, subject.var, subject.leaving).expect("only the row is in scope");
        let select = self.stateful_kernel("derived values", steps, &[], &layout);
        Ok(Derived { totals, select, shape, only_changes: statistic == Statistic::Size, retracts })
    }

    /// The aggregates that `scope` has collected; `None` if one reads a name other than the row of `stream`.
    pub(super) fn totals(&mut self, scope: &Scope, stream: Var, leaving: Leaving) -> Option<(Rc<Totals>, Layout)> {
        let layout = Layout::new(&scope.collected(), leaving, self.compiler.settings.optimise);
        let inputs = &layout.inputs;
        if inputs.iter().flat_map(Expr::free_vars).any(|var| var != stream) {
            return None;
        }
        let saves = leaving != Leaving::Never && !inputs.iter().all(Expr::is_pure);
        let (compute, values) = self.computed_first(inputs);
        let enter =
            compute.iter().cloned().chain(saving(&values, 0).filter(|_| saves)).chain([Step::Enter(values.clone())]);
        let enter = self.stateful_kernel("enter view", enter, &in_row(stream), &layout);
        let leave = match leaving {
            Leaving::Never => Vec::new(),
            _ if saves => vec![Step::Leave(saved(inputs, 0))],
            _ => [compute, vec![Step::Leave(values)]].concat(),
        };
        let leave = self.stateful_kernel("leave view", leave, &in_row(stream), &layout);
        Some((Rc::new(Totals { layout: layout.state(), enter, leave, saved: saves.then_some(inputs.len()) }), layout))
    }

    /// The columns of a derived view, as aggregates in `scope`.
    pub(in crate::bind) fn derived_columns(&mut self, scope: &Scope, view: &ast::View<'a>) -> Bound<Columns> {
        let ViewKind::Derived(statistic) = self.view_kind(view)? else {
            return refuse(view.span, "expected a derived view");
        };
        let of_row = Scope { history: false, ..scope.without_aggregates().without_subqueries("a view's parameters") };
        let (span, arguments) = (view.span, view.arguments);
        let (own, carried) = match (statistic, arguments) {
            (Statistic::Size, carried) => {
                (vec![("size", self.plain_aggregate(scope, "count", Vec::new(), None, span)?)], carried)
            }
            (Statistic::Univariate, [x, carried @ ..]) => {
                let x = self.real(&of_row, x)?;
                (univariate(&self.series(scope, &x, span)?), carried)
            }
            (_, [x, y, carried @ ..]) => {
                let (x, y) = (self.real(&of_row, x)?, self.real(&of_row, y)?);
                let own = match statistic {
                    Statistic::WeightedAverage => self.weighted_average(scope, &x, &y, span)?,
                    Statistic::Regression => self.regression(scope, &paired(&x, &y), &paired(&y, &x), span)?,
                    _ => self.correlation(scope, &paired(&x, &y), &paired(&y, &x), span)?,
                };
                (own, carried)
            }
            _ => return misused(view),
        };
        let mut columns: Columns = own.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let own = columns.len();
        for tree in carried {
            let value = self.expr(&of_row, tree)?;
            let is_all = matches!(tree.kind, ExprKind::Wildcard);
            for (name, value) in if is_all { value.fields() } else { vec![(spelling(tree), value)] } {
                match columns.iter().position(|(known, _)| *known == name) {
                    Some(position) if position < own => {
                        return refuse(tree.span, format!("this view has a column `{name}` of its own"));
                    }
                    Some(_) => {}
                    None => columns.push((name, self.plain_aggregate(scope, "latest", vec![value], None, span)?)),
                }
            }
        }
        Ok(columns)
    }

    /// An aggregate that is zero without rows.
    fn total(&mut self, scope: &Scope, name: &str, inputs: &[&Expr], span: Span) -> Bound<Expr> {
        let inputs = inputs.iter().copied().cloned().collect();
        Ok(self.plain_aggregate(scope, name, inputs, None, span)?.or_else(double(0.0)))
    }

    fn series(&mut self, scope: &Scope, x: &Expr, span: Span) -> Bound<Series> {
        Ok(Series {
            count: self.plain_aggregate(scope, "count", vec![x.clone()], None, span)?,
            sum: self.total(scope, "sum", &[x], span)?,
            spread: self.total(scope, "comoment", &[x, x], span)?,
        })
    }

    fn weighted_average(
        &mut self,
        scope: &Scope,
        x: &Expr,
        weight: &Expr,
        span: Span,
    ) -> Bound<Vec<(&'static str, Expr)>> {
        let products = self.plain_aggregate(scope, "sum", vec![times(x, weight)], None, span)?;
        let weights = self.plain_aggregate(scope, "sum", vec![paired(weight, x)], None, span)?;
        let average = self.sharing(weights, |_, weights| {
            let size = Expr::new(Type::Double, Node::Abs(weights.clone()));
            let weighs = Expr::new(Type::Bool, Node::Compare(Test::Greater, size, double(0.0)));
            Ok(weighs.choose(over(&products, weights), double(f64::NAN)))
        })?;
        Ok(vec![("average", average)])
    }

    fn correlation(&mut self, scope: &Scope, x: &Expr, y: &Expr, span: Span) -> Bound<Vec<(&'static str, Expr)>> {
        let [xy, xx, yy] = [[x, y], [x, x], [y, y]].map(|pair| self.total(scope, "comoment", &pair, span));
        Ok(vec![("correlation", over(&xy?, &times(&root(&xx?), &root(&yy?))))])
    }

    fn regression(&mut self, scope: &Scope, x: &Expr, y: &Expr, span: Span) -> Bound<Vec<(&'static str, Expr)>> {
        let [xy, xx, yy] = [[x, y], [x, x], [y, y]].map(|[a, b]| self.total(scope, "sum", &[&times(a, b)], span));
        let comoment = self.total(scope, "comoment", &[x, y], span)?;
        let (x, y) = (self.series(scope, x, span)?, self.series(scope, y, span)?);
        let slope = over(&comoment, &x.spread);
        Ok(vec![
            ("slope", slope.clone()),
            ("YIntercept", minus(&y.mean(), &times(&slope, &x.mean()))),
            ("XAverage", x.mean()),
            ("XStandardDeviationPop", x.population_deviation()),
            ("XStandardDeviationSample", root(&x.variance())),
            ("XSum", x.sum.clone()),
            ("XVariance", x.variance()),
            ("YAverage", y.mean()),
            ("YStandardDeviationPop", y.population_deviation()),
            ("YStandardDeviationSample", root(&y.variance())),
            ("YSum", y.sum.clone()),
            ("YVariance", y.variance()),
            ("dataPoints", x.count.clone()),
            ("n", x.count),
            ("sumX", x.sum),
            ("sumXSq", xx?),
            ("sumXY", xy?),
            ("sumY", y.sum),
            ("sumYSq", yy?),
        ])
    }
}

fn univariate(x: &Series) -> Vec<(&'static str, Expr)> {
    vec![
        ("datapoints", x.count.clone()),
        ("total", x.sum.clone()),
        ("stddev", root(&x.variance())),
        ("stddevpa", x.population_deviation()),
        ("variance", x.variance()),
        ("average", x.mean()),
    ]
}

/// `value`, but null where its partner is.
fn paired(value: &Expr, partner: &Expr) -> Expr {
    partner.is_null().choose(Expr::null(Type::Double), value.clone())
}

fn double(value: f64) -> Expr {
    Expr::constant(value, Type::Double)
}

fn operation(op: Arithmetic, lhs: &Expr, rhs: &Expr) -> Expr {
    Expr::new(Type::Double, Node::Arithmetic(op, lhs.clone(), rhs.clone()))
}

fn minus(lhs: &Expr, rhs: &Expr) -> Expr {
    operation(Arithmetic::Subtract, lhs, rhs)
}

fn times(lhs: &Expr, rhs: &Expr) -> Expr {
    operation(Arithmetic::Multiply, lhs, rhs)
}

/// Zero over zero is NaN, which is what a statistic of too few rows should be.
fn over(lhs: &Expr, rhs: &Expr) -> Expr {
    operation(Arithmetic::Divide, lhs, rhs)
}

fn root(value: &Expr) -> Expr {
    Expr::new(Type::Double, Node::Sqrt(value.clone()))
}
