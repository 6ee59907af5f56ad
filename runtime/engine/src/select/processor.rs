//! From entering and leaving rows to aggregates: `where` and `group by`.
//!
//! A delta goes through [`Pass::locate`], [`Pass::aggregate`] and [`Pass::release`]. Results are read between them.

use tickweir_compiler::plan::{Aggregation, Results};
use tickweir_vm::{Frame, Row, Value};

use super::groups::{Group, Groups};
use super::homes::Homes;
use super::ledger::{Ledger, Outcasts};
use super::results::Side;
use crate::input::Delta;
use crate::instance::{Cx, Faulted};
use crate::reclaim::Sweeps;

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
    pub(super) levels: Box<[Groups]>,
    ledger: Ledger,
    pub(super) outcasts: Outcasts,
    sweeps: Sweeps,
    pub(super) entering: Homes,
    pub(super) leaving: Homes,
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
    if plan.is_row_by_row() {
        return rows.into_iter().filter_map(|row| result_of_row(cx, plan, &row, other)).collect();
    }
    rows.retain(|row| cx.passes(plan.filter.as_ref(), row, other));
    let (mut processor, delta) = (Processor::new(plan), Delta { entering: rows, leaving: Vec::new() });
    let mut pass = Pass { filtered: true, ..processor.pass(cx, plan, other) };
    pass.absorb(&delta);
    pass.current(Some(&delta.entering))
}

/// For a plan that [goes row by row](Results::is_row_by_row).
#[inline]
pub(crate) fn result_of_row(cx: Cx<'_>, plan: &Results, row: &Row, other: &[Value]) -> Option<Row> {
    plan.filter.as_ref().is_none_or(|filter| cx.meets(filter, row, other)).then_some(())?;
    cx.select(&plan.levels[0].select, &plan.shape, Frame { row: Some(row), other, ..cx.frame() })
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

    /// Gives an entering row no part in the aggregates. An `outcast` is remembered until it leaves.
    fn turn_away(&mut self, row: &Row, position: usize, outcast: bool) {
        self.entering.exclude(position, self.levels.len());
        if outcast {
            self.outcasts.add(row);
        }
    }

    /// The result of an overall aggregate, as it stands.
    pub fn overall(&mut self, cx: Cx<'_>, plan: &Results, other: &[Value]) -> Option<Row> {
        self.pass(cx, plan, other).of_group(Place { level: 0, group: 0 }, Side::Entering).map(|outcome| outcome.row)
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
        self.filtered || self.plan.filter.as_ref().is_none_or(|filter| self.cx.meets(filter, row, self.other))
    }

    #[inline(always)]
    pub fn group(&mut self, place: Place) -> &mut Group {
        &mut self.state.levels[place.level].table[place.group]
    }

    /// Visits the groups that the current delta touches, the finest level first.
    #[inline(always)]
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
        if aggregation.reclaim.is_some() {
            self.reclaim(aggregation);
        }
        let levels = self.plan.levels.len();
        for (position, row) in delta.entering.iter().enumerate() {
            match (self.find_homes(row, Side::Entering), aggregation.saved) {
                (Ok(true), None) => {}
                (Ok(true), Some(width)) => self.state.ledger.open(row, self.state.entering.of(position, levels), width),
                (refused, _) => self.state.turn_away(row, position, refused.is_err() && aggregation.windowed),
            }
        }
        self.cx.site.leaving.set(true);
        for (position, row) in delta.leaving.iter().enumerate() {
            let housed = match aggregation.saved {
                _ if self.state.outcasts.remove(row) => false,
                None => self.find_homes(row, Side::Leaving).unwrap_or(false),
                Some(_) => self.recall_homes(row),
            };
            if !housed {
                self.state.leaving.exclude(position, levels);
            }
        }
        self.cx.site.leaving.set(false);
        // A window's forced update still gives the overall result.
        let is_forced = delta.is_empty() && (self.filtered || self.plan.filter.is_none());
        if is_forced && self.plan.is_one_row() {
            self.state.levels[0].touch(0).changed = true;
        }
    }

    /// Whether the row passes `where`, and so has groups.
    #[inline(always)]
    fn find_homes(&mut self, row: &Row, side: Side) -> Result<bool, Faulted> {
        if let Some(filter) = self.plan.filter.as_ref().filter(|_| !self.filtered)
            && !self.cx.try_meeting(filter, row, self.other)?
        {
            return Ok(false);
        }
        let Processor { levels, entering, leaving, .. } = &mut *self.state;
        let homes = if side == Side::Entering { entering } else { leaving };
        let is_read = if self.plan.per_group { self.plan.is_grouped() } else { side == Side::Entering };
        for (groups, level) in levels.iter_mut().zip(&self.plan.levels) {
            let group = groups.of(self.cx, level, row, self.other).ok_or(Faulted)?;
            groups.visit(group, self.cx.now(), is_read.then_some(row));
            homes.push(group);
        }
        Ok(true)
    }

    /// As `find_homes`, for a leaving row whose groups were noted as it entered.
    fn recall_homes(&mut self, row: &Row) -> bool {
        let Processor { levels, ledger, leaving, .. } = &mut *self.state;
        let Some(entry) = ledger.get(row) else { return false };
        for (groups, &group) in levels.iter_mut().zip(&entry.homes) {
            groups.visit(group, self.cx.now(), self.plan.per_group.then_some(row));
            leaving.push(group);
        }
        true
    }

    #[inline]
    pub fn aggregate(&mut self, delta: &Delta) {
        self.apply(delta, Side::Entering);
        self.apply(delta, Side::Leaving);
    }

    /// Adds the entering rows to their groups, or takes the leaving ones out.
    #[inline(always)]
    pub fn apply(&mut self, delta: &Delta, side: Side) {
        let Some(aggregation) = &self.plan.aggregation else { return };
        for (position, row) in side.of(delta).iter().enumerate() {
            match side {
                Side::Entering => self.enter(aggregation, row, position),
                Side::Leaving => self.leave(aggregation, row, position),
            }
        }
    }

    fn enter(&mut self, aggregation: &Aggregation, row: &Row, position: usize) {
        let cx = self.cx;
        let entered = self.change_groups(aggregation, row, (Side::Entering, position), |group, frame| {
            let entered = cx.run(&aggregation.enter, frame);
            group.rows += u64::from(entered);
            entered
        });
        if !entered {
            self.state.turn_away(row, position, aggregation.windowed);
            aggregation.saved.inspect(|_| self.state.ledger.close(row));
        }
    }

    fn leave(&mut self, aggregation: &Aggregation, row: &Row, position: usize) {
        // It entered in this very delta.
        if self.state.outcasts.remove(row) {
            self.state.leaving.exclude(position, self.plan.levels.len());
        }
        self.change_groups(aggregation, row, (Side::Leaving, position), |group, frame| {
            // An outer join may withdraw a row that it never gave, and whose inputs fault.
            let left = group.rows > 0 && aggregation.leave.run(frame).is_ok();
            group.rows -= u64::from(left);
            left
        });
        if aggregation.saved.is_some() {
            self.state.ledger.close(row);
        }
    }

    /// Whether `change` succeeds in each of a row's groups.
    #[inline(always)]
    fn change_groups(
        &mut self,
        aggregation: &Aggregation,
        row: &Row,
        (side, position): (Side, usize),
        change: impl Fn(&mut Group, &mut Frame<'_>) -> bool,
    ) -> bool {
        let (cx, Processor { levels, ledger, entering, leaving, .. }) = (self.cx, &mut *self.state);
        let homes = if side == Side::Entering { entering } else { leaving }.of(position, levels.len());
        let saved = aggregation.saved.and_then(|_| ledger.get(row)).map_or(&mut [][..], |entry| &mut entry.saved);
        for (groups, &group) in levels.iter_mut().zip(homes) {
            let table_row = table_row(cx, self.plan, groups, group);
            let other = table_row.as_ref().map_or(self.other, std::slice::from_ref);
            let (state, changing) = (Some(&mut groups.state), &mut groups.table[group]);
            if !change(changing, &mut Frame { row: Some(row), other, saved: &mut *saved, state, group, ..cx.frame() }) {
                return false;
            }
            changing.changed = true;
        }
        true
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
    fn reclaim(&mut self, aggregation: &Aggregation) {
        let Processor { levels, ledger, sweeps, .. } = &mut *self.state;
        let Some(oldest) = sweeps.due(self.cx, aggregation.reclaim.as_ref()) else { return };
        let is_idle = |group: &Group| group.last_touched < oldest && !group.claim.awaits_output();
        ledger.retain(|homes| !is_idle(&levels[0].table[homes[0]]));
        levels[0].reclaim(is_idle);
    }
}

/// Under `into table`, the group's row there, which is added if it is missing.
#[inline(always)]
pub(super) fn table_row(cx: Cx<'_>, plan: &Results, groups: &Groups, group: u32) -> Option<Value> {
    Some(cx.store(plan.into_table?).aggregation_row(groups.table.key(group)).into())
}
