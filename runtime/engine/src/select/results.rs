//! From entering and leaving rows to results: `where`, aggregation, `having`, the select list, `order by` and `limit`.

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{Aggregation, Results};
use tickweir_vm::{Frame, Row, Value};

use super::groups::Groups;
use crate::input::Delta;
use crate::instance::Cx;

/// A result, and what it is ordered by.
pub(crate) struct Outcome {
    pub row: Row,
    pub sort_key: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct Outcomes {
    pub entering: Vec<Outcome>,
    pub leaving: Vec<Outcome>,
}

impl Outcomes {
    /// Applies `order by`, `distinct` and `limit`, and moves the rows to `batch`.
    #[inline]
    pub fn finish_into(&mut self, cx: Cx<'_>, plan: &Results, batch: &mut Delta) {
        finish(cx, plan, &mut self.entering, &mut batch.entering);
        finish(cx, plan, &mut self.leaving, &mut batch.leaving);
    }
}

#[inline]
fn finish(cx: Cx<'_>, plan: &Results, outcomes: &mut Vec<Outcome>, rows: &mut Vec<Row>) {
    if !plan.order.is_empty() {
        outcomes.sort_by(|a, b| {
            let parts = a.sort_key.iter().zip(&b.sort_key).zip(&plan.order);
            let mut orders = parts.map(|((a, b), descending)| if *descending { b.compare(a) } else { a.compare(b) });
            orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        });
    }
    if plan.distinct {
        let mut seen = HashSet::new();
        outcomes.retain(|outcome| seen.insert(Value::from(outcome.row.clone())));
    }
    if let Some(limit) = &plan.limit {
        // A count that is null or negative is no limit.
        let amount = |scalar| usize::try_from(cx.scalar(scalar, &[]).as_i64()?).ok();
        outcomes.drain(..limit.offset.as_ref().and_then(amount).unwrap_or(0).min(outcomes.len()));
        outcomes.truncate(amount(&limit.count).unwrap_or(usize::MAX));
    }
    rows.extend(outcomes.drain(..).map(|outcome| outcome.row));
}

/// A row's group in each level.
type Homes = SmallVec<[u32; 2]>;

/// The state behind a [`Results`] plan.
#[derive(Default)]
pub(crate) struct Processor {
    /// For each level; none without aggregation.
    levels: SmallVec<[Groups; 1]>,
    /// What each row added, where that cannot be computed again. The row is held so that its identity stays its own.
    added: HashMap<SmallVec<[usize; 2]>, (Row, Homes, Box<[Value]>)>,
    next_sweep: Option<i64>,
    entering: Vec<Homes>,
    leaving: Vec<Homes>,
}

/// The results of exactly these rows, with aggregates of their own.
pub(crate) fn results_over(cx: Cx<'_>, plan: &Results, rows: Vec<Row>, other: &[Value]) -> Vec<Row> {
    let (mut processor, delta) = (Processor::new(plan), Delta { entering: rows, leaving: Vec::new() });
    processor.absorb(cx, plan, &delta, other);
    processor.current(cx, plan, Some(&delta.entering), other)
}

/// A join makes its tuples anew when they leave, so a tuple is known by its parts.
fn identity(row: &Row) -> SmallVec<[usize; 2]> {
    match row.ty().columns.first() {
        Some(column) if column.name.is_empty() => {
            row.values().iter().map(|part| part.as_row().map_or(0, Row::identity)).collect()
        }
        _ => smallvec![row.identity()],
    }
}

impl Processor {
    pub fn new(plan: &Results) -> Self {
        let levels = plan
            .aggregation
            .iter()
            .flat_map(|aggregation| plan.levels.iter().map(|level| Groups::new(aggregation, level)));
        Self { levels: levels.collect(), ..Self::default() }
    }

    /// Updates the aggregates, and adds the delta's results to `out`.
    pub fn process(&mut self, cx: Cx<'_>, plan: &Results, delta: &Delta, out: &mut Outcomes) {
        let Some(aggregation) = &plan.aggregation else {
            for (rows, leaving, out) in
                [(&delta.leaving, true, &mut out.leaving), (&delta.entering, false, &mut out.entering)]
            {
                cx.site.leaving.set(leaving);
                let rows =
                    rows.iter().filter(|row| (plan.leaving || !leaving) && cx.passes(plan.filter.as_ref(), row, &[]));
                out.extend(rows.filter_map(|row| self.outcome(cx, plan, 0, None, Some(row), &[])));
            }
            return;
        };
        self.locate(cx, plan, aggregation, delta, &[]);
        if plan.per_group && plan.leaving {
            cx.site.leaving.set(true);
            self.touched_outcomes(cx, plan, &mut out.leaving);
        }
        self.aggregate(cx, plan, aggregation, delta, &[]);
        if !plan.per_group && plan.leaving {
            cx.site.leaving.set(true);
            self.row_outcomes(cx, plan, &delta.leaving, true, &mut out.leaving);
        }
        cx.site.leaving.set(false);
        if plan.per_group {
            self.touched_outcomes(cx, plan, &mut out.entering);
        } else {
            self.row_outcomes(cx, plan, &delta.entering, false, &mut out.entering);
        }
        self.release(plan);
    }

    /// Updates the aggregates without computing results.
    pub fn absorb(&mut self, cx: Cx<'_>, plan: &Results, delta: &Delta, other: &[Value]) {
        if let Some(aggregation) = &plan.aggregation {
            self.locate(cx, plan, aggregation, delta, other);
            self.aggregate(cx, plan, aggregation, delta, other);
            self.release(plan);
        }
    }

    /// Finds each row's groups. A row that `where` refuses has none.
    fn locate(&mut self, cx: Cx<'_>, plan: &Results, aggregation: &Aggregation, delta: &Delta, other: &[Value]) {
        self.reclaim(cx, plan, aggregation);
        for row in &delta.entering {
            let homes = self.homes(cx, plan, row, other);
            self.touch(cx, &homes, row);
            self.entering.push(homes);
        }
        cx.site.leaving.set(true);
        for row in &delta.leaving {
            let homes = match aggregation.saved {
                None => self.homes(cx, plan, row, other),
                Some(_) => {
                    let just_entered = || {
                        Some(
                            self.entering[delta.entering.iter().position(|new| identity(new) == identity(row))?]
                                .clone(),
                        )
                    };
                    self.added
                        .get(&identity(row))
                        .map(|(_, homes, _)| homes.clone())
                        .or_else(just_entered)
                        .unwrap_or_default()
                }
            };
            self.touch(cx, &homes, row);
            self.leaving.push(homes);
        }
        cx.site.leaving.set(false);
        // A window's forced update, or a join's without partners, still gives the overall result.
        if delta.is_empty() && plan.levels[0].key.is_none() {
            self.levels[0].touch(0, None, cx.now());
            self.levels[0].table[0].changed = true;
        }
    }

    fn homes(&mut self, cx: Cx<'_>, plan: &Results, row: &Row, other: &[Value]) -> Homes {
        let levels = self.levels.iter_mut().zip(&plan.levels);
        let find = || levels.map(|(groups, level)| groups.of(cx, level, row, other)).collect::<Option<Homes>>();
        cx.passes(plan.filter.as_ref(), row, other).then(find).flatten().unwrap_or_default()
    }

    fn touch(&mut self, cx: Cx<'_>, homes: &Homes, row: &Row) {
        self.levels.iter_mut().zip(homes).for_each(|(groups, home)| groups.touch(*home, Some(row), cx.now()));
    }

    fn aggregate(&mut self, cx: Cx<'_>, plan: &Results, aggregation: &Aggregation, delta: &Delta, other: &[Value]) {
        for (row, homes) in delta.entering.iter().zip(&mut self.entering) {
            let mut saved: Box<[Value]> = vec![Value::NULL; aggregation.saved.unwrap_or(0)].into();
            let entered = self.levels.iter_mut().zip(&*homes).all(|(groups, home)| {
                let table_row = table_row(cx, plan, groups, *home);
                let other = table_row.as_ref().map_or(other, std::slice::from_ref);
                let entered = cx.run(
                    &aggregation.enter,
                    &mut Frame {
                        row: Some(row),
                        other,
                        saved: &mut saved,
                        state: Some(&mut groups.state),
                        group: *home,
                        ..cx.frame()
                    },
                );
                groups.table[*home].rows += u64::from(entered);
                groups.table[*home].changed |= entered;
                entered
            });
            if !entered {
                homes.clear();
            } else if aggregation.saved.is_some() && !homes.is_empty() {
                self.added.insert(identity(row), (row.clone(), homes.clone(), saved));
            }
        }
        for (row, homes) in delta.leaving.iter().zip(&self.leaving) {
            let mut saved = match aggregation.saved {
                Some(_) => self.added.remove(&identity(row)).map(|(.., saved)| saved).unwrap_or_default(),
                None => Box::default(),
            };
            for (groups, home) in self.levels.iter_mut().zip(homes) {
                let table_row = table_row(cx, plan, groups, *home);
                let other = table_row.as_ref().map_or(other, std::slice::from_ref);
                // A row whose inputs faulted never entered; it faults again here, and that is no news.
                let mut frame = Frame {
                    row: Some(row),
                    other,
                    saved: &mut saved,
                    state: Some(&mut groups.state),
                    group: *home,
                    ..cx.frame()
                };
                if groups.table[*home].rows > 0 && aggregation.leave.run(&mut frame).is_ok() {
                    groups.table[*home].rows -= 1;
                    groups.table[*home].changed = true;
                }
            }
        }
    }

    fn release(&mut self, plan: &Results) {
        self.levels.iter_mut().zip(&plan.levels).for_each(|(groups, level)| groups.release(level));
        self.entering.clear();
        self.leaving.clear();
    }

    /// Drops the groups that have been idle for longer than the hint allows.
    fn reclaim(&mut self, cx: Cx<'_>, plan: &Results, aggregation: &Aggregation) {
        let Some(reclaim) = aggregation.reclaim.as_ref().filter(|_| self.next_sweep.is_none_or(|due| due <= cx.now()))
        else {
            return;
        };
        let millis = |seconds| {
            cx.scalar(seconds, &[])
                .as_f64()
                .filter(|seconds| *seconds > 0.0)
                .map(|seconds| (seconds * 1000.0).round() as i64)
        };
        let (Some(age), Some(every)) = (millis(&reclaim.age), millis(&reclaim.every)) else { return };
        self.next_sweep = Some(cx.now().saturating_add(every));
        self.added.retain(|_, (_, homes, _)| {
            self.levels.iter().zip(&*homes).all(|(groups, home)| cx.now() - groups.table[*home].last_touched <= age)
        });
        for (groups, _) in self.levels.iter_mut().zip(&plan.levels).filter(|(_, level)| level.key.is_some()) {
            let idle: Vec<_> = groups
                .table
                .iter()
                .filter(|(_, group)| cx.now() - group.last_touched > age)
                .map(|(number, _)| number)
                .collect();
            idle.into_iter().for_each(|number| groups.remove(number));
        }
    }

    fn touched_outcomes(&mut self, cx: Cx<'_>, plan: &Results, out: &mut Vec<Outcome>) {
        for level in 0..self.levels.len() {
            for position in 0..self.levels[level].touched.len() {
                let group = self.levels[level].touched[position];
                if cx.site.leaving.get() || self.levels[level].table[group].changed {
                    out.extend(self.group_outcome(cx, plan, level, group, &[]));
                }
            }
        }
    }

    fn row_outcomes(&mut self, cx: Cx<'_>, plan: &Results, rows: &[Row], leaving: bool, out: &mut Vec<Outcome>) {
        for (position, row) in rows.iter().enumerate() {
            let home = if leaving { &self.leaving } else { &self.entering }[position].first().copied();
            out.extend(home.and_then(|home| self.outcome(cx, plan, 0, Some(home), Some(row), &[])));
        }
    }

    fn group_outcome(
        &mut self,
        cx: Cx<'_>,
        plan: &Results,
        level: usize,
        group: u32,
        other: &[Value],
    ) -> Option<Outcome> {
        let example = self.levels[level].table[group].example.clone();
        self.outcome(cx, plan, level, Some(group), example.as_ref(), other)
    }

    #[inline]
    fn outcome(
        &mut self,
        cx: Cx<'_>,
        plan: &Results,
        level: usize,
        group: Option<u32>,
        row: Option<&Row>,
        other: &[Value],
    ) -> Option<Outcome> {
        let table_row = group.and_then(|group| table_row(cx, plan, &self.levels[level], group));
        let other = table_row.as_ref().map_or(other, std::slice::from_ref);
        let (kernels, group, mut state) =
            (&plan.levels[level], group.unwrap_or(0), self.levels.get_mut(level).map(|groups| &mut groups.state));
        let result = cx.select(
            &kernels.select,
            &plan.shape,
            Frame { row, other, state: state.as_deref_mut(), group, ..cx.frame() },
        )?;
        let mut sort_key = vec![Value::NULL; plan.order.len()];
        let sorts = kernels.sort_key.as_ref().is_none_or(|kernel| {
            cx.run(kernel, &mut Frame { row, other, state, group, out: &mut sort_key, ..cx.frame() })
        });
        sorts.then_some(Outcome { row: result, sort_key })
    }

    /// The results as they stand, for the rows that the source holds, or without those, for every group.
    pub fn current(&mut self, cx: Cx<'_>, plan: &Results, rows: Option<&[Row]>, other: &[Value]) -> Vec<Row> {
        let mut outcomes = Vec::new();
        let unwindowed = plan.aggregation.as_ref().is_some_and(|aggregation| !aggregation.windowed);
        let rows = rows.filter(|_| !(plan.per_group && unwindowed));
        for (number, level) in plan.levels.iter().enumerate() {
            let Some(rows) = rows.filter(|_| level.key.is_some() || !plan.per_group) else {
                let groups: Vec<_> = self.levels[number].table.iter().map(|(group, _)| group).collect();
                outcomes
                    .extend(groups.into_iter().filter_map(|group| self.group_outcome(cx, plan, number, group, other)));
                continue;
            };
            let mut seen = HashSet::new();
            for row in rows.iter().filter(|row| cx.passes(plan.filter.as_ref(), row, other)) {
                let group = self
                    .levels
                    .get_mut(number)
                    .and_then(|groups| groups.of(cx, level, row, other).inspect(|group| groups.touch_quietly(*group)));
                if !plan.per_group || seen.insert(group) {
                    outcomes.extend(self.outcome(cx, plan, number, group, Some(row), other));
                }
            }
        }
        self.release(plan);
        let mut results = Vec::new();
        finish(cx, plan, &mut outcomes, &mut results);
        results
    }
}

/// Under `into table`, the group's row there, which is added if it is missing.
fn table_row(cx: Cx<'_>, plan: &Results, groups: &Groups, group: u32) -> Option<Value> {
    Some(cx.store(plan.into_table?).aggregation_row(groups.table.key(group)).into())
}
