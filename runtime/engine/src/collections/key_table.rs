//! A hash map from keys of values, whose entries have small stable numbers.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slab::Slab;
use smallvec::SmallVec;
use tickweir_vm::Value;

pub(crate) type OwnedKey = SmallVec<[Value; 1]>;

/// A key that is looked up where it lies, without being copied.
#[derive(Clone, Copy)]
pub(crate) enum Probe<'a> {
    Values(&'a [Value]),
    /// These slots of a row.
    Columns(&'a [Value], &'a [u32]),
}

impl<'a> Probe<'a> {
    #[inline(always)]
    pub fn of_columns(row: &'a [Value], slots: &'a [u32]) -> Self {
        match slots {
            [only] => Probe::Values(std::slice::from_ref(&row[*only as usize])),
            _ => Probe::Columns(row, slots),
        }
    }

    pub fn to_owned(self) -> OwnedKey {
        (0..self.width()).map(|part| self.part(part).clone()).collect()
    }

    #[inline(always)]
    fn width(self) -> usize {
        match self {
            Probe::Values(values) => values.len(),
            Probe::Columns(_, slots) => slots.len(),
        }
    }

    #[inline(always)]
    fn part(self, part: usize) -> &'a Value {
        match self {
            Probe::Values(values) => &values[part],
            Probe::Columns(row, slots) => &row[slots[part] as usize],
        }
    }

    #[inline(always)]
    fn hash(self, seed: &RandomState) -> u64 {
        let mut hasher = seed.build_hasher();
        match self {
            Probe::Values(values) => values.iter().for_each(|value| value.hash(&mut hasher)),
            Probe::Columns(row, slots) => slots.iter().for_each(|slot| row[*slot as usize].hash(&mut hasher)),
        }
        hasher.finish()
    }

    #[inline(always)]
    pub fn is(self, key: &[Value]) -> bool {
        match self {
            Probe::Values(values) => values == key,
            Probe::Columns(row, slots) => slots.iter().zip(key).all(|(slot, value)| row[*slot as usize] == *value),
        }
    }
}

/// A smaller table is not worth searching for idle entries.
const SHEDDING_MIN: usize = 1024;

/// All its keys have one width. Iteration is by number, so the order of hashes never shows.
pub(crate) struct KeyTable<T> {
    numbers: HashTable<u32>,
    /// By number, `width` values apiece.
    keys: Vec<Value>,
    width: usize,
    entries: Slab<T>,
    seed: RandomState,
}

impl<T> Default for KeyTable<T> {
    fn default() -> Self {
        let (numbers, keys, width, entries, seed) = Default::default();
        Self { numbers, keys, width, entries, seed }
    }
}

impl<T> KeyTable<T> {
    /// Most keys are one or two symbols or ids, and those are looked up without a call.
    #[inline(always)]
    pub fn find(&self, key: Probe<'_>) -> Option<u32> {
        match key {
            Probe::Values([only]) if only.is_plain() => self.find_plain([only]),
            Probe::Columns(row, &[first, second])
                if let pair = [&row[first as usize], &row[second as usize]]
                    && pair.iter().all(|value| value.is_plain()) =>
            {
                self.find_plain(pair)
            }
            Probe::Values(values) => self.find_any(values, None),
            Probe::Columns(row, slots) => self.find_any(row, Some(slots)),
        }
    }

    #[inline(always)]
    fn find_plain<const N: usize>(&self, key: [&Value; N]) -> Option<u32> {
        let mut hasher = self.seed.build_hasher();
        for value in key {
            value.hash(&mut hasher);
        }
        let keys = self.keys.as_chunks::<N>().0;
        let same = |known: &[Value; N]| (0..N).all(|part| known[part].has_bits_of(key[part]));
        self.numbers.find(hasher.finish(), |number| keys.get(*number as usize).is_some_and(same)).copied()
    }

    /// Takes the probe in registers, so that the quick cases need not build it in memory.
    #[inline(never)]
    fn find_any(&self, values: &[Value], slots: Option<&[u32]>) -> Option<u32> {
        let key = slots.map_or(Probe::Values(values), |slots| Probe::Columns(values, slots));
        self.numbers.find(key.hash(&self.seed), |number| key.is(self.key(*number))).copied()
    }

    /// The entry of a table whose keys have no values.
    #[inline(always)]
    pub fn only(&self) -> Option<&T> {
        self.entries.get(0)
    }

    #[inline(always)]
    pub fn get(&self, key: Probe<'_>) -> Option<&T> {
        self.entries.get(self.find(key)? as usize)
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, key: Probe<'_>, make: impl FnOnce() -> T) -> u32 {
        self.find(key).unwrap_or_else(|| self.insert(key, make()))
    }

    /// The key must be new.
    #[inline(never)]
    pub fn insert(&mut self, key: Probe<'_>, value: T) -> u32 {
        debug_assert!(self.keys.is_empty() || self.width == key.width());
        let (number, width) = (self.entries.insert(value), key.width());
        self.width = width;
        if self.keys.len() < (number + 1) * width {
            self.keys.resize((number + 1) * width, Value::NULL);
        }
        for (part, slot) in self.keys[number * width..][..width].iter_mut().enumerate() {
            *slot = key.part(part).clone();
        }
        let number = u32::try_from(number).expect("fewer than 2^32 keys fit in memory");
        let rehash = |number: &u32| Probe::Values(&self.keys[*number as usize * width..][..width]).hash(&self.seed);
        self.numbers.insert_unique(key.hash(&self.seed), number, rehash);
        number
    }

    pub fn remove(&mut self, number: u32) -> T {
        let key = &mut self.keys[number as usize * self.width..][..self.width];
        if let Ok(entry) = self.numbers.find_entry(Probe::Values(key).hash(&self.seed), |known| *known == number) {
            entry.remove();
        }
        key.fill(Value::NULL);
        self.entries.remove(number as usize)
    }

    /// Removes the idle entries if the table is about to grow. Until then, a key that comes back finds its entry ready.
    #[inline]
    pub fn shed(&mut self, is_idle: impl Fn(&T) -> bool) {
        if self.entries.len() >= SHEDDING_MIN.max(self.entries.capacity() / 8 * 7) {
            self.shed_now(is_idle);
        }
    }

    #[cold]
    fn shed_now(&mut self, is_idle: impl Fn(&T) -> bool) {
        let idle: Vec<_> = self.iter().filter(|(_, entry)| is_idle(entry)).map(|(number, _)| number).collect();
        idle.into_iter().for_each(|number| drop(self.remove(number)));
        // With this much room, many insertions pay for the next search.
        self.entries.reserve(self.entries.len() / 2);
    }

    #[inline(always)]
    pub fn key(&self, number: u32) -> &[Value] {
        &self.keys[number as usize * self.width..][..self.width]
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.entries.iter().map(|(number, value)| (number as u32, value))
    }
}

impl<T> std::ops::Index<u32> for KeyTable<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        &self.entries[number as usize]
    }
}

impl<T> std::ops::IndexMut<u32> for KeyTable<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        &mut self.entries[number as usize]
    }
}
