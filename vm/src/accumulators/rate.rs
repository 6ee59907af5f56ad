//! Aggregates of the coming and going of rows, which therefore remember rows that have left.

use std::collections::VecDeque;

use crate::{Accumulator, ExactSum, Fault, Value};

const MILLIS_A_SECOND: f64 = 1000.0;

/// Whether any row has left.
#[derive(Default)]
pub struct AnyLeft(bool);

impl Accumulator for AnyLeft {
    fn enter(&mut self, _: &[Value]) {}

    fn leave(&mut self, _: &[Value]) {
        self.0 = true;
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.0.into())
    }

    fn clear(&mut self) {
        self.0 = false;
    }
}

/// Arrivals a second, in the interval that ends with the latest. The input is the time. Null until an interval is over.
pub struct ClockRate {
    interval_millis: i64,
    times: VecDeque<i64>,
    filled: bool,
}

impl ClockRate {
    pub fn new(interval_millis: i64) -> Self {
        Self { interval_millis, times: VecDeque::new(), filled: false }
    }
}

impl Accumulator for ClockRate {
    fn enter(&mut self, inputs: &[Value]) {
        let Some(now) = inputs[0].as_i64() else { return };
        while self.times.front().is_some_and(|time| now.saturating_sub(*time) >= self.interval_millis) {
            self.times.pop_front();
            self.filled = true;
        }
        self.times.push_back(now);
    }

    fn leave(&mut self, _: &[Value]) {}

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.filled.then(|| self.times.len() as f64 * MILLIS_A_SECOND / self.interval_millis as f64).into())
    }

    fn clear(&mut self) {
        *self = Self::new(self.interval_millis);
    }
}

/// A quantity a second, from the timestamp that left last to the one that entered last. The inputs are those two.
#[derive(Default)]
pub struct WindowRate {
    quantity: ExactSum,
    entered: i64,
    left: Option<i64>,
    rows: i64,
}

impl WindowRate {
    fn change(&mut self, inputs: &[Value], remove: bool) -> Option<i64> {
        let (time, quantity) = inputs[0].as_i64().zip(inputs[1].as_f64())?;
        super::sums::tally(&mut self.rows, remove).then(|| {
            self.quantity.change(quantity, remove);
            time
        })
    }
}

impl Accumulator for WindowRate {
    fn enter(&mut self, inputs: &[Value]) {
        self.entered = self.change(inputs, false).unwrap_or(self.entered);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.left = self.change(inputs, true).or(self.left);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        let millis = self.left.map(|left| (i128::from(self.entered) - i128::from(left)) as f64);
        Ok(millis.map(|millis| self.quantity.value() * MILLIS_A_SECOND / millis).into())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
