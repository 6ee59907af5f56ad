//! Joins. A turn's changes to all streams are gathered first, and then joined as one.

use std::cell::RefCell;
use std::ops::Range;

use hashbrown::HashSet;
use smallvec::SmallVec;
use tickweir_compiler::plan::{Body, Join, JoinStep, JoinStream, Origin};
use tickweir_vm::Row;

use crate::collections::{IndexHandle, RowSet};
use crate::input::Delta;
use crate::instance::Cx;

pub(crate) struct Joiner {
    /// Empty for a stream that is not kept here.
    rows: Vec<RefCell<RowSet>>,
    /// The index that each step uses. A query's join never starts, and so has none.
    indexes: Vec<Vec<Option<IndexHandle>>>,
    changes: Vec<Delta>,
    tuples: Delta,
    /// The streams whose rows give results.
    sources: Vec<usize>,
    /// Whether the tuples that leave are wanted.
    withdraws: bool,
    /// Until the first turn ends, the changes are what named windows held before the join started.
    preloading: bool,
}

/// Looks rows up for one join.
struct Search<'a> {
    cx: Cx<'a>,
    plan: &'a Join,
    joiner: &'a Joiner,
}

impl Joiner {
    pub fn new(plan: &Join, withdraws: bool) -> Self {
        let streams = plan.streams.len();
        let gives_results = |stream: &usize| {
            !plan.is_unidirectional() || matches!(plan.streams[*stream], JoinStream::Unidirectional(_))
        };
        Self {
            rows: (0..streams).map(|_| RefCell::default()).collect(),
            indexes: Vec::new(),
            changes: vec![Delta::default(); streams],
            tuples: Delta::default(),
            sources: (0..streams).filter(gives_results).collect(),
            withdraws,
            preloading: false,
        }
    }

    pub fn start(&mut self, cx: Cx<'_>, plan: &Join) {
        let mut index = |step: &JoinStep| match plan.streams[step.stream] {
            JoinStream::Store(store) => cx.store(store).rows.borrow_mut().index_for(&step.lookup.access),
            _ => self.rows[step.stream].get_mut().index_for(&step.lookup.access),
        };
        self.indexes = plan.steps.iter().map(|steps| steps.iter().map(&mut index).collect()).collect();
        self.preloading = cx.plan().inputs.iter().any(|input| matches!(input.origin, Origin::Window { .. }));
        if self.preloading {
            cx.settle_later();
        }
    }

    /// Ends the turn in which the join started, if this is it. Its tuples are not results, but aggregates count them.
    pub fn preload(&mut self, cx: Cx<'_>, plan: &Join) -> Option<Delta> {
        if !std::mem::take(&mut self.preloading) {
            return None;
        }
        for ((rows, change), stream) in self.rows.iter_mut().zip(&mut self.changes).zip(&plan.streams) {
            if let JoinStream::Kept(_) = stream {
                rows.get_mut().apply(change);
            }
            change.clear();
        }
        let aggregates = matches!(&cx.plan().body, Body::Query(query) if query.results.aggregation.is_some());
        aggregates.then(|| Delta { entering: self.all(cx, plan), leaving: Vec::new() }).filter(|held| !held.is_empty())
    }

    pub fn receive(&mut self, stream: usize, delta: &Delta) {
        self.changes[stream].append(delta);
    }

    /// Leaving rows join what was there before the turn, and entering rows what is there after it.
    pub fn settle(&mut self, cx: Cx<'_>, plan: &Join, mut then: impl FnMut(&Delta)) {
        let mut tuples = std::mem::take(&mut self.tuples);
        let several_change = self.sources.iter().filter(|stream| !self.changes[**stream].is_empty()).count() > 1;
        // A row that leaves as it enters must take back the tuples that it brings, so it joins what is there after.
        let mut fleeting = Vec::new();
        for &stream in self.sources.iter().filter(|_| self.withdraws) {
            let may_be_fleeting = several_change && matches!(plan.streams[stream], JoinStream::Kept(_));
            for row in &self.changes[stream].leaving {
                if may_be_fleeting && self.rows[stream].borrow().number_of(row).is_none() {
                    fleeting.push((stream, row));
                } else {
                    Search { cx, plan, joiner: self }.tuples_with(stream, row, &mut tuples.leaving);
                }
            }
        }
        for ((rows, change), stream) in self.rows.iter_mut().zip(&self.changes).zip(&plan.streams) {
            if matches!(stream, JoinStream::Kept(_) | JoinStream::Passing(_)) {
                rows.get_mut().apply(change);
            }
        }
        for &stream in &self.sources {
            self.changes[stream]
                .entering
                .iter()
                .for_each(|row| Search { cx, plan, joiner: self }.tuples_with(stream, row, &mut tuples.entering));
        }
        for (stream, row) in fleeting {
            Search { cx, plan, joiner: self }.tuples_with(stream, row, &mut tuples.leaving);
        }
        if several_change {
            drop_repeats(&mut tuples.entering);
            drop_repeats(&mut tuples.leaving);
        }
        if !tuples.is_empty() {
            then(&tuples);
        }
        for ((rows, change), stream) in self.rows.iter_mut().zip(&mut self.changes).zip(&plan.streams) {
            if let JoinStream::Passing(_) = stream {
                rows.get_mut().apply(&Delta { entering: Vec::new(), leaving: std::mem::take(&mut change.entering) });
            }
            change.clear();
        }
        tuples.clear();
        self.tuples = tuples;
    }

    /// Every tuple of what the streams hold now.
    pub fn all(&self, cx: Cx<'_>, plan: &Join) -> Vec<Row> {
        let (search, mut tuples) = (Search { cx, plan, joiner: self }, Vec::new());
        let starts = if plan.outer { plan.streams.len() } else { 1 };
        for stream in (0..starts).filter(|_| !plan.is_unidirectional()) {
            search.rows(stream).borrow().iter().for_each(|row| search.tuples_with(stream, row, &mut tuples));
        }
        drop_repeats(&mut tuples);
        tuples
    }
}

/// A join makes its tuples anew each time, so a tuple is known by its parts.
pub(crate) fn tuple_identity<I: FromIterator<usize>>(tuple: &Row) -> I {
    tuple.values().iter().map(|part| part.as_row().map_or(0, Row::identity)).collect()
}

fn drop_repeats(tuples: &mut Vec<Row>) {
    let mut seen = HashSet::<SmallVec<[usize; 4]>>::new();
    tuples.retain(|tuple| seen.insert(tuple_identity(tuple)));
}

impl Search<'_> {
    #[inline]
    fn rows(&self, stream: usize) -> &RefCell<RowSet> {
        match self.plan.streams[stream] {
            JoinStream::Store(store) => &self.cx.store(store).rows,
            _ => &self.joiner.rows[stream],
        }
    }

    /// Adds the tuples that have `row` as their `stream`.
    fn tuples_with(&self, stream: usize, row: &Row, out: &mut Vec<Row>) {
        let mut tuple = Row::new(&self.plan.tuple);
        tuple.make_mut()[stream] = row.clone().into();
        self.extend(stream, 0..self.plan.steps[stream].len(), tuple, &mut |tuple| out.push(tuple));
    }

    /// Takes `steps` of those from stream `start`, and gives `then` each tuple that results.
    fn extend(&self, start: usize, steps: Range<usize>, tuple: Row, then: &mut dyn FnMut(Row)) {
        if steps.is_empty() {
            return then(tuple);
        }
        let (first, step) = (steps.start, &self.plan.steps[start][steps.start]);
        let index = self.joiner.indexes.get(start).and_then(|indexes| indexes[first].as_ref());
        let (below, beside) = (first + 1..first + 1 + step.descendants, first + 1 + step.descendants..steps.end);
        let mut matched = false;
        self.rows(step.stream).borrow().find(self.cx, &step.lookup, index, tuple.values(), |_, row| {
            let mut longer = tuple.duplicate();
            longer.make_mut()[step.stream] = row.clone().into();
            if steps.len() == 1 {
                matched = true;
                then(longer);
            } else {
                self.extend(start, below.clone(), longer, &mut |tuple| {
                    matched = true;
                    self.extend(start, beside.clone(), tuple, then);
                });
            }
            true
        });
        if step.optional && !matched {
            self.extend(start, beside, tuple, then);
        }
    }
}
