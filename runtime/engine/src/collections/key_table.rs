//! A hash map from keys of values, whose entries have small stable numbers.

use foldhash::quality::RandomState;
use slab::Slab;
use tickweir_vm::Value;

use super::Probe;
use super::numbers::Numbers;

/// A smaller table is not worth searching for idle entries.
const SHEDDING_MIN: usize = 1024;

/// Up to this many keys, comparing each is quicker than hashing.
const FEW_MAX: usize = 4;

/// All its keys have one width. Iteration is by number, so the order of hashes never shows.
pub(crate) struct KeyTable<T> {
    keys: Keys,
    entries: Slab<T>,
}

/// The part that is the same for all tables, and so is one piece of code.
#[derive(Default)]
struct Keys {
    numbers: Numbers,
    /// By number, `width` values apiece. Those of a vacant number are null.
    values: Vec<Value>,
    width: usize,
    seed: RandomState,
}

impl Keys {
    /// Most keys are one or two symbols or ids. Values with the same bits are equal, whatever they are.
    #[inline(always)]
    fn find_single(&self, key: &Value) -> Option<u32> {
        let guess = self.numbers.guess(Probe::hash_plain(key, &self.seed));
        if self.has_bits_at(guess, key) { Some(guess) } else { self.search_single(key) }
    }

    #[inline(never)]
    fn search_single(&self, key: &Value) -> Option<u32> {
        if !key.is_plain() {
            return self.find_any(std::slice::from_ref(key), None);
        }
        self.numbers.find(Probe::hash_plain(key, &self.seed), |number| self.has_bits_at(number, key))
    }

    #[inline(always)]
    fn has_bits_at(&self, number: u32, key: &Value) -> bool {
        self.values.get(number as usize).is_some_and(|known| known.has_bits_of(key))
    }

    #[inline(never)]
    fn find_pair(&self, row: &[Value], slots: &[u32; 2]) -> Option<u32> {
        let key = slots.map(|slot| &row[slot as usize]);
        if !(key[0].is_plain() && key[1].is_plain()) {
            return self.find_any(row, Some(slots));
        }
        let pairs = self.values.as_chunks::<2>().0;
        let same = |known: &[Value; 2]| known[0].has_bits_of(key[0]) && known[1].has_bits_of(key[1]);
        let hash = Probe::Columns(row, slots).hash(&self.seed);
        self.numbers.find(hash, |number| pairs.get(number as usize).is_some_and(same))
    }

    #[inline(never)]
    fn find_any(&self, values: &[Value], slots: Option<&[u32]>) -> Option<u32> {
        let key = Probe::from_parts(values, slots);
        self.numbers.find(key.hash(&self.seed), |number| key.is(self.get(number)))
    }

    #[inline(always)]
    fn get(&self, number: u32) -> &[Value] {
        &self.values[number as usize * self.width..][..self.width]
    }

    fn insert(&mut self, key: Probe<'_>, number: usize) -> u32 {
        debug_assert!(self.values.is_empty() || self.width == key.width());
        let width = key.width();
        self.width = width;
        if self.values.len() < (number + 1) * width {
            self.values.resize((number + 1) * width, Value::NULL);
        }
        for (part, slot) in self.values[number * width..][..width].iter_mut().enumerate() {
            *slot = key.part(part).clone();
        }
        let number = u32::try_from(number).expect("fewer than 2^32 keys fit in memory");
        self.numbers
            .insert(number, |number| Probe::Values(&self.values[number as usize * width..][..width]).hash(&self.seed));
        number
    }

    fn remove(&mut self, number: u32) {
        let key = &mut self.values[number as usize * self.width..][..self.width];
        self.numbers.remove(number, Probe::Values(key).hash(&self.seed));
        key.fill(Value::NULL);
    }
}

impl<T> Default for KeyTable<T> {
    fn default() -> Self {
        Self { keys: Keys::default(), entries: Slab::new() }
    }
}

impl<T> KeyTable<T> {
    #[inline(always)]
    pub fn find(&self, key: Probe<'_>) -> Option<u32> {
        match key {
            Probe::Values([only]) => self.keys.find_single(only),
            Probe::Values(values) => self.keys.find_any(values, None),
            Probe::Columns(row, slots) if let Ok(pair) = slots.try_into() => self.keys.find_pair(row, pair),
            Probe::Columns(row, slots) => self.keys.find_any(row, Some(slots)),
        }
    }

    /// As `get` of one value, for a caller that branches on what it finds, and so loses nothing if the search does too.
    #[inline(always)]
    pub fn branch_to(&self, key: &Value) -> Option<&T> {
        let few = self.keys.values.len() <= FEW_MAX && key.is_plain() && !key.is_null();
        let number = match few {
            true => self.keys.values.iter().position(|known| known.has_bits_of(key)),
            false => self.keys.find_single(key).map(|number| number as usize),
        };
        self.entries.get(number?)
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

    #[inline]
    pub fn numbered_mut(&mut self, number: u32) -> Option<&mut T> {
        self.entries.get_mut(number as usize)
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, key: Probe<'_>, make: impl FnOnce() -> T) -> u32 {
        self.find(key).unwrap_or_else(|| self.insert(key, make()))
    }

    /// The key must be new.
    #[inline(never)]
    pub fn insert(&mut self, key: Probe<'_>, value: T) -> u32 {
        self.keys.insert(key, self.entries.insert(value))
    }

    pub fn remove(&mut self, number: u32) -> T {
        self.keys.remove(number);
        self.entries.remove(number as usize)
    }

    /// As `insert`, but if the table is full it first removes the idle entries. Until then, a key that comes back finds
    /// its entry ready.
    pub fn insert_shedding(&mut self, key: Probe<'_>, value: T, is_idle: impl Fn(&T) -> bool) -> u32 {
        if self.entries.len() >= SHEDDING_MIN.max(self.entries.capacity()) {
            self.shed(is_idle);
        }
        self.insert(key, value)
    }

    #[cold]
    fn shed(&mut self, is_idle: impl Fn(&T) -> bool) {
        let idle: Vec<_> = self.iter().filter(|(_, entry)| is_idle(entry)).map(|(number, _)| number).collect();
        idle.into_iter().for_each(|number| drop(self.remove(number)));
        // With this much room, many insertions pay for the next search.
        self.entries.reserve(self.entries.len() / 2);
    }

    #[inline(always)]
    pub fn key(&self, number: u32) -> &[Value] {
        self.keys.get(number)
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
