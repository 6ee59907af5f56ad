//! What is kept for each value of `partition by`.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tickweir_compiler::plan::Skip;
use tickweir_vm::{Row, Value};

use super::trail::{Path, Trail};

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

    /// Lets go of the rows that none of its matches need.
    #[inline]
    pub fn tidy(&mut self) {
        let partial = self.partial.first().map_or(self.trail.next_number(), |path| path.start);
        self.trail.forget_before(self.waiting.front().map_or(partial, |waiting| waiting.start.min(partial)));
    }

    /// Whether a new partition would do as well.
    pub fn is_idle(&self) -> bool {
        self.trail.is_empty() && self.waiting.is_empty() && self.recent.is_empty() && self.held.is_empty()
    }
}
