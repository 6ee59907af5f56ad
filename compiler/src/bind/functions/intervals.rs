//! Allen's relations between intervals, and `between`. They are plain comparisons of longs, so they run inline.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Test;

use super::expect_arguments;
use crate::Diagnostic;
use crate::bind::period::in_millis;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Arithmetic, Expr, Node};
use crate::syntax::ast::{self, Call};

/// An instant is an interval that ends where it starts.
pub(super) struct Interval {
    pub start: Expr,
    end: Expr,
}

impl Interval {
    pub fn of(value: &Expr) -> Option<Interval> {
        match &value.ty {
            Type::Long | Type::Date => Some(Interval { start: value.clone(), end: value.clone() }),
            Type::Row(row) => {
                let start = row.start_timestamp?;
                Some(Interval { start: value.field(start), end: value.field(row.end_timestamp.unwrap_or(start)) })
            }
            _ => None,
        }
    }

    pub fn moved_to(&self, start: &Expr) -> Interval {
        let end = if self.start == self.end {
            start.clone()
        } else {
            arithmetic(Arithmetic::Add, start, &minus(&self.end, &self.start))
        };
        Interval { start: start.clone(), end }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    After,
    Coincides,
    During,
    Finishes,
    Meets,
    Overlaps,
    Starts,
}

/// Each relation, the name of its converse, and how many thresholds it may take.
const RELATIONS: [(Relation, &str, &str, &[usize]); 7] = [
    (Relation::After, "after", "before", &[0, 1, 2]),
    (Relation::Coincides, "coincides", "coincides", &[0, 1, 2]),
    (Relation::During, "during", "includes", &[0, 1, 2, 4]),
    (Relation::Finishes, "finishes", "finishedBy", &[0, 1]),
    (Relation::Meets, "meets", "metBy", &[0, 1]),
    (Relation::Overlaps, "overlaps", "overlappedBy", &[0, 1, 2]),
    (Relation::Starts, "starts", "startedBy", &[0, 1]),
];

impl<'a> Binder<'a> {
    pub(super) fn interval_test(&mut self, scope: &Scope, own: &Interval, call: &Call<'a>) -> Bound<Option<Expr>> {
        if call.name.is("between") {
            return self.date_between(scope, own, call).map(Some);
        }
        let named = RELATIONS.iter().find(|(_, name, converse, _)| call.name.is(name) || call.name.is(converse));
        let Some(&(relation, name, _, counts)) = named else { return Ok(None) };
        let (other, thresholds) = match call.arguments {
            [other, thresholds @ ..] if counts.contains(&thresholds.len()) => (other, thresholds),
            _ => {
                return refuse(
                    call.span,
                    format!(
                        "`{}` takes an event or a time, then up to {} thresholds",
                        call.name.text,
                        counts[counts.len() - 1]
                    ),
                );
            }
        };
        let other = self.interval(scope, other)?;
        let (a, b) = if call.name.is(name) { (own, &other) } else { (&other, own) };
        let mut operands = vec![a.start.clone(), a.end.clone(), b.start.clone(), b.end.clone()];
        for tree in thresholds {
            let threshold = self.threshold(scope, tree, &b.end)?;
            let is_negative = threshold.as_constant().and_then(|millis| millis.as_i64()).is_some_and(i64::is_negative);
            ensure(!is_negative || !relation.takes_tolerances(), tree.span, "this threshold cannot be negative")?;
            operands.push(threshold);
        }
        self.sharing_all(&operands, |_, operands| Ok(relation.test(operands))).map(Some)
    }

    fn interval(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Interval> {
        Interval::of(&self.expr(scope, tree)?).ok_or_else(|| {
            Diagnostic::new(tree.span, "expected a long, a date, or an event whose type has a `starttimestamp`")
        })
    }

    /// In milliseconds, with months measured from `reference`.
    fn threshold(&mut self, scope: &Scope, tree: &ast::Expr<'a>, reference: &Expr) -> Bound<Expr> {
        Ok(in_millis(self.period_or_millis(scope, tree)?, tree, || reference.clone()))
    }

    /// Two more arguments may say whether each bound is included. As in Esper, the bounds may come in either order only
    /// if both always are.
    fn date_between(&mut self, scope: &Scope, own: &Interval, call: &Call<'a>) -> Bound<Expr> {
        expect_arguments(call, if call.arguments.len() < 3 { 2..=2 } else { 4..=4 })?;
        let mut operands = vec![own.start.clone(), own.end.clone()];
        for (position, tree) in call.arguments.iter().enumerate() {
            let operand = if position < 2 { self.expr(scope, tree)? } else { self.condition(scope, tree)? };
            ensure(
                position >= 2 || matches!(operand.ty, Type::Long | Type::Date),
                tree.span,
                "expected a long or a date",
            )?;
            operands.push(operand);
        }
        operands.resize(6, Expr::truth(true));
        self.sharing_all(&operands, |_, operands| {
            let [start, end, first, second, low_included, high_included] = operands else { unreachable!("it has six") };
            let ordered = |included: &Expr, a, b| select(included, at_most(a, b), less(a, b));
            let within =
                |low, high| Expr::and(vec![ordered(low_included, low, start), ordered(high_included, end, high)]);
            if operands[4..].iter().any(|included| *included != Expr::truth(true)) {
                return Ok(within(first, second));
            }
            Ok(select(&at_most(first, second), within(first, second), within(second, first)))
        })
    }
}

impl Relation {
    /// Whether its thresholds say how far apart two instants may be and still count as one.
    fn takes_tolerances(self) -> bool {
        matches!(self, Relation::Coincides | Relation::Finishes | Relation::Meets | Relation::Starts)
    }

    /// The operands are the start and end of `a`, those of `b`, and the thresholds.
    fn test(self, operands: &[Expr]) -> Expr {
        let [a_start, a_end, b_start, b_end, thresholds @ ..] = operands else {
            unreachable!("there are two intervals")
        };
        let (first, last) = (thresholds.first(), thresholds.last());
        let holds = Expr::and(match (self, thresholds) {
            (Relation::After, []) => vec![less(b_end, a_start)],
            (Relation::After, [least]) => vec![at_most(least, &minus(a_start, b_end))],
            (Relation::After, [one, other, ..]) => {
                let gap = minus(a_start, b_end);
                vec![select(&at_most(one, other), within(&gap, one, other), within(&gap, other, one))]
            }
            (Relation::Coincides, _) => vec![near(a_start, b_start, first), near(a_end, b_end, last)],
            (Relation::Finishes, _) => vec![less(b_start, a_start), near(a_end, b_end, first)],
            (Relation::Meets, _) => vec![near(a_end, b_start, first)],
            (Relation::Starts, _) => vec![near(a_start, b_start, first), less(a_end, b_end)],
            (Relation::During, _) => {
                let (lead, lag) = (minus(a_start, b_start), minus(b_end, a_end));
                let mut terms = vec![less(b_start, a_start), less(a_end, b_end)];
                terms.extend(match thresholds {
                    [] => Vec::new(),
                    [most] => vec![at_most(&lead, most), at_most(&lag, most)],
                    [least, most] => vec![within(&lead, least, most), within(&lag, least, most)],
                    all => vec![within(&lead, &all[0], &all[1]), within(&lag, &all[2], &all[3])],
                });
                terms
            }
            (Relation::Overlaps, _) => {
                let overlap = minus(a_end, b_start);
                let mut terms = vec![less(a_start, b_start), less(b_start, a_end), less(a_end, b_end)];
                terms.extend(last.map(|most| at_most(&overlap, most)));
                terms.extend(first.filter(|_| thresholds.len() == 2).map(|least| at_most(least, &overlap)));
                terms
            }
        });
        // A tolerance that turns out negative makes the test null.
        let tolerances = thresholds.iter().filter(|_| self.takes_tolerances());
        tolerances.fold(holds, |holds, tolerance| select(&less(tolerance, &zero()), Expr::null(Type::Bool), holds))
    }
}

/// Null if `condition` is. A constant one leaves no branch behind, so that indexes see the terms.
fn select(condition: &Expr, yes: Expr, no: Expr) -> Expr {
    match condition.as_constant().and_then(|truth| truth.as_bool()) {
        Some(true) => yes,
        Some(false) => no,
        None => condition.is_null().choose(Expr::null(Type::Bool), condition.choose(yes, no)),
    }
}

fn zero() -> Expr {
    Expr::constant(0_i64, Type::Long)
}

fn arithmetic(op: Arithmetic, a: &Expr, b: &Expr) -> Expr {
    Expr::new(Type::Long, Node::Arithmetic(op, a.clone(), b.clone())).folded()
}

fn minus(a: &Expr, b: &Expr) -> Expr {
    arithmetic(Arithmetic::Subtract, a, b)
}

fn compare(test: Test, a: &Expr, b: &Expr) -> Expr {
    Expr::new(Type::Bool, Node::Compare(test, a.retyped(Type::Long), b.retyped(Type::Long))).folded()
}

fn less(a: &Expr, b: &Expr) -> Expr {
    compare(Test::Less, a, b)
}

fn at_most(a: &Expr, b: &Expr) -> Expr {
    compare(Test::LessOrEqual, a, b)
}

fn within(value: &Expr, least: &Expr, most: &Expr) -> Expr {
    Expr::and(vec![at_most(least, value), at_most(value, most)])
}

fn near(a: &Expr, b: &Expr, tolerance: Option<&Expr>) -> Expr {
    match tolerance {
        None => compare(Test::Equal, a, b),
        Some(tolerance) => within(&minus(a, b), &minus(&zero(), tolerance), tolerance),
    }
}
