//! A row pattern whose conditions read no other rows of the match, run on all of its positions at once.
//!
//! A set of positions is a word, so a row costs the same however many partial matches there are, and takes no branch.
//! Each partition notes for its latest rows which positions they could take, and the few columns that the measures
//! read. Only when a match ends is it traced back through those notes.

use std::rc::Rc;

use tickweir_compiler::plan::{Pick, Reading, Scan};
use tickweir_vm::{Fault, Frame, Row, State, Value};

use super::matcher::PARTIAL_MATCHES_MAX;
use super::{measures, ranking};
use crate::collections::KeyTable;
use crate::instance::Cx;

/// A power of two, as every capacity is.
const FIRST_CAPACITY: usize = 2;

pub(crate) struct Scanner {
    plan: Rc<Scan>,
    tracks: KeyTable<Track>,
    tracer: Tracer,
}

/// One partition. Rows are numbered as they come.
struct Track {
    /// The positions that its last row can take in a partial match.
    alive: u64,
    /// No partial match has an earlier row.
    begin: usize,
    next: usize,
    capacity: usize,
    /// What `prev` reads, then a ring with a note for each row: its positions, and its kept columns.
    slots: Box<[Value]>,
}

/// Buffers for working out a match.
struct Tracer {
    /// The position of each of its rows.
    path: Vec<u32>,
    /// The measures' `other`.
    readings: Box<[Value]>,
    aggregates: Option<State>,
}

impl Scanner {
    pub fn new(plan: &Rc<Scan>) -> Self {
        let (readings, aggregates) = (vec![Value::NULL; plan.readings.len()].into(), measures::state(&plan.measures));
        Self {
            plan: plan.clone(),
            tracks: KeyTable::default(),
            tracer: Tracer { path: Vec::new(), readings, aggregates },
        }
    }

    /// Gives the measures of the match that `row` completes, if any.
    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) -> Option<Row> {
        let (plan, tracks) = (&*self.plan, &mut self.tracks);
        let number = cx.find(&plan.partition, row, tracks).ok()?.or_else(|| add_track(cx, plan, tracks, row))?;
        let track = &mut tracks[number];
        if track.next - track.begin == track.capacity {
            track.make_room(plan);
        }
        let (saved, ring) = track.slots.split_at_mut(plan.remembered);
        let note = &mut ring[(track.next & (track.capacity - 1)) * plan.note_width..][..plan.note_width];
        cx.run(&plan.classify, &mut Frame { row: Some(row), saved, out: note, ..cx.frame() }).then_some(())?;
        let fitting = positions_in(note);
        let continued = plan.successors.of(track.alive) & fitting;
        track.alive = continued | plan.first & fitting;
        note[0] = (track.alive as i64).into();
        track.begin = std::hint::select_unpredictable(continued == 0, track.next, track.begin);
        track.next += 1;
        if track.alive & plan.accepting == 0 { None } else { self.tracer.measure(cx, plan, track) }
    }
}

#[cold]
fn add_track(cx: Cx<'_>, plan: &Scan, tracks: &mut KeyTable<Track>, row: &Row) -> Option<u32> {
    let is_idle = |track: &Track| track.alive == 0 && plan.remembered == 0;
    let slots = vec![Value::NULL; plan.remembered + FIRST_CAPACITY * plan.note_width].into();
    let track = Track { alive: 0, begin: 0, next: 0, capacity: FIRST_CAPACITY, slots };
    cx.with_key(&plan.partition, row, &[], |key| tracks.insert_shedding(key, track, is_idle))
}

#[inline(always)]
fn positions_in(note: &[Value]) -> u64 {
    note[0].as_i64().unwrap_or(0) as u64
}

impl Track {
    #[inline(always)]
    fn start_of_note(&self, plan: &Scan, row: usize) -> usize {
        plan.remembered + (row & (self.capacity - 1)) * plan.note_width
    }

    #[inline(always)]
    fn note(&self, plan: &Scan, row: usize) -> &[Value] {
        &self.slots[self.start_of_note(plan, row)..]
    }

    /// Forgets the partial matches that do not have the last row at one of the `wanted` positions.
    #[inline]
    fn narrow(&mut self, plan: &Scan, mut wanted: u64) {
        let mut row = self.next;
        while row > self.begin {
            let at = self.start_of_note(plan, row - 1);
            let useful = positions_in(&self.slots[at..]) & wanted;
            if useful == 0 {
                break;
            }
            self.slots[at] = (useful as i64).into();
            (wanted, row) = (plan.predecessors.of(useful), row - 1);
        }
        self.begin = row;
    }

    #[cold]
    fn make_room(&mut self, plan: &Scan) {
        self.narrow(plan, self.alive);
        if self.next - self.begin > self.capacity / 2 {
            let (capacity, width) = (2 * self.capacity, plan.note_width);
            let mut slots = std::mem::take(&mut self.slots).into_vec();
            // With the ring twice over, each note is also where the larger ring has it.
            slots.reserve_exact(self.capacity * width);
            slots.extend_from_within(plan.remembered..);
            (self.slots, self.capacity) = (slots.into(), capacity);
        }
    }
}

impl Tracer {
    /// Reports the earliest match that ends at the last row, and skips past that row.
    #[inline(never)]
    fn measure(&mut self, cx: Cx<'_>, plan: &Scan, track: &mut Track) -> Option<Row> {
        track.narrow(plan, plan.accepting);
        track.alive = 0;
        self.path.clear();
        if complete(plan, track, &mut self.path) && plan.has_greedy {
            self.choose_among_rivals(plan, track).map_err(|fault| cx.fail(fault)).ok()?;
        }
        let rows = || self.path.iter().enumerate().map(|(row, at)| (*at, track.note(plan, track.begin + row)));
        for (slot, &Reading { positions, pick, column }) in self.readings.iter_mut().zip(&plan.readings) {
            let mut notes = rows().filter(|(at, _)| positions >> at & 1 != 0).map(|(_, note)| note);
            let has = |column: u32| move |note: &&[Value]| !note[column as usize].is_null();
            let read = |note: &[Value]| note[column].clone();
            *slot = match pick {
                Pick::At(index) => notes.nth(index as usize).map(read),
                Pick::Start => notes.next().map(read),
                Pick::Last => notes.next_back().map(read),
                Pick::FirstWith(column) => notes.find(has(column)).map(read),
                Pick::LastWith(column) => notes.rfind(has(column)).map(read),
                Pick::All => Some(notes.map(read).collect::<Vec<_>>()).filter(|all| !all.is_empty()).map(Value::from),
            }
            .into();
        }
        let events = rows().filter_map(|(at, note)| {
            Some((plan.automaton.positions[at as usize].variable, note[plan.whole_row?].as_row()?))
        });
        measures::measure(cx, &plan.measures, self.aggregates.as_mut(), &self.readings, events)
    }

    /// Weighs each path through the same rows against the best before it.
    #[cold]
    fn choose_among_rivals(&mut self, plan: &Scan, track: &Track) -> Result<(), Fault> {
        let counts = |path: &[u32]| {
            let mut counts = [0; u64::BITS as usize];
            path.iter().for_each(|position| counts[*position as usize] += 1);
            counts
        };
        let (mut rival, mut best) = (self.path.clone(), counts(&self.path));
        for _ in 0..PARTIAL_MATCHES_MAX {
            if !step_to_next_rival(plan, track, &mut rival) {
                return Ok(());
            }
            let own = counts(&rival);
            let rows_at = |position: u32| (own[position as usize], best[position as usize]);
            if ranking::beats(&plan.automaton, rival.iter().copied(), rows_at) {
                best = own;
                self.path.clone_from(&rival);
            }
        }
        Err(Fault::new(format!(
            "a row pattern had over {PARTIAL_MATCHES_MAX} matches to choose from, and has dropped them"
        )))
    }
}

/// The positions that the row after `path` can take in a whole match, in order of preference.
#[inline(always)]
fn options<'a>(plan: &'a Scan, track: &Track, path: &[u32]) -> impl Iterator<Item = u32> + use<'a> {
    let useful = positions_in(track.note(plan, track.begin + path.len()));
    let next = path.last().map_or(&plan.automaton.first, |last| &plan.automaton.positions[*last as usize].next);
    next.iter().copied().filter(move |position| useful >> position & 1 != 0)
}

/// Extends a path to the last row by the preferred positions. Says whether there were others.
#[inline]
fn complete(plan: &Scan, track: &Track, path: &mut Vec<u32>) -> bool {
    let mut forks = false;
    for row in track.begin + path.len()..track.next {
        let reachable = path.last().map_or(plan.first, |last| plan.successors.of(1 << last));
        let choices = reachable & positions_in(track.note(plan, row));
        let preferred = || options(plan, track, path).next().expect("a useful position has a useful successor");
        path.push(if choices.is_power_of_two() { choices.trailing_zeros() } else { preferred() });
        forks |= !choices.is_power_of_two();
    }
    forks
}

/// Whether there is another path in the order of preference.
fn step_to_next_rival(plan: &Scan, track: &Track, path: &mut Vec<u32>) -> bool {
    while let Some(tried) = path.pop() {
        if let Some(other) = options(plan, track, path).skip_while(|position| *position != tried).nth(1) {
            path.push(other);
            complete(plan, track, path);
            return true;
        }
    }
    false
}
