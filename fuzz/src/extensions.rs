//! A function, an aggregate and a window in Rust, which programs may use.

use tickweir::{Accumulator, Engine, Fault, Row, Type, UserWindow, Value};

pub(crate) fn register(engine: &mut Engine) {
    engine.register_function("halved", &[Type::Long], Type::Long, |arguments| match arguments[0].as_i64() {
        Some(i64::MIN) => Err(Fault::new("this cannot be halved")),
        number => Ok(number.map(|number| number / 2).into()),
    });
    engine.register_aggregate("parity", &[Type::Long], Type::Long, Parity::default);
    engine.register_window("pairs", &[], |_| Ok(Pairs::default()));
}

/// The exclusive or of the values.
#[derive(Default)]
struct Parity(i64);

impl Accumulator for Parity {
    fn enter(&mut self, inputs: &[Value]) {
        self.0 ^= inputs[0].as_i64().unwrap_or(0);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.enter(inputs);
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.0.into())
    }

    fn clear(&mut self) {
        self.0 = 0;
    }
}

/// Two rows leave together when a third arrives.
#[derive(Default)]
struct Pairs(Vec<Row>);

impl UserWindow for Pairs {
    fn enter(&mut self, row: &Row, _now: i64, evicted: &mut Vec<Row>) {
        if self.0.len() == 2 {
            evicted.append(&mut self.0);
        }
        self.0.push(row.clone());
    }

    fn remove(&mut self, row: &Row) {
        self.0.retain(|held| held.identity() != row.identity());
    }
}
