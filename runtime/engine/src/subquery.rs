//! Subqueries at run time.

use std::cell::{OnceCell, RefCell};

use smallvec::SmallVec;
use tickweir_compiler::plan::{self, Answer, NullWhen, SubquerySource};
use tickweir_vm::{Row, Value};

use crate::collections::{IndexHandle, RowSet};
use crate::input::Delta;
use crate::instance::Cx;
use crate::select::{Processor, result_of_row, results_over};

pub(crate) struct Subquery {
    number: usize,
    /// The stream's rows, if they are looked up each time and no table holds them.
    rows: RefCell<RowSet>,
    index: OnceCell<IndexHandle>,
    /// The aggregates, if they are kept up to date instead.
    running: RefCell<Processor>,
}

impl Subquery {
    pub fn new((number, plan): (usize, &plan::Subquery)) -> Self {
        let running = if plan.lookup.is_none() { Processor::new(&plan.results) } else { Processor::default() };
        Self { number, rows: RefCell::default(), index: OnceCell::new(), running: RefCell::new(running) }
    }

    fn plan<'a>(&self, cx: Cx<'a>) -> &'a plan::Subquery {
        &cx.plan().subqueries[self.number]
    }

    fn row_set<'a>(&'a self, cx: Cx<'a>) -> &'a RefCell<RowSet> {
        match self.plan(cx).source {
            SubquerySource::Input(_) => &self.rows,
            SubquerySource::Store(store) => &cx.store(store).rows,
        }
    }

    pub fn start(&self, cx: Cx<'_>) {
        let lookup = self.plan(cx).lookup.as_ref();
        if let Some(index) = lookup.and_then(|lookup| self.row_set(cx).borrow_mut().index_for(&lookup.access)) {
            self.index.get_or_init(|| index);
        }
    }

    pub fn update(&self, cx: Cx<'_>, delta: &Delta) {
        let plan = self.plan(cx);
        match plan.lookup {
            Some(_) => self.rows.borrow_mut().apply(delta),
            None => self.running.borrow_mut().absorb(cx, &plan.results, delta, &[]),
        }
    }

    #[inline(never)]
    pub fn answer(&self, cx: Cx<'_>, answer: Answer, outer: &[Value]) -> Value {
        let enough = match answer {
            Answer::Exists => 1,
            Answer::One => 2,
            Answer::All => usize::MAX,
        };
        // The subquery's own results are entering ones, whichever the statement's is.
        let leaving = cx.site.leaving.replace(false);
        let mut results = SmallVec::new();
        let had_rows = self.results(cx, outer, enough, &mut results);
        cx.site.leaving.set(leaving);
        match answer {
            Answer::Exists => (!results.is_empty()).into(),
            Answer::One => results.pop().filter(|_| results.is_empty()).into(),
            Answer::All if results.is_empty() && self.is_null(cx, had_rows) => Value::NULL,
            Answer::All => results.into_iter().map(Value::from).collect(),
        }
    }

    fn is_null(&self, cx: Cx<'_>, had_rows: bool) -> bool {
        match self.plan(cx).null_when {
            NullWhen::NoRowIsFound => !had_rows,
            NullWhen::NoRowIsStored => self.row_set(cx).borrow().iter().next().is_none(),
            NullWhen::Never => false,
        }
    }

    /// Adds the results to `found`, and may stop at `enough`. Says whether there were any rows to compute them from.
    #[inline]
    fn results(&self, cx: Cx<'_>, outer: &[Value], enough: usize, found: &mut SmallVec<[Row; 2]>) -> bool {
        let plan::Subquery { lookup, results, .. } = self.plan(cx);
        let Some(lookup) = lookup else {
            let mut running = self.running.borrow_mut();
            match results.is_one_row() {
                true => found.extend(running.overall(cx, results, outer)),
                false => found.extend(running.current(cx, results, None, outer)),
            }
            return !found.is_empty() || running.has_rows();
        };
        let (rows, mut had_rows) = (self.row_set(cx).borrow(), false);
        let row_by_row = results.is_row_by_row();
        rows.find(cx, lookup, self.index.get(), outer, |_, row| {
            had_rows = true;
            if let Some(result) = if row_by_row { result_of_row(cx, results, row, outer) } else { Some(row.clone()) } {
                found.push(result);
            }
            !row_by_row || found.len() < enough
        });
        if !row_by_row {
            *found = results_over(cx, results, std::mem::take(found).into_vec(), outer).into();
        }
        had_rows
    }
}
