//! Runs the automaton and the kernels on one partition at a time, in buffers that all partitions share.

use std::ops::Range;

use tickweir_compiler::plan::Recognize;
use tickweir_vm::{Fault, Frame, Row, State, Value};

use super::measures;
use super::partition::Partition;
use super::trail::{Path, Trail};
use crate::instance::Cx;

/// The most partial matches in one partition.
pub(super) const PARTIAL_MATCHES_MAX: usize = 1_000_000;
/// The most whole matches to choose from at once.
const WHOLE_MATCHES_MAX: usize = 20_000_000;

/// A whole match.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub partition: u32,
    pub path: Path,
}

/// A row on its way into a partition.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub partition: u32,
    pub row: &'a Row,
    pub time: i64,
    /// Whether matches are chosen as soon as this row is in, with no others to follow it first.
    pub alone: bool,
}

pub(super) struct Matcher {
    /// The matches that rows have completed.
    pub found: Vec<Found>,
    /// Under `or terminated`, the partition and start of each partial match that has missed a way to end.
    pub terminated: Vec<(u32, u64)>,
    /// The kernels' `other`.
    slots: Box<[Value]>,
    /// For each variable, whether the current row can stand for it; null if that is not known for all matches.
    verdicts: Box<[Value]>,
    /// For each position, the step and the start of the last partial match to reach it.
    reached: Box<[(u64, u64)]>,
    step: u64,
    /// A bit for each of the first slots that holds what the match at hand has there.
    filled: u64,
    extended: Vec<Path>,
    aggregates: Option<State>,
    runs: Vec<(u32, Range<u64>)>,
}

impl Matcher {
    pub fn new(plan: &Recognize) -> Self {
        Self {
            found: Vec::new(),
            terminated: Vec::new(),
            slots: vec![Value::NULL; plan.earlier.len() + plan.slots.len()].into(),
            verdicts: vec![Value::NULL; plan.conditions.len()].into(),
            reached: vec![(0, 0); plan.automaton.positions.len()].into(),
            step: 0,
            filled: 0,
            extended: Vec::new(),
            aggregates: measures::state(&plan.measures),
            runs: Vec::new(),
        }
    }

    /// Where the rows that `prev` reads must be put before `advance`.
    #[inline]
    pub fn earlier(&mut self, plan: &Recognize) -> &mut [Value] {
        &mut self.slots[..plan.earlier.len()]
    }

    /// Makes `row` the newest that `prev` can reach, after finding those that it reaches from `row`.
    #[inline]
    pub fn look_back(&mut self, plan: &Recognize, partition: &mut Partition, row: &Row) {
        let mut depth = 0;
        for (slot, &back) in self.slots.iter_mut().zip(&plan.earlier) {
            *slot = partition.recent.get(back - 1).cloned().into();
            depth = back.max(depth);
        }
        if depth > 0 {
            if partition.recent.len() == depth {
                partition.recent.pop_back();
            }
            partition.recent.push_front(row.clone());
        }
    }

    /// Extends the partition's partial matches by a row, and starts new ones at it.
    #[inline]
    pub fn advance(&mut self, cx: Cx<'_>, plan: &Recognize, partition: &mut Partition, arrival: Arrival<'_>) {
        let (automaton, Partition { trail, partial, .. }) = (&plan.automaton, &mut *partition);
        let mut frame = Frame { row: Some(arrival.row), other: &self.slots, out: &mut self.verdicts, ..cx.frame() };
        cx.run(&plan.classify, &mut frame);
        self.step += 1;
        let terminates = plan.interval.as_ref().is_some_and(|interval| interval.or_terminated);
        for path in partial.iter() {
            self.filled = 0;
            for &next in &automaton.positions[path.position() as usize].next {
                if !self.fits(cx, plan, next, arrival.row, Some((trail, path))) {
                    if terminates && automaton.positions[next as usize].accepts {
                        self.terminated.push((arrival.partition, path.start));
                    }
                } else if self.reaches_first(plan, next, path.start, arrival.alone) {
                    self.keep(plan, arrival.partition, trail.extend(path, next));
                }
            }
            if self.is_over_limit() {
                break;
            }
        }
        let number = trail.next_number();
        self.filled = 0;
        for &first in &automaton.first {
            if self.fits(cx, plan, first, arrival.row, None) && self.reaches_first(plan, first, number, arrival.alone) {
                self.keep(plan, arrival.partition, Path::new(first, number));
            }
        }
        trail.push(arrival.row.clone(), arrival.time);
        partial.clear();
        if self.is_over_limit() {
            return self.give_up(cx);
        }
        partial.extend_from_slice(&self.extended);
        self.extended.clear();
    }

    #[inline]
    fn is_over_limit(&self) -> bool {
        self.extended.len() > PARTIAL_MATCHES_MAX || self.found.len() > WHOLE_MATCHES_MAX
    }

    #[cold]
    fn give_up(&mut self, cx: Cx<'_>) {
        let excess = if self.found.len() > WHOLE_MATCHES_MAX {
            self.found = Vec::new();
            format!("{WHOLE_MATCHES_MAX} matches to choose from")
        } else {
            format!("{PARTIAL_MATCHES_MAX} partial matches in one partition")
        };
        self.extended = Vec::new();
        cx.fail(Fault::new(format!("a row pattern had over {excess}, and has dropped them")));
    }

    /// Whether `row` can lie at `position`, after the rows of a partial match if there is one.
    #[inline(always)]
    fn fits(&mut self, cx: Cx<'_>, plan: &Recognize, position: u32, row: &Row, after: Option<(&Trail, &Path)>) -> bool {
        let variable = plan.automaton.positions[position as usize].variable as usize;
        self.verdicts[variable].as_bool().unwrap_or_else(|| self.test(cx, plan, variable, row, after))
    }

    #[inline(always)]
    fn test(
        &mut self,
        cx: Cx<'_>,
        plan: &Recognize,
        variable: usize,
        row: &Row,
        after: Option<(&Trail, &Path)>,
    ) -> bool {
        let Some(condition) = &plan.conditions[variable] else { return true };
        self.fill(plan, &condition.reads, after);
        let passes = cx.passes(Some(&condition.kernel), row, &self.slots);
        if condition.reads.is_empty() {
            self.verdicts[variable] = passes.into();
        }
        passes
    }

    #[inline(always)]
    fn fill(&mut self, plan: &Recognize, reads: &[usize], from: Option<(&Trail, &Path)>) {
        for &slot in reads {
            let bit = 1_u64.unbounded_shl(slot as u32);
            if self.filled & bit == 0 {
                self.filled |= bit;
                let picked = from.map(|(trail, path)| trail.pick(&plan.automaton, path, plan.slots[slot]));
                self.slots[plan.earlier.len() + slot] = picked.into();
            }
        }
    }

    /// Whether no match that would always be chosen over this one has reached `position` with the current row.
    #[inline(always)]
    fn reaches_first(&mut self, plan: &Recognize, position: u32, start: u64, alone: bool) -> bool {
        let (step, rival) = self.reached[position as usize];
        let merges = if rival == start { plan.merging.later_paths } else { plan.merging.later_starts && alone };
        let first = step != self.step || !merges;
        if first {
            self.reached[position as usize] = (self.step, start);
        }
        first
    }

    #[inline(always)]
    fn keep(&mut self, plan: &Recognize, partition: u32, path: Path) {
        let position = &plan.automaton.positions[path.position() as usize];
        if position.accepts {
            self.found.push(Found { partition, path });
        }
        if !position.next.is_empty() {
            self.extended.push(path);
        }
    }

    /// The measures of a match, unless computing them faults.
    pub fn measure(&mut self, cx: Cx<'_>, plan: &Recognize, trail: &Trail, path: &Path) -> Option<Row> {
        self.filled = 0;
        self.fill(plan, &plan.measured, Some((trail, path)));
        self.runs.extend(trail.runs(path).take_while(|_| self.aggregates.is_some()));
        let rows = self.runs.drain(..).rev().flat_map(|(position, rows)| {
            rows.map(move |number| (plan.automaton.positions[position as usize].variable, trail.row(number)))
        });
        measures::measure(cx, &plan.measures, self.aggregates.as_mut(), &self.slots, rows)
    }
}
