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
        let mut owned = OwnedKey::new();
        self.append_to(&mut owned);
        owned
    }

    fn append_to(self, key: &mut OwnedKey) {
        match self {
            Probe::Values(values) => key.extend(values.iter().cloned()),
            Probe::Columns(row, slots) => key.extend(slots.iter().map(|slot| row[*slot as usize].clone())),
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

/// Iteration is by number, so the order of hashes never shows.
pub(crate) struct KeyTable<T> {
    numbers: HashTable<u32>,
    entries: Slab<(OwnedKey, T)>,
    seed: RandomState,
    /// Emptied keys of several values, which saves an allocation for each key that comes and goes.
    spare_keys: Vec<OwnedKey>,
}

impl<T> Default for KeyTable<T> {
    fn default() -> Self {
        Self { numbers: HashTable::new(), entries: Slab::new(), seed: RandomState::default(), spare_keys: Vec::new() }
    }
}

impl<T> KeyTable<T> {
    #[inline(always)]
    pub fn find(&self, key: Probe<'_>) -> Option<u32> {
        self.entry(key).map(|(number, _)| number)
    }

    /// Most keys are one or two symbols or ids, and those are looked up without a call.
    #[inline(always)]
    fn entry(&self, key: Probe<'_>) -> Option<(u32, &T)> {
        match key {
            Probe::Values([only]) if only.is_plain() => self.plain_entry([only]),
            Probe::Columns(row, &[first, second])
                if let pair = [&row[first as usize], &row[second as usize]]
                    && pair.iter().all(|value| value.is_plain()) =>
            {
                self.plain_entry(pair)
            }
            Probe::Values(values) => self.any_entry(values, None),
            Probe::Columns(row, slots) => self.any_entry(row, Some(slots)),
        }
    }

    #[inline(always)]
    fn plain_entry<const N: usize>(&self, key: [&Value; N]) -> Option<(u32, &T)> {
        let mut hasher = self.seed.build_hasher();
        for value in key {
            value.hash(&mut hasher);
        }
        let same = |known: &[Value; N]| (0..N).all(|part| known[part].has_bits_of(key[part]));
        let number = *self.numbers.find(hasher.finish(), |number| self.key(*number).first_chunk().is_some_and(same))?;
        Some((number, &self[number]))
    }

    /// Takes the probe in registers, so that the quick cases need not build it in memory.
    #[inline(never)]
    fn any_entry(&self, values: &[Value], slots: Option<&[u32]>) -> Option<(u32, &T)> {
        let key = slots.map_or(Probe::Values(values), |slots| Probe::Columns(values, slots));
        let number = *self.numbers.find(key.hash(&self.seed), |number| key.is(self.key(*number)))?;
        Some((number, &self[number]))
    }

    /// The entry of a table whose keys have no values.
    #[inline(always)]
    pub fn only(&self) -> Option<&T> {
        self.entries.get(0).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn get(&self, key: Probe<'_>) -> Option<&T> {
        self.entry(key).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, key: Probe<'_>, make: impl FnOnce() -> T) -> u32 {
        self.find(key).unwrap_or_else(|| self.insert(key, make()))
    }

    /// The key must be new.
    #[inline(never)]
    pub fn insert(&mut self, key: Probe<'_>, value: T) -> u32 {
        let mut owned = self.spare_keys.pop().unwrap_or_default();
        key.append_to(&mut owned);
        let number = u32::try_from(self.entries.insert((owned, value))).expect("fewer than 2^32 keys fit in memory");
        let rehash = |number: &u32| Probe::Values(&self.entries[*number as usize].0).hash(&self.seed);
        self.numbers.insert_unique(key.hash(&self.seed), number, rehash);
        number
    }

    pub fn remove(&mut self, number: u32) -> T {
        let (mut key, value) = self.entries.remove(number as usize);
        if let Ok(entry) = self.numbers.find_entry(Probe::Values(&key).hash(&self.seed), |known| *known == number) {
            entry.remove();
        }
        if key.spilled() {
            key.clear();
            self.spare_keys.push(key);
        }
        value
    }

    #[inline(always)]
    pub fn key(&self, number: u32) -> &[Value] {
        &self.entries[number as usize].0
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.entries.iter().map(|(number, (_, value))| (number as u32, value))
    }
}

impl<T> std::ops::Index<u32> for KeyTable<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        &self.entries[number as usize].1
    }
}

impl<T> std::ops::IndexMut<u32> for KeyTable<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        &mut self.entries[number as usize].1
    }
}
