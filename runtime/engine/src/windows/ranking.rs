//! Rows in the order of a key, any of which can be taken out.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tickweir_compiler::plan::Previous;
use tickweir_vm::{Row, Value};

/// A row's key, then a number that orders it among the rows with an equal key.
type Place<K> = (K, i64);

pub(super) struct Ranking<K> {
    rows: BTreeMap<Place<K>, Row>,
    /// By identity; made when a row is first looked for.
    places: Option<HashMap<usize, Place<K>>>,
    /// What each row's number adds to the last: 1 puts it after its equals, and -1 before them.
    step: i64,
    latest: i64,
}

impl<K: Ord + Clone> Ranking<K> {
    pub fn new(newest_first: bool) -> Self {
        Self { rows: BTreeMap::new(), places: None, step: if newest_first { -1 } else { 1 }, latest: 0 }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn insert(&mut self, key: K, row: Row) {
        self.latest += self.step;
        if let Some(places) = &mut self.places {
            places.insert(row.identity(), (key.clone(), self.latest));
        }
        self.rows.insert((key, self.latest), row);
    }

    pub fn first_key(&self) -> Option<&K> {
        self.rows.first_key_value().map(|((key, _), _)| key)
    }

    pub fn pop_first(&mut self) -> Option<Row> {
        let (_, row) = self.rows.pop_first()?;
        Some(self.forget(row))
    }

    /// Takes the oldest of the rows with the last key.
    pub fn pop_worst(&mut self) -> Option<Row> {
        let row = if self.step < 0 {
            self.rows.pop_last()?.1
        } else {
            let ((last, _), _) = self.rows.last_key_value()?;
            let oldest = self.rows.range((last.clone(), i64::MIN)..).next()?.0.clone();
            self.rows.remove(&oldest)?
        };
        Some(self.forget(row))
    }

    fn forget(&mut self, row: Row) -> Row {
        if let Some(places) = &mut self.places {
            places.remove(&row.identity());
        }
        row
    }

    pub fn remove(&mut self, row: &Row) -> Option<Row> {
        let all = || self.rows.iter().map(|(place, row)| (row.identity(), place.clone())).collect();
        let place = self.places.get_or_insert_with(all).remove(&row.identity())?;
        self.rows.remove(&place)
    }

    pub fn to_vec(&self) -> Vec<Row> {
        self.rows.values().cloned().collect()
    }

    /// `prev` counts from the first key.
    pub fn previous(&self, kind: Previous, index: usize) -> Value {
        super::position(self.rows.values(), self.len(), kind, index)
    }
}
