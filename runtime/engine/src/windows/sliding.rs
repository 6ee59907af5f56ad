//! Windows that rows leave in the order in which they came.

use tickweir_compiler::plan::Previous;
use tickweir_vm::{Kernel, Period, Row, Value};

use super::queue::RowQueue;
use super::{Window, timestamp_of};
use crate::input::Updates;
use crate::instance::Cx;

/// `#length`, `#lastevent` and `#keepall`
pub(super) struct Length {
    length: usize,
    rows: RowQueue,
}

impl Length {
    pub fn new(length: usize) -> Self {
        Self { length, rows: RowQueue::default() }
    }
}

impl Window for Length {
    fn update(&mut self, _: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        self.rows.remove_all(leaving, &mut delta.leaving);
        for row in entering {
            if self.rows.len() == self.length {
                delta.leaving.extend(self.rows.pop());
            }
            self.rows.push(row.clone(), ());
            delta.entering.push(row.clone());
        }
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}

/// `#time` and `#time_accum`
pub(super) struct Time {
    period: Period,
    /// All the rows wait for the newest, and leave with it.
    accumulates: bool,
    /// With the time at which each is due.
    rows: RowQueue<i64>,
}

impl Time {
    pub fn sliding(period: Period) -> Self {
        Self { period, accumulates: false, rows: RowQueue::default() }
    }

    pub fn accumulating(period: Period) -> Self {
        Self { accumulates: true, ..Self::sliding(period) }
    }
}

impl Window for Time {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let (delta, due) = (out.post(), self.period.after(cx.now()));
        self.rows.remove_all(leaving, &mut delta.leaving);
        entering.iter().for_each(|row| self.rows.push(row.clone(), due));
        delta.entering.extend_from_slice(entering);
        out.retract_if_empty();
    }

    fn deadline(&self) -> Option<i64> {
        if self.accumulates { self.rows.newest() } else { self.rows.oldest() }.map(|(_, due)| *due)
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        self.rows.pop_while(&mut out.post().leaving, |due| self.accumulates || *due <= cx.now());
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}

/// `#ext_timed`, whose clock is the timestamp of the newest row.
pub(super) struct ExtTimed {
    timestamp: Kernel,
    period: Period,
    /// With their timestamps.
    rows: RowQueue<i64>,
}

impl ExtTimed {
    pub fn new(timestamp: &Kernel, period: Period) -> Self {
        Self { timestamp: timestamp.clone(), period, rows: RowQueue::default() }
    }
}

impl Window for ExtTimed {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let (delta, mut latest) = (out.post(), None);
        self.rows.remove_all(leaving, &mut delta.leaving);
        for row in entering {
            let Some(time) = timestamp_of(cx, &self.timestamp, row) else { continue };
            self.rows.push(row.clone(), time);
            delta.entering.push(row.clone());
            latest = Some(time);
        }
        if let Some(tail) = latest.map(|latest| self.period.before(latest)) {
            self.rows.pop_while(&mut delta.leaving, |time| *time <= tail);
        }
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn previous(&self, _: Cx<'_>, _: Option<&Row>, kind: Previous, index: usize) -> Value {
        self.rows.previous(kind, index)
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}
