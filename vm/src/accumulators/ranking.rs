//! Values as keys that order as [`Value::compare`] does, and a multiset of such keys.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::order::compared_by_ord;
use crate::{Kind, Ranked, Value};

/// Turns a row's inputs into an ordered key, and that into a result. Null has no key.
pub(super) trait Ranking: 'static {
    type Key: Ord + Clone;

    fn key(&self, inputs: &[Value]) -> Option<Self::Key>;
    fn value(&self, key: &Self::Key) -> Value;
}

/// Ranks values of one one-word kind by a plain integer.
pub(super) struct Words {
    kind: Kind,
    floating: bool,
    /// All ones to reverse the order, and else zero.
    flip: i64,
}

impl Words {
    pub fn new(kind: Kind, descending: bool) -> Self {
        Self { kind, floating: matches!(kind, Kind::Float | Kind::Double), flip: -i64::from(descending) }
    }

    /// Negative doubles have larger bits the smaller they are. Applied twice, this changes nothing.
    #[inline]
    fn mirror(&self, bits: i64) -> i64 {
        if self.floating && bits < 0 { bits ^ i64::MAX } else { bits }
    }
}

impl Ranking for Words {
    type Key = i64;

    #[inline]
    fn key(&self, inputs: &[Value]) -> Option<i64> {
        let value = &inputs[0];
        let bits = value.words().1;
        let bits = if self.floating && f64::from_bits(bits).is_nan() { f64::NAN.abs().to_bits() } else { bits };
        (!value.is_null()).then(|| self.mirror(bits as i64) ^ self.flip)
    }

    #[inline]
    fn value(&self, key: &i64) -> Value {
        Value::number(self.kind, self.mirror(key ^ self.flip))
    }
}

/// Ranks values of any kind.
pub(super) struct Values {
    pub descending: bool,
}

impl Ranking for Values {
    type Key = Ranked;

    fn key(&self, inputs: &[Value]) -> Option<Ranked> {
        let value = &inputs[0];
        (!value.is_null()).then(|| Ranked { value: value.clone(), descending: self.descending })
    }

    fn value(&self, key: &Ranked) -> Value {
        key.value.clone()
    }
}

/// Ranks events. The inputs are the sort keys, then the event.
pub(super) struct Events {
    pub descending: Rc<[bool]>,
}

pub(super) type SortKey = SmallVec<[Ranked; 2]>;

impl Events {
    pub fn sort_key(&self, parts: &[Value]) -> SortKey {
        Ranked::key(parts, &self.descending)
    }
}

impl Ranking for Events {
    type Key = (SortKey, Payload);

    fn key(&self, inputs: &[Value]) -> Option<Self::Key> {
        let event = &inputs[self.descending.len()];
        (!event.is_null()).then(|| (self.sort_key(inputs), Payload(event.clone())))
    }

    fn value(&self, (_, Payload(event)): &Self::Key) -> Value {
        event.clone()
    }
}

/// A value that a key carries along, and that has no part in its order.
#[derive(Clone)]
pub(super) struct Payload(Value);

impl Ord for Payload {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

compared_by_ord!(Payload);

pub(super) struct Multiset<K> {
    counts: BTreeMap<K, usize>,
    len: usize,
}

impl<K: Ord> Multiset<K> {
    pub fn new() -> Self {
        Self { counts: BTreeMap::new(), len: 0 }
    }

    pub fn insert(&mut self, key: K) {
        *self.counts.entry(key).or_default() += 1;
        self.len += 1;
    }

    /// False if it was not there.
    pub fn remove(&mut self, key: K) -> bool {
        let Entry::Occupied(mut entry) = self.counts.entry(key) else { return false };
        *entry.get_mut() -= 1;
        if *entry.get() == 0 {
            entry.remove();
        }
        self.len -= 1;
        true
    }

    pub fn first(&self) -> Option<&K> {
        self.counts.first_key_value().map(|(key, _)| key)
    }

    pub fn last(&self) -> Option<&K> {
        self.counts.last_key_value().map(|(key, _)| key)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Each key in ascending order, with how often it is there.
    pub fn counts(&self) -> impl Iterator<Item = (&K, usize)> {
        self.counts.iter().map(|(key, count)| (key, *count))
    }
}
