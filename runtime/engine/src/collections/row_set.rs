//! Rows in the order in which they came, with the indexes that lookups ask for.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use hashbrown::HashMap;
use slab::Slab;
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{Access, Key, Lookup, SharedKey};
use tickweir_vm::{Frame, NoHost, Row, Value};

use super::{KeyTable, List, Lists, Probe};
use crate::input::Delta;
use crate::instance::Cx;

/// A double in a total order, in which the two zeros are one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ordered(f64);

impl Ordered {
    /// `None` for NaN, which is in no range.
    pub fn new(x: f64) -> Option<Self> {
        (!x.is_nan()).then_some(Self(x + 0.0))
    }

    pub fn get(self) -> f64 {
        self.0
    }

    /// The two bounds at the end of an [`Access`]'s values, if any number lies between them.
    pub fn bounds(values: &[Value]) -> Option<(Self, Self)> {
        let [.., low, high] = values else { return None };
        let (low, high) =
            (Self::new(low.as_f64().unwrap_or(f64::NEG_INFINITY))?, Self::new(high.as_f64().unwrap_or(f64::INFINITY))?);
        (low <= high).then_some((low, high))
    }
}

impl Eq for Ordered {}

impl PartialOrd for Ordered {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ordered {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

/// Each row has a number, which is its own until it is removed.
#[derive(Default)]
pub(crate) struct RowSet {
    rows: Slab<Row>,
    order: List,
    links: Lists,
    indexes: Vec<Index>,
    /// By identity; only for the rows that came through `apply`.
    numbers: HashMap<usize, u32>,
}

struct Index {
    key: SharedKey,
    range: Option<u32>,
    buckets: KeyTable<List>,
    links: Lists,
    /// Each row's bucket.
    homes: Vec<u32>,
    /// With a range: by bucket, then the column's value, then number.
    sorted: BTreeSet<(u32, Ordered, u32)>,
}

/// Calls `then` with the row's key. Such keys are chosen so that they cannot fault.
#[inline(always)]
pub(crate) fn with_shared_key<T>(shared: &SharedKey, row: &Row, then: impl FnOnce(Probe<'_>) -> T) -> T {
    let mut computed: SmallVec<[Value; 4]>;
    then(match &shared.key {
        Key::Columns(slots) => Probe::of_columns(row.values(), slots),
        Key::Computed(kernel, width) => {
            computed = smallvec![Value::NULL; *width];
            _ = kernel.run(&mut Frame { row: Some(row), out: &mut computed, ..Frame::new(&NoHost, &shared.params) });
            Probe::Values(&computed)
        }
    })
}

impl Index {
    fn position(&self, row: &Row) -> Option<Ordered> {
        Ordered::new(row.values()[self.range? as usize].as_f64()?)
    }

    fn insert(&mut self, number: u32, row: &Row) {
        let home = with_shared_key(&self.key, row, |key| self.buckets.find_or_insert(key, List::default));
        self.links.push(&mut self.buckets[home], number);
        self.homes.resize(self.homes.len().max(number as usize + 1), 0);
        self.homes[number as usize] = home;
        self.sorted.extend(self.position(row).map(|position| (home, position, number)));
    }

    fn remove(&mut self, number: u32, row: &Row) {
        let home = self.homes[number as usize];
        self.position(row).inspect(|position| _ = self.sorted.remove(&(home, *position, number)));
        self.links.remove(&mut self.buckets[home], number);
        if self.buckets[home].is_empty() {
            self.buckets.remove(home);
        }
    }

    fn reads(&self, slots: &[usize]) -> bool {
        let Key::Columns(columns) = &self.key.key else { return true };
        columns.iter().chain(&self.range).any(|column| slots.contains(&(*column as usize)))
    }
}

impl RowSet {
    fn existing_index(&self, key: &SharedKey, range: Option<u32>) -> Option<usize> {
        self.indexes.iter().position(|index| index.key == *key && index.range == range)
    }

    /// The number of the index with this key and range, which is built if it is new.
    pub fn index(&mut self, key: &SharedKey, range: Option<u32>) -> usize {
        self.existing_index(key, range).unwrap_or_else(|| {
            let (buckets, links, homes, sorted) = Default::default();
            let mut index = Index { key: key.clone(), range, buckets, links, homes, sorted };
            self.numbers().for_each(|number| index.insert(number, &self[number]));
            self.indexes.push(index);
            self.indexes.len() - 1
        })
    }

    /// The index that `find` needs for this lookup, if it needs one.
    pub fn index_for(&mut self, Access { key, range, values, .. }: &Access) -> Option<usize> {
        values.is_some().then(|| self.index(key, *range))
    }

    pub fn insert(&mut self, row: Row) -> u32 {
        let number = self.rows.vacant_key() as u32;
        self.indexes.iter_mut().for_each(|index| index.insert(number, &row));
        self.links.push(&mut self.order, number);
        self.rows.insert(row);
        number
    }

    pub fn remove(&mut self, number: u32) -> Row {
        let row = self.rows.remove(number as usize);
        self.indexes.iter_mut().for_each(|index| index.remove(number, &row));
        self.links.remove(&mut self.order, number);
        row
    }

    /// Exchanges `values` with those in some slots of a row, which keeps its number and its place.
    /// Says whether any index reads those slots.
    #[inline]
    pub fn exchange(&mut self, number: u32, slots: &[usize], values: &mut [Value]) -> bool {
        let row = &mut self.rows[number as usize];
        let refiled =
            self.indexes.iter_mut().filter(|index| index.reads(slots)).map(|index| index.remove(number, row)).count()
                > 0;
        let cells = row.make_mut();
        slots.iter().zip(values).for_each(|(slot, value)| std::mem::swap(&mut cells[*slot], value));
        if refiled {
            self.indexes.iter_mut().filter(|index| index.reads(slots)).for_each(|index| index.insert(number, row));
        }
        refiled
    }

    /// Of a row that came through `apply`.
    pub fn number_of(&self, row: &Row) -> Option<u32> {
        self.numbers.get(&row.identity()).copied()
    }

    /// Follows a window. A row may enter and leave in one delta.
    pub fn apply(&mut self, delta: &Delta) {
        for row in &delta.entering {
            let number = self.insert(row.clone());
            self.numbers.insert(row.identity(), number);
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

    /// The rows with this key in an index.
    #[inline(always)]
    pub fn with_key(&self, index: usize, key: Probe<'_>) -> impl Iterator<Item = u32> {
        let index = &self.indexes[index];
        index.links.iter(index.buckets.get(key).copied().unwrap_or_default())
    }

    /// Whether an index has another row with the key of row `number`.
    pub fn shares_key(&self, index: usize, number: u32) -> bool {
        let index = &self.indexes[index];
        index.links.iter(index.buckets[index.homes[number as usize]]).any(|other| other != number)
    }

    /// Visits the rows that a lookup finds, until `visit` returns false. `index` is from [`RowSet::index_for`];
    /// without it, an index is used only if there happens to be one.
    #[inline]
    pub fn find(
        &self,
        cx: Cx<'_>,
        lookup: &Lookup,
        index: Option<usize>,
        other: &[Value],
        mut visit: impl FnMut(u32, &Row) -> bool,
    ) {
        let mut offer = |number| {
            let row = &self[number];
            !cx.passes(lookup.residual.as_ref(), row, other) || visit(number, row)
        };
        let access = &lookup.access;
        if access.values.is_none() {
            _ = self.numbers().all(offer);
            return;
        }
        let index = index.or_else(|| self.existing_index(&access.key, access.range));
        cx.with_access_values(access, other, |values| {
            keys_of(access, values, 0).all(|key| {
                let Some(index) = index else {
                    return self
                        .numbers()
                        .filter(|number| with_shared_key(&access.key, &self[*number], |own| own.is(key)))
                        .all(&mut offer);
                };
                if access.range.is_none() {
                    return self.with_key(index, Probe::Values(key)).all(&mut offer);
                }
                let index = &self.indexes[index];
                let Some((home, (low, high))) = index.buckets.find(Probe::Values(key)).zip(Ordered::bounds(values))
                else {
                    return true;
                };
                index.sorted.range((home, low, 0)..=(home, high, u32::MAX)).all(|(.., number)| offer(*number))
            })
        });
    }
}

/// The distinct keys among an access's values that can match: past the first `nullable` parts, null equals nothing.
#[inline]
pub(crate) fn keys_of<'a>(access: &Access, values: &'a [Value], nullable: usize) -> impl Iterator<Item = &'a [Value]> {
    let width = access.key.key.width();
    let key = move |alternative: usize| &values[alternative * width..][..width];
    let usable = move |alternative: &usize| {
        !key(*alternative)[nullable..].iter().any(Value::is_null)
            && (0..*alternative).all(|earlier| key(earlier) != key(*alternative))
    };
    (0..access.alternatives).filter(usable).map(key)
}

impl std::ops::Index<u32> for RowSet {
    type Output = Row;

    #[inline]
    fn index(&self, number: u32) -> &Row {
        &self.rows[number as usize]
    }
}
