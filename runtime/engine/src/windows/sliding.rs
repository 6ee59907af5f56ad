//! Windows that rows leave in the order in which they came.

use std::collections::VecDeque;

use tickweir_vm::{Period, Row};

use super::Window;
use crate::input::Updates;
use crate::instance::Cx;

pub(super) struct Sliding {
    length: usize,
    period: Option<Period>,
    rows: VecDeque<(Row, i64)>,
}

impl Sliding {
    pub fn new(length: usize, period: Option<Period>) -> Self {
        Self { length, period, rows: VecDeque::new() }
    }
}

impl Window for Sliding {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let (delta, expiry) = (out.post(), self.period.map_or(i64::MAX, |period| period.after(cx.now())));
        self.rows.extend(entering.iter().map(|row| (row.clone(), expiry)));
        delta.entering.extend_from_slice(entering);
        for row in leaving {
            let position = self.rows.iter().position(|(held, _)| held.identity() == row.identity());
            delta.leaving.extend(position.and_then(|position| self.rows.remove(position)).map(|(row, _)| row));
        }
        let excess = self.rows.len().saturating_sub(self.length);
        delta.leaving.extend(self.rows.drain(..excess).map(|(row, _)| row));
    }

    fn deadline(&self) -> Option<i64> {
        self.period.and(self.rows.front()).map(|(_, expiry)| *expiry)
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        let due = self.rows.partition_point(|(_, expiry)| *expiry <= cx.now());
        out.post().leaving.extend(self.rows.drain(..due).map(|(row, _)| row));
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.iter().map(|(row, _)| row.clone()).collect()
    }
}
