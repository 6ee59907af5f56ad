//! Sums of decimals and big integers. The running sum is wider than a decimal, so it never rounds.

use super::sums::{Total, tally};
use crate::{Accumulator, Decimal, Fault, Value};

const SCALE_MAX: u32 = Decimal::MAX_SCALE;
/// One, in the units of the fraction.
const ONE: i128 = 10i128.pow(SCALE_MAX);

pub struct DecimalSum {
    count: i64,
    /// The sum rounded down, modulo 2^128, and how often it has wrapped.
    floor: i128,
    wraps: i64,
    /// The rest of the sum, in `0..ONE`.
    fraction: i128,
    /// How many values there are of each scale. The sum has the largest.
    scales: [i64; SCALE_MAX as usize + 1],
    total: Total,
    big_int: bool,
}

impl DecimalSum {
    pub fn new(total: Total, big_int: bool) -> Self {
        Self { count: 0, floor: 0, wraps: 0, fraction: 0, scales: Default::default(), total, big_int }
    }

    fn change(&mut self, input: &Value, remove: bool) {
        let Some(x) = input.as_decimal().filter(|x| tally(&mut self.scales[x.scale() as usize], remove)) else {
            return;
        };
        tally(&mut self.count, remove);
        let (digits, one) = (if remove { -x.mantissa() } else { x.mantissa() }, 10i128.pow(x.scale()));
        self.fraction += digits.rem_euclid(one) * (ONE / one);
        let carry = i128::from(self.fraction >= ONE);
        self.fraction -= carry * ONE;
        let step = digits.div_euclid(one) + carry;
        let (floor, wrapped) = self.floor.overflowing_add(step);
        self.floor = floor;
        self.wraps += i64::from(wrapped) * step.signum() as i64;
    }

    /// The sum, if a decimal can hold it. Trailing zeros are given up only to make room.
    fn exact(&self) -> Option<Decimal> {
        let largest = self.scales.iter().rposition(|count| *count > 0)? as u32;
        let unit = |scale: u32| 10i128.pow(SCALE_MAX - scale);
        (0..=largest).rev().take_while(|scale| self.fraction % unit(*scale) == 0).find_map(|scale| {
            let digits = self.floor.checked_mul(10i128.pow(scale))?.checked_add(self.fraction / unit(scale))?;
            Decimal::try_from_i128_with_scale(digits, scale).ok()
        })
    }

    /// The mean of a sum that is itself too long for a decimal.
    fn mean_by_parts(&self) -> Option<Decimal> {
        let count = i128::from(self.count);
        let decimal = |digits, scale| Decimal::try_from_i128_with_scale(digits, scale).ok();
        let rest = decimal(self.floor % count, 0)?.checked_add(decimal(self.fraction, SCALE_MAX)?)?;
        decimal(self.floor / count, 0)?.checked_add(rest.checked_div(self.count.into())?)
    }
}

impl Accumulator for DecimalSum {
    fn enter(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], true);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        let result = match (self.total, self.exact()) {
            _ if self.count == 0 => return Ok(Value::NULL),
            _ if self.wraps != 0 => None,
            (Total::Sum, sum) if self.big_int => sum.map(Value::big_int),
            (Total::Sum, sum) => sum.map(Value::from),
            (Total::Mean, Some(sum)) => sum.checked_div(self.count.into()).map(Value::from),
            (Total::Mean, None) => self.mean_by_parts().map(Value::from),
        };
        result.ok_or_else(Fault::overflow)
    }

    fn clear(&mut self) {
        *self = Self::new(self.total, self.big_int);
    }
}
