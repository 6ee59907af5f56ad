//! Doubles as the keys of ordered containers, and intervals of them.

use std::cmp::Ordering;

use tickweir_vm::Value;

/// A double in a total order, in which the two zeros are one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Ordered(f64);

impl Ordered {
    /// `None` for NaN, which is in no range.
    #[inline]
    pub fn new(x: f64) -> Option<Self> {
        (!x.is_nan()).then_some(Self(x + 0.0))
    }

    #[inline]
    pub fn get(self) -> f64 {
        self.0
    }
}

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Interval {
    pub low: Ordered,
    pub high: Ordered,
}

impl Interval {
    pub const ALL: Self = Self { low: Ordered(f64::NEG_INFINITY), high: Ordered(f64::INFINITY) };
    /// What [`Interval::hull`] starts from.
    pub const NONE: Self = Self { low: Self::ALL.high, high: Self::ALL.low };

    /// The first two values as bounds, if any number lies between them. A null or missing value is no bound.
    #[inline]
    pub fn between(values: &[Value]) -> Option<Self> {
        let [low, high, ..] = values else { return Some(Self::ALL) };
        let low = Ordered::new(low.as_f64().unwrap_or(f64::NEG_INFINITY))?;
        let high = Ordered::new(high.as_f64().unwrap_or(f64::INFINITY))?;
        (low.0 <= high.0).then_some(Self { low, high })
    }

    /// A NaN stands for a number that is not known, and is never excluded.
    #[inline(always)]
    pub fn excludes(self, x: f64) -> bool {
        (x < self.low.0) | (x > self.high.0)
    }

    #[inline]
    pub fn hull(self, other: Self) -> Self {
        let low = if other.low.0 < self.low.0 { other.low } else { self.low };
        Self { low, high: if other.high.0 > self.high.0 { other.high } else { self.high } }
    }
}

impl Eq for Ordered {}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ordered {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}
