//! Choosing among the matches that are complete at one moment.

use std::cmp::Reverse;

use tickweir_compiler::plan::{Automaton, Recognize, Skip};

use super::matcher::Found;
use super::partition::Partition;
use super::trail::{Path, Trail};
use crate::collections::KeyTable;

/// Keeps what is to be reported of the matches that have just been completed.
#[inline]
pub(super) fn choose(plan: &Recognize, partitions: &KeyTable<Partition>, found: &mut Vec<Found>) {
    if found.len() > 1 && !plan.all_matches {
        choose_starts(plan, partitions, found);
    }
}

/// Keeps the best match of each start, or under `all matches` every one, unless `skip` rules that start out.
pub(super) fn choose_starts(plan: &Recognize, partitions: &KeyTable<Partition>, found: &mut Vec<Found>) {
    found.sort_by_key(|found| (found.partition, found.path.start, Reverse(found.path.end())));
    let (mut kept, mut next, mut resume) = (0, 0, (0, 0));
    while let Some(first) = found.get(next) {
        let start = (first.partition, first.path.start);
        let rivals = next..next + found[next..].partition_point(|other| (other.partition, other.path.start) == start);
        next = rivals.end;
        if start < resume {
            continue;
        }
        let trail = &partitions[first.partition].trail;
        let better = |best: usize, rival: usize| {
            if path_beats(plan, trail, &found[rival].path, &found[best].path) { rival } else { best }
        };
        let best = rivals.clone().skip(1).fold(rivals.start, better);
        if plan.skip == Skip::PastLastRow {
            resume = (start.0, found[best].path.end());
        }
        let chosen = if plan.all_matches { rivals } else { best..best + 1 };
        found.copy_within(chosen.clone(), kept);
        kept += chosen.len();
    }
    found.truncate(kept);
}

fn path_beats(plan: &Recognize, trail: &Trail, rival: &Path, best: &Path) -> bool {
    let rows_at = |path: &Path, wanted: u32| -> u64 {
        trail.runs(path).filter(|(position, _)| *position == wanted).map(|(_, rows)| rows.end - rows.start).sum()
    };
    let positions = trail.runs(rival).map(|(position, _)| position);
    beats(&plan.automaton, positions, |position| (rows_at(rival, position), rows_at(best, position)))
}

/// Esper's rule: a match replaces the best so far if it has more rows at any greedy position. `rows_at` gives the
/// rows of each at one of the rival's `positions`.
pub(super) fn beats(
    automaton: &Automaton,
    positions: impl Iterator<Item = u32>,
    rows_at: impl Fn(u32) -> (u64, u64),
) -> bool {
    let greedy = positions.filter(|position| automaton.positions[*position as usize].greedy);
    greedy.map(rows_at).any(|(rival, best)| rival > best)
}
