//! Counts, sums and spreads. Each gives the very bits that its inline form in a kernel gives.

use super::moments;
use crate::{Accumulator, ExactSum, Fault, Kind, Pair, Value};

/// What is read from a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Total {
    Sum,
    Mean,
}

/// Counts a value in or out. False if there is none to count out.
#[inline]
pub(super) fn tally(count: &mut i64, remove: bool) -> bool {
    let possible = !remove || *count > 0;
    if possible {
        *count += if remove { -1 } else { 1 };
    }
    possible
}

/// The rows in which no input is null.
pub struct Count {
    rows: i64,
    ever: bool,
}

impl Count {
    /// With `ever`, rows that have left still count.
    pub fn new(ever: bool) -> Self {
        Self { rows: 0, ever }
    }
}

impl Accumulator for Count {
    fn enter(&mut self, inputs: &[Value]) {
        self.rows += i64::from(!inputs.iter().any(Value::is_null));
    }

    fn leave(&mut self, inputs: &[Value]) {
        if !self.ever && !inputs.iter().any(Value::is_null) {
            tally(&mut self.rows, true);
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.rows.into())
    }

    fn clear(&mut self) {
        self.rows = 0;
    }
}

pub struct IntSum {
    count: i64,
    sum: i128,
    total: Total,
    kind: Kind,
}

impl IntSum {
    /// The sum is a number of this `kind`.
    pub fn new(total: Total, kind: Kind) -> Self {
        Self { count: 0, sum: 0, total, kind }
    }

    fn change(&mut self, input: &Value, remove: bool) {
        if let Some(x) = input.as_i64().map(i128::from)
            && tally(&mut self.count, remove)
        {
            self.sum += if remove { -x } else { x };
        }
    }
}

impl Accumulator for IntSum {
    fn enter(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], true);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        let low = self.sum as i64;
        let wraps = (self.sum - i128::from(low)) >> 64;
        match self.total {
            _ if self.count == 0 => Ok(Value::NULL),
            Total::Sum if wraps != 0 => Err(Fault::overflow()),
            Total::Sum => Ok(Value::number(self.kind, low)),
            Total::Mean => Ok(((wraps as f64 * 2f64.powi(64) + low as f64) / self.count as f64).into()),
        }
    }

    fn clear(&mut self) {
        (self.count, self.sum) = (0, 0);
    }
}

pub struct FloatSum {
    count: i64,
    sum: ExactSum,
    total: Total,
    kind: Kind,
}

impl FloatSum {
    /// The sum is a number of this `kind`.
    pub fn new(total: Total, kind: Kind) -> Self {
        Self { count: 0, sum: ExactSum::default(), total, kind }
    }

    fn change(&mut self, input: &Value, remove: bool) {
        if let Some(x) = input.as_f64()
            && tally(&mut self.count, remove)
        {
            self.sum.change(x, remove);
        }
    }
}

impl Accumulator for FloatSum {
    fn enter(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], true);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(match self.total {
            _ if self.count == 0 => Value::NULL,
            Total::Sum if self.kind == Kind::Float => (self.sum.value() as f32).into(),
            Total::Sum => self.sum.value().into(),
            Total::Mean => (self.sum.value() / self.count as f64).into(),
        })
    }

    fn clear(&mut self) {
        *self = Self::new(self.total, self.kind);
    }
}

/// An exact sum of products.
#[derive(Default)]
struct Products {
    rounded: ExactSum,
    lost: ExactSum,
}

impl Products {
    fn change(&mut self, x: f64, y: f64, remove: bool) {
        let product = Pair::product(x, y);
        self.rounded.change(product.high, remove);
        self.lost.change(product.low, remove);
    }

    fn pair(&self) -> Pair {
        moments::sum_of_products(self.rounded.pair(), self.lost.pair())
    }
}

/// The standard deviation of a sample.
#[derive(Default)]
pub struct Deviation {
    count: i64,
    sum: ExactSum,
    squares: Products,
}

impl Deviation {
    fn change(&mut self, input: &Value, remove: bool) {
        if let Some(x) = input.as_f64()
            && tally(&mut self.count, remove)
        {
            self.sum.change(x, remove);
            self.squares.change(x, x, remove);
        }
    }
}

impl Accumulator for Deviation {
    fn enter(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.change(&inputs[0], true);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(moments::sample_deviation(self.count, self.sum.pair(), self.squares.pair()).into())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}

/// [`moments::scaled_comoment`] of the rows in which neither of two inputs is null; zero if there are none.
#[derive(Default)]
pub struct Comoment {
    count: i64,
    x: ExactSum,
    y: ExactSum,
    products: Products,
}

impl Comoment {
    fn change(&mut self, inputs: &[Value], remove: bool) {
        if let Some((x, y)) = inputs[0].as_f64().zip(inputs[1].as_f64())
            && tally(&mut self.count, remove)
        {
            self.x.change(x, remove);
            self.y.change(y, remove);
            self.products.change(x, y, remove);
        }
    }
}

impl Accumulator for Comoment {
    fn enter(&mut self, inputs: &[Value]) {
        self.change(inputs, false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.change(inputs, true);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(moments::scaled_comoment(self.count as f64, self.x.pair(), self.y.pair(), self.products.pair()).into())
    }

    fn clear(&mut self) {
        *self = Self::default();
    }
}
