//! The rows of a partition's matches, stored once for all of them.
//!
//! A match is a stretch of consecutive rows, cut into runs that each lie at one position of the pattern. It holds its
//! last run and refers to the earlier ones, so extending or forking it copies a few words.

use std::collections::VecDeque;
use std::ops::Range;

use tickweir_compiler::plan::{Automaton, MatchSlot, Pick};
use tickweir_vm::{Row, Value};

/// A match, whole or partial. Rows are known by their number in the [`Trail`].
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub start: u64,
    last: Run,
}

#[derive(Clone, Copy)]
struct Run {
    position: u32,
    begin: u64,
    end: u64,
    /// The number of the run before, unless this one begins its match.
    before: u64,
}

impl Path {
    #[inline]
    pub fn new(position: u32, row: u64) -> Self {
        Self { start: row, last: Run { position, begin: row, end: row + 1, before: 0 } }
    }

    /// Where its last row lies in the pattern.
    #[inline]
    pub fn position(&self) -> u32 {
        self.last.position
    }

    /// The number of the row after its last.
    #[inline]
    pub fn end(&self) -> u64 {
        self.last.end
    }
}

#[derive(Default)]
pub(super) struct Trail {
    /// Each with the time at which it came.
    rows: Numbered<(Row, i64)>,
    /// In the order of their ends.
    runs: Numbered<Run>,
}

impl Trail {
    #[inline]
    pub fn next_number(&self) -> u64 {
        self.rows.next_number()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.items.is_empty()
    }

    #[inline]
    pub fn push(&mut self, row: Row, time: i64) {
        self.rows.items.push_back((row, time));
    }

    #[inline]
    pub fn row(&self, number: u64) -> &Row {
        &self.rows.get(number).0
    }

    pub fn time(&self, number: u64) -> i64 {
        self.rows.get(number).1
    }

    /// `path` with the next row at `position`.
    #[inline]
    pub fn extend(&mut self, path: &Path, position: u32) -> Path {
        let (begin, end) = (path.end(), path.end() + 1);
        if position == path.position() {
            return Path { last: Run { end, ..path.last }, ..*path };
        }
        let before = self.runs.next_number();
        self.runs.items.push_back(path.last);
        Path { last: Run { position, begin, end, before }, ..*path }
    }

    /// Lets go of what only matches that start before the row `first` could need.
    #[inline]
    pub fn forget_before(&mut self, first: u64) {
        while self.rows.forgotten < first {
            self.rows.forget_one();
        }
        while self.runs.items.front().is_some_and(|run| run.end <= first) {
            self.runs.forget_one();
        }
    }

    /// The position and rows of each run of a match, last run first.
    #[inline]
    pub fn runs(&self, path: &Path) -> impl Iterator<Item = (u32, Range<u64>)> {
        let start = path.start;
        let before = move |run: &Run| (run.begin > start).then(|| *self.runs.get(run.before));
        std::iter::successors(Some(path.last), before).map(|run| (run.position, run.begin..run.end))
    }

    /// What a slot holds for a match.
    #[inline(always)]
    pub fn pick(&self, automaton: &Automaton, path: &Path, slot: MatchSlot) -> Value {
        match slot.pick {
            Pick::Start => self.row(path.start).clone().into(),
            _ => self.search(automaton, path, slot),
        }
    }

    fn search(&self, automaton: &Automaton, path: &Path, slot: MatchSlot) -> Value {
        let is_wanted = |position: u32| automaton.positions[position as usize].variable == slot.variable;
        let runs = || self.runs(path).filter(|(position, _)| is_wanted(*position)).map(|(_, rows)| rows);
        let row = |number: u64| Value::from(self.row(number).clone());
        let has = |column: u32| move |number: &u64| !self.row(*number).values()[column as usize].is_null();
        match slot.pick {
            Pick::FirstWith(column) => runs().filter_map(|mut rows| rows.find(has(column))).last().map(row).into(),
            Pick::LastWith(column) => runs().find_map(|mut rows| rows.rfind(has(column))).map(row).into(),
            Pick::Last | Pick::Start => runs().next().map(|rows| row(rows.end - 1)).into(),
            Pick::At(index) => {
                let mut earlier: u64 = runs().map(|rows| rows.end - rows.start).sum();
                let at_index = |mut rows: Range<u64>| {
                    earlier -= rows.end - rows.start;
                    rows.nth(index.checked_sub(earlier)? as usize)
                };
                runs().find_map(at_index).map(row).into()
            }
            Pick::All => {
                let mut rows: Vec<_> = runs().flat_map(Iterator::rev).map(row).collect();
                rows.reverse();
                (!rows.is_empty()).then_some(rows).into()
            }
        }
    }
}

/// A queue whose items keep their numbers.
struct Numbered<T> {
    items: VecDeque<T>,
    forgotten: u64,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), forgotten: 0 }
    }
}

impl<T> Numbered<T> {
    #[inline]
    fn next_number(&self) -> u64 {
        self.forgotten + self.items.len() as u64
    }

    #[inline]
    fn get(&self, number: u64) -> &T {
        &self.items[(number - self.forgotten) as usize]
    }

    #[inline]
    fn forget_one(&mut self) {
        self.items.pop_front();
        self.forgotten += 1;
    }
}
