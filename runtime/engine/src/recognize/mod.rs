//! `match_recognize` at run time: a view whose rows are the measures of matches. None of them ever leaves.

mod interval;
mod matcher;
mod measures;
mod partition;
mod ranking;
mod scanner;
mod trail;

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use tickweir_compiler::plan::Recognize;
use tickweir_vm::Row;

use self::interval::Deadlines;
use self::matcher::{Arrival, Found, Matcher};
use self::partition::{Held, Partition};
pub(crate) use self::scanner::Scanner;
use crate::collections::KeyTable;
use crate::input::Updates;
use crate::instance::Cx;
use crate::windows::Window;

pub(crate) struct Recognizer {
    plan: Rc<Recognize>,
    search: Search,
}

/// All that changes as rows come and go.
struct Search {
    partitions: KeyTable<Partition>,
    matcher: Matcher,
    deadlines: Deadlines,
    /// The partitions to tidy once their matches have been reported.
    touched: Vec<u32>,
}

impl Recognizer {
    pub fn new(_cx: Cx<'_>, plan: &Rc<Recognize>) -> Self {
        Self { plan: plan.clone(), search: Search::new(plan) }
    }
}

impl Window for Recognizer {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let Self { plan, search } = self;
        let strangers = if leaving.is_empty() { Vec::new() } else { search.remove(cx, plan, leaving) };
        for row in entering {
            // A window may let a row go in the very step in which it came.
            if !strangers.contains(&row.identity()) {
                search.add(cx, plan, row, entering.len() == 1);
            }
        }
        let Search { partitions: table, matcher, deadlines, .. } = search;
        ranking::choose(plan, table, &mut matcher.found);
        match &plan.interval {
            None => matcher.found.iter().for_each(|found| table[found.partition].skip(plan.skip, &found.path)),
            Some(interval) => {
                deadlines.defer(cx, plan, interval, table, matcher);
                ranking::choose(plan, table, &mut matcher.found);
            }
        }
        search.report(cx, plan, out);
    }

    fn deadline(&self) -> Option<i64> {
        self.search.deadlines.next()
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        let Self { plan, search } = self;
        let (table, found) = (&mut search.partitions, &mut search.matcher.found);
        search.deadlines.release(table, found, &mut search.touched);
        ranking::choose(plan, table, found);
        found.iter().for_each(|found| interval::end_growth(plan, &mut table[found.partition], found));
        search.report(cx, plan, out);
    }

    /// Searches the window's rows afresh, and so can choose among matches of any length.
    fn rows(&self, cx: Cx<'_>, upstream: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        let plan = &*self.plan;
        let held = self.search.partitions.iter().flat_map(|(_, partition)| &partition.held);
        let earlier: HashMap<_, _> = held.map(|held| (held.row.identity(), &held.earlier)).collect();
        let Search { mut partitions, mut matcher, .. } = Search::new(plan);
        for row in &upstream() {
            let Some(number) = partition_of(cx, plan, &mut partitions, row) else {
                continue;
            };
            let partition = &mut partitions[number];
            matcher.look_back(plan, partition, row);
            if let Some(earlier) = earlier.get(&row.identity()) {
                matcher.earlier(plan).clone_from_slice(earlier);
            }
            matcher.advance(cx, plan, partition, Arrival { partition: number, row, time: 0, alone: false });
        }
        let mut found = std::mem::take(&mut matcher.found);
        ranking::choose_starts(plan, &partitions, &mut found);
        let measure = |found: &Found| matcher.measure(cx, plan, &partitions[found.partition].trail, &found.path);
        found.iter().filter_map(measure).collect()
    }
}

/// The number of the row's partition, which is added if it is new.
#[inline(always)]
fn partition_of(cx: Cx<'_>, plan: &Recognize, partitions: &mut KeyTable<Partition>, row: &Row) -> Option<u32> {
    cx.find(&plan.partition, row, partitions).ok()?.or_else(|| {
        cx.with_key(&plan.partition, row, &[], |key| {
            partitions.insert_shedding(key, Partition::default(), Partition::is_idle)
        })
    })
}

impl Search {
    fn new(plan: &Recognize) -> Self {
        let (partitions, deadlines, touched) = Default::default();
        Self { partitions, matcher: Matcher::new(plan), deadlines, touched }
    }

    #[inline]
    fn add(&mut self, cx: Cx<'_>, plan: &Recognize, row: &Row, alone: bool) {
        let Some(number) = partition_of(cx, plan, &mut self.partitions, row) else {
            return;
        };
        let (partition, time) = (&mut self.partitions[number], cx.now());
        self.matcher.look_back(plan, partition, row);
        if plan.windowed {
            let earlier = self.matcher.earlier(plan).iter().cloned().collect();
            partition.held.push_back(Held { row: row.clone(), time, earlier });
        }
        if !plan.iterate_only {
            self.matcher.advance(cx, plan, partition, Arrival { partition: number, row, time, alone });
        }
        self.touched.push(number);
    }

    /// Ends the partial matches of rows that leave. Gives the identities of those that had not come.
    fn remove(&mut self, cx: Cx<'_>, plan: &Recognize, rows: &[Row]) -> Vec<usize> {
        let (table, mut strangers) = (&mut self.partitions, Vec::new());
        let mut broken = SmallVec::<[u32; 4]>::new();
        for row in rows {
            let number = cx.with_key(&plan.partition, row, &[], |key| table.find(key)).flatten();
            let place = |number| table[number].held.iter().position(|held| held.row.identity() == row.identity());
            let Some((number, place)) = number.zip(number.and_then(place)) else {
                strangers.push(row.identity());
                continue;
            };
            let partition = &mut table[number];
            partition.held.remove(place);
            if place == 0 {
                partition.drop_starts_before(partition.trail.next_number().saturating_sub(partition.held.len() as u64));
            } else if !plan.iterate_only {
                broken.push(number);
            }
            self.touched.push(number);
        }
        broken.sort_unstable();
        broken.dedup();
        broken.into_iter().for_each(|number| self.replay(cx, plan, number));
        strangers
    }

    /// Finds a partition's partial matches again, since the neighbours of a row that has left are now adjacent.
    /// Matches that are complete on the way are not reported, and so skip nothing.
    fn replay(&mut self, cx: Cx<'_>, plan: &Recognize, number: u32) {
        let (partition, matcher) = (&mut self.partitions[number], &mut self.matcher);
        partition.partial.clear();
        let held = std::mem::take(&mut partition.held);
        for Held { row, time, earlier } in &held {
            matcher.earlier(plan).clone_from_slice(earlier);
            matcher.advance(cx, plan, partition, Arrival { partition: number, row, time: *time, alone: false });
            matcher.found.clear();
            matcher.terminated.clear();
        }
        partition.held = held;
    }

    /// Posts the measures of what the matcher has found.
    #[inline]
    fn report(&mut self, cx: Cx<'_>, plan: &Recognize, out: &mut Updates) {
        if !self.matcher.found.is_empty() {
            let (rows, mut found) = (&mut out.post().entering, std::mem::take(&mut self.matcher.found));
            for found in found.drain(..) {
                rows.extend(self.matcher.measure(cx, plan, &self.partitions[found.partition].trail, &found.path));
            }
            self.matcher.found = found;
            out.retract_if_empty();
        }
        for number in self.touched.drain(..) {
            if let Some(partition) = self.partitions.numbered_mut(number) {
                partition.tidy();
            }
        }
    }
}
