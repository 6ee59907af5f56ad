//! One index of a [`RowSet`](super::RowSet): by a key, and within that by a range or by a box of several.

use std::collections::BTreeSet;

use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};
use slab::Slab;
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{Access, IndexShape, Key, SharedKey};
use tickweir_vm::{Frame, Kernel, NoHost, Row, Value};

use super::{Interval, KeyTable, List, Lists, Ordered, Probe};

/// Up to this many rows of one key, trying each is quicker than keeping them in order.
const SCANNED_MAX: u32 = 16;

pub(super) struct Index {
    pub shape: IndexShape,
    buckets: KeyTable<Bucket>,
    links: Lists,
    /// Each row's bucket.
    homes: Vec<u32>,
    positions: Positions,
}

/// The rows of one key.
#[derive(Clone, Copy, Default)]
struct Bucket {
    rows: List,
    len: u32,
    /// Whether its rows are among the positions, as they are once it has grown large.
    positioned: bool,
}

/// Where the rows lie in the ranged dimensions.
enum Positions {
    None,
    /// By bucket, then value, then number.
    Line(BTreeSet<(u32, Ordered, u32)>),
    Plane(Space<2>),
    /// Rectangles, as points in the space of their four edges.
    Rectangles(Space<4>),
}

#[derive(Default)]
struct Space<const N: usize>(RTree<GeomWithData<[f64; N], u32>>)
where
    [f64; N]: rstar::Point<Scalar = f64>;

/// The tree multiplies extents, which must stay finite. Clamping keeps order, and the lookup checks again.
fn clamped(x: Ordered) -> f64 {
    x.get().clamp(-1e70, 1e70)
}

impl<const N: usize> Space<N>
where
    [f64; N]: rstar::Point<Scalar = f64>,
{
    fn change(&mut self, position: &[Ordered], number: u32, insert: bool) {
        let point = GeomWithData::new(std::array::from_fn(|dimension| clamped(position[dimension])), number);
        if insert { self.0.insert(point) } else { _ = self.0.remove(&point) }
    }

    fn within(&self, bounds: &[Interval]) -> impl Iterator<Item = u32> {
        let low = std::array::from_fn(|dimension| clamped(bounds[dimension].low));
        let high = std::array::from_fn(|dimension| clamped(bounds[dimension].high));
        self.0.locate_in_envelope(AABB::from_corners(low, high)).map(|point| point.data)
    }
}

impl Index {
    pub fn new(shape: &IndexShape) -> Self {
        let positions = match shape.ranges.key.width() {
            0 => Positions::None,
            1 => Positions::Line(BTreeSet::new()),
            2 => Positions::Plane(Space::default()),
            _ => Positions::Rectangles(Space::default()),
        };
        Self {
            shape: shape.clone(),
            buckets: KeyTable::default(),
            links: Lists::default(),
            homes: Vec::new(),
            positions,
        }
    }

    #[inline]
    pub fn insert(&mut self, rows: &Slab<Row>, number: u32) {
        let row = &rows[number as usize];
        let home = with_shared_key(&self.shape.key, row, |key| self.buckets.find_or_insert(key, Bucket::default));
        if self.homes.len() <= number as usize {
            self.homes.resize(number as usize + 1, 0);
        }
        self.homes[number as usize] = home;
        let bucket = &mut self.buckets[home];
        self.links.push(&mut bucket.rows, number);
        bucket.len += 1;
        if bucket.positioned {
            self.position(home, number, row, true);
        } else if bucket.len > SCANNED_MAX && !matches!(self.positions, Positions::None) {
            bucket.positioned = true;
            for number in Vec::from_iter(self.links.iter(bucket.rows)) {
                self.position(home, number, &rows[number as usize], true);
            }
        }
    }

    #[inline]
    pub fn remove(&mut self, number: u32, row: &Row) {
        let home = self.homes[number as usize];
        if self.buckets[home].positioned {
            self.position(home, number, row, false);
        }
        let bucket = &mut self.buckets[home];
        self.links.remove(&mut bucket.rows, number);
        bucket.len -= 1;
        if bucket.len == 0 {
            self.buckets.remove(home);
        }
    }

    /// A row with a null or a NaN in a ranged dimension has no position.
    fn position(&mut self, home: u32, number: u32, row: &Row, insert: bool) {
        match (&mut self.positions, position_of(&self.shape.ranges, row)) {
            (Positions::Line(line), Some(at)) if insert => _ = line.insert((home, at[0], number)),
            (Positions::Line(line), Some(at)) => _ = line.remove(&(home, at[0], number)),
            (Positions::Plane(space), Some(at)) => space.change(&at, number, insert),
            (Positions::Rectangles(space), Some(at)) => space.change(&at, number, insert),
            _ => {}
        }
    }

    #[inline]
    pub fn reads(&self, slots: &[usize]) -> bool {
        [&self.shape.key, &self.shape.ranges].into_iter().any(|part| match &part.key {
            Key::Columns(columns) => columns.iter().any(|column| slots.contains(&(*column as usize))),
            Key::Computed(..) => true,
        })
    }

    /// The rows with this key, in the order in which they were filed, unless they are better found by their bounds.
    #[inline(always)]
    pub fn listed(&self, key: Probe<'_>) -> Option<impl Iterator<Item = u32>> {
        let bucket = self.buckets.get(key).copied().unwrap_or_default();
        (!bucket.positioned).then(|| self.links.iter(bucket.rows))
    }

    pub fn shares_key(&self, number: u32) -> bool {
        self.buckets[self.homes[number as usize]].len > 1
    }

    /// Offers every row with this key that lies within the bounds, and perhaps others of the key, until one is refused.
    #[inline]
    pub fn all(&self, key: &[Value], bounds: &[Value], offer: &mut impl FnMut(u32) -> bool) -> bool {
        match self.listed(Probe::Values(key)) {
            Some(mut rows) => rows.all(offer),
            None => self.all_within(key, bounds, offer),
        }
    }

    fn all_within(&self, key: &[Value], bounds: &[Value], offer: &mut dyn FnMut(u32) -> bool) -> bool {
        let bounds = bounds.chunks(2).map(Interval::between).collect::<Option<SmallVec<[_; 4]>>>();
        let Some((home, bounds)) = self.buckets.find(Probe::Values(key)).zip(bounds) else { return true };
        match &self.positions {
            Positions::None => true,
            Positions::Line(line) => line
                .range((home, bounds[0].low, 0)..=(home, bounds[0].high, u32::MAX))
                .all(|(.., number)| offer(*number)),
            Positions::Plane(space) => space.within(&bounds).all(offer),
            Positions::Rectangles(space) => space.within(&bounds).all(offer),
        }
    }
}

/// Calls `then` with the row's key. Such keys are chosen so that they cannot fault.
#[inline(always)]
pub(crate) fn with_shared_key<T>(shared: &SharedKey, row: &Row, then: impl FnOnce(Probe<'_>) -> T) -> T {
    #[inline(never)]
    fn compute(kernel: &Kernel, width: usize, params: &[Value], row: &Row) -> SmallVec<[Value; 4]> {
        let mut key = smallvec![Value::NULL; width];
        _ = kernel.run(&mut Frame { row: Some(row), out: &mut key, ..Frame::new(&NoHost, params) });
        key
    }
    match &shared.key {
        Key::Columns(slots) => then(Probe::of_columns(row.values(), slots)),
        Key::Computed(kernel, width) => then(Probe::Values(&compute(kernel, *width, &shared.params, row))),
    }
}

/// The row's value in each ranged dimension, if there are any and it has them all.
#[inline]
fn position_of(ranges: &SharedKey, row: &Row) -> Option<SmallVec<[Ordered; 4]>> {
    let coordinates =
        |values: Probe<'_>| (0..values.width()).map(|part| Ordered::new(values.part(part).as_f64()?)).collect();
    if ranges.key.width() == 0 { None } else { with_shared_key(ranges, row, coordinates) }
}

/// The row's value in the first ranged dimension, or else NaN.
pub(crate) fn coordinate_of(ranges: &SharedKey, row: &Row) -> f64 {
    position_of(ranges, row).map_or(f64::NAN, |position| position[0].get())
}

/// As [`coordinate_of`], but also NaN if it would have to be computed.
#[inline(always)]
pub(crate) fn stored_coordinate_of(ranges: &SharedKey, row: &Row) -> f64 {
    let Key::Columns(slots) = &ranges.key else { return f64::NAN };
    slots.first().and_then(|slot| row.values()[*slot as usize].as_f64()).unwrap_or(f64::NAN)
}

/// The distinct keys among an access's values that can match: past the first `nullable` parts, null equals nothing.
#[inline]
pub(crate) fn keys_of<'a>(access: &Access, values: &'a [Value], nullable: usize) -> impl Iterator<Item = &'a [Value]> {
    let width = access.shape.key.key.width();
    let key = move |alternative: usize| &values[alternative * width..][..width];
    let usable = move |alternative: &usize| {
        !key(*alternative)[nullable..].iter().any(Value::is_null)
            && (0..*alternative).all(|earlier| key(earlier) != key(*alternative))
    };
    (0..access.alternatives).filter(usable).map(key)
}
