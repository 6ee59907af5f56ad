//! The median, and the mean distance from the mean. Both take numbers as doubles, and keep each different one.

use super::ranking::{Multiset, Ranking, Words};
use crate::{Accumulator, ExactSum, Fault, Kind, Pair, Value};

fn doubles() -> Words {
    Words::new(Kind::Double, false)
}

fn key(inputs: &[Value]) -> Option<i64> {
    doubles().key(&[inputs[0].as_f64().into()])
}

fn double(key: &i64) -> f64 {
    doubles().value(key).as_f64().unwrap_or(f64::NAN)
}

/// NaN is left out, as null is.
pub struct Median {
    /// The smaller half, with the middle value if there is one.
    lower: Multiset<i64>,
    upper: Multiset<i64>,
}

impl Default for Median {
    fn default() -> Self {
        Self { lower: Multiset::new(), upper: Multiset::new() }
    }
}

impl Median {
    fn key(inputs: &[Value]) -> Option<i64> {
        key(inputs).filter(|key| !double(key).is_nan())
    }

    fn rebalance(&mut self) {
        let (moved, from, to) = match self.lower.len().checked_sub(self.upper.len()) {
            Some(0 | 1) => return,
            Some(_) => (self.lower.last().copied(), &mut self.lower, &mut self.upper),
            None => (self.upper.first().copied(), &mut self.upper, &mut self.lower),
        };
        if let Some(key) = moved {
            from.remove(key);
            to.insert(key);
        }
    }
}

impl Accumulator for Median {
    fn enter(&mut self, inputs: &[Value]) {
        let Some(key) = Self::key(inputs) else { return };
        let is_small = self.lower.last().is_none_or(|middle| key <= *middle);
        if is_small { &mut self.lower } else { &mut self.upper }.insert(key);
        self.rebalance();
    }

    fn leave(&mut self, inputs: &[Value]) {
        if Self::key(inputs).is_some_and(|key| self.lower.remove(key) || self.upper.remove(key)) {
            self.rebalance();
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        let other = self.upper.first().filter(|_| self.upper.len() == self.lower.len()).map(double);
        Ok(self.lower.last().map(double).map(|middle| other.map_or(middle, |other| middle.midpoint(other))).into())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}

pub struct MeanDeviation {
    values: Multiset<i64>,
    sum: ExactSum,
}

impl Default for MeanDeviation {
    fn default() -> Self {
        Self { values: Multiset::new(), sum: ExactSum::default() }
    }
}

impl Accumulator for MeanDeviation {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(key) = key(inputs) {
            self.values.insert(key);
            self.sum.add(double(&key));
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(key) = key(inputs).filter(|key| self.values.remove(*key)) {
            self.sum.remove(double(&key));
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        // How a pair divides its sum depends on what has left it, until the two are added up again.
        let Pair { high, low } = self.sum.pair();
        let (count, sum) = (self.values.len() as f64, Pair::sum(high, low));
        let mean = sum.rounded() / count;
        // What rounding took from the mean. Without it, equal values could seem to differ from their mean.
        let rest = (mean.mul_add(-count, sum.high) + sum.low) / count;
        let distances = self.values.counts().map(|(key, times)| (double(key) - mean - rest).abs() * times as f64);
        Ok((count > 0.0).then(|| distances.sum::<f64>() / count).into())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
