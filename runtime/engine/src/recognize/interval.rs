//! `interval`: matches wait until some time after their first row.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tickweir_compiler::plan::{Interval, Recognize};

use super::matcher::{Found, Matcher};
use super::partition::{Partition, Waiting};
use crate::collections::KeyTable;
use crate::instance::Cx;

/// When each [`Waiting`] is due, with its partition and start.
#[derive(Default)]
pub(super) struct Deadlines(BinaryHeap<Reverse<(i64, u32, u64)>>);

impl Deadlines {
    pub fn next(&self) -> Option<i64> {
        self.0.peek().map(|Reverse((time, ..))| *time)
    }

    /// Moves the matches that are due first to `found`, and lists their partitions in `touched`.
    pub fn release(&mut self, partitions: &mut KeyTable<Partition>, found: &mut Vec<Found>, touched: &mut Vec<u32>) {
        let first = self.next();
        while self.next() == first
            && let Some(Reverse((_, number, start))) = self.0.pop()
        {
            let partition = &mut partitions[number];
            let due = partition.find_waiting(start).ok().and_then(|place| partition.waiting.remove(place));
            found.extend(due.into_iter().flat_map(|due| due.matches).map(|path| Found { partition: number, path }));
            touched.push(number);
        }
    }

    /// Takes from the matcher the matches that must wait, and gives it those that have been terminated.
    pub fn defer(
        &mut self,
        cx: Cx<'_>,
        plan: &Recognize,
        interval: &Interval,
        partitions: &mut KeyTable<Partition>,
        matcher: &mut Matcher,
    ) {
        let mut unexamined = matcher.found.len();
        for (number, start) in matcher.terminated.drain(..) {
            let partition = &mut partitions[number];
            if let Ok(place) = partition.find_waiting(start) {
                matcher
                    .found
                    .extend(partition.waiting[place].matches.drain(..).map(|path| Found { partition: number, path }));
            }
        }
        matcher.found.retain(|found| {
            let Some(remaining) = unexamined.checked_sub(1) else { return true };
            unexamined = remaining;
            !self.hold(cx, plan, interval, &mut partitions[found.partition], found)
        });
    }

    /// Makes a match wait, and says so, unless it is to be reported at once.
    fn hold(
        &mut self,
        cx: Cx<'_>,
        plan: &Recognize,
        interval: &Interval,
        partition: &mut Partition,
        found: &Found,
    ) -> bool {
        let (path, can_grow) = (found.path, can_grow(plan, found));
        if interval.or_terminated && !can_grow {
            return false;
        }
        match partition.find_waiting(path.start) {
            Ok(place) => partition.waiting[place].matches.push(path),
            Err(place) => {
                let began = partition.trail.time(path.start);
                let due = cx.period(&interval.period, &[]).map_or(began, |period| period.after(began));
                // Esper does not hold back a match that is completed in the second half of its interval.
                if cx.now() >= if can_grow { due } else { began.midpoint(due.saturating_add(1)) } {
                    end_growth(plan, partition, found);
                    return false;
                }
                partition.waiting.insert(place, Waiting { start: path.start, matches: [path].into() });
                self.0.push(Reverse((due, found.partition, path.start)));
            }
        }
        true
    }
}

fn can_grow(plan: &Recognize, found: &Found) -> bool {
    !plan.automaton.positions[found.path.position() as usize].next.is_empty()
}

/// Keeps a match whose interval is over from being reported again with each row that would extend it.
pub(super) fn end_growth(plan: &Recognize, partition: &mut Partition, found: &Found) {
    if can_grow(plan, found) {
        partition.partial.retain(|path| path.start != found.path.start);
        partition.skip(plan.skip, &found.path);
    }
}
