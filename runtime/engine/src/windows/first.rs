//! `#firstevent`, `#firstlength` and `#firsttime`: windows that turn rows away, and never expire one.

use tickweir_vm::Row;

use super::Window;
use super::queue::RowQueue;
use crate::input::Updates;
use crate::instance::Cx;

pub(super) struct First {
    length: usize,
    closes: Option<i64>,
    rows: RowQueue,
}

impl First {
    pub fn of_length(length: usize) -> Self {
        Self { length, closes: None, rows: RowQueue::default() }
    }

    pub fn until(time: i64) -> Self {
        Self { closes: Some(time), ..Self::of_length(usize::MAX) }
    }
}

impl Window for First {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let delta = out.post();
        self.rows.remove_all(leaving, &mut delta.leaving);
        if self.closes.is_none_or(|closes| cx.now() < closes) {
            delta.entering.extend(entering.iter().take(self.length - self.rows.len()).cloned());
            delta.entering.iter().for_each(|row| self.rows.push(row.clone(), ()));
        }
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.to_vec()
    }

    fn is_blank(&self) -> bool {
        self.closes.is_none() && self.rows.is_empty()
    }
}
