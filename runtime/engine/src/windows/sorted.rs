//! Windows that keep their rows in the order of a key: `#sort`, `#rank`, `#time_order` and `#timetolive`.

use std::rc::Rc;

use smallvec::SmallVec;
use tickweir_compiler::plan::{Previous, Sort};
use tickweir_vm::{Kernel, Period, Ranked, Row, Value};

use super::ranking::Ranking;
use super::unique::remove_keyed;
use super::{Window, timestamp_of};
use crate::collections::{KeyTable, Probe};
use crate::input::Updates;
use crate::instance::Cx;

type SortKey = SmallVec<[Ranked; 2]>;

/// `#sort` and `#rank`. Among equals, `#sort` lists the newest first and `#rank` the oldest; both drop the oldest.
pub(super) struct Sorted {
    plan: Rc<Sort>,
    length: usize,
    rows: Ranking<SortKey>,
    /// For `#rank`, the row of each unique key.
    holders: KeyTable<Row>,
}

impl Sorted {
    pub fn new(plan: &Rc<Sort>, length: usize) -> Self {
        Self { plan: plan.clone(), length, rows: Ranking::new(plan.unique.is_none()), holders: KeyTable::default() }
    }

    fn sort_key(&self, cx: Cx<'_>, row: &Row) -> Option<SortKey> {
        let descending = &self.plan.descending;
        cx.with_key(&self.plan.key, row, &[], |key| match key {
            Probe::Values(values) => Ranked::key(values, descending),
            Probe::Columns(values, slots) => Ranked::key(slots.iter().map(|slot| &values[*slot as usize]), descending),
        })
    }

    /// Gives the row its unique key, if it has one, and moves that key's last row to `displaced`. `None` if it faults.
    fn claim_key(&mut self, cx: Cx<'_>, row: &Row, displaced: &mut Vec<Row>) -> Option<()> {
        let Some(unique) = &self.plan.unique else { return Some(()) };
        cx.with_key(unique, row, &[], |key| match self.holders.find(key) {
            Some(number) => {
                displaced.extend(self.rows.remove(&std::mem::replace(&mut self.holders[number], row.clone())))
            }
            None => _ = self.holders.insert(key, row.clone()),
        })
    }

    fn release_key(&mut self, cx: Cx<'_>, row: Row) -> Row {
        if let Some(unique) = &self.plan.unique {
            remove_keyed(cx, unique, &mut self.holders, &row);
        }
        row
    }
}

impl Window for Sorted {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        for row in leaving {
            delta.leaving.extend(self.rows.remove(row).map(|row| self.release_key(cx, row)));
        }
        for row in entering {
            if let Some(key) = self.sort_key(cx, row)
                && self.claim_key(cx, row, &mut delta.leaving).is_some()
            {
                self.rows.insert(key, row.clone());
                delta.entering.push(row.clone());
            }
        }
        while self.rows.len() > self.length {
            delta.leaving.extend(self.rows.pop_worst().map(|row| self.release_key(cx, row)));
        }
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}

/// A row leaves a period after its own timestamp, and at once if that time has passed.
pub(super) struct TimeOrder {
    timestamp: Kernel,
    period: Period,
    rows: Ranking<i64>,
}

impl TimeOrder {
    pub fn new(timestamp: &Kernel, period: Period) -> Self {
        Self { timestamp: timestamp.clone(), period, rows: Ranking::new(false) }
    }
}

impl Window for TimeOrder {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        delta.leaving.extend(leaving.iter().filter_map(|row| self.rows.remove(row)));
        for row in entering {
            let Some(time) = timestamp_of(cx, &self.timestamp, row) else { continue };
            delta.entering.push(row.clone());
            if self.period.after(time) <= cx.now() {
                delta.leaving.push(row.clone());
            } else {
                self.rows.insert(time, row.clone());
            }
        }
        out.retract_if_empty();
    }

    fn deadline(&self) -> Option<i64> {
        self.rows.first_key().map(|time| self.period.after(*time))
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        let delta = out.post();
        while super::is_due(self, cx) {
            delta.leaving.extend(self.rows.pop_first());
        }
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}
