//! Hands results to `insert into` and to listeners.

use indexmap::IndexMap;
use tickweir_compiler::plan::{Batching, Delivery, Insert, Selector, Target};
use tickweir_vm::Row;

use crate::collections::OwnedKey;
use crate::dispatch::Lane;
use crate::input::Delta;
use crate::instance::Cx;

impl Cx<'_> {
    #[inline]
    pub fn deliver(self, delivery: &Delivery, results: &Delta) {
        self.hand_over(delivery, results, false);
    }

    /// If it is `forced`, listeners are called even if there is nothing for them.
    #[inline]
    pub(super) fn hand_over(self, delivery: &Delivery, results: &Delta, forced: bool) {
        if let Some(insert) = &delivery.insert {
            let entering = results.entering.iter().filter(|_| insert.selector != Selector::Rstream);
            let leaving = results.leaving.iter().filter(|_| insert.selector != Selector::Istream);
            entering.chain(leaving).for_each(|row| self.insert(insert, row.clone()));
        }
        let (entering, leaving) = match delivery.listeners {
            Selector::Istream => (&results.entering[..], &[][..]),
            Selector::Rstream => (&results.leaving[..], &[][..]),
            Selector::Irstream => (&results.entering[..], &results.leaving[..]),
        };
        let is_empty = entering.is_empty() && leaving.is_empty();
        match &delivery.batching {
            _ if is_empty && forced => self.notify(&[], &[]),
            _ if is_empty => {}
            Batching::Together => self.notify(entering, leaving),
            split => self.notify_apart(split, entering, leaving),
        }
    }

    /// These batches are not gathered with those of other partitions, which would merge them again.
    fn notify_apart(self, batching: &Batching, entering: &[Row], leaving: &[Row]) {
        let Batching::Grouped(key) = batching else {
            entering.chunks(1).for_each(|row| self.call_listeners(row, &[]));
            return leaving.chunks(1).for_each(|row| self.call_listeners(&[], row));
        };
        let mut batches = IndexMap::<Option<OwnedKey>, Delta>::new();
        for (row, enters) in entering.iter().map(|row| (row, true)).chain(leaving.iter().map(|row| (row, false))) {
            let batch = batches.entry(self.with_key(key, row, &[], |key| key.to_owned())).or_default();
            if enters { &mut batch.entering } else { &mut batch.leaving }.push(row.clone());
        }
        batches.values().for_each(|batch| self.call_listeners(&batch.entering, &batch.leaving));
    }

    #[inline(always)]
    pub fn insert(self, insert: &Insert, row: Row) {
        let precedence = insert.precedence.as_ref().and_then(|kernel| self.evaluate(kernel, Some(&row), &[]).as_i64());
        match insert.target {
            Target::Ahead if insert.precedence.is_none() => self.route(row, Lane::Ahead),
            Target::Stream | Target::Ahead => self.route(row, Lane::Behind { precedence: precedence.unwrap_or(0) }),
            Target::Table(table) => _ = self.store(table).insert_into_table(self, &row),
        }
    }
}
