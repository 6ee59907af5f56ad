//! Events in the order of their sort keys, and the searches among them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::End;
use super::members::Members;
use super::ranking::{Events, SortKey};
use crate::{Accumulator, Fault, Value, ValueMap};

#[derive(Clone, Copy, Debug)]
pub enum SortedQuery {
    /// Takes a key, unless it seeks an end.
    Find(Seek, Found),
    CountEvents,
    CountKeys,
    /// Takes a key and whether it is included, for each end of a range.
    EventsBetween,
    /// The events under each key: within a range, as for `EventsBetween`, or else all.
    Map,
}

/// Which key is wanted. "Lower" and "higher" follow the sort order, even a descending one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seek {
    End(End),
    Equal,
    Lower,
    Floor,
    Ceiling,
    Higher,
}

/// What is wanted of the key that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Key,
    /// The oldest of its events.
    Event,
    Events,
    Whether,
}

/// A sort key, and the event's number in order of arrival.
type Place = (SortKey, u64);

/// Numbers that no event has, for the places just before and just after all the events of a key.
const BEFORE: u64 = 0;
const AFTER: u64 = u64::MAX;

/// The inputs are the sort keys, then the event as it is to be shown; the last is the event as it entered.
pub struct Sorted {
    ranking: Events,
    events: BTreeMap<Place, Value>,
    members: Members<Place>,
    arrivals: u64,
    /// How many different keys there are; `None` if only the first event is ever read.
    keys: Option<i64>,
}

impl Sorted {
    pub fn new(descending: Rc<[bool]>) -> Self {
        Self { keys: Some(0), ..Self::first_only(descending) }
    }

    pub(super) fn first_only(descending: Rc<[bool]>) -> Self {
        let ranking = Events { descending };
        Self { ranking, events: BTreeMap::new(), members: Members::new(), arrivals: BEFORE, keys: None }
    }

    fn under(&self, key: &SortKey) -> impl Iterator<Item = &Value> {
        self.events.range((key.clone(), BEFORE)..(key.clone(), AFTER)).map(|(_, event)| event)
    }

    fn count_key_if_absent(&mut self, key: &SortKey, step: i64) {
        self.keys = self.keys.map(|keys| if self.under(key).next().is_none() { keys + step } else { keys });
    }

    fn seek(&self, seek: Seek, sought: &[Value]) -> Option<&SortKey> {
        let place = |side| (self.ranking.sort_key(sought), side);
        let found = match seek {
            Seek::End(End::First) => self.events.first_key_value(),
            Seek::End(End::Last) => self.events.last_key_value(),
            Seek::Equal => self.events.range(place(BEFORE)..place(AFTER)).next(),
            Seek::Lower => self.events.range(..place(BEFORE)).next_back(),
            Seek::Floor => self.events.range(..place(AFTER)).next_back(),
            Seek::Ceiling => self.events.range(place(BEFORE)..).next(),
            Seek::Higher => self.events.range(place(AFTER)..).next(),
        };
        found.map(|((key, _), _)| key)
    }

    /// All the events if there are no `bounds`.
    fn between(&self, bounds: &[Value]) -> Result<impl Iterator<Item = (&Place, &Value)>, Fault> {
        let [_, from_included, _, to_included] = bounds else { return Ok(self.events.range::<Place, _>(..)) };
        let from = (self.ranking.sort_key(bounds), if from_included.as_bool() == Some(true) { BEFORE } else { AFTER });
        let to =
            (self.ranking.sort_key(&bounds[2..]), if to_included.as_bool() == Some(true) { AFTER } else { BEFORE });
        if from.0 > to.0 {
            return Err(Fault::new("a range of keys ends before it begins"));
        }
        Ok(self.events.range(from.clone()..to.max(from)))
    }

    fn map(&self, bounds: &[Value]) -> Result<ValueMap, Fault> {
        let events: Vec<_> = self.between(bounds)?.collect();
        let runs = events.chunk_by(|((a, _), _), ((b, _), _)| a == b);
        Ok(runs.map(|run| (shown(&run[0].0.0), run.iter().map(|(_, event)| Value::clone(event)).collect())).collect())
    }
}

/// A key of several parts is shown as a list.
fn shown(key: &SortKey) -> Value {
    match &key[..] {
        [only] => only.value.clone(),
        parts => parts.iter().map(|part| part.value.clone()).collect(),
    }
}

impl Accumulator for Sorted {
    fn enter(&mut self, inputs: &[Value]) {
        self.arrivals += 1;
        let place = (self.ranking.sort_key(inputs), self.arrivals);
        if self.members.admit(inputs, place.clone()) {
            self.count_key_if_absent(&place.0, 1);
            let event = inputs[place.0.len()].clone();
            self.events.insert(place, event);
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(place) = self.members.release(inputs) {
            self.events.remove(&place);
            self.count_key_if_absent(&place.0, -1);
        }
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        Ok(match arguments.first().and_then(Value::as_opaque).copied() {
            None if self.keys.is_none() || self.events.is_empty() => self.events.values().next().cloned().into(),
            None => self.events.values().cloned().collect(),
            Some(SortedQuery::Find(seek, found)) => match (self.seek(seek, &arguments[1..]), found) {
                (key, Found::Whether) => key.is_some().into(),
                (None, _) => Value::NULL,
                (Some(key), Found::Key) => shown(key),
                (Some(key), Found::Event) => self.under(key).next().cloned().into(),
                (Some(key), Found::Events) => self.under(key).cloned().collect(),
            },
            Some(SortedQuery::CountEvents) => Value::int(self.events.len() as i64),
            Some(SortedQuery::CountKeys) => self.keys.map(Value::int).into(),
            Some(SortedQuery::EventsBetween) => {
                self.between(&arguments[1..])?.map(|(_, event)| event.clone()).collect()
            }
            Some(SortedQuery::Map) => self.map(&arguments[1..])?.into(),
        })
    }

    fn clear(&mut self) {
        self.events.clear();
        self.members.clear();
        self.keys = self.keys.map(|_| 0);
    }
}
