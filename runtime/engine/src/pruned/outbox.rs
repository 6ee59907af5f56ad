//! The results of one turn, in rows that are reused when listeners do not keep them. A statement's instances share one.

use std::cell::RefMut;
use std::rc::Rc;

use smallvec::SmallVec;
use tickweir_compiler::plan::{Body, Pruned};
use tickweir_vm::{Column, Fault, Frame, Kernel, Row, RowType, State, Type, Value};

use crate::instance::Cx;

#[repr(C)]
pub(crate) struct Outbox {
    /// The first `count` are results; the rest wait to be written.
    rows: SmallVec<[Row; 1]>,
    count: usize,
    /// Whether results are new rows that only listeners get.
    plain: bool,
    /// What kernels write: the result, or a holder for a result that is an existing row.
    written: Rc<RowType>,
}

impl Outbox {
    pub fn new(body: &Body) -> Self {
        let holder = || RowType::anonymous(vec![Column::new("", Type::Object)]);
        let (plain, written) = match body {
            Body::Pruned(plan) if plan.shape.whole => (false, holder()),
            Body::Pruned(plan) => (plan.delivery.insert.is_none(), plan.shape.ty.clone()),
            _ => (false, Rc::default()),
        };
        Self { rows: SmallVec::new(), count: 0, plain, written }
    }

    /// Runs a kernel that ends in the select list, and keeps its result if it passes. `frame` has all but `out`.
    #[inline(always)]
    pub fn run(&mut self, kernel: &Kernel, frame: Frame<'_>) -> Result<(), Fault> {
        if self.count == self.rows.len() {
            self.add_row();
        }
        let Frame { row, other, params, saved, state, group, host, .. } = frame;
        let out = self.rows[self.count].recycle();
        self.count += usize::from(kernel.run(&mut Frame { row, other, params, saved, out, state, group, host })?);
        Ok(())
    }

    #[inline(never)]
    fn add_row(&mut self) {
        self.rows.push(Row::new(&self.written));
    }

    /// Adds the result of a group, or of what the window has `saved` of a row.
    #[inline(always)]
    pub fn select(&mut self, cx: Cx<'_>, plan: &Pruned, (state, group): (&mut State, u32), key: &[Value], saved: &mut [Value]) {
        if let Some(select) = &plan.select {
            cx.report(self.run(select, Frame { other: key, saved, state: Some(state), group, ..cx.frame() }));
        }
    }

    #[inline(always)]
    pub fn deliver(&mut self, cx: Cx<'_>, plan: &Pruned) {
        match self.count {
            0 => {}
            _ if self.plain => cx.notify(&self.rows[..std::mem::take(&mut self.count)], &[]),
            _ => self.give_away(cx, plan),
        }
    }

    #[inline(never)]
    fn give_away(&mut self, cx: Cx<'_>, plan: &Pruned) {
        let count = self.unwrap(plan);
        cx.notify(&self.rows[..count], &[]);
        for row in &mut self.rows[..count] {
            let result = std::mem::replace(row, Row::new(&self.written));
            plan.delivery.insert.as_ref().inspect(|insert| cx.insert(insert, result));
        }
    }

    pub fn take(&mut self, plan: &Pruned) -> Vec<Row> {
        let count = self.unwrap(plan);
        self.rows.drain(..count).collect()
    }

    /// Ends the turn: puts each result in place of its holder, and says how many there are.
    #[inline]
    fn unwrap(&mut self, plan: &Pruned) -> usize {
        for holder in self.rows[..self.count].iter_mut().filter(|_| plan.shape.whole) {
            *holder = holder.values()[0].as_row().unwrap_or(holder).clone();
        }
        std::mem::take(&mut self.count)
    }
}

impl<'a> Cx<'a> {
    #[inline(always)]
    pub(super) fn outbox(self) -> RefMut<'a, Outbox> {
        self.site.deployed.outbox.borrow_mut()
    }
}
