//! A seeded feed of trades, whose prices take random walks.

use std::io::{self, Write};
use std::rc::Rc;

use clap::value_parser;

pub const START_MILLIS: i64 = 1_700_000_000_000;

#[derive(tickweir::Event)]
pub struct Trade {
    pub ts: i64,
    pub symbol: Rc<str>,
    pub price: f64,
    pub volume: i64,
    pub side: &'static str,
    pub account: Rc<str>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Feed {
    /// How many trades there are
    #[arg(long, default_value_t = Feed::STANDARD.events, value_parser = value_parser!(u32).range(1..))]
    pub events: u32,
    /// How many symbols they are spread over
    #[arg(long, default_value_t = Feed::STANDARD.symbols, value_parser = value_parser!(u32).range(1..))]
    pub symbols: u32,
    /// How many accounts make them
    #[arg(long, default_value_t = Feed::STANDARD.accounts, value_parser = value_parser!(u32).range(1..))]
    pub accounts: u32,
    /// How many trades there are in a second of the feed's time
    #[arg(long, default_value_t = Feed::STANDARD.rate, value_parser = value_parser!(u32).range(1..))]
    pub rate: u32,
    /// The same seed gives the same trades
    #[arg(long, default_value_t = Feed::STANDARD.seed)]
    pub seed: u64,
}

pub fn symbol(number: u32) -> String {
    format!("S{number:04}")
}

impl Feed {
    pub const STANDARD: Feed = Feed { events: 5_000_000, symbols: 1000, accounts: 5000, rate: 100_000, seed: 1 };

    pub fn trades(self) -> impl Iterator<Item = Trade> {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut stocks: Vec<(Rc<str>, i32)> =
            (0..self.symbols).map(|number| (symbol(number).into(), random.i32(2000..50_000))).collect();
        let accounts: Vec<Rc<str>> = (0..self.accounts).map(|number| format!("A{number:04}").into()).collect();
        (0..self.events).map(move |serial| {
            let (symbol, cents) = &mut stocks[random.u32(..self.symbols) as usize];
            *cents = (*cents + random.i32(-5..=5)).max(100);
            Trade {
                ts: START_MILLIS + i64::from(serial) * 1000 / i64::from(self.rate),
                symbol: symbol.clone(),
                price: f64::from(*cents) / 100.0,
                volume: random.i64(1..=1000),
                side: if random.bool() { "B" } else { "S" },
                account: accounts[random.u32(..self.accounts) as usize].clone(),
            }
        })
    }

    pub fn write_csv(self, output: impl Write) -> io::Result<()> {
        let mut output = io::BufWriter::new(output);
        writeln!(output, "ts,symbol,price,volume,side,account")?;
        for Trade { ts, symbol, price, volume, side, account } in self.trades() {
            writeln!(output, "{ts},{symbol},{price:.2},{volume},{side},{account}")?;
        }
        output.flush()
    }
}
