//! The built-in aggregates, as [`Accumulator`](crate::Accumulator)s.
//!
//! Unless an aggregate is meant to remember, its result depends only on the rows that are in it now. Entering and
//! leaving never fail: a result that cannot be given is a fault of the reading.

mod decimal;
mod extreme;
mod members;
pub mod moments;
mod ranking;
mod sequence;
mod sums;

pub use decimal::DecimalSum;
pub use extreme::extreme;
pub use sequence::{End, EndEver, Sequence};
pub use sums::{Comoment, Count, Deviation, FloatSum, IntSum, Total};

/// How the rows that have entered an aggregate may leave it. The less it must allow for, the less it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    Never,
    /// Oldest first.
    InOrder,
    AnyOrder,
}
