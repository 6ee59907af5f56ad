//! What is kept for each value of `partition by`.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tickweir_compiler::plan::Skip;
use tickweir_vm::{Row, Value};

use super::trail::{Path, Trail};
use crate::collections::{KeyTable, Probe};

/// Empty partitions are freed together, once there are this many and they outnumber the rest. Until then, a key that
/// comes back finds its buffers ready.
const IDLE_PARTITIONS_MIN: usize = 1024;

#[derive(Default)]
pub(super) struct Partition {
    pub trail: Trail,
    /// The matches that the next row may extend, in the order of their starts.
    pub partial: Vec<Path>,
    /// The rows that `prev` can reach, newest first.
    pub recent: VecDeque<Row>,
    /// The rows that are still in the window, oldest first.
    pub held: VecDeque<Held>,
    /// The matches that wait for their interval to end, in the order of their starts.
    pub waiting: VecDeque<Waiting>,
    /// Whether it held nothing when it was last tidied.
    idle: bool,
}

pub(super) struct Held {
    pub row: Row,
    pub time: i64,
    /// What `prev` gave when it came, since rows that leave do not change that.
    pub earlier: SmallVec<[Value; 1]>,
}

/// Matches with one start. It stays until its timer fires, even if they have been reported.
pub(super) struct Waiting {
    pub start: u64,
    pub matches: SmallVec<[Path; 1]>,
}

impl Partition {
    /// Drops the partial matches that a reported match rules out.
    #[inline]
    pub fn skip(&mut self, skip: Skip, reported: &Path) {
        match skip {
            Skip::PastLastRow => self.drop_starts_before(reported.end()),
            Skip::ToNextRow => self.drop_starts_before(reported.start + 1),
            Skip::ToCurrentRow => {}
        }
    }

    #[inline]
    pub fn drop_starts_before(&mut self, first: u64) {
        self.partial.retain(|path| path.start >= first);
    }

    /// Where in `waiting` the matches with this start are, or else belong.
    pub fn find_waiting(&self, start: u64) -> Result<usize, usize> {
        self.waiting.binary_search_by_key(&start, |waiting| waiting.start)
    }
}

#[derive(Default)]
pub(super) struct Partitions {
    pub table: KeyTable<Partition>,
    count: usize,
    idle: usize,
}

impl Partitions {
    #[inline(always)]
    pub fn find_or_insert(&mut self, key: Probe<'_>) -> u32 {
        self.table.find_or_insert(key, || {
            self.count += 1;
            Partition::default()
        })
    }

    /// Lets go of the rows that none of a partition's matches need.
    #[inline]
    pub fn tidy(&mut self, number: u32) {
        let partition = &mut self.table[number];
        let partial = partition.partial.first().map_or(partition.trail.next_number(), |path| path.start);
        let first = partition.waiting.front().map_or(partial, |waiting| waiting.start.min(partial));
        partition.trail.forget_before(first);
        let idle = first == partition.trail.next_number() && partition.recent.is_empty() && partition.held.is_empty();
        self.idle = self.idle + usize::from(idle) - usize::from(partition.idle);
        partition.idle = idle;
    }

    /// All partitions must be tidy.
    #[inline]
    pub fn free_idle(&mut self) {
        if self.idle >= IDLE_PARTITIONS_MIN && self.idle > self.count / 2 {
            let idle = self.table.iter().filter(|(_, partition)| partition.idle).map(|(number, _)| number);
            idle.collect::<Vec<_>>().into_iter().for_each(|number| drop(self.table.remove(number)));
            self.count -= std::mem::take(&mut self.idle);
        }
    }
}
