//! What `prior` reads: the rows that arrived before a row, whether or not a window still holds them.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smallvec::SmallVec;
use tickweir_vm::Row;

use crate::input::Delta;

type Earlier = SmallVec<[Option<Row>; 2]>;

pub(crate) struct Prior {
    /// How far back each `prior` of the statement reaches, in ascending order.
    distances: Vec<usize>,
    /// Whether a row can be asked about after it has entered, when it leaves or is iterated.
    retains: bool,
    /// Newest first.
    latest: VecDeque<Row>,
    /// By identity: the row, which keeps that from being reused, and the row at each distance.
    earlier: HashMap<usize, (Row, Earlier)>,
    /// Forgotten at the next delta, once their results have been computed.
    left: Vec<usize>,
}

impl Prior {
    pub fn new(mut distances: Vec<usize>, retains: bool) -> Self {
        distances.sort_unstable();
        Self { distances, retains, latest: VecDeque::new(), earlier: HashMap::new(), left: Vec::new() }
    }

    pub fn update(&mut self, delta: &Delta) {
        self.left.drain(..).for_each(|identity| drop(self.earlier.remove(&identity)));
        for row in &delta.entering {
            self.latest.truncate(self.distances.last().copied().unwrap_or(0));
            self.latest.push_front(row.clone());
            let earlier = self.distances.iter().map(|distance| self.latest.get(*distance).cloned()).collect();
            self.earlier.insert(row.identity(), (row.clone(), earlier));
        }
        self.left.extend(if self.retains { &delta.leaving } else { &delta.entering }.iter().map(Row::identity));
    }

    pub fn before(&self, row: &Row, distance: usize) -> Option<Row> {
        self.earlier.get(&row.identity())?.1[self.distances.binary_search(&distance).ok()?].clone()
    }
}
