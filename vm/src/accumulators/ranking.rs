//! Values as keys that order as [`Value::compare`] does, and a multiset of such keys.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::{Kind, Value};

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
        parts
            .iter()
            .zip(&*self.descending)
            .map(|(part, &descending)| Ranked { value: part.clone(), descending })
            .collect()
    }
}

impl Ranking for Events {
    type Key = (SortKey, Cargo);

    fn key(&self, inputs: &[Value]) -> Option<Self::Key> {
        let event = &inputs[self.descending.len()];
        (!event.is_null()).then(|| (self.sort_key(inputs), Cargo(event.clone())))
    }

    fn value(&self, (_, Cargo(event)): &Self::Key) -> Value {
        event.clone()
    }
}

/// A value that a key carries along, and that has no part in its order.
#[derive(Clone)]
pub(super) struct Cargo(Value);

impl Ord for Cargo {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

#[derive(Clone)]
pub(super) struct Ranked {
    pub value: Value,
    pub descending: bool,
}

impl Ord for Ranked {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let order = self.value.compare(&other.value);
        if self.descending { order.reverse() } else { order }
    }
}

/// The comparisons that follow from a type's `Ord`.
macro_rules! compared_by_ord {
    ($($name:ty),*) => {$(
        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}
    )*};
}

compared_by_ord!(Cargo, Ranked);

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
