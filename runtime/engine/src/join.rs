//! Joins. A turn's changes to all streams are gathered first, and then joined as one.

use hashbrown::HashSet;
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{Join, JoinKind, JoinMethod, JoinStep, JoinStream, Lookup, OuterStep};
use tickweir_vm::{Row, Value};

use crate::collections::RowSet;
use crate::input::Delta;
use crate::instance::Cx;

type Tuple = SmallVec<[Value; 4]>;

pub(crate) struct Joiner {
    /// Empty for a stream that is not kept here.
    rows: Vec<RowSet>,
    /// For each list of steps, the index that each of its lookups uses.
    indexes: Vec<Vec<Option<usize>>>,
    changes: Vec<Delta>,
    tuples: Delta,
}

/// Looks rows up for one join.
struct Search<'a> {
    cx: Cx<'a>,
    plan: &'a Join,
    joiner: &'a Joiner,
}

impl Joiner {
    pub fn new(plan: &Join) -> Self {
        let streams = plan.streams.len();
        Self {
            rows: (0..streams).map(|_| RowSet::default()).collect(),
            indexes: Vec::new(),
            changes: vec![Delta::default(); streams],
            tuples: Delta::default(),
        }
    }

    pub fn start(&mut self, cx: Cx<'_>, plan: &Join) {
        let mut index = |stream: usize, lookup: &Lookup| match plan.streams[stream] {
            JoinStream::Store(store) => cx.store(store).rows.borrow_mut().index_for(&lookup.access),
            _ => self.rows[stream].index_for(&lookup.access),
        };
        self.indexes = match &plan.method {
            JoinMethod::Inner(orders) => {
                orders.iter().map(|steps| steps.iter().map(|step| index(step.stream, &step.lookup)).collect()).collect()
            }
            JoinMethod::Outer(steps) => (1..)
                .zip(steps)
                .map(|(stream, step)| {
                    vec![index(stream, &step.forward), index(step.backward.stream, &step.backward.lookup)]
                })
                .collect(),
        };
    }

    pub fn receive(&mut self, stream: usize, delta: &Delta) {
        self.changes[stream].append(delta);
    }

    /// Leaving rows join what was there before the turn, and entering rows what is there after it.
    pub fn settle(&mut self, cx: Cx<'_>, plan: &Join, mut then: impl FnMut(&Delta)) {
        let unidirectional = plan.is_unidirectional();
        let gives_results =
            |stream: usize| !unidirectional || matches!(plan.streams[stream], JoinStream::Unidirectional(_));
        let sources = || (0..plan.streams.len()).filter(move |stream| gives_results(*stream));
        let mut tuples = std::mem::take(&mut self.tuples);
        for stream in sources() {
            self.changes[stream]
                .leaving
                .iter()
                .for_each(|row| Search { cx, plan, joiner: self }.tuples_with(stream, row, &mut tuples.leaving));
        }
        for ((rows, change), stream) in self.rows.iter_mut().zip(&self.changes).zip(&plan.streams) {
            if matches!(stream, JoinStream::Kept(_) | JoinStream::Passing(_)) {
                rows.apply(change);
            }
        }
        for stream in sources() {
            self.changes[stream]
                .entering
                .iter()
                .for_each(|row| Search { cx, plan, joiner: self }.tuples_with(stream, row, &mut tuples.entering));
        }
        let changed = sources().filter(|stream| !self.changes[*stream].is_empty()).count();
        if changed > 1 {
            drop_repeats(&mut tuples.entering);
            drop_repeats(&mut tuples.leaving);
        }
        if changed > 0 {
            then(&tuples);
        }
        for ((rows, change), stream) in self.rows.iter_mut().zip(&mut self.changes).zip(&plan.streams) {
            if let JoinStream::Passing(_) = stream {
                rows.apply(&Delta { entering: Vec::new(), leaving: std::mem::take(&mut change.entering) });
            }
            change.clear();
        }
        tuples.clear();
        self.tuples = tuples;
    }

    /// Every tuple of what the streams hold now.
    pub fn all(&self, cx: Cx<'_>, plan: &Join) -> Vec<Row> {
        let (search, mut tuples) = (Search { cx, plan, joiner: self }, Vec::new());
        let starts = if matches!(plan.method, JoinMethod::Inner(_)) { 1 } else { plan.streams.len() };
        for stream in (0..starts).filter(|_| !plan.is_unidirectional()) {
            search.with_rows(stream, |rows| rows.iter().for_each(|row| search.tuples_with(stream, row, &mut tuples)));
        }
        drop_repeats(&mut tuples);
        tuples
    }
}

fn drop_repeats(tuples: &mut Vec<Row>) {
    let mut seen = HashSet::<SmallVec<[usize; 4]>>::new();
    tuples.retain(|tuple| {
        seen.insert(tuple.values().iter().map(|part| part.as_row().map_or(0, Row::identity)).collect())
    });
}

impl Search<'_> {
    #[inline]
    fn with_rows(&self, stream: usize, then: impl FnOnce(&RowSet)) {
        match self.plan.streams[stream] {
            JoinStream::Store(store) => then(&self.cx.store(store).rows.borrow()),
            _ => then(&self.joiner.rows[stream]),
        }
    }

    #[inline]
    fn find(&self, stream: usize, lookup: &Lookup, index: Option<usize>, tuple: &[Value]) -> SmallVec<[Row; 4]> {
        let mut found = SmallVec::new();
        self.with_rows(stream, |rows| {
            rows.find(self.cx, lookup, index, tuple, |_, row| {
                found.push(row.clone());
                true
            });
        });
        found
    }

    fn only(&self, stream: usize, row: &Row) -> Tuple {
        let mut tuple: Tuple = smallvec![Value::NULL; self.plan.streams.len()];
        tuple[stream] = row.clone().into();
        tuple
    }

    /// Adds the tuples that have `row` as their `stream`.
    fn tuples_with(&self, stream: usize, row: &Row, out: &mut Vec<Row>) {
        let mut emit = |tuple: &mut Tuple| out.push(Row::from_values(&self.plan.tuple, tuple.iter().cloned()));
        match &self.plan.method {
            JoinMethod::Inner(orders) => self.inner(&orders[stream], stream, &mut self.only(stream, row), &mut emit),
            JoinMethod::Outer(steps) => self.outer(steps, stream, row, &mut emit),
        }
    }

    /// A query's join has not started, and so has no indexes of its own.
    #[inline]
    fn index(&self, list: usize, position: usize) -> Option<usize> {
        *self.joiner.indexes.get(list)?.get(position)?
    }

    fn inner(&self, steps: &[JoinStep], start: usize, tuple: &mut Tuple, emit: &mut impl FnMut(&mut Tuple)) {
        let [step, rest @ ..] = steps else { return emit(tuple) };
        for row in
            self.find(step.stream, &step.lookup, self.index(start, self.plan.streams.len() - 1 - steps.len()), tuple)
        {
            tuple[step.stream] = row.into();
            self.inner(rest, start, tuple, emit);
        }
    }

    /// The tuples of the streams that `steps` join, as SQL has them, in which `stream` is `row`.
    fn outer(&self, steps: &[OuterStep], stream: usize, row: &Row, emit: &mut dyn FnMut(&mut Tuple)) {
        let mut alone = self.only(stream, row);
        let mut extend = |tuple: &mut Tuple| self.extend(steps, stream + 1, tuple, emit);
        let Some(step) = stream.checked_sub(1) else { return extend(&mut alone) };
        let (OuterStep { kind, backward, .. }, mut matched) = (&steps[step], false);
        for partner in self.find(backward.stream, &backward.lookup, self.index(step, 1), &alone) {
            self.outer(&steps[..step], backward.stream, &partner, &mut |tuple| {
                (tuple[stream], matched) = (row.clone().into(), true);
                extend(tuple);
            });
        }
        if !matched && matches!(kind, JoinKind::Right | JoinKind::Full) {
            extend(&mut alone);
        }
    }

    fn extend(&self, steps: &[OuterStep], stream: usize, tuple: &mut Tuple, emit: &mut dyn FnMut(&mut Tuple)) {
        let Some(step) = steps.get(stream - 1) else { return emit(tuple) };
        let found = self.find(stream, &step.forward, self.index(stream - 1, 0), tuple);
        let padding = (found.is_empty() && matches!(step.kind, JoinKind::Left | JoinKind::Full)).then_some(Value::NULL);
        for part in found.into_iter().map(Value::from).chain(padding) {
            tuple[stream] = part;
            self.extend(steps, stream + 1, tuple, emit);
        }
    }
}
