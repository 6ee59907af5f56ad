//! Values as keys that order as [`Value::compare`] does, and a multiset of such keys.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::{Kind, Value};

/// Turns values into ordered keys and back. Null has no key.
pub(super) trait Ranking: 'static {
    type Key: Ord + Clone;

    fn key(&self, value: &Value) -> Option<Self::Key>;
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
    fn key(&self, value: &Value) -> Option<i64> {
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

    fn key(&self, value: &Value) -> Option<Ranked> {
        (!value.is_null()).then(|| Ranked { value: value.clone(), descending: self.descending })
    }

    fn value(&self, key: &Ranked) -> Value {
        key.value.clone()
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

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}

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
}
