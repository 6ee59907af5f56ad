//! Sends structs to a rule, and collects its results.

use std::sync::mpsc;

use tickweir::{Engine, Error, Event};

#[derive(Event)]
struct Trade<'a> {
    symbol: &'a str,
    price: f64,
    volume: i64,
}

fn vwaps() -> Result<Vec<f64>, Error> {
    let mut engine = Engine::new();
    engine.register::<Trade>()?;
    engine.deploy("@name('vwap') select sum(price * volume) / sum(volume) from Trade#time(30 sec) group by symbol")?;

    let (sender, receiver) = mpsc::channel();
    engine.listen("vwap", move |batch| {
        for vwap in batch.entering().iter().filter_map(|row| row.values()[0].as_f64()) {
            sender.send(vwap).expect("the receiver outlives the last event");
        }
    })?;

    engine.send(&Trade { symbol: "ACME", price: 10.0, volume: 300 })?;
    engine.advance_to(5_000)?;
    engine.send(&Trade { symbol: "ACME", price: 12.0, volume: 100 })?;
    // The first trade leaves the window.
    engine.advance_to(30_000)?;
    Ok(receiver.try_iter().collect())
}

fn main() -> Result<(), Error> {
    println!("{:?}", vwaps()?);
    Ok(())
}

#[test]
fn the_vwap_follows_the_window() {
    assert_eq!(vwaps().unwrap(), [10.0, 10.5, 12.0]);
}
