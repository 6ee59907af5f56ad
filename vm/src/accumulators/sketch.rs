//! A count-min sketch (Cormode and Muthukrishnan): how often each string came, never too low, in fixed memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::quality::FixedState;
use hashbrown::HashMap;

use crate::{Accumulator, Fault, Row, RowType, Value};

#[derive(Clone, Copy, Debug)]
pub struct SketchSettings {
    /// The most by which an estimate should be too high, as a share of all that was counted.
    pub error: f64,
    /// How likely it is to stay within that.
    pub confidence: f64,
    pub seed: u64,
    /// How many of the most frequent values to keep.
    pub top: usize,
}

impl SketchSettings {
    fn width(&self) -> usize {
        (2.0 / self.error).ceil() as usize
    }

    fn depth(&self) -> usize {
        ((-(1.0 - self.confidence).log2()).ceil() as usize).max(1)
    }

    pub fn counters(&self) -> usize {
        self.width().saturating_mul(self.depth())
    }
}

#[derive(Clone, Debug)]
pub enum SketchQuery {
    /// Takes the value.
    Frequency,
    /// Gives rows of this type: a frequency, then a value.
    Top(Rc<RowType>),
}

/// A frequency, and when the value reached it.
type Standing = (Reverse<i64>, u64);

pub struct Sketch {
    settings: SketchSettings,
    /// One row after another; empty until something is counted.
    counters: Vec<i64>,
    counted: u64,
    leaders: BTreeMap<Standing, Value>,
    standings: HashMap<Value, Standing>,
}

impl Sketch {
    pub fn new(settings: SketchSettings) -> Self {
        Self { settings, counters: Vec::new(), counted: 0, leaders: BTreeMap::new(), standings: HashMap::new() }
    }

    /// The position of the text's counter in each row.
    fn positions(&self, text: &str) -> impl Iterator<Item = usize> + use<> {
        let (hasher, width) = (FixedState::with_seed(self.settings.seed), self.settings.width());
        let hash = hasher.hash_one(text);
        (0..self.counters.len() / width).map(move |row| row * width + hasher.hash_one((hash, row)) as usize % width)
    }

    fn frequency(&self, text: &str) -> i64 {
        self.positions(text).map(|position| self.counters[position]).min().unwrap_or(0)
    }

    fn promote(&mut self, value: &Value, frequency: i64) {
        let standing = (Reverse(frequency), self.counted);
        if let Some(earlier) = self.standings.insert(value.clone(), standing) {
            self.leaders.remove(&earlier);
        }
        self.leaders.insert(standing, value.clone());
        if self.leaders.len() > self.settings.top
            && let Some((_, last)) = self.leaders.pop_last()
        {
            self.standings.remove(&last);
        }
    }
}

impl Accumulator for Sketch {
    fn enter(&mut self, inputs: &[Value]) {
        let Some(text) = inputs[0].as_str() else { return };
        if self.counters.is_empty() {
            self.counters = vec![0; self.settings.counters()];
        }
        self.positions(text).for_each(|position| self.counters[position] += 1);
        self.counted += 1;
        if self.settings.top > 0 {
            self.promote(&inputs[0], self.frequency(text));
        }
    }

    fn leave(&mut self, _: &[Value]) {}

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        Ok(match arguments.first().and_then(Value::as_opaque) {
            Some(SketchQuery::Frequency) => arguments[1].as_str().map(|text| self.frequency(text)).into(),
            Some(SketchQuery::Top(ty)) => {
                let leaders = self.leaders.iter().map(|((Reverse(count), _), value)| [(*count).into(), value.clone()]);
                leaders.map(|cells| Row::from_values(ty, cells).into()).collect()
            }
            None => Value::NULL,
        })
    }

    fn clear(&mut self) {
        *self = Self::new(self.settings);
    }
}
