//! Sums of doubles with no rounding error, so that what has left a window leaves no trace.
//!
//! A sum is a pair of doubles for as long as that holds it exactly, which for ordinary data is always; the JIT inlines
//! that step. Otherwise it spills into a list of partial sums (Shewchuk's expansions) until a pair suffices again.

/// `high + low`, a number of about 106 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Pair {
    pub high: f64,
    pub low: f64,
}

impl Pair {
    /// `a + b` exactly.
    #[inline]
    pub fn sum(a: f64, b: f64) -> Pair {
        let high = a + b;
        let b_part = high - a;
        Pair { high, low: (a - (high - b_part)) + (b - b_part) }
    }

    /// `a * b` exactly.
    #[inline]
    pub fn product(a: f64, b: f64) -> Pair {
        let high = a * b;
        Pair { high, low: a.mul_add(b, -high) }
    }

    #[inline]
    pub fn rounded(self) -> f64 {
        self.high + self.low
    }
}

#[derive(Clone, Debug, Default)]
pub struct ExactSum {
    /// The sum, or its nearest pair while there is a spill.
    pub(crate) pair: Pair,
    pub(crate) spill: Option<Box<Spill>>,
}

impl ExactSum {
    #[inline]
    pub fn add(&mut self, x: f64) {
        self.change(x, false);
    }

    /// Takes back a value that was added.
    #[inline]
    pub fn remove(&mut self, x: f64) {
        self.change(x, true);
    }

    #[inline]
    pub fn pair(&self) -> Pair {
        self.pair
    }

    #[inline]
    pub fn value(&self) -> f64 {
        self.pair.rounded()
    }

    #[inline]
    pub(crate) fn change(&mut self, x: f64, remove: bool) {
        let top = Pair::sum(self.pair.high, if remove { -x } else { x });
        let rest = Pair::sum(self.pair.low, top.low);
        // Anything non-finite makes `rest.low` a NaN.
        if rest.low == 0.0 && self.spill.is_none() {
            self.pair = Pair { high: top.high, low: rest.high };
        } else {
            self.change_spilled(x, remove);
        }
    }

    #[cold]
    fn change_spilled(&mut self, x: f64, remove: bool) {
        let pair = self.pair;
        let spill = self.spill.get_or_insert_with(|| {
            let mut spill = Box::<Spill>::default();
            spill.change(pair.high, false);
            spill.change(pair.low, false);
            spill
        });
        spill.change(x, remove);
        let (nearest, exact) = spill.nearest();
        self.pair = nearest;
        if exact {
            self.spill = None;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Spill {
    ordinary: Expansion,
    /// Values near the top of the range, divided by `SCALE` so that their sum cannot overflow.
    huge: Expansion,
    nans: i64,
    positive_infinities: i64,
    negative_infinities: i64,
}

const fn power_of_two(exponent: u64) -> f64 {
    f64::from_bits((1023 + exponent) << 52)
}

const HUGE: f64 = power_of_two(900);
const SCALE: f64 = power_of_two(128);
/// A huge sum below this rejoins the ordinary one; above it, no ordinary sum can cancel it.
const REJOIN: f64 = power_of_two(980 - 128);

impl Spill {
    fn change(&mut self, x: f64, remove: bool) {
        let (step, signed) = if remove { (-1, -x) } else { (1, x) };
        match x {
            f64::INFINITY => self.positive_infinities += step,
            f64::NEG_INFINITY => self.negative_infinities += step,
            _ if x.is_nan() => self.nans += step,
            _ if x.abs() >= HUGE => self.huge.add(signed / SCALE),
            _ => self.ordinary.add(signed),
        }
        if self.huge.estimate().abs() < REJOIN {
            self.huge.0.drain(..).for_each(|part| self.ordinary.add(part * SCALE));
        }
    }

    /// The nearest pair, and whether it is the whole sum.
    fn nearest(&mut self) -> (Pair, bool) {
        let inexact = |high| (Pair { high, low: 0.0 }, false);
        match (self.nans > 0, self.positive_infinities > 0, self.negative_infinities > 0) {
            (true, _, _) | (_, true, true) => return inexact(f64::NAN),
            (_, true, _) => return inexact(f64::INFINITY),
            (_, _, true) => return inexact(f64::NEG_INFINITY),
            _ if !self.huge.0.is_empty() => {
                // What has rejoined the ordinary sum may be nearly as large.
                let mut all = self.huge.clone();
                self.ordinary.0.iter().for_each(|part| all.add(part / SCALE));
                return inexact(all.estimate() * SCALE);
            }
            _ => {}
        }
        let pair = Pair { high: self.ordinary.take_estimate(), low: self.ordinary.take_estimate() };
        let exact = self.ordinary.0.is_empty();
        self.ordinary.add(pair.low);
        self.ordinary.add(pair.high);
        (pair, exact)
    }
}

/// Non-zero doubles in ascending size whose bits do not overlap.
#[derive(Clone, Debug, Default)]
struct Expansion(Vec<f64>);

impl Expansion {
    fn add(&mut self, mut carry: f64) {
        self.0.retain_mut(|part| {
            Pair { high: carry, low: *part } = Pair::sum(carry, *part);
            *part != 0.0
        });
        if carry != 0.0 {
            self.0.push(carry);
        }
    }

    fn estimate(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, part| sum + part)
    }

    fn take_estimate(&mut self) -> f64 {
        let estimate = self.estimate();
        self.add(-estimate);
        estimate
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn what_has_left_leaves_no_trace(
            visitors in prop::collection::vec(prop::num::f64::ANY, 0..40),
            residents in prop::collection::vec(-1_000_000i32..1_000_000, 0..40),
        ) {
            let mut sum = ExactSum::default();
            visitors.iter().for_each(|x| sum.add(*x));
            residents.iter().for_each(|x| sum.add(f64::from(*x) / 8.0));
            visitors.iter().for_each(|x| sum.remove(*x));
            prop_assert_eq!(sum.value(), f64::from(residents.iter().sum::<i32>()) / 8.0);
            prop_assert!(sum.spill.is_none());
        }
    }

    #[test]
    fn a_sum_comes_back_from_beyond_the_largest_double() {
        let mut sum = ExactSum::default();
        [f64::MAX, f64::MAX, 0.5].into_iter().for_each(|x| sum.add(x));
        assert_eq!(sum.value(), f64::INFINITY);
        sum.remove(f64::MAX);
        assert_eq!(sum.value(), f64::MAX);
        sum.remove(f64::MAX);
        assert_eq!(sum.value(), 0.5);
    }

    #[test]
    fn a_huge_sum_counts_the_large_values_before_it() {
        let mut sum = ExactSum::default();
        [0.1, 1e-30, 8e294, 2e295].into_iter().for_each(|x| sum.add(x));
        assert_eq!(sum.value(), 8e294 + 2e295);
    }
}
