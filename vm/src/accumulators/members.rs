//! Which events an aggregate holds. Equal events are told apart, and one that a join repeats is held once.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use crate::{Row, Value};

/// Remembers the place of each event. A row's event is the last of its inputs.
pub(super) struct Members<Place> {
    by_identity: HashMap<usize, Member<Place>>,
}

struct Member<Place> {
    /// Held so that no other row takes its identity.
    _event: Row,
    place: Place,
    repeats: usize,
}

impl<Place> Members<Place> {
    pub fn new() -> Self {
        Self { by_identity: HashMap::new() }
    }

    /// Whether the event is new. The null of an outer join is no event.
    pub fn admit(&mut self, inputs: &[Value], place: Place) -> bool {
        let Some(event) = inputs.last().and_then(Value::as_row) else { return false };
        let member = self.by_identity.entry(event.identity()).and_modify(|member| member.repeats += 1);
        member.or_insert_with(|| Member { _event: event.clone(), place, repeats: 0 }).repeats == 0
    }

    /// The event's place, if this was the last of it.
    pub fn release(&mut self, inputs: &[Value]) -> Option<Place> {
        let Entry::Occupied(mut member) = self.by_identity.entry(inputs.last()?.as_row()?.identity()) else {
            return None;
        };
        if member.get().repeats == 0 {
            return Some(member.remove().place);
        }
        member.get_mut().repeats -= 1;
        None
    }

    pub fn clear(&mut self) {
        self.by_identity.clear();
    }
}
