//! The index of a table's primary key. It has no copy of the keys, so a lookup reads only the row that it finds.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slab::Slab;
use tickweir_vm::{Row, Value};

use super::Probe;

pub(super) struct PrimaryKey {
    pub columns: Box<[u32]>,
    /// For a moment, a row that is about to be refused may share its key with another.
    numbers: HashTable<u32>,
    seed: RandomState,
}

impl PrimaryKey {
    pub fn new(columns: &[u32]) -> Self {
        Self { columns: columns.into(), numbers: HashTable::new(), seed: RandomState::default() }
    }

    #[inline(always)]
    pub fn find(&self, rows: &Slab<Row>, key: Probe<'_>) -> Option<u32> {
        match (key, &*self.columns) {
            (Probe::Values([only]), &[column]) if only.is_plain() => self.find_plain(rows, only, column as usize),
            _ => self.with_key(rows, key).next(),
        }
    }

    #[inline(never)]
    fn find_plain(&self, rows: &Slab<Row>, key: &Value, column: usize) -> Option<u32> {
        let own_key = |number: &u32| rows.get(*number as usize)?.values().get(column);
        let hash = Probe::Values(std::slice::from_ref(key)).hash(&self.seed);
        self.numbers.find(hash, |number| own_key(number).is_some_and(|own| own.has_bits_of(key))).copied()
    }

    #[inline(never)]
    pub fn with_key(&self, rows: &Slab<Row>, key: Probe<'_>) -> impl Iterator<Item = u32> {
        let is_its = move |number: &u32| {
            let own = self.of(&rows[*number as usize]);
            (0..own.width()).all(|part| own.part(part) == key.part(part))
        };
        self.numbers.iter_hash(key.hash(&self.seed)).copied().filter(is_its)
    }

    pub fn of<'a>(&'a self, row: &'a Row) -> Probe<'a> {
        Probe::of_columns(row.values(), &self.columns)
    }

    pub fn insert(&mut self, rows: &Slab<Row>, number: u32) {
        let hash = |number: &u32| Probe::of_columns(rows[*number as usize].values(), &self.columns).hash(&self.seed);
        self.numbers.insert_unique(hash(&number), number, hash);
    }

    pub fn remove(&mut self, number: u32, row: &Row) {
        if let Ok(entry) = self.numbers.find_entry(self.of(row).hash(&self.seed), |known| *known == number) {
            entry.remove();
        }
    }
}
