//! The built-in aggregates, as [`Accumulator`](crate::Accumulator)s.

pub mod moments;

/// How the rows that have entered an aggregate may leave it. The less it must allow for, the less it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    Never,
    /// Oldest first.
    InOrder,
    AnyOrder,
}
