//! An aggregate written in Rust: the commonest value in a window.

use std::collections::BTreeMap;

use tickweir::{Accumulator, Engine, Error, Event, Fault, Type, Value};

#[derive(Event)]
struct Fill {
    size: i64,
}

/// How often each value occurs.
#[derive(Default)]
struct Mode(BTreeMap<i64, u64>);

impl Accumulator for Mode {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(value) = inputs[0].as_i64() {
            *self.0.entry(value).or_default() += 1;
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(value) = inputs[0].as_i64()
            && let Some(count) = self.0.remove(&value).filter(|count| *count > 1)
        {
            self.0.insert(value, count - 1);
        }
    }

    /// A tie goes to the largest value.
    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.0.iter().max_by_key(|(_, count)| **count).map(|(value, _)| *value).into())
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

fn usual_size(sizes: &[i64]) -> Result<Option<i64>, Error> {
    let mut engine = Engine::new();
    engine.register_aggregate("mode", &[Type::Long], Type::Long, Mode::default);
    engine.register::<Fill>()?;
    engine.deploy("@name('usual') select mode(size) from Fill#length(3)")?;
    sizes.iter().try_for_each(|&size| engine.send(&Fill { size }))?;
    Ok(engine.rows("usual")?[0].values()[0].as_i64())
}

fn main() -> Result<(), Error> {
    println!("{:?}", usual_size(&[500, 500, 500, 100, 100])?);
    Ok(())
}

#[test]
fn only_the_window_counts() {
    assert_eq!(usual_size(&[500, 500, 500, 100]).unwrap(), Some(500));
    assert_eq!(usual_size(&[500, 500, 500, 100, 100]).unwrap(), Some(100));
}
