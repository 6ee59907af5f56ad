//! The filter index, which finds who wants an event at a cost that follows the matches and not the number of filters.
//!
//! Each event type has a route. A route has a table for each distinct key that its filters test for equality, and each
//! bucket there holds the filters for one value.

use std::rc::Rc;

use slab::Slab;
use tickweir_compiler::Settings;
use tickweir_compiler::plan::{Filter, IndexShape, Key};
use tickweir_vm::{Row, RowType, Value};

use super::Core;
use super::bucket::{Bucket, Entries, Entry, Match, NO_SLOT, Part, Place, SCANNED_MAX};
use crate::collections::{Interval, KeyTable, Probe, keys_of, with_shared_key};
use crate::instance::{Cx, Instance, Port};

/// The first of a filter's places. It has one for each value that its key may have.
#[derive(Default)]
pub(crate) struct FilterHandle(Option<u32>);

#[derive(Default)]
pub(crate) struct FilterIndex {
    routes: Slab<Route>,
    places: Slab<Place>,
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
    /// Filters without a range share the table of any with their key.
    shape: IndexShape,
    buckets: KeyTable<Bucket>,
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

    fn insert(&mut self, settings: &Settings, filter: &Filter, key: &[Value], entry: Entry, handle: &mut FilterHandle) {
        let route = filter.ty.route.get();
        let table = self.routes[route as usize].table_for(&filter.access.shape);
        let buckets = &mut self.routes[route as usize].tables[table].buckets;
        let bucket = buckets.find_or_insert(Probe::Values(key), Bucket::default);
        let id = self.places.vacant_key() as u32;
        let next = handle.0.replace(id).unwrap_or(id);
        self.places.insert(Place { route, table: table as u32, bucket, position: 0, next });
        buckets[bucket].insert(settings, Entry { place: id, ..entry }, &mut self.places, &mut self.spare_entries);
    }

    /// Gives the filter's next place.
    fn remove(&mut self, settings: &Settings, id: u32) -> Option<u32> {
        let place = self.places.remove(id as usize);
        let buckets = &mut self.routes[place.route as usize].tables[place.table as usize].buckets;
        buckets[place.bucket].remove(settings, place.position, &mut self.places);
        if buckets[place.bucket].len() == 0 {
            self.spare_entries.extend(buckets.remove(place.bucket).into_spare());
        }
        (place.next != id).then_some(place.next)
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
            if let Some(bucket) = table.bucket(row) {
                bucket.each_admitting(core, &table.shape.ranges, &self.places, row, |entry| {
                    matches.push(entry.matched(upcast.then(|| row.clone())));
                });
            }
        }
    }
}

impl Route {
    /// Runs the statements that take `row`, unless its matches must first be collected.
    // PERF: with no list to fill, sort and empty, this is the cheapest way to a statement.
    #[inline(always)]
    pub fn deliver_directly(&self, core: &Core, row: &Row) -> bool {
        let ([table], []) = (&self.tables[..], &self.ty.supertypes[..]) else { return false };
        table.bucket(row).is_none_or(|bucket| bucket.deliver_directly(core, row))
    }

    #[inline]
    fn table_for(&mut self, wanted: &IndexShape) -> usize {
        let has_range = |shape: &IndexShape| shape.ranges.key.width() > 0;
        let fits = |Table { shape, .. }: &Table| {
            shape.key == wanted.key && (!has_range(shape) || !has_range(wanted) || shape.ranges == wanted.ranges)
        };
        let Some(table) = self.tables.iter().position(fits) else { return self.add_table(wanted) };
        if has_range(wanted) && !has_range(&self.tables[table].shape) {
            self.tables[table].shape = wanted.clone();
        }
        table
    }

    #[cold]
    fn add_table(&mut self, shape: &IndexShape) -> usize {
        let idle = self.tables.iter().position(|table| table.buckets.is_empty()).unwrap_or(self.tables.len());
        let fresh = Table { shape: shape.clone(), buckets: KeyTable::default() };
        self.tables.splice(idle..self.tables.len().min(idle + 1), [fresh]);
        idle
    }
}

impl Table {
    #[inline(always)]
    fn bucket(&self, row: &Row) -> Option<&Bucket> {
        match &self.shape.key.key {
            Key::Columns(slots) => match **slots {
                [] => self.buckets.only(),
                [only] => self.buckets.branch_to(&row.values()[only as usize]),
                _ => self.buckets.get(Probe::Columns(row.values(), slots)),
            },
            Key::Computed(..) => self.computed_bucket(row),
        }
    }

    #[inline(never)]
    fn computed_bucket(&self, row: &Row) -> Option<&Bucket> {
        with_shared_key(&self.shape.key, row, |key| self.buckets.get(key))
    }
}

impl Cx<'_> {
    /// Has the events that pass `filter` delivered to `port`, from the next one on. The port must not then add or
    /// remove filters.
    pub fn add_filter(self, filter: &Filter, port: Port) -> FilterHandle {
        self.file(filter, None, port, !filter.asks && !self.site.deployed.drops)
    }

    /// As `add_filter`, for a port that may add and remove filters when it gets an event. The kernels read `other`.
    pub fn add_restless_filter(self, filter: &Filter, other: Option<&Row>, port: Port) -> FilterHandle {
        self.file(filter, other, port, false)
    }

    fn file(self, filter: &Filter, other: Option<&Row>, port: Port, calm: bool) -> FilterHandle {
        let ranged_slot = match &filter.access.shape.ranges.key {
            Key::Columns(slots) => slots.first().and_then(|slot| u16::try_from(*slot).ok()).unwrap_or(NO_SLOT),
            Key::Computed(..) => NO_SLOT,
        };
        let mut handle = FilterHandle::default();
        self.with_access_values(&filter.access, other.map_or(&[], Row::values), |values| {
            let Some(bounds) = Interval::between(filter.access.bounds(values)) else { return };
            for key in keys_of(&filter.access, values, filter.context_keys) {
                let entry = Entry {
                    bounds,
                    ranged_slot,
                    residual: filter.residual.clone(),
                    other: other.filter(|_| filter.residual.is_some()).cloned(),
                    instance: self.instance(),
                    input: port.input,
                    token: port.token,
                    serial: self.core.next_serial(),
                    place: 0,
                    calm,
                    part: Part::Whole,
                };
                self.core.filters.borrow_mut().insert(&self.core.settings, filter, key, entry, &mut handle);
            }
        });
        handle
    }

    /// Whether a filter shares its events with many others.
    pub fn is_crowded(self, handle: &FilterHandle) -> bool {
        let index = self.core.filters.borrow();
        handle.0.map(|id| index.places[id as usize]).is_some_and(|place| {
            index.routes[place.route as usize].tables[place.table as usize].buckets[place.bucket].len() > SCANNED_MAX
        })
    }

    /// A match that was collected before this is still delivered, unless the whole instance stops.
    pub fn remove_filter(self, handle: FilterHandle) {
        let mut next = handle.0;
        while let Some(id) = next {
            next = self.core.filters.borrow_mut().remove(&self.core.settings, id);
        }
    }
}
