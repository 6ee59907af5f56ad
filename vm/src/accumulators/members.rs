//! Which events an aggregate holds. Equal events are told apart, and one that a join repeats is held once.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use crate::{Row, Value};

/// Numbers events in the order of their arrival.
#[derive(Default)]
pub(super) struct Members {
    by_identity: HashMap<usize, Member>,
    arrivals: u64,
}

struct Member {
    /// Held so that no other row takes its identity.
    _row: Row,
    arrival: u64,
    repeats: usize,
}

impl Members {
    /// The event's number, if it is new. The null of an outer join is no event.
    pub fn admit(&mut self, event: &Value) -> Option<u64> {
        let row = event.as_row()?;
        match self.by_identity.entry(row.identity()) {
            Entry::Occupied(mut member) => {
                member.get_mut().repeats += 1;
                None
            }
            Entry::Vacant(place) => {
                self.arrivals += 1;
                Some(place.insert(Member { _row: row.clone(), arrival: self.arrivals, repeats: 0 }).arrival)
            }
        }
    }

    /// The event's number, if this was the last of it.
    pub fn release(&mut self, event: &Value) -> Option<u64> {
        let Entry::Occupied(mut member) = self.by_identity.entry(event.as_row()?.identity()) else { return None };
        if member.get().repeats == 0 {
            return Some(member.remove().arrival);
        }
        member.get_mut().repeats -= 1;
        None
    }

    pub fn clear(&mut self) {
        self.by_identity.clear();
    }
}
