//! Windows that hold rows back, and release them together. A batch leaves when the next one enters.

use std::cell::OnceCell;

use hashbrown::HashMap;
use tickweir_compiler::plan::Previous;
use tickweir_vm::{Kernel, Period, Row, Value};

use super::queue::RowQueue;
use super::{Window, position, timestamp_of};
use crate::input::Updates;
use crate::instance::Cx;

/// The rows that wait, each with a note, and the batch that was released last.
#[derive(Default)]
pub(super) struct Batches<T = ()> {
    pub waiting: RowQueue<T>,
    released: Vec<Row>,
    /// Where each released row is, by identity; made if `prev` asks.
    positions: OnceCell<HashMap<usize, usize>>,
}

impl<T> Batches<T> {
    /// Only a row that still waits can be withdrawn, and since it never entered, it does not leave.
    #[inline]
    fn withdraw(&mut self, rows: &[Row]) {
        rows.iter().for_each(|row| drop(self.waiting.remove(row)));
    }

    /// Releases the oldest `count` rows.
    pub fn release(&mut self, count: usize, out: &mut Updates) {
        let delta = out.post();
        delta.leaving.append(&mut self.released);
        self.released.extend(std::iter::from_fn(|| self.waiting.pop()).take(count));
        delta.entering.extend_from_slice(&self.released);
        self.positions.take();
    }

    fn release_all(&mut self, out: &mut Updates) {
        self.release(usize::MAX, out);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.released.is_empty()
    }

    /// `prev` counts back from the row's own place in its batch.
    pub fn previous(&self, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        let positions = self.positions.get_or_init(|| self.released.iter().map(Row::identity).zip(0..).collect());
        let Some(own) = row.and_then(|row| positions.get(&row.identity())) else { return Value::NULL };
        let rows = if kind == Previous::FromNewest { &self.released[..=*own] } else { &self.released };
        position(rows.iter().rev(), rows.len(), kind, index)
    }
}

/// `#length_batch`
pub(super) struct LengthBatch {
    length: usize,
    batches: Batches,
}

impl LengthBatch {
    pub fn new(length: usize) -> Self {
        Self { length, batches: Batches::default() }
    }
}

impl Window for LengthBatch {
    fn update(&mut self, _: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.batches.withdraw(leaving);
        entering.iter().for_each(|row| self.batches.waiting.push(row.clone(), ()));
        if self.batches.waiting.len() >= self.length {
            self.batches.release_all(out);
        }
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.batches.waiting.to_vec()
    }

    fn previous(&self, _: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.batches.previous(row, kind, index)
    }

    fn is_blank(&self) -> bool {
        self.batches.is_empty()
    }
}

/// When a [`TimeBatch`] ends.
pub(super) enum Schedule {
    /// `#time_batch`: at whole periods from the reference, which unless it is given is when the first batch began.
    Aligned { reference: Option<i64> },
    /// `#time_length_batch`: a period after the batch began, or as soon as it is full.
    OrWhenFull { length: usize },
}

pub(super) struct TimeBatch {
    period: Period,
    schedule: Schedule,
    /// Whether even an empty batch after an empty batch is posted.
    forced: bool,
    due: Option<i64>,
    batches: Batches,
}

impl TimeBatch {
    pub fn new(cx: Cx<'_>, period: Period, schedule: Schedule, forced: bool, eager: bool) -> Self {
        let mut window = Self { period, schedule, forced, due: None, batches: Batches::default() };
        if eager {
            window.begin(cx.now());
        }
        window
    }

    fn begin(&mut self, now: i64) {
        self.due = Some(match &mut self.schedule {
            Schedule::Aligned { reference } => self.period.next_boundary(*reference.get_or_insert(now), now),
            Schedule::OrWhenFull { .. } => self.period.after(now),
        });
    }
}

impl Window for TimeBatch {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.batches.withdraw(leaving);
        entering.iter().for_each(|row| self.batches.waiting.push(row.clone(), ()));
        if matches!(self.schedule, Schedule::OrWhenFull { length } if self.batches.waiting.len() >= length) {
            self.expire(cx, out);
        } else if self.due.is_none() && !entering.is_empty() {
            self.begin(cx.now());
        }
    }

    fn deadline(&self) -> Option<i64> {
        self.due
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.due = None;
        if self.forced {
            cx.count_recurrence();
        }
        if self.forced || !self.batches.is_empty() {
            self.batches.release_all(out);
            self.begin(cx.now());
        }
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.batches.waiting.to_vec()
    }

    fn previous(&self, _: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.batches.previous(row, kind, index)
    }

    fn is_blank(&self) -> bool {
        self.due.is_none() && matches!(self.schedule, Schedule::OrWhenFull { .. })
    }
}

/// `#ext_timed_batch`: a batch ends when a row of a later period arrives.
pub(super) struct ExtTimedBatch {
    timestamp: Kernel,
    period: Period,
    reference: Option<i64>,
    /// The end of the period of the rows that wait.
    end: i64,
    batches: Batches,
}

impl ExtTimedBatch {
    pub fn new(timestamp: &Kernel, period: Period, reference: Option<i64>) -> Self {
        Self { timestamp: timestamp.clone(), period, reference, end: i64::MAX, batches: Batches::default() }
    }
}

impl Window for ExtTimedBatch {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.batches.withdraw(leaving);
        for row in entering {
            let Some(time) = timestamp_of(cx, &self.timestamp, row) else { continue };
            if time >= self.end && !self.batches.waiting.is_empty() {
                self.batches.release_all(out);
            }
            if self.batches.waiting.is_empty() {
                self.end = self.period.next_boundary(*self.reference.get_or_insert(time), time);
            }
            self.batches.waiting.push(row.clone(), ());
        }
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.batches.waiting.to_vec()
    }

    fn previous(&self, _: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.batches.previous(row, kind, index)
    }
}
