//! A hash set of the numbers of keys that are kept elsewhere.

use hashbrown::HashTable;

const NO_NUMBER: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Numbers {
    table: HashTable<u32>,
    /// By the low bits of a hash, the last number to be added with them. There are three for each number, or more.
    // PERF: most lookups end here, in a third of the instructions and with one load fewer to wait for.
    hints: Box<[u32]>,
}

impl Numbers {
    /// A number that is likely to be that of a key with this hash. It is in the set, unless it is `u32::MAX`.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> u32 {
        self.hints.get(self.hint_of(hash)).copied().unwrap_or(NO_NUMBER)
    }

    #[inline(always)]
    fn hint_of(&self, hash: u64) -> usize {
        hash as usize & self.hints.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn find(&self, hash: u64, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        self.table.find(hash, |number| is_wanted(*number)).copied()
    }

    /// Every number that was added with this hash, and perhaps others.
    pub fn candidates(&self, hash: u64) -> impl Iterator<Item = u32> {
        self.table.iter_hash(hash).copied()
    }

    pub fn insert(&mut self, number: u32, hash_of: impl Fn(u32) -> u64) {
        let hash = hash_of(number);
        self.table.insert_unique(hash, number, |known| hash_of(*known));
        if self.hints.len() < 3 * self.table.len() {
            self.hints = vec![NO_NUMBER; (3 * self.table.len()).next_power_of_two()].into();
            for known in &self.table {
                self.hints[self.hint_of(hash_of(*known))] = *known;
            }
        }
        self.hints[self.hint_of(hash)] = number;
    }

    pub fn remove(&mut self, number: u32, hash: u64) {
        if let Ok(entry) = self.table.find_entry(hash, |known| *known == number) {
            entry.remove();
        }
        if self.guess(hash) == number {
            self.hints[self.hint_of(hash)] = NO_NUMBER;
        }
    }
}
