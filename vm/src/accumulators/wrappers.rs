//! Accumulators that change what another one is given.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::{Accumulator, Fault, Value};

type Key = SmallVec<[Value; 2]>;

/// Passes on the first of equal rows to enter and the last to leave, so rows leave `inner` in any order.
pub struct Distinct {
    inner: Box<dyn Accumulator>,
    counts: HashMap<Key, usize>,
}

impl Distinct {
    pub fn new(inner: Box<dyn Accumulator>) -> Self {
        Self { inner, counts: HashMap::new() }
    }
}

impl Accumulator for Distinct {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(count) = self.counts.get_mut(inputs) {
            *count += 1;
        } else {
            self.counts.insert(inputs.into(), 1);
            self.inner.enter(inputs);
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        let Some(count) = self.counts.get_mut(inputs) else { return };
        *count -= 1;
        // Equal decimals may differ in scale, so it is the inputs that entered which leave.
        if *count == 0
            && let Some((entered, _)) = self.counts.remove_entry(inputs)
        {
            self.inner.leave(&entered);
        }
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        self.inner.read(arguments)
    }

    fn clear(&mut self) {
        self.counts.clear();
        self.inner.clear();
    }
}

/// An accumulator for each key. The key's parts come first among the inputs, and among the arguments of a reading.
pub struct Grouped {
    parts: usize,
    make: Box<dyn Fn() -> Box<dyn Accumulator>>,
    groups: HashMap<Key, Group>,
    /// Groups whose last row has left. They can be read until the next row enters.
    emptied: Vec<Key>,
    /// Cleared accumulators, for new groups.
    spare: Vec<Box<dyn Accumulator>>,
    /// What is read for a key that has no group.
    vacant: Box<dyn Accumulator>,
}

struct Group {
    rows: usize,
    accumulator: Box<dyn Accumulator>,
}

impl Grouped {
    pub fn new(parts: usize, make: impl Fn() -> Box<dyn Accumulator> + 'static) -> Self {
        let (groups, emptied, spare) = Default::default();
        Self { parts, vacant: make(), make: Box::new(make), groups, emptied, spare }
    }
}

impl Accumulator for Grouped {
    fn enter(&mut self, inputs: &[Value]) {
        for mut group in self.emptied.drain(..).filter_map(|key| self.groups.remove(&key)) {
            group.accumulator.clear();
            self.spare.push(group.accumulator);
        }
        let (key, inputs) = inputs.split_at(self.parts);
        let group = match self.groups.get_mut(key) {
            Some(group) => group,
            None => {
                let accumulator = self.spare.pop().unwrap_or_else(&self.make);
                self.groups.entry(key.into()).or_insert(Group { rows: 0, accumulator })
            }
        };
        group.rows += 1;
        group.accumulator.enter(inputs);
    }

    fn leave(&mut self, inputs: &[Value]) {
        let (key, inputs) = inputs.split_at(self.parts);
        let Some(group) = self.groups.get_mut(key).filter(|group| group.rows > 0) else { return };
        group.accumulator.leave(inputs);
        group.rows -= 1;
        if group.rows == 0 && !key.is_empty() {
            self.emptied.push(key.into());
        }
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        let (key, arguments) = arguments.split_at(self.parts);
        self.groups.get(key).map_or(&self.vacant, |group| &group.accumulator).read(arguments)
    }

    fn clear(&mut self) {
        self.groups.clear();
        self.emptied.clear();
    }
}
