//! From rows and aggregates to results: `having` and the select list.

use hashbrown::HashSet;
use tickweir_vm::{Frame, Row};

use super::groups::Groups;
use super::outcomes::{Outcome, Outcomes, arranged};
use super::processor::{Pass, Place, table_row};
use crate::input::Delta;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Entering,
    Leaving,
}

impl Side {
    #[inline]
    pub fn of(self, delta: &Delta) -> &[Row] {
        if self == Side::Entering { &delta.entering } else { &delta.leaving }
    }
}

impl Pass<'_> {
    /// Updates the aggregates, and adds the delta's results to `out`.
    #[inline]
    pub fn process(&mut self, delta: &Delta, out: &mut Outcomes) {
        self.locate(delta);
        if self.plan.per_group {
            if self.plan.leaving {
                self.each_touched(|this, place| out.add(Side::Leaving, this.of_group(place, Side::Leaving)));
            }
            self.aggregate(delta);
            self.each_touched(|this, place| {
                if this.group(place).changed {
                    out.add(Side::Entering, this.of_group(place, Side::Entering));
                }
            });
        } else {
            self.aggregate(delta);
            self.each_row_outcome(delta, Side::Entering, |_, _, outcome| out.add(Side::Entering, outcome));
            self.each_row_outcome(delta, Side::Leaving, |_, _, outcome| out.add(Side::Leaving, outcome));
        }
        self.release();
    }

    /// Visits each row of one side that passes `where`, with its group and its result, unless none is wanted.
    #[inline(always)]
    pub fn each_row_outcome(
        &mut self,
        delta: &Delta,
        side: Side,
        mut visit: impl FnMut(&mut Self, Place, Option<Outcome>),
    ) {
        if side == Side::Leaving && !self.plan.leaving {
            return;
        }
        for (position, row) in side.of(delta).iter().enumerate() {
            let group = match self.plan.aggregation {
                Some(_) => self.homes_of(side, position).first().copied(),
                None => self.admits(row).then_some(0),
            };
            if let Some(place) = group.map(|group| Place { level: 0, group }) {
                let outcome = self.of_row(place, Some(row), side);
                visit(self, place, outcome);
            }
        }
    }

    /// The groups of a row of the current delta.
    #[inline]
    pub fn homes_of(&self, side: Side, position: usize) -> &[u32] {
        let homes = if side == Side::Entering { &self.state.entering } else { &self.state.leaving };
        homes.of(position, self.state.levels.len())
    }

    #[inline(always)]
    pub fn of_group(&mut self, place: Place, side: Side) -> Option<Outcome> {
        self.of_row(place, None, side)
    }

    /// `None` if `having` refuses it. Without a row, the group's example stands in. Without aggregation, every row's
    /// place is the first.
    #[inline(never)]
    pub fn of_row(&mut self, Place { level, group }: Place, row: Option<&Row>, side: Side) -> Option<Outcome> {
        let (cx, kernels, groups) = (self.cx, &self.plan.levels[level], self.state.levels.get_mut(level));
        let table_row = groups.as_ref().and_then(|groups| table_row(cx, self.plan, groups, group));
        let other = table_row.as_ref().map_or(self.other, std::slice::from_ref);
        let (row, mut state) = match groups {
            Some(Groups { table, state, .. }) => (row.or_else(|| table[group].example.as_ref()), Some(state)),
            None => (row, None),
        };
        let was_leaving = cx.site.leaving.replace(side == Side::Leaving);
        let frame = Frame { row, other, state: state.as_deref_mut(), group, ..cx.frame() };
        let outcome = match (cx.select(&kernels.select, &self.plan.shape, frame), &kernels.sort_key) {
            (Some(result), Some((kernel, shape))) => {
                let sort_key = cx.select(kernel, shape, Frame { row, other, state, group, ..cx.frame() });
                sort_key.is_some().then(|| Outcome { row: result, sort_key })
            }
            (result, _) => result.map(|row| Outcome { row, sort_key: None }),
        };
        cx.site.leaving.set(was_leaving);
        outcome
    }

    /// The results as they stand, for the rows that the source holds, or without those, for every group.
    pub fn current(&mut self, rows: Option<&[Row]>) -> Vec<Row> {
        let (plan, mut outcomes) = (self.plan, Vec::new());
        let unwindowed = plan.aggregation.as_ref().is_some_and(|aggregation| !aggregation.windowed);
        for (level, kernels) in plan.levels.iter().enumerate() {
            let keyed = kernels.key.is_some();
            match rows.filter(|_| !plan.per_group || (plan.is_grouped() && !unwindowed)) {
                Some(rows) => self.current_of_rows(level, rows, &mut outcomes),
                None => {
                    self.state.levels[level].touch_where(|group| group.rows > 0 || !keyed);
                    self.each_touched(|this, place| outcomes.extend(this.of_group(place, Side::Entering)));
                }
            }
            self.release();
        }
        arranged(self.cx, plan, &mut outcomes).collect()
    }

    fn current_of_rows(&mut self, level: usize, rows: &[Row], outcomes: &mut Vec<Outcome>) {
        let mut seen = HashSet::new();
        for row in rows {
            if self.state.outcasts.has(row) || !self.admits(row) {
                continue;
            }
            let group = self.state.levels.get_mut(level).map_or(Some(0), |groups| {
                groups.of(self.cx, &self.plan.levels[level], row, self.other).inspect(|group| _ = groups.touch(*group))
            });
            if let Some(group) = group.filter(|group| !self.plan.per_group || seen.insert(*group)) {
                outcomes.extend(self.of_row(Place { level, group }, Some(row), Side::Entering));
            }
        }
    }
}
