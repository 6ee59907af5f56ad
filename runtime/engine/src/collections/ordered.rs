//! Doubles as the keys of ordered containers.

use std::cmp::Ordering;

use tickweir_vm::Value;

/// A double in a total order, in which the two zeros are one.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Ordered(f64);

impl Ordered {
    /// `None` for NaN, which is in no range.
    pub fn new(x: f64) -> Option<Self> {
        (!x.is_nan()).then_some(Self(x + 0.0))
    }

    pub fn get(self) -> f64 {
        self.0
    }

    /// The first two values as bounds, if any number lies between them. A null is no bound.
    pub fn bounds(values: &[Value]) -> Option<(Self, Self)> {
        let [low, high, ..] = values else { return None };
        let low = Self::new(low.as_f64().unwrap_or(f64::NEG_INFINITY))?;
        let high = Self::new(high.as_f64().unwrap_or(f64::INFINITY))?;
        (low <= high).then_some((low, high))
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
