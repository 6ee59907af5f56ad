//! What takes a filter's events in place of a view, one at a time and without deltas.

use tickweir_compiler::plan;
use tickweir_vm::Row;

use crate::collections::{KeyTable, Probe};
use crate::instance::Cx;
use crate::recognize::Scanner;

pub(super) enum Shortcut {
    /// A `#unique` window that is only looked up.
    Latest(Box<[u32]>, KeyTable<Row>),
    Scanner(Scanner),
}

impl Shortcut {
    pub fn new(plan: &plan::Shortcut) -> Self {
        match plan {
            plan::Shortcut::Latest(columns) => Self::Latest(columns.clone(), KeyTable::default()),
            plan::Shortcut::Scan(scan) => Self::Scanner(Scanner::new(scan)),
        }
    }

    /// Gives the row that enters the stream because of `event`, if any.
    #[inline(always)]
    pub fn take(&mut self, cx: Cx<'_>, event: &Row) -> Option<Row> {
        match self {
            Self::Latest(columns, rows) => {
                let key = Probe::of_columns(event.values(), columns);
                match rows.find(key) {
                    // PERF: the copies stay in the cache, where the events themselves would be scattered.
                    Some(number) => rows[number].overwrite_with(event),
                    None => _ = rows.insert(key, event.duplicate()),
                }
                None
            }
            Self::Scanner(scanner) => scanner.arrive(cx, event),
        }
    }

    #[inline(always)]
    pub fn latest(&self, key: Probe<'_>) -> Option<&Row> {
        if let Self::Latest(_, rows) = self { rows.get(key) } else { None }
    }
}
