//! What each row added to the aggregates, for the statements where that cannot be computed again when it leaves.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use tickweir_vm::{Row, Value};

use crate::join::tuple_identity;

#[derive(Default)]
pub(super) struct Ledger(HashMap<Identity, Entry>);

type Identity = SmallVec<[usize; 2]>;

pub(super) struct Entry {
    /// Held so that its identity stays its own.
    row: Row,
    pub homes: SmallVec<[u32; 2]>,
    /// What the `enter` kernel wrote, for `leave` to read.
    pub saved: SmallVec<[Value; 2]>,
}

impl Ledger {
    pub fn open(&mut self, row: &Row, homes: &[u32], width: usize) {
        let entry = Entry { row: row.clone(), homes: homes.into(), saved: smallvec![Value::NULL; width] };
        self.0.insert(identity(&entry.row), entry);
    }

    pub fn get(&mut self, row: &Row) -> Option<&mut Entry> {
        self.0.get_mut(&identity(row))
    }

    pub fn close(&mut self, row: &Row) {
        self.0.remove(&identity(row));
    }

    pub fn retain(&mut self, keep: impl Fn(&[u32]) -> bool) {
        self.0.retain(|_, entry| keep(&entry.homes));
    }
}

/// The rows of a window whose `where`, group key or inputs faulted as they entered. They take no part in anything.
#[derive(Default)]
pub(super) struct Outcasts(HashMap<Identity, Row>);

impl Outcasts {
    #[cold]
    pub fn add(&mut self, row: &Row) {
        self.0.insert(identity(row), row.clone());
    }

    #[inline]
    pub fn has(&self, row: &Row) -> bool {
        !self.0.is_empty() && self.0.contains_key(&identity(row))
    }

    /// Whether it was one.
    #[inline]
    pub fn remove(&mut self, row: &Row) -> bool {
        !self.0.is_empty() && self.0.remove(&identity(row)).is_some()
    }
}

fn identity(row: &Row) -> Identity {
    // Only a join's tuple has columns without names.
    let is_tuple = row.ty().columns.first().is_some_and(|column| column.name.is_empty());
    if is_tuple { tuple_identity(row) } else { smallvec![row.identity()] }
}
