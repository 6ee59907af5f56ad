//! The index of a table's primary key. It has no copy of the keys, so a lookup reads only the row that it finds.

use foldhash::quality::RandomState;
use slab::Slab;
use tickweir_vm::{Row, Value};

use super::Probe;
use super::numbers::Numbers;

pub(super) struct PrimaryKey {
    pub columns: Box<[u32]>,
    /// For a moment, a row that is about to be refused may share its key with another.
    numbers: Numbers,
    seed: RandomState,
}

impl PrimaryKey {
    pub fn new(columns: &[u32]) -> Self {
        Self { columns: columns.into(), numbers: Numbers::default(), seed: RandomState::default() }
    }

    #[inline(always)]
    pub fn find(&self, rows: &Slab<Row>, key: Probe<'_>) -> Option<u32> {
        if let (Probe::Values([only]), &[column]) = (key, &*self.columns)
            && let guess = self.numbers.guess(Probe::hash_plain(only, &self.seed))
            && let Some(own) = rows.get(guess as usize).and_then(|row| row.values().get(column as usize))
            && own.has_bits_of(only)
        {
            return Some(guess);
        }
        match key {
            Probe::Values(values) => self.search(rows, values, None),
            Probe::Columns(row, slots) => self.search(rows, row, Some(slots)),
        }
    }

    #[inline(never)]
    fn search(&self, rows: &Slab<Row>, values: &[Value], slots: Option<&[u32]>) -> Option<u32> {
        self.with_key(rows, Probe::from_parts(values, slots)).next()
    }

    #[inline]
    pub fn with_key(&self, rows: &Slab<Row>, key: Probe<'_>) -> impl Iterator<Item = u32> {
        let is_its = move |number: &u32| {
            let own = self.of(&rows[*number as usize]);
            (0..own.width()).all(|part| own.part(part) == key.part(part))
        };
        self.numbers.candidates(key.hash(&self.seed)).filter(is_its)
    }

    pub fn reads(&self, slots: &[usize]) -> bool {
        self.columns.iter().any(|column| slots.contains(&(*column as usize)))
    }

    pub fn of<'a>(&'a self, row: &'a Row) -> Probe<'a> {
        Probe::of_columns(row.values(), &self.columns)
    }

    pub fn insert(&mut self, rows: &Slab<Row>, number: u32) {
        let hash_of = |number: u32| Probe::of_columns(rows[number as usize].values(), &self.columns).hash(&self.seed);
        self.numbers.insert(number, hash_of);
    }

    pub fn remove(&mut self, number: u32, row: &Row) {
        self.numbers.remove(number, self.of(row).hash(&self.seed));
    }
}
