//! The filters of one key value. A few are tried one by one; many are found by their first range.

use std::cmp::Ordering;
use std::rc::Rc;

use slab::Slab;
use smallvec::SmallVec;
use tickweir_compiler::Settings;
use tickweir_compiler::plan::SharedKey;
use tickweir_vm::{Kernel, Row, Value};

use super::Core;
use crate::collections::{Interval, Ranges, coordinate_of};
use crate::instance::{Instance, Port};

/// Up to this many, trying each filter is quicker than searching their ranges.
pub(super) const SCANNED_MAX: usize = 16;

pub(super) const NO_SLOT: u16 = u16::MAX;

pub(super) type Entries = SmallVec<[Entry; 1]>;

#[derive(Default)]
pub(super) struct Bucket {
    entries: Entries,
    ranges: Option<Box<Ranges>>,
    /// Whether the entries are in the order of their turns, and trying each in its turn is as collecting all first.
    direct: bool,
}

pub(super) struct Entry {
    /// Of the table's first range.
    pub bounds: Interval,
    /// The slot that `bounds` are for, or else [`NO_SLOT`].
    pub ranged_slot: u16,
    pub residual: Option<Kernel>,
    /// What the residual reads as `other`.
    pub other: Option<Row>,
    pub instance: Rc<Instance>,
    // The port, in two parts so that it packs with `place`.
    pub input: u32,
    pub token: u64,
    pub serial: u64,
    pub place: u32,
    /// Whether it neither affects which other filters an event passes, nor is affected by the statements before it.
    pub calm: bool,
    pub part: Part,
}

/// How much of its instance's turn an entry of a direct bucket is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Whole,
    Early,
    Last,
}

/// Where an entry is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub route: u32,
    pub table: u32,
    pub bucket: u32,
    pub position: u32,
    /// The filter's next place; the last names itself.
    pub next: u32,
}

pub(super) struct Match {
    pub instance: Rc<Instance>,
    pub port: Port,
    pub serial: u64,
    /// The event as the supertype that the filter asked for.
    pub upcast: Option<Row>,
}

/// The order in which two filters take an event. Each is given by its instance, port and serial.
#[inline]
pub(super) fn precedence(settings: &Settings, a: (&Instance, Port, u64), b: (&Instance, Port, u64)) -> Ordering {
    let within_turn = |(instance, port, serial): (&Instance, Port, u64)| (instance.site.phase(port, settings), serial);
    if std::ptr::eq(a.0, b.0) { within_turn(a).cmp(&within_turn(b)) } else { a.0.site.order().cmp(&b.0.site.order()) }
}

impl Bucket {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn insert(&mut self, settings: &Settings, entry: Entry, places: &mut Slab<Place>, spares: &mut Vec<Entries>) {
        if self.entries.len() == 1
            && !self.entries.spilled()
            && let Some(mut roomier) = spares.pop()
        {
            roomier.append(&mut self.entries);
            self.entries = roomier;
        }
        places[entry.place as usize].position = self.entries.len() as u32;
        if self.ranges.is_none() && self.entries.len() >= SCANNED_MAX && entry.bounds != Interval::ALL {
            let ranges = self.ranges.insert(Box::default());
            self.entries.iter().for_each(|entry| ranges.insert(entry.bounds, entry.place));
        }
        if let Some(ranges) = &mut self.ranges {
            ranges.insert(entry.bounds, entry.place);
        }
        self.entries.push(entry);
        self.review(settings, places);
    }

    #[inline]
    pub fn remove(&mut self, settings: &Settings, position: u32, places: &mut Slab<Place>) {
        let entry = self.entries.swap_remove(position as usize);
        if let Some(moved) = self.entries.get(position as usize) {
            places[moved.place as usize].position = position;
        }
        if let Some(ranges) = &mut self.ranges {
            ranges.remove(entry.bounds, entry.place);
        }
        self.review(settings, places);
    }

    /// Its emptied list, if that is worth keeping.
    pub fn into_spare(self) -> Option<Entries> {
        Some(self.entries).filter(Entries::spilled)
    }

    #[inline]
    fn review(&mut self, settings: &Settings, places: &mut Slab<Place>) {
        self.direct = self.entries.len() <= SCANNED_MAX && self.entries.iter().all(|entry| entry.calm);
        if self.direct {
            self.put_in_order(settings, places);
        }
    }

    fn put_in_order(&mut self, settings: &Settings, places: &mut Slab<Place>) {
        self.entries.sort_unstable_by(|a, b| {
            precedence(settings, (&a.instance, a.port(), a.serial), (&b.instance, b.port(), b.serial))
        });
        (0..).zip(&self.entries).for_each(|(position, entry)| places[entry.place as usize].position = position);
        for turn in self.entries.chunk_by_mut(|a, b| Rc::ptr_eq(&a.instance, &b.instance)) {
            turn.iter_mut().for_each(|entry| entry.part = Part::Early);
            turn[turn.len() - 1].part = if turn.len() == 1 { Part::Whole } else { Part::Last };
        }
        // The results of a statement's partitions must be gathered into one batch.
        let are_partitions = |a: &Entry, b: &Entry| {
            a.part != Part::Early && Rc::ptr_eq(&a.instance.site.deployed, &b.instance.site.deployed)
        };
        self.direct = !self.entries.windows(2).any(|pair| are_partitions(&pair[0], &pair[1]));
    }

    /// Runs the statements that take `row`, unless the matches must first be collected.
    #[inline(always)]
    pub fn deliver_directly(&self, core: &Core, row: &Row) -> bool {
        if self.direct {
            for entry in self.entries.as_slice() {
                if entry.admits(core, row) {
                    entry.instance.take_event(core, entry.port(), row);
                } else if entry.part == Part::Whole {
                    continue;
                }
                if entry.instance.is_unsettled() && entry.part != Part::Early {
                    entry.instance.settle(core);
                }
            }
        }
        self.direct
    }

    /// Visits the entries whose filters `row` passes.
    #[inline(always)]
    pub fn each_admitting(
        &self,
        core: &Core,
        ranges: &SharedKey,
        places: &Slab<Place>,
        row: &Row,
        mut visit: impl FnMut(&Entry),
    ) {
        if let Some(tree) = &self.ranges {
            return self.each_in_range(core, tree, places, row, coordinate_of(ranges, row), &mut visit);
        }
        for entry in self.entries.as_slice() {
            if entry.admits(core, row) {
                visit(entry);
            }
        }
    }

    #[inline(never)]
    fn each_in_range(
        &self,
        core: &Core,
        tree: &Ranges,
        places: &Slab<Place>,
        row: &Row,
        x: f64,
        visit: &mut dyn FnMut(&Entry),
    ) {
        let candidates = tree.candidates(x).map(|id| &self.entries[places[id as usize].position as usize]);
        candidates.filter(|entry| entry.admits(core, row)).for_each(visit);
    }
}

impl Entry {
    #[inline(always)]
    fn admits(&self, core: &Core, row: &Row) -> bool {
        let Some(residual) = &self.residual else { return true };
        let ranged = row.values().get(usize::from(self.ranged_slot)).filter(|_| self.ranged_slot != NO_SLOT);
        !ranged.and_then(Value::as_f64).is_some_and(|x| self.bounds.excludes(x))
            && self.instance.cx(core).meets(residual, row, self.other.as_ref().map_or(&[], Row::values))
    }

    #[inline(always)]
    pub fn matched(&self, upcast: Option<Row>) -> Match {
        Match { instance: self.instance.clone(), port: self.port(), serial: self.serial, upcast }
    }

    #[inline(always)]
    fn port(&self) -> Port {
        Port { input: self.input, token: self.token }
    }
}
