//! The built-in aggregates, as [`Accumulator`](crate::Accumulator)s.
//!
//! Unless an aggregate is meant to remember, its result depends only on the rows that are in it now. Entering and
//! leaving never fail: a result that cannot be given is a fault of the reading.
//!
//! Some can be read in several ways. The first argument of such a reading is a query, in an opaque value.

mod decimal;
mod extreme;
mod members;
mod middle;
pub mod moments;
mod nested;
mod ranking;
mod rate;
mod sequence;
mod sketch;
mod sorted;
mod sums;
#[cfg(test)]
mod tests;
mod wrappers;

pub use decimal::DecimalSum;
pub(crate) use extreme::Contenders;
pub use extreme::{extreme, first_event};
pub use middle::{MeanDeviation, Median};
pub use nested::{Feeder, Nested};
pub use rate::{AnyLeft, ClockRate, WindowRate};
pub use sequence::{End, EndEver, Nth, Sequence, SequenceQuery};
pub use sketch::{Sketch, SketchQuery, SketchSettings};
pub use sorted::{Found, Seek, Sorted, SortedQuery};
pub use sums::{Comoment, Count, Deviation, FloatSum, IntSum, Total};
pub use wrappers::{Distinct, Grouped};

/// How the rows that have entered an aggregate may leave it. The less it must allow for, the less it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    Never,
    /// Oldest first.
    InOrder,
    AnyOrder,
}
