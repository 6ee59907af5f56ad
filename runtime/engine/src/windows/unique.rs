//! `#unique` and `#firstunique`: one row for each key.

use tickweir_compiler::plan::Key;
use tickweir_vm::Row;

use super::Window;
use crate::collections::KeyTable;
use crate::input::Updates;
use crate::instance::Cx;

pub(super) struct Unique {
    key: Key,
    replaces: bool,
    rows: KeyTable<Row>,
}

impl Unique {
    pub fn keeping_last(key: &Key) -> Self {
        Self { key: key.clone(), replaces: true, rows: KeyTable::default() }
    }

    pub fn keeping_first(key: &Key) -> Self {
        Self { replaces: false, ..Self::keeping_last(key) }
    }
}

impl Window for Unique {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let (delta, rows) = (out.post(), &mut self.rows);
        leaving.iter().for_each(|row| delta.leaving.extend(remove_keyed(cx, &self.key, rows, row)));
        for row in entering {
            cx.with_key(&self.key, row, &[], |key| {
                match rows.find(key) {
                    Some(number) if self.replaces => {
                        delta.leaving.push(std::mem::replace(&mut rows[number], row.clone()))
                    }
                    Some(_) => return,
                    None => _ = rows.insert(key, row.clone()),
                }
                delta.entering.push(row.clone());
            });
        }
        out.retract_if_empty();
    }

    fn rows(&self, _: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.rows.iter().map(|(_, row)| row.clone()).collect()
    }

    fn is_blank(&self) -> bool {
        self.rows.is_empty()
    }
}

/// Takes out this very row, if it is the one that `rows` has for its key.
pub(super) fn remove_keyed(cx: Cx<'_>, key: &Key, rows: &mut KeyTable<Row>, row: &Row) -> Option<Row> {
    let number = cx.with_key(key, row, &[], |key| rows.find(key))??;
    (rows[number].identity() == row.identity()).then(|| rows.remove(number))
}
