//! The workloads, and the feed of trades that they run on.

pub mod counting;
pub mod feed;
pub mod keyed;
pub mod workload;

use std::cell::Cell;
use std::rc::Rc;

use tickweir::{Clock, Engine, Error, Options};

use crate::feed::{Feed, START_MILLIS, Trade};

/// Rules that are sent one feed again and again, with the clock running on.
pub struct Replay {
    engine: Engine,
    trades: Vec<Trade>,
    next: usize,
    /// How much later this pass is than the first.
    shift: i64,
    rows: Rc<Cell<usize>>,
}

impl Replay {
    /// Listens to the statements that have a `@name`.
    pub fn new(epl: &str, feed: Feed) -> Result<Self, Error> {
        let mut engine = Engine::with_options(Options { clock: Clock::External(START_MILLIS), ..Options::default() });
        let rows = Rc::new(Cell::new(0));
        for statement in engine.deploy(epl)?.statements().iter().filter(|statement| statement.annotations.named) {
            let rows = rows.clone();
            engine.listen_to(statement, move |batch| rows.set(rows.get() + batch.entering().len()))?;
        }
        Ok(Self { engine, trades: feed.trades().collect(), next: 0, shift: 0, rows })
    }

    /// Sends the next `count` trades, and tells how many rows came of them.
    pub fn send(&mut self, count: usize) -> Result<usize, Error> {
        for _ in 0..count {
            if self.next == self.trades.len() {
                (self.next, self.shift) = (0, self.engine.now() + 1 - START_MILLIS);
            }
            let trade = &self.trades[self.next];
            let time = trade.ts + self.shift;
            if time != self.engine.now() {
                self.engine.advance_to(time)?;
            }
            self.engine.send(trade)?;
            self.next += 1;
        }
        Ok(self.rows.take())
    }
}
