//! The filter index, which finds who wants an event at a cost that follows the matches and not the number of filters.
//!
//! Each event type has a route. A route has a table for each distinct key that its filters test for equality, and each
//! bucket there holds the filters for one value. A large bucket also indexes its filters' first range.

use std::rc::Rc;

use slab::Slab;
use smallvec::SmallVec;
use tickweir_compiler::plan::{Filter, IndexShape, Key};
use tickweir_vm::{Kernel, Row, RowType, Value};

use super::Core;
use super::ranges::Ranges;
use crate::collections::{KeyTable, Ordered, Probe, keys_of, position_of, with_shared_key};
use crate::instance::{Cx, Instance, Port};

/// Up to this size, running each filter's kernel is quicker than searching their ranges.
const SCANNED_BUCKET_MAX: usize = 16;

/// The first of a filter's places. It has one for each value that its key may have.
#[derive(Default)]
pub(crate) struct FilterHandle(Option<u32>);

pub(super) struct Match {
    pub instance: Rc<Instance>,
    pub port: Port,
    pub serial: u64,
    /// The event as the supertype that the filter asked for.
    pub upcast: Option<Row>,
}

#[derive(Default)]
pub(crate) struct FilterIndex {
    routes: Slab<Route>,
    places: Slab<Place>,
    /// By place, for the entries of tables that have a range.
    bounds: Vec<(Ordered, Ordered)>,
    /// The lists of emptied buckets that had outgrown their inline space.
    spare_entries: Vec<Entries>,
    /// The instances of `update istream`, lowest priority first.
    updates: Vec<Rc<Instance>>,
}

pub(super) struct Route {
    ty: Rc<RowType>,
    /// A table without entries is reused for the next new key.
    tables: Vec<Table>,
}

struct Table {
    shape: IndexShape,
    buckets: KeyTable<Bucket>,
}

type Entries = SmallVec<[Entry; 1]>;

#[derive(Default)]
struct Bucket {
    entries: Entries,
    ranges: Option<Box<Ranges>>,
}

struct Entry {
    instance: Rc<Instance>,
    residual: Option<Kernel>,
    /// What the residual reads as `other`.
    other: Option<Row>,
    // The port, in two parts so that it packs with `place`.
    input: u32,
    token: u64,
    serial: u64,
    place: u32,
}

/// Where an entry is.
#[derive(Clone, Copy)]
struct Place {
    route: u32,
    table: u32,
    bucket: u32,
    position: u32,
    /// The filter's next place; the last names itself.
    next: u32,
}

impl FilterIndex {
    pub fn add_type(&mut self, ty: &Rc<RowType>) {
        ty.route.set(self.routes.insert(Route { ty: ty.clone(), tables: Vec::new() }) as u32);
    }

    pub fn remove_type(&mut self, ty: &Rc<RowType>) {
        self.routes.try_remove(ty.route.get() as usize);
    }

    #[inline]
    pub(super) fn route(&self, ty: &Rc<RowType>) -> Option<&Route> {
        self.routes.get(ty.route.get() as usize).filter(|route| Rc::ptr_eq(&route.ty, ty))
    }

    pub fn add_update(&mut self, instance: Rc<Instance>) {
        let priority = |instance: &Instance| instance.site.deployed.plan.annotations.priority;
        self.updates.insert(self.updates.partition_point(|earlier| priority(earlier) <= priority(&instance)), instance);
    }

    pub fn remove_update(&mut self, instance: &Rc<Instance>) {
        self.updates.retain(|other| !Rc::ptr_eq(other, instance));
    }

    #[inline]
    pub(super) fn has_updates(&self) -> bool {
        !self.updates.is_empty()
    }

    pub(super) fn updates(&self) -> impl Iterator<Item = &Rc<Instance>> {
        self.updates.iter()
    }

    fn insert(
        &mut self,
        filter: &Filter,
        key: &[Value],
        bounds: Option<(Ordered, Ordered)>,
        mut entry: Entry,
        handle: &mut FilterHandle,
    ) {
        let route = filter.ty.route.get();
        let tables = &mut self.routes[route as usize].tables;
        let wanted = &filter.access.shape;
        let table = tables.iter().position(|table| table.shape == *wanted).unwrap_or_else(|| {
            let fresh = Table { shape: wanted.clone(), buckets: KeyTable::default() };
            let idle = tables.iter().position(|table| table.buckets.is_empty()).unwrap_or(tables.len());
            tables.splice(idle..tables.len().min(idle + 1), [fresh]);
            idle
        });
        let buckets = &mut tables[table].buckets;
        let number = buckets.find_or_insert(Probe::Values(key), Bucket::default);
        let bucket = &mut buckets[number];
        let id = self.places.vacant_key() as u32;
        let (position, next) = (bucket.entries.len() as u32, handle.0.replace(id).unwrap_or(id));
        entry.place = self.places.insert(Place { route, table: table as u32, bucket: number, position, next }) as u32;
        if bucket.entries.len() == 1
            && !bucket.entries.spilled()
            && let Some(mut roomier) = self.spare_entries.pop()
        {
            roomier.append(&mut bucket.entries);
            bucket.entries = roomier;
        }
        bucket.entries.push(entry);
        let Some(bounds) = bounds else { return };
        self.bounds.resize(self.bounds.len().max(id as usize + 1), bounds);
        self.bounds[id as usize] = bounds;
        if bucket.ranges.is_some() || bucket.entries.len() > SCANNED_BUCKET_MAX {
            let unranged = if bucket.ranges.is_some() { bucket.entries.len() - 1 } else { 0 };
            let ranges = bucket.ranges.get_or_insert_default();
            for entry in &bucket.entries[unranged..] {
                ranges.insert(self.bounds[entry.place as usize], entry.place);
            }
        }
    }

    /// Gives the filter's next place.
    fn remove(&mut self, id: u32) -> Option<u32> {
        let place = self.places.remove(id as usize);
        let buckets = &mut self.routes[place.route as usize].tables[place.table as usize].buckets;
        let bucket = &mut buckets[place.bucket];
        bucket.entries.swap_remove(place.position as usize);
        if let Some(moved) = bucket.entries.get(place.position as usize) {
            self.places[moved.place as usize].position = place.position;
        }
        if let Some(ranges) = &mut bucket.ranges {
            ranges.remove(self.bounds[id as usize], id);
        }
        if bucket.entries.is_empty() {
            self.spare_entries.extend(Some(buckets.remove(place.bucket).entries).filter(Entries::spilled));
        }
        (place.next != id).then_some(place.next)
    }

    /// The match, where there cannot be more than one; otherwise `None`, and `collect` must be asked.
    // PERF: with no list to fill, sort and empty, this is the cheapest way to a statement.
    #[inline(always)]
    pub(super) fn sole_match(&self, core: &Core, route: &Route, row: &Row) -> Option<Option<(Rc<Instance>, Port)>> {
        let ([table], []) = (&route.tables[..], &route.ty.supertypes[..]) else { return None };
        let Some(bucket) = table.bucket(row) else { return Some(None) };
        let [entry] = &bucket.entries[..] else { return None };
        Some(entry.admits(core, row).then(|| (entry.instance.clone(), entry.port())))
    }

    /// The filters that take `row`, whether they ask for its type or for a supertype.
    #[inline]
    pub(super) fn collect(&self, core: &Core, route: &Route, row: &Row, matches: &mut Vec<Match>) {
        self.collect_exact(core, route, row, false, matches);
        if !route.ty.supertypes.is_empty() {
            self.collect_inherited(core, route, row, matches);
        }
    }

    #[inline(never)]
    fn collect_inherited(&self, core: &Core, route: &Route, row: &Row, matches: &mut Vec<Match>) {
        for ancestor in
            route.ty.supertypes.iter().filter_map(|ty| self.route(ty)).filter(|route| !route.tables.is_empty())
        {
            self.collect_exact(core, ancestor, &row.upcast(&ancestor.ty), true, matches);
        }
    }

    #[inline(always)]
    fn collect_exact(&self, core: &Core, route: &Route, row: &Row, upcast: bool, matches: &mut Vec<Match>) {
        for table in &route.tables {
            let Some(bucket) = table.bucket(row) else { continue };
            match &bucket.ranges {
                Some(ranges) => self
                    .offer_in_range(table, bucket, ranges, row, &mut |entry| entry.offer(core, row, upcast, matches)),
                None => {
                    for entry in &bucket.entries {
                        entry.offer(core, row, upcast, matches);
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn offer_in_range(
        &self,
        table: &Table,
        bucket: &Bucket,
        ranges: &Ranges,
        row: &Row,
        offer: &mut dyn FnMut(&Entry),
    ) {
        for id in position_of(&table.shape.ranges, row).into_iter().flat_map(|at| ranges.candidates(at[0])) {
            offer(&bucket.entries[self.places[id as usize].position as usize]);
        }
    }
}

impl Table {
    #[inline(always)]
    fn bucket(&self, row: &Row) -> Option<&Bucket> {
        match &self.shape.key.key {
            Key::Columns(slots) if slots.is_empty() => self.buckets.only(),
            Key::Columns(slots) => self.buckets.get(Probe::of_columns(row.values(), slots)),
            Key::Computed(..) => self.computed_bucket(row),
        }
    }

    #[inline(never)]
    fn computed_bucket(&self, row: &Row) -> Option<&Bucket> {
        with_shared_key(&self.shape.key, row, |key| self.buckets.get(key))
    }
}

impl Entry {
    #[inline(always)]
    fn admits(&self, core: &Core, row: &Row) -> bool {
        let Some(residual) = &self.residual else { return true };
        self.instance.cx(core).passes(Some(residual), row, self.other.as_ref().map_or(&[], Row::values))
    }

    #[inline(always)]
    fn offer(&self, core: &Core, row: &Row, upcast: bool, matches: &mut Vec<Match>) {
        if self.admits(core, row) {
            let (instance, upcast) = (self.instance.clone(), upcast.then(|| row.clone()));
            matches.push(Match { instance, port: self.port(), serial: self.serial, upcast });
        }
    }

    #[inline(always)]
    fn port(&self) -> Port {
        Port { input: self.input, token: self.token }
    }
}

impl Cx<'_> {
    /// Has the events that pass `filter` delivered to `port`, from the next one on. Its kernels read `other`.
    pub fn add_filter(self, filter: &Filter, other: Option<&Row>, port: Port) -> FilterHandle {
        let mut handle = FilterHandle::default();
        self.with_access_values(&filter.access, other.map_or(&[], Row::values), |values| {
            let bounds = Some(filter.access.bounds(values)).filter(|bounds| !bounds.is_empty()).map(Ordered::bounds);
            for key in keys_of(&filter.access, values, filter.context_keys).filter(|_| bounds != Some(None)) {
                let (residual, other) = (filter.residual.clone(), other.filter(|_| filter.residual.is_some()).cloned());
                let entry = Entry {
                    instance: self.instance(),
                    residual,
                    other,
                    input: port.input,
                    token: port.token,
                    serial: self.core.next_serial(),
                    place: 0,
                };
                self.core.filters.borrow_mut().insert(filter, key, bounds.flatten(), entry, &mut handle);
            }
        });
        handle
    }

    /// A match that was collected before this is still delivered, unless the whole instance stops.
    pub fn remove_filter(self, handle: FilterHandle) {
        let mut next = handle.0;
        while let Some(id) = next {
            next = self.core.filters.borrow_mut().remove(id);
        }
    }
}
