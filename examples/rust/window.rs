//! A window written in Rust: volume bars, which start afresh once so many shares have traded.

use tickweir::{Engine, Error, Event, Fault, Row, Type, UserWindow, Value};

#[derive(Event)]
struct Trade {
    price: f64,
    volume: i64,
}

struct VolumeBar {
    size: i64,
    traded: i64,
    rows: Vec<Row>,
}

fn volume(row: &Row) -> i64 {
    row.get("volume").and_then(Value::as_i64).unwrap_or(0)
}

impl UserWindow for VolumeBar {
    fn enter(&mut self, row: &Row, _now: i64, evicted: &mut Vec<Row>) {
        if self.traded >= self.size {
            evicted.append(&mut self.rows);
            self.traded = 0;
        }
        self.traded += volume(row);
        self.rows.push(row.clone());
    }

    fn remove(&mut self, row: &Row) {
        self.traded -= volume(row);
        self.rows.retain(|held| held.identity() != row.identity());
    }
}

fn current_bar() -> Result<Vec<Row>, Error> {
    let mut engine = Engine::new();
    engine.register_window("volume_bar", &[Type::Long], |arguments| {
        let size = arguments[0].as_i64().ok_or_else(|| Fault::new("a bar needs a size"))?;
        Ok(VolumeBar { size, traded: 0, rows: Vec::new() })
    });
    engine.register::<Trade>()?;
    engine.deploy("@name('bar') select max(price) as high, sum(volume) as volume from Trade#volume_bar(1000)")?;
    let trades = [(12.0, 600), (11.0, 500), (10.5, 200), (10.0, 100)];
    engine.send_all(&trades.map(|(price, volume)| Trade { price, volume }))?;
    engine.rows("bar")
}

fn main() -> Result<(), Error> {
    println!("{:?}", current_bar()?);
    Ok(())
}

#[test]
fn a_full_bar_makes_way_for_the_next() {
    assert_eq!(current_bar().unwrap()[0].values(), [10.5.into(), 300i64.into()]);
}
