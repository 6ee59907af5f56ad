//! The comparisons among our own ways of running a program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tickweir_cli::step::Answer;

use crate::program::Program;
use crate::recompute;
use crate::run::{Outcome, Way, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// No way may panic.
    Panic,
    /// Machine code against the interpreter.
    Backends,
    /// Optimisation on against off.
    Optimisation,
    /// Running aggregates against their exact values.
    Recomputation,
    Peer,
}

pub enum Verdict {
    Agrees {
        /// Whether any rows came of it.
        gave_rows: bool,
        /// Whether a step failed, as on an overflow.
        faulted: bool,
    },
    /// Nothing could be compared, for this reason.
    Discarded(String),
    Differs(Failure),
}

pub struct Failure {
    pub comparison: Comparison,
    /// The second opinion, for each step up to the one that differs.
    pub(crate) expected: Vec<Answer>,
    /// What came of that step instead.
    pub(crate) instead: String,
}

impl Verdict {
    pub(crate) fn agrees(outcomes: &[Outcome]) -> Self {
        let faulted = outcomes.iter().any(|outcome| outcome.error.is_some());
        Self::Agrees { gave_rows: outcomes.iter().any(Outcome::has_rows), faulted }
    }
}

impl Failure {
    fn new(comparison: Comparison, expected: &[Outcome], instead: String) -> Self {
        Self { comparison, expected: expected.iter().map(Outcome::to_answer).collect(), instead }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let faults = |it: &Self| (it.expected.last().map(|last| last.error.is_some()), it.instead.contains("> error"));
        self.comparison == other.comparison && faults(self) == faults(other)
    }

    fn between(
        comparison: Comparison,
        (expected, got): (&[Outcome], &[Outcome]),
        mut same: impl FnMut(&Outcome, &Outcome) -> bool,
    ) -> Option<Self> {
        let step = expected.iter().zip(got).position(|(expected, got)| !same(expected, got))?;
        Some(Self::new(comparison, &expected[..=step], crate::case::lines_of(&got[step].to_answer())))
    }
}

pub fn check_own_ways(program: &Program) -> Verdict {
    catching_panics(|| compare_own_ways(program, true).unwrap_or_else(Verdict::Discarded))
}

/// All the comparisons that need no machine code.
pub fn check_interpreted_ways(program: &Program) -> Verdict {
    catching_panics(|| compare_own_ways(program, false).unwrap_or_else(Verdict::Discarded))
}

pub(crate) fn catching_panics(check: impl FnOnce() -> Verdict) -> Verdict {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Verdict::Differs(Failure::new(Comparison::Panic, &[], message.unwrap_or_default().to_owned()))
    })
}

/// Optimisation must not change rows. It may change which faults are reported, and when: an index spares rows a
/// condition that would fail on them, and computes its keys as a module is deployed.
fn compare_optimisation(program: &Program, plain: &[Outcome], optimised: &[Outcome]) -> Option<Failure> {
    let has_context = program.statements().any(|statement| statement.epl.contains("context "));
    // A batch window shows the rows that wait, and only the pruned one knows by then which of them fault.
    let mut is_in_step = true;
    let same = |a: &Outcome, b: &Outcome| {
        is_in_step &= a.error.is_some() == b.error.is_some();
        a.has_same_batches(b, !has_context) && (!is_in_step || a.lists_same_rows(b))
    };
    Failure::between(Comparison::Optimisation, (plain, optimised), same)
}

/// Machine code is slowest to make and comes last, so that shrinking seldom needs it.
fn compare_own_ways(program: &Program, with_jit: bool) -> Result<Verdict, String> {
    let schemas = program.schemas().text();
    let plain = run(program, &schemas, Way::PLAIN)?;
    let second = |comparison, expected: &[Outcome], way| {
        run(program, &schemas, way).map_err(|refusal| Failure::new(comparison, expected, refusal))
    };
    let compare = || {
        let interpreted = second(Comparison::Optimisation, &plain, Way::INTERPRETED)?;
        compare_optimisation(program, &plain, &interpreted).map_or(Ok(()), Err)?;
        if let Err((step, mistake)) = recompute::check(&interpreted) {
            return Err(Failure::new(Comparison::Recomputation, &interpreted[..=step], mistake));
        }
        if with_jit {
            let native = second(Comparison::Backends, &interpreted, Way::USUAL)?;
            Failure::between(Comparison::Backends, (&interpreted, &native), Outcome::is_identical)
                .map_or(Ok(()), Err)?;
        }
        Ok(Verdict::agrees(&interpreted))
    };
    Ok(compare().unwrap_or_else(Verdict::Differs))
}
