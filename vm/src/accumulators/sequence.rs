//! Values in the order of their arrival: `first`, `last` and `window`.

use std::collections::VecDeque;

use super::members::Members;
use crate::{Accumulator, Fault, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    First,
    Last,
}

/// The first or last value that ever entered, even a null.
pub struct EndEver {
    end: End,
    value: Option<Value>,
}

impl EndEver {
    pub fn new(end: End) -> Self {
        Self { end, value: None }
    }
}

impl Accumulator for EndEver {
    fn enter(&mut self, inputs: &[Value]) {
        if self.end == End::Last || self.value.is_none() {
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

/// The first input of every row that has not left.
pub struct Sequence {
    /// Each value with the number of its event. One that has left the middle is a gap until gaps are the majority.
    entries: VecDeque<(u64, Option<Value>)>,
    gaps: usize,
    members: Option<Members>,
    /// What a plain reading gives: one end, or else all.
    end: Option<End>,
}

impl Sequence {
    /// With `by_event`, the last input is the row's event, and rows may leave in any order.
    pub fn new(end: Option<End>, by_event: bool) -> Self {
        Self { entries: VecDeque::new(), gaps: 0, members: by_event.then(Members::default), end }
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
        let arrival = self.members.as_mut().map_or(Some(0), |members| members.admit(inputs.last()?));
        self.entries.extend(arrival.map(|arrival| (arrival, Some(inputs[0].clone()))));
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(members) = &mut self.members {
            if let Some(arrival) = inputs.last().and_then(|event| members.release(event)) {
                self.remove(arrival);
            }
        } else if self.at(End::First, 0) == inputs.first() {
            self.entries.pop_front();
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(match self.end {
            Some(end) => self.at(end, 0).cloned().into(),
            None if self.entries.is_empty() => Value::NULL,
            None => self.values().cloned().collect(),
        })
    }

    fn clear(&mut self) {
        *self = Self::new(self.end, self.members.is_some());
    }
}
