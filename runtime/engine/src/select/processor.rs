//! From entering and leaving rows to aggregates: `where` and `group by`.
//!
//! A delta goes through [`Pass::locate`], [`Pass::aggregate`] and [`Pass::release`]. Results are read between them.

use smallvec::SmallVec;
use tickweir_compiler::plan::{Aggregation, Results};
use tickweir_vm::{Frame, Row, Value};

use super::groups::{Group, Groups};
use super::ledger::{Ledger, Outcasts};
use super::results::Side;
use crate::input::Delta;
use crate::instance::Cx;
use crate::reclaim::Sweeps;

/// A row's group in each level; none if the row has no part in the aggregates.
pub(super) type Homes = SmallVec<[u32; 2]>;

/// A group of one level.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub level: usize,
    pub group: u32,
}

/// The state behind a [`Results`] plan.
#[derive(Default)]
pub(crate) struct Processor {
    /// For each level; none without aggregation.
    pub(super) levels: SmallVec<[Groups; 1]>,
    ledger: Ledger,
    pub(super) outcasts: Outcasts,
    sweeps: Sweeps,
    /// For each row of the current delta.
    pub(super) entering: Vec<Homes>,
    pub(super) leaving: Vec<Homes>,
}

/// A processor, with all that it needs in order to run.
pub(super) struct Pass<'a> {
    pub cx: Cx<'a>,
    pub plan: &'a Results,
    pub other: &'a [Value],
    pub state: &'a mut Processor,
    /// Whether the rows that it is given have been through `where`.
    pub filtered: bool,
}

/// The results of exactly these rows, with aggregates of their own.
pub(crate) fn results_over(cx: Cx<'_>, plan: &Results, mut rows: Vec<Row>, other: &[Value]) -> Vec<Row> {
    rows.retain(|row| cx.passes(plan.filter.as_ref(), row, other));
    let (mut processor, delta) = (Processor::new(plan), Delta { entering: rows, leaving: Vec::new() });
    let mut pass = Pass { filtered: true, ..processor.pass(cx, plan, other) };
    pass.absorb(&delta);
    pass.current(Some(&delta.entering))
}

impl Processor {
    pub fn new(plan: &Results) -> Self {
        let levels = plan
            .aggregation
            .iter()
            .flat_map(|aggregation| plan.levels.iter().map(|level| Groups::new(aggregation, level)));
        Self { levels: levels.collect(), ..Self::default() }
    }

    #[inline]
    pub(super) fn pass<'a>(&'a mut self, cx: Cx<'a>, plan: &'a Results, other: &'a [Value]) -> Pass<'a> {
        Pass { cx, plan, other, state: self, filtered: false }
    }

    /// Updates the aggregates without computing results.
    pub fn absorb(&mut self, cx: Cx<'_>, plan: &Results, delta: &Delta, other: &[Value]) {
        self.pass(cx, plan, other).absorb(delta);
    }

    /// Whether any row has entered a group and not left it.
    pub fn has_rows(&self) -> bool {
        self.levels.iter().flat_map(|groups| groups.table.iter()).any(|(_, group)| group.rows > 0)
    }

    /// The results as they stand, for the rows that the source holds, or without those, for every group.
    pub fn current(&mut self, cx: Cx<'_>, plan: &Results, rows: Option<&[Row]>, other: &[Value]) -> Vec<Row> {
        self.pass(cx, plan, other).current(rows)
    }
}

impl Pass<'_> {
    pub fn absorb(&mut self, delta: &Delta) {
        self.locate(delta);
        self.aggregate(delta);
        self.release();
    }

    #[inline]
    pub fn admits(&self, row: &Row) -> bool {
        self.filtered || self.cx.passes(self.plan.filter.as_ref(), row, self.other)
    }

    #[inline]
    pub fn group(&mut self, place: Place) -> &mut Group {
        &mut self.state.levels[place.level].table[place.group]
    }

    /// Visits the groups that the current delta touches, the finest level first.
    #[inline]
    pub fn each_touched(&mut self, mut visit: impl FnMut(&mut Self, Place)) {
        for level in 0..self.state.levels.len() {
            for position in 0..self.state.levels[level].touched.len() {
                visit(self, Place { level, group: self.state.levels[level].touched[position] });
            }
        }
    }

    /// Finds each row's groups.
    pub fn locate(&mut self, delta: &Delta) {
        let Some(aggregation) = &self.plan.aggregation else { return };
        if aggregation.starts_anew {
            self.state.levels.iter_mut().for_each(|groups| groups.empty(aggregation));
            self.release();
        }
        self.reclaim(aggregation);
        for row in &delta.entering {
            let homes = self.homes(row).unwrap_or_else(|| {
                aggregation.windowed.then(|| self.state.outcasts.add(row));
                Homes::new()
            });
            if let Some(width) = aggregation.saved.filter(|_| !homes.is_empty()) {
                self.state.ledger.open(row, &homes, width);
            }
            self.touch(&homes, Some(row));
            self.state.entering.push(homes);
        }
        self.cx.site.leaving.set(true);
        for row in &delta.leaving {
            let homes = match aggregation.saved {
                _ if self.state.outcasts.remove(row) => Homes::new(),
                None => self.homes(row).unwrap_or_default(),
                Some(_) => self.state.ledger.get(row).map(|entry| entry.homes.clone()).unwrap_or_default(),
            };
            self.touch(&homes, self.plan.per_group.then_some(row));
            self.state.leaving.push(homes);
        }
        self.cx.site.leaving.set(false);
        // A window's forced update, or a unidirectional row without partners, still gives the overall result.
        let is_forced = delta.is_empty() && (self.filtered || self.plan.filter.is_none());
        if (is_forced || aggregation.starts_anew) && self.plan.is_one_row() {
            self.state.levels[0].touch(0).changed = true;
        }
    }

    /// `None` after a fault.
    #[inline]
    fn homes(&mut self, row: &Row) -> Option<Homes> {
        if let Some(filter) = self.plan.filter.as_ref().filter(|_| !self.filtered) {
            let passed = filter.run(&mut Frame { row: Some(row), other: self.other, ..self.cx.frame() });
            if !passed.map_err(|fault| self.cx.fail(fault)).ok()? {
                return Some(Homes::new());
            }
        }
        let levels = self.state.levels.iter_mut().zip(&self.plan.levels);
        levels.map(|(groups, level)| groups.of(self.cx, level, row, self.other)).collect()
    }

    #[inline]
    fn touch(&mut self, homes: &Homes, example: Option<&Row>) {
        for (groups, home) in self.state.levels.iter_mut().zip(homes) {
            let group = groups.touch(*home);
            group.last_touched = self.cx.now();
            if example.is_some() {
                group.example = example.cloned();
            }
        }
    }

    #[inline]
    pub fn aggregate(&mut self, delta: &Delta) {
        self.apply(delta, Side::Entering);
        self.apply(delta, Side::Leaving);
    }

    /// Adds the entering rows to their groups, or takes the leaving ones out.
    #[inline]
    pub fn apply(&mut self, delta: &Delta, side: Side) {
        let (cx, plan, Processor { levels, ledger, outcasts, entering, leaving, .. }) =
            (self.cx, self.plan, &mut *self.state);
        let Some(aggregation) = &plan.aggregation else { return };
        let enters = side == Side::Entering;
        for (row, homes) in side.of(delta).iter().zip(if enters { entering } else { leaving }) {
            // It entered in this very delta.
            if !enters && outcasts.remove(row) {
                homes.clear();
            }
            let saved = aggregation.saved.and_then(|_| ledger.get(row)).map_or(&mut [][..], |entry| &mut entry.saved);
            let applied = levels.iter_mut().zip(&*homes).all(|(groups, &group)| {
                let table_row = table_row(cx, plan, groups, group);
                let other = table_row.as_ref().map_or(self.other, std::slice::from_ref);
                let state = Some(&mut groups.state);
                let mut frame = Frame { row: Some(row), other, saved: &mut *saved, state, group, ..cx.frame() };
                let group = &mut groups.table[group];
                let applied = match side {
                    Side::Entering => cx.run(&aggregation.enter, &mut frame),
                    // An outer join may withdraw a row that it never gave, and whose inputs fault.
                    Side::Leaving => group.rows > 0 && aggregation.leave.run(&mut frame).is_ok(),
                };
                if applied {
                    (group.rows, group.changed) = (if enters { group.rows + 1 } else { group.rows - 1 }, true);
                }
                applied
            });
            if enters && !applied {
                homes.clear();
                aggregation.windowed.then(|| outcasts.add(row));
            }
            if aggregation.saved.is_some() && !(enters && applied) {
                ledger.close(row);
            }
        }
    }

    #[inline]
    pub fn release(&mut self) {
        let Some(aggregation) = &self.plan.aggregation else { return };
        let levels = self.state.levels.iter_mut().zip(&self.plan.levels);
        levels.for_each(|(groups, level)| groups.release(aggregation, level));
        self.state.entering.clear();
        self.state.leaving.clear();
    }

    /// Drops the groups that have been idle for longer than the hint allows.
    #[inline]
    fn reclaim(&mut self, aggregation: &Aggregation) {
        let Processor { levels, ledger, sweeps, .. } = &mut *self.state;
        let Some(oldest) = sweeps.due(self.cx, aggregation.reclaim.as_ref()) else { return };
        let is_idle = |group: &Group| group.last_touched < oldest && !group.claim.awaits_output();
        ledger.retain(|homes| !is_idle(&levels[0].table[homes[0]]));
        levels[0].reclaim(is_idle);
    }
}

/// Under `into table`, the group's row there, which is added if it is missing.
#[inline]
pub(super) fn table_row(cx: Cx<'_>, plan: &Results, groups: &Groups, group: u32) -> Option<Value> {
    Some(cx.store(plan.into_table?).aggregation_row(groups.table.key(group)).into())
}
