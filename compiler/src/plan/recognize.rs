//! `match_recognize`: a row pattern as an automaton, and the kernels of its conditions and measures.
//!
//! Kernels find the rows that they need in `other`, whose slots [`Recognize::slots`] describes.

use std::rc::Rc;

use tickweir_vm::{Kernel, StateLayout};

use super::{Key, Scalar, Shape};
pub use crate::syntax::ast::Skip;

pub struct Recognize {
    pub partition: Key,
    pub automaton: Automaton,
    /// Reads `row` and its earlier rows. Writes to `out`, for each variable, whether the row can stand for it, or
    /// null if that is left to its entry in `conditions`.
    pub classify: Kernel,
    /// For each variable.
    pub conditions: Vec<Option<Condition>>,
    /// How many rows back lies the row in each of the first slots of `other`.
    pub earlier: Vec<usize>,
    /// What each later slot of `other` holds.
    pub slots: Vec<MatchSlot>,
    pub measures: Measures,
    /// The members of `slots` that the measures read.
    pub measured: Vec<usize>,
    pub all_matches: bool,
    pub skip: Skip,
    pub interval: Option<Interval>,
    pub merging: Merging,
    /// Whether its rows come from a window, which keeps them and lets them go.
    pub windowed: bool,
    pub iterate_only: bool,
}

/// Each position takes one row. Lists of positions are in order of preference.
pub struct Automaton {
    pub first: Vec<u32>,
    pub positions: Vec<Position>,
}

/// One occurrence of a variable in the pattern, once counts and permutations are written out.
pub struct Position {
    pub variable: u32,
    pub next: Vec<u32>,
    /// Whether a match may end here.
    pub accepts: bool,
    /// Whether a match that has more rows here is preferred.
    pub greedy: bool,
}

/// Reads `row` and `other`.
pub struct Condition {
    pub kernel: Kernel,
    /// The members of [`Recognize::slots`] that it reads. With none, it has one answer for all partial matches.
    pub reads: Vec<usize>,
}

/// Some of the rows that a match has for a variable; null if there are none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MatchSlot {
    pub variable: u32,
    pub pick: Pick,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    At(u64),
    Last,
    /// The one row of a variable that begins every match.
    Start,
    /// The first in which this column is not null.
    FirstWith(u32),
    LastWith(u32),
    /// As a list.
    All,
}

pub struct Measures {
    /// Reads `other`, and the state that `fold` has left.
    pub select: Kernel,
    pub shape: Shape,
    pub fold: Option<Fold>,
}

/// The aggregates that need every row of their variable.
pub struct Fold {
    pub layout: Rc<StateLayout>,
    /// Reads `row`, `other`, and the number of the row's variable in `saved[0]`.
    pub enter: Kernel,
    pub variables: Vec<u32>,
}

pub struct Interval {
    pub period: Scalar,
    pub or_terminated: bool,
}

/// Which of two partial matches that reach a position with the same row can never be reported, and so is dropped.
#[derive(Clone, Copy, Default)]
pub struct Merging {
    /// The one that started later.
    pub later_starts: bool,
    /// The less preferred of two that started together.
    pub later_paths: bool,
}
