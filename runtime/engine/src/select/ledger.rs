//! What each row added to the aggregates, for the statements where that cannot be computed again when it leaves.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use tickweir_vm::{Row, Value};

use super::processor::Homes;

#[derive(Default)]
pub(super) struct Ledger(HashMap<Identity, Entry>);

type Identity = SmallVec<[usize; 2]>;

pub(super) struct Entry {
    /// Held so that its identity stays its own.
    row: Row,
    pub homes: Homes,
    /// What the `enter` kernel wrote, for `leave` to read.
    pub saved: SmallVec<[Value; 2]>,
}

impl Ledger {
    pub fn open(&mut self, row: &Row, homes: &Homes, width: usize) {
        let entry = Entry { row: row.clone(), homes: homes.clone(), saved: smallvec![Value::NULL; width] };
        self.0.insert(identity(&entry.row), entry);
    }

    pub fn get(&mut self, row: &Row) -> Option<&mut Entry> {
        self.0.get_mut(&identity(row))
    }

    pub fn close(&mut self, row: &Row) {
        self.0.remove(&identity(row));
    }

    pub fn retain(&mut self, keep: impl Fn(&Homes) -> bool) {
        self.0.retain(|_, entry| keep(&entry.homes));
    }
}

/// A join makes its tuples anew when they leave, so a tuple is known by its parts.
fn identity(row: &Row) -> Identity {
    match row.ty().columns.first() {
        Some(column) if column.name.is_empty() => {
            row.values().iter().map(|part| part.as_row().map_or(0, Row::identity)).collect()
        }
        _ => smallvec![row.identity()],
    }
}
