//! Rows in the order in which they came, with the indexes that lookups ask for.

mod lookup;

use std::rc::Rc;

use hashbrown::HashMap;
use slab::Slab;
use tickweir_compiler::plan::{Access, IndexShape, Key};
use tickweir_vm::{Row, Value};

use super::index::Index;
use super::primary_key::PrimaryKey;
use super::{List, Lists, Probe};
use crate::input::Delta;

/// Each row has a number, which is its own until it is removed.
#[derive(Default)]
pub(crate) struct RowSet {
    rows: Slab<Row>,
    order: List,
    links: Lists,
    /// For each row, how many were inserted before it.
    arrivals: Vec<u64>,
    inserted: u64,
    /// Whether a row has changed its key, and so may stand behind younger ones in its bucket.
    has_refiled: bool,
    primary: Option<PrimaryKey>,
    indexes: Slab<(Index, Rc<()>)>,
    /// By identity; only for the rows that came through `apply`.
    numbers: HashMap<usize, u32>,
}

/// An index is kept up for as long as someone holds one of these.
#[derive(Clone)]
pub(crate) struct IndexHandle {
    number: usize,
    _user: Rc<()>,
}

impl RowSet {
    /// The caller keeps the key unique.
    pub fn with_primary_key(columns: &[u32]) -> Self {
        Self { primary: Some(PrimaryKey::new(columns)), ..Self::default() }
    }

    /// The primary key, if it answers lookups of this shape. With one row to find, no range is needed.
    fn primary_for(&self, shape: &IndexShape) -> Option<&PrimaryKey> {
        self.primary.as_ref().filter(|primary| matches!(&shape.key.key, Key::Columns(own) if *own == primary.columns))
    }

    fn existing_index(&self, shape: &IndexShape) -> Option<usize> {
        self.indexes.iter().find(|(_, (index, _))| index.shape == *shape).map(|(number, _)| number)
    }

    /// The index of this shape, which is built if it is new.
    pub fn index(&mut self, shape: &IndexShape) -> IndexHandle {
        let number = self.existing_index(shape).unwrap_or_else(|| {
            let mut index = Index::new(shape);
            self.numbers().for_each(|number| index.insert(&self.rows, number));
            self.indexes.insert((index, Rc::default()))
        });
        IndexHandle { number, _user: self.indexes[number].1.clone() }
    }

    /// The index that `find` needs for this lookup, if it needs one.
    pub fn index_for(&mut self, access: &Access) -> Option<IndexHandle> {
        (access.values.is_some() && self.primary_for(&access.shape).is_none()).then(|| self.index(&access.shape))
    }

    pub fn insert(&mut self, row: Row) -> u32 {
        let number = self.rows.insert(row) as u32;
        self.indexes.retain(|_, (index, users)| {
            index.insert(&self.rows, number);
            Rc::strong_count(users) > 1
        });
        if let Some(primary) = &mut self.primary {
            primary.insert(&self.rows, number);
        }
        self.links.push(&mut self.order, number);
        match self.arrivals.get_mut(number as usize) {
            Some(arrival) => *arrival = self.inserted,
            None => self.arrivals.push(self.inserted),
        }
        self.inserted += 1;
        number
    }

    pub fn remove(&mut self, number: u32) -> Row {
        let row = self.rows.remove(number as usize);
        self.indexes.iter_mut().for_each(|(_, (index, _))| index.remove(number, &row));
        if let Some(primary) = &mut self.primary {
            primary.remove(number, &row);
        }
        self.links.remove(&mut self.order, number);
        row
    }

    /// Exchanges `values` with those in some slots of a row, which keeps its number and its place.
    /// Says whether any index reads those slots.
    #[inline]
    pub fn exchange(&mut self, number: u32, slots: &[usize], values: &mut [Value]) -> bool {
        let (row, mut refiled) = (&mut self.rows[number as usize], false);
        for (_, (index, _)) in self.indexes.iter_mut().filter(|(_, (index, _))| index.reads(slots)) {
            index.remove(number, row);
            refiled = true;
        }
        let mut primary = self.primary.as_mut().filter(|primary| primary.reads(slots));
        if let Some(primary) = &mut primary {
            primary.remove(number, row);
        }
        let cells = row.make_mut();
        slots.iter().zip(values).for_each(|(slot, value)| std::mem::swap(&mut cells[*slot], value));
        for (_, (index, _)) in self.indexes.iter_mut().filter(|(_, (index, _))| refiled && index.reads(slots)) {
            index.insert(&self.rows, number);
        }
        self.has_refiled |= refiled;
        primary.map(|primary| primary.insert(&self.rows, number)).is_some() || refiled
    }

    /// Of a row that came through `apply`.
    pub fn number_of(&self, row: &Row) -> Option<u32> {
        self.numbers.get(&row.identity()).copied()
    }

    /// Follows a window. A row may enter and leave in one delta, and entering twice is as entering once.
    pub fn apply(&mut self, delta: &Delta) {
        for row in &delta.entering {
            if self.numbers.try_insert(row.identity(), self.rows.vacant_key() as u32).is_ok() {
                self.insert(row.clone());
            }
        }
        for row in &delta.leaving {
            self.numbers.remove(&row.identity()).inspect(|number| drop(self.remove(*number)));
        }
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.links.iter(self.order)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Row> {
        self.numbers().map(|number| &self[number])
    }

    #[inline(always)]
    pub fn by_primary_key(&self, key: Probe<'_>) -> Option<&Row> {
        self.rows.get(self.primary.as_ref()?.find(&self.rows, key)? as usize)
    }

    /// A row whose other columns may be changed; none if there are indexes, which might read them.
    #[inline(always)]
    pub fn by_primary_key_mut(&mut self, key: Probe<'_>) -> Option<&mut Row> {
        let number = self.primary.as_ref().filter(|_| self.indexes.is_empty())?.find(&self.rows, key)?;
        self.rows.get_mut(number as usize)
    }

    pub fn shares_primary_key(&self, number: u32) -> bool {
        let shares =
            |primary: &PrimaryKey| primary.with_key(&self.rows, primary.of(&self[number])).any(|it| it != number);
        self.primary.as_ref().is_some_and(shares)
    }

    /// Whether an index has another row with the key of row `number`.
    pub fn shares_key(&self, index: &IndexHandle, number: u32) -> bool {
        self.indexes[index.number].0.shares_key(number)
    }
}

impl std::ops::Index<u32> for RowSet {
    type Output = Row;

    #[inline]
    fn index(&self, number: u32) -> &Row {
        &self.rows[number as usize]
    }
}
