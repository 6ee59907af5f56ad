//! The results of one turn, in rows that are reused when listeners do not keep them.

use std::cell::{RefCell, RefMut};
use std::rc::{Rc, Weak};

use hashbrown::HashMap;
use smallvec::SmallVec;
use tickweir_compiler::plan::{Body, Pruned};
use tickweir_vm::{Column, Fault, Frame, Kernel, Row, RowType, State, Type, Value};

use crate::instance::Cx;

#[repr(C)]
pub(crate) struct Outbox {
    /// What is written for a result that comes alone. Its type is the result's, or for a result that is an existing
    /// row, that of a holder.
    lone: Row,
    /// Whether results are new rows that only listeners get.
    plain: bool,
    /// The first `count` are results; the rest wait to be written.
    rows: Vec<Row>,
    count: usize,
}

/// One outbox for each shape of result, so that a thousand statements write to a row that is in the cache.
#[derive(Default)]
pub(crate) struct Outboxes(RefCell<HashMap<ResultShape, Weak<RefCell<Outbox>>>>);

/// Whether results are plain, and their columns as text.
type ResultShape = (bool, String);

impl Outboxes {
    pub fn of(&self, body: &Body) -> Rc<RefCell<Outbox>> {
        let (plain, written) = match body {
            Body::Pruned(plan) if !plan.shape.whole => (plan.delivery.insert.is_none(), plan.shape.ty.clone()),
            _ => (false, RowType::anonymous(vec![Column::new("", Type::Object)])),
        };
        let fresh = || Rc::new(RefCell::new(Outbox { lone: Row::new(&written), plain, rows: Vec::new(), count: 0 }));
        // Two types that print alike may differ in the event types that they name.
        if !written.name.is_empty()
            || written.columns.iter().any(|column| column.ty.item().is_some() || column.ty.row().is_some())
        {
            return fresh();
        }
        let mut shared = self.0.borrow_mut();
        if shared.len() == shared.capacity() {
            shared.retain(|_, outbox| outbox.strong_count() > 0);
        }
        let known = shared.entry((plain, format!("{written:?}"))).or_default();
        known.upgrade().unwrap_or_else(|| {
            let outbox = fresh();
            *known = Rc::downgrade(&outbox);
            outbox
        })
    }
}

impl Outbox {
    /// As `run` and then `deliver`, for the only result of a turn.
    #[inline(always)]
    pub fn run_alone(&mut self, cx: Cx<'_>, plan: &Pruned, kernel: &Kernel, frame: Frame<'_>) -> Result<(), Fault> {
        if kernel.run(&mut frame.writing(self.lone.recycle()))? {
            self.deliver_alone(cx, plan);
        }
        Ok(())
    }

    /// Whether there is a result for `deliver_alone`.
    #[inline(always)]
    pub fn write_alone(&mut self, cx: Cx<'_>, kernel: &Kernel, frame: Frame<'_>) -> bool {
        cx.run(kernel, &mut frame.writing(self.lone.recycle()))
    }

    #[inline(always)]
    pub fn deliver_alone(&mut self, cx: Cx<'_>, plan: &Pruned) {
        if self.plain {
            cx.notify(std::slice::from_ref(&self.lone), &[]);
        } else {
            give_away_lone(cx, plan, &mut self.lone);
        }
    }

    /// Runs a kernel that ends in the select list, and keeps its result if it passes. `frame` has all but `out`.
    #[inline(always)]
    pub fn run(&mut self, kernel: &Kernel, frame: Frame<'_>) -> Result<(), Fault> {
        if self.count == self.rows.len() {
            self.add_row();
        }
        let passed = kernel.run(&mut frame.writing(self.rows[self.count].recycle()))?;
        self.count += usize::from(passed);
        Ok(())
    }

    #[cold]
    fn add_row(&mut self) {
        self.rows.push(Row::new(self.lone.ty()));
    }

    /// Adds the result of a group, or of what the window has `saved` of a row.
    #[inline(always)]
    pub fn select(
        &mut self,
        cx: Cx<'_>,
        plan: &Pruned,
        (state, group): (&mut State, u32),
        key: &[Value],
        saved: &mut [Value],
    ) {
        if let Some(select) = &plan.select {
            cx.report(self.run(select, Frame { other: key, saved, state: Some(state), group, ..cx.frame() }));
        }
    }

    #[inline(always)]
    pub fn deliver(&mut self, cx: Cx<'_>, plan: &Pruned) {
        match &mut self.rows[..std::mem::take(&mut self.count)] {
            [] => {}
            results if self.plain => cx.notify(results, &[]),
            results => give_away(cx, plan, results),
        }
    }

    pub fn take(&mut self, plan: &Pruned) -> Vec<Row> {
        self.rows[..std::mem::take(&mut self.count)].iter_mut().map(|written| take_result(plan, written)).collect()
    }
}

/// Leaves `written` ready to be written again.
#[inline(always)]
fn take_result(plan: &Pruned, written: &mut Row) -> Row {
    if plan.shape.whole
        && let Some(held) = std::mem::take(&mut written.make_mut()[0]).as_row()
    {
        return held.clone();
    }
    let blank = Row::new(written.ty());
    std::mem::replace(written, blank)
}

#[inline(never)]
fn give_away_lone(cx: Cx<'_>, plan: &Pruned, written: &mut Row) {
    match &plan.delivery.insert {
        Some(insert) if !cx.has_listeners() => cx.insert(insert, take_result(plan, written)),
        _ => give_away(cx, plan, std::slice::from_mut(written)),
    }
}

#[inline(never)]
fn give_away(cx: Cx<'_>, plan: &Pruned, written: &mut [Row]) {
    let insert = |result| plan.delivery.insert.as_ref().inspect(|insert| cx.insert(insert, result));
    if cx.has_listeners() {
        let results: SmallVec<[Row; 4]> = written.iter_mut().map(|written| take_result(plan, written)).collect();
        results.iter().for_each(|result| _ = insert(result.clone()));
        cx.notify(&results, &[]);
    } else {
        written.iter_mut().for_each(|written| _ = insert(take_result(plan, written)));
    }
}

impl<'a> Cx<'a> {
    #[inline(always)]
    pub(super) fn outbox(self) -> RefMut<'a, Outbox> {
        self.site.deployed.outbox.borrow_mut()
    }
}
