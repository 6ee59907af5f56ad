//! The statements that define a named window, a table or an index, and `update istream`.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{Body, Shape};
use tickweir_vm::{Frame, Kernel, Row, Value};

use crate::dispatch::Lane;
use crate::input::Delta;
use crate::instance::{Cx, Operator};

/// Its state is in the store, or in the filter index.
pub(crate) struct Keeper;

impl Operator for Keeper {
    fn start(&mut self, cx: Cx<'_>) {
        match &cx.plan().body {
            Body::Window { window, copy } => {
                cx.store(*window).owner.get_or_init(|| cx.site.me.clone());
                for (copy, ty) in copy.iter().zip(&cx.plan().results) {
                    let rows = cx
                        .store(copy.from)
                        .window_rows(cx.core)
                        .into_iter()
                        .filter(|row| cx.passes(copy.filter.as_ref(), row, &[]));
                    rows.for_each(|row| {
                        cx.route(
                            Row::from_values(ty, ty.columns.iter().map(|column| row.get(&column.name).cloned().into())),
                            Lane::Ahead,
                        )
                    });
                }
            }
            Body::Index { store, index } => cx.store(*store).add_index(cx, index),
            Body::UpdateIstream(_) => cx.core.filters.borrow_mut().add_update(cx.instance()),
            _ => {}
        }
    }

    /// The named window's views have let rows in or out.
    fn update(&mut self, cx: Cx<'_>, _: usize, delta: &Delta) {
        let Body::Window { window, .. } = cx.plan().body else { return };
        let store = cx.store(window);
        store.rows.borrow_mut().apply(delta);
        if !store.declared.borrow().is_empty() {
            let rows = store.rows.borrow();
            _ = delta
                .entering
                .iter()
                .filter_map(|row| rows.number_of(row))
                .all(|number| store.is_unique(cx, &rows, number));
        }
        if !delta.is_empty() {
            if !store.silent.get() {
                cx.notify(&delta.entering, &delta.leaving);
            }
            store.consumers.tell(cx.core, || delta.clone());
        }
    }

    fn stop(&mut self, cx: Cx<'_>) {
        match &cx.plan().body {
            Body::Index { store, index } => {
                cx.store(*store).declared.borrow_mut().retain(|(_, plan)| !Rc::ptr_eq(plan, index))
            }
            Body::UpdateIstream(_) => cx.core.filters.borrow_mut().remove_update(&cx.instance()),
            _ => {}
        }
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        match &cx.plan().body {
            Body::Window { .. } => cx.site.inputs()[0].rows(cx),
            Body::Table { table, publish } => {
                cx.store(*table).rows.borrow().iter().filter_map(|row| published(cx, publish.as_ref(), row)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A stored row as the statement's listeners see it.
pub(super) fn published(cx: Cx<'_>, publish: Option<&Kernel>, row: &Row) -> Option<Row> {
    match publish.zip(cx.plan().results.clone()) {
        Some((kernel, ty)) => cx.select(kernel, &Shape { ty, whole: false }, Frame { row: Some(row), ..cx.frame() }),
        None => Some(row.clone()),
    }
}

/// An event after one `update istream`; `None` if the statement drops it.
pub(crate) fn update_istream(cx: Cx<'_>, row: Row) -> Option<Row> {
    let Body::UpdateIstream(plan) = &cx.plan().body else { return Some(row) };
    if !row.ty().is_a(&plan.ty) {
        return Some(row);
    }
    let seen = if *row.ty() == plan.ty { row.clone() } else { row.upcast(&plan.ty) };
    let mut values: SmallVec<[Value; 4]> = smallvec![Value::NULL; plan.update.slots.len()];
    let other = [Value::NULL, seen.clone().into()];
    if !cx.run(&plan.update.kernel, &mut Frame { row: Some(&seen), other: &other, out: &mut values, ..cx.frame() }) {
        return Some(row);
    }
    if cx.site.deployed.drops {
        return None;
    }
    // A variant's row changes along with the row that it stands for.
    let changed = |row: &Row| {
        let mut copy = row.clone();
        for (slot, value) in plan.update.slots.iter().zip(&values) {
            row.ty().slot(&plan.ty.columns[*slot].name).inspect(|slot| copy.make_mut()[*slot] = value.clone());
        }
        copy
    };
    let updated = if row.ty().variant { changed(&row).standing_for(&changed(row.original())) } else { changed(&row) };
    cx.notify(std::slice::from_ref(&updated), std::slice::from_ref(&row));
    Some(updated)
}
