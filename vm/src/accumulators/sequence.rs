//! Values in the order of their arrival: `first`, `last`, `nth` and `window`.

use std::collections::VecDeque;

use super::members::Members;
use crate::{Accumulator, Fault, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

/// The first or last value that ever entered.
pub struct EndEver {
    end: End,
    takes_nulls: bool,
    value: Option<Value>,
}

impl EndEver {
    pub fn new(end: End, takes_nulls: bool) -> Self {
        Self { end, takes_nulls, value: None }
    }
}

impl Accumulator for EndEver {
    fn enter(&mut self, inputs: &[Value]) {
        if (self.end == End::Last || self.value.is_none()) && (self.takes_nulls || !inputs[0].is_null()) {
            self.value = Some(inputs[0].clone());
        }
    }

    fn leave(&mut self, _: &[Value]) {}

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.value.clone().into())
    }

    fn clear(&mut self) {
        self.value = None;
    }
}

/// The value at a fixed distance from one end, nulls left out. It keeps no more values than that takes, so it follows
/// only how many rows have left, and not which.
pub struct Nth {
    end: End,
    index: usize,
    rows: usize,
    values: VecDeque<Value>,
}

impl Nth {
    pub fn new(end: End, index: usize) -> Self {
        Self { end, index, rows: 0, values: VecDeque::new() }
    }
}

impl Accumulator for Nth {
    fn enter(&mut self, inputs: &[Value]) {
        if inputs[0].is_null() {
            return;
        }
        self.rows += 1;
        match self.end {
            _ if self.values.len() <= self.index => {}
            End::First => return,
            End::Last => drop(self.values.pop_front()),
        }
        self.values.push_back(inputs[0].clone());
    }

    fn leave(&mut self, inputs: &[Value]) {
        if !inputs[0].is_null() {
            self.rows = self.rows.saturating_sub(1);
        }
        if self.values.len() > self.rows {
            self.values.pop_front();
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        let farthest = if self.end == End::First { self.values.back() } else { self.values.front() };
        Ok(farthest.filter(|_| self.values.len() > self.index).cloned().into())
    }

    fn clear(&mut self) {
        self.rows = 0;
        self.values.clear();
    }
}

#[derive(Clone, Copy, Debug)]
pub enum SequenceQuery {
    /// Takes the distance from that end.
    At(End),
    Count,
}

/// The first input of every row that has not left.
pub struct Sequence {
    /// Each value with the number of its event. One that has left the middle is a gap until gaps are the majority.
    entries: VecDeque<(u64, Option<Value>)>,
    gaps: usize,
    arrivals: u64,
    members: Option<Members<u64>>,
    /// What a plain reading gives: one end, or else all.
    end: Option<End>,
}

impl Sequence {
    /// With `by_event`, the last input is the row's event, and rows may leave in any order.
    pub fn new(end: Option<End>, by_event: bool) -> Self {
        Self { entries: VecDeque::new(), gaps: 0, arrivals: 0, members: by_event.then(Members::new), end }
    }

    fn values(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.entries.iter().filter_map(|(_, value)| value.as_ref())
    }

    fn at(&self, end: End, index: usize) -> Option<&Value> {
        match end {
            End::First if self.gaps == 0 => self.entries.get(index)?.1.as_ref(),
            End::Last if self.gaps == 0 => self.entries.iter().nth_back(index)?.1.as_ref(),
            End::First => self.values().nth(index),
            End::Last => self.values().nth_back(index),
        }
    }

    fn remove(&mut self, arrival: u64) {
        let Ok(position) = self.entries.binary_search_by_key(&arrival, |(arrival, _)| *arrival) else { return };
        self.entries[position].1 = None;
        self.gaps += 1;
        while self.entries.front().is_some_and(|(_, value)| value.is_none()) {
            self.entries.pop_front();
            self.gaps -= 1;
        }
        while self.entries.back().is_some_and(|(_, value)| value.is_none()) {
            self.entries.pop_back();
            self.gaps -= 1;
        }
        if self.gaps > self.entries.len() / 2 {
            self.entries.retain(|(_, value)| value.is_some());
            self.gaps = 0;
        }
    }
}

impl Accumulator for Sequence {
    fn enter(&mut self, inputs: &[Value]) {
        self.arrivals += 1;
        if self.members.as_mut().is_none_or(|members| members.admit(inputs, self.arrivals)) {
            self.entries.push_back((self.arrivals, Some(inputs[0].clone())));
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(members) = &mut self.members {
            if let Some(arrival) = members.release(inputs) {
                self.remove(arrival);
            }
        } else if self.at(End::First, 0) == inputs.first() {
            self.entries.pop_front();
        }
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        Ok(match (arguments.first().and_then(Value::as_opaque), self.end) {
            (Some(SequenceQuery::Count), _) => Value::int((self.entries.len() - self.gaps) as i64),
            (Some(SequenceQuery::At(end)), _) => {
                let index = arguments[1].as_i64().and_then(|index| usize::try_from(index).ok());
                index.and_then(|index| self.at(*end, index)).cloned().into()
            }
            (None, Some(end)) => self.at(end, 0).cloned().into(),
            (None, None) if self.entries.is_empty() => Value::NULL,
            (None, None) => self.values().cloned().collect(),
        })
    }

    fn clear(&mut self) {
        self.entries.clear();
        self.gaps = 0;
        self.members.iter_mut().for_each(Members::clear);
    }
}
