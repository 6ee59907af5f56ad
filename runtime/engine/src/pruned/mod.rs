//! A `select` on one stream whose window keeps only what its aggregates need.
//!
//! These give the results of the general operators, which take over whatever the compiler cannot prune.

mod batched;
mod outbox;
mod partitioned;
mod ring;
mod rolling;
mod sliding;
mod unwindowed;

use tickweir_compiler::plan::{Key, Pruned};
use tickweir_vm::Row;

pub(crate) use self::batched::Batched;
pub(crate) use self::outbox::{Outbox, Outboxes};
pub(crate) use self::partitioned::Partitioned;
pub(crate) use self::rolling::Rolling;
pub(crate) use self::sliding::Sliding;
pub(crate) use self::unwindowed::Unwindowed;
use crate::collections::{KeyTable, Probe};
use crate::dispatch::FilterHandle;
use crate::instance::{Cx, Port};

/// The group of a row that `where` refused, or whose inputs faulted. It has a place in the window, and nothing else.
const NO_GROUP: u32 = u32::MAX;

/// Has the operator's events delivered to it, unless they come through an input.
fn listen(cx: Cx<'_>, plan: &Pruned) -> FilterHandle {
    plan.source.as_ref().map(|filter| cx.add_filter(filter, Port::own(0))).unwrap_or_default()
}

/// The row's group. If that is new, `added` is told how many there may now be.
#[inline(always)]
fn group_of(cx: Cx<'_>, plan: &Pruned, keys: &mut KeyTable<()>, row: &Row, added: impl FnOnce(usize)) -> u32 {
    if plan.filter.as_ref().is_some_and(|filter| !cx.meets(filter, row, &[])) {
        return NO_GROUP;
    }
    let Some(key) = &plan.key else { return 0 };
    match cx.find(key, row, keys) {
        Ok(Some(group)) => group,
        Ok(None) => add_group(cx, key, keys, row).inspect(|new| added(*new as usize + 1)).unwrap_or(NO_GROUP),
        Err(_) => NO_GROUP,
    }
}

#[cold]
fn add_group(cx: Cx<'_>, key: &Key, keys: &mut KeyTable<()>, row: &Row) -> Option<u32> {
    cx.with_key(key, row, &[], |key| keys.find_or_insert(key, || ()))
}

/// Without a `group by`, group zero is there from the start.
fn initial_keys(plan: &Pruned) -> KeyTable<()> {
    let mut keys = KeyTable::default();
    if plan.key.is_none() {
        keys.insert(Probe::Values(&[]), ());
    }
    keys
}
