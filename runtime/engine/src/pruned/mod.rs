//! A `select` on one stream whose window keeps only what its aggregates need.
//!
//! These give the results of the general operators, which take over whatever the compiler cannot prune.

mod batched;
mod ring;
mod sliding;

use smallvec::SmallVec;
use tickweir_compiler::plan::{Pruned, Selector};
use tickweir_vm::{Frame, Row, State, Value};

pub(crate) use self::batched::Batched;
pub(crate) use self::sliding::Sliding;
use crate::collections::KeyTable;
use crate::instance::Cx;

/// The group of a row that `where` refused, or whose inputs faulted. It has a place in the window, and nothing else.
const NO_GROUP: u32 = u32::MAX;

/// The row's group, which `added` is told of if it is new.
#[inline(always)]
fn group_of<T: Default>(
    cx: Cx<'_>,
    plan: &Pruned,
    groups: &mut KeyTable<T>,
    row: &Row,
    added: impl FnOnce(usize),
) -> u32 {
    if !cx.passes(plan.filter.as_ref(), row, &[]) {
        return NO_GROUP;
    }
    let Some(key) = &plan.key else { return 0 };
    let find = |key: crate::collections::Probe<'_>| {
        groups.find(key).unwrap_or_else(|| {
            let group = groups.insert(key, T::default());
            added(group as usize + 1);
            group
        })
    };
    cx.with_key(key, row, &[], find).unwrap_or(NO_GROUP)
}

/// The results of one turn, in rows that are reused when listeners do not keep them.
#[derive(Default)]
struct Outbox {
    rows: SmallVec<[Row; 1]>,
    count: usize,
    /// Receives a result that is an existing row.
    whole: [Value; 1],
}

impl Outbox {
    /// Where a kernel writes the next result.
    #[inline(always)]
    fn next(&mut self, plan: &Pruned) -> &mut [Value] {
        if plan.shape.whole {
            return &mut self.whole;
        }
        if self.count == self.rows.len() {
            self.rows.push(Row::new(&plan.shape.ty));
        }
        self.rows[self.count].recycle()
    }

    /// Accepts what was written to `next`.
    #[inline(always)]
    fn keep(&mut self, plan: &Pruned) {
        if plan.shape.whole {
            self.rows.extend(std::mem::take(&mut self.whole[0]).as_row().cloned());
        }
        self.count += 1;
    }

    /// Adds the result of a group, or of what the window has `saved` of a row.
    #[inline(always)]
    fn select(&mut self, cx: Cx<'_>, plan: &Pruned, state: &mut State, group: u32, key: &[Value], saved: &mut [Value]) {
        let Some(select) = &plan.select else { return };
        if cx.run(
            select,
            &mut Frame { other: key, saved, out: self.next(plan), state: Some(state), group, ..cx.frame() },
        ) {
            self.keep(plan);
        }
    }

    #[inline(always)]
    fn deliver(&mut self, cx: Cx<'_>, plan: &Pruned) {
        let count = std::mem::take(&mut self.count);
        if count > 0 {
            cx.notify(&self.rows[..count], &[]);
            if plan.delivery.insert.is_some() || plan.shape.whole {
                self.give_away(cx, plan, count);
            }
        }
    }

    #[inline(never)]
    fn give_away(&mut self, cx: Cx<'_>, plan: &Pruned, count: usize) {
        for row in self.rows.drain(..count) {
            if let Some(insert) = &plan.delivery.insert {
                debug_assert_eq!(insert.selector, Selector::Istream);
                cx.insert(insert, row);
            }
        }
    }

    fn take(&mut self) -> Vec<Row> {
        self.rows.drain(..std::mem::take(&mut self.count)).collect()
    }
}

/// A group's key; the one group of a statement without keys is in no table.
#[inline(always)]
fn key_of<'a, T>(plan: &Pruned, groups: &'a KeyTable<T>, group: u32) -> &'a [Value] {
    if plan.key.is_some() { groups.key(group) } else { &[] }
}
