//! What an operator is given each time that it runs: the engine, and its own site. It is also its kernels' host.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{self, Access, Key, Request, Scalar, Shape, UseId};
use tickweir_vm::{Fault, Frame, Host, Kernel, Period, Row, Value};

use super::{Instance, Port, Shared, Site};
use crate::StatementFault;
use crate::collections::{KeyTable, Probe};
use crate::dispatch::{Core, TimerId};
use crate::store::Store;
use crate::variable::Variable;

#[derive(Clone, Copy)]
pub(crate) struct Cx<'a> {
    pub core: &'a Core,
    pub site: &'a Site,
}

/// A fault that has been reported.
pub(crate) struct Faulted;

impl<'a> Cx<'a> {
    #[inline]
    pub fn plan(self) -> &'a plan::Statement {
        &self.site.deployed.plan
    }

    #[inline]
    pub fn now(self) -> i64 {
        self.core.now()
    }

    #[inline]
    pub fn instance(self) -> Rc<Instance> {
        self.site.me.upgrade().expect("an instance outlives its own calls")
    }

    /// Asks for [`Operator::settle`](super::Operator::settle) at the end of this turn.
    #[inline]
    pub fn settle_later(self) {
        self.site.unsettled.set(true);
    }

    /// Reports a fault of this statement to the engine's caller. Processing goes on.
    #[cold]
    pub fn fail(self, fault: Fault) {
        self.core.report(StatementFault { statement: self.plan().name.to_string(), message: fault.to_string() });
    }

    #[inline(always)]
    pub fn report(self, outcome: Result<(), Fault>) {
        outcome.unwrap_or_else(|fault| self.fail(fault));
    }

    #[inline]
    pub fn schedule(self, time: i64, port: Port) -> TimerId {
        self.core.timers.borrow_mut().add(time, self.instance(), port)
    }

    #[inline]
    pub fn cancel(self, timer: TimerId) {
        self.core.timers.borrow_mut().cancel(timer);
    }

    #[inline]
    pub fn store(self, id: UseId) -> &'a Rc<Store> {
        let Shared::Store(store) = &self.site.uses()[id.0] else { unreachable!("the compiler saw a store") };
        store
    }

    pub fn variable(self, id: UseId) -> &'a Variable {
        let Shared::Variable(variable) = &self.site.uses()[id.0] else { unreachable!("the compiler saw a variable") };
        variable
    }

    /// A frame with nothing but the statement's constants.
    #[inline(always)]
    pub fn frame(&self) -> Frame<'_> {
        Frame::new(self, &self.site.params)
    }

    /// Whether the kernel passes. A fault is reported, and does not pass.
    #[inline(always)]
    pub fn run(self, kernel: &Kernel, frame: &mut Frame<'_>) -> bool {
        kernel.run(frame).unwrap_or_else(|fault| {
            self.fail(fault);
            false
        })
    }

    /// Whether a row meets a condition, if there is one.
    #[inline(always)]
    pub fn passes(self, condition: Option<&Kernel>, row: &Row, other: &[Value]) -> bool {
        let Some(kernel) = condition else { return true };
        self.run(kernel, &mut Frame { row: Some(row), other, ..self.frame() })
    }

    /// As `passes`, out of line, so that a caller that seldom needs it keeps its registers.
    #[inline(always)]
    pub fn meets(self, condition: &Kernel, row: &Row, other: &[Value]) -> bool {
        self.try_meeting(condition, row, other).unwrap_or(false)
    }

    #[inline(never)]
    pub fn try_meeting(self, condition: &Kernel, row: &Row, other: &[Value]) -> Result<bool, Faulted> {
        condition.run(&mut Frame { row: Some(row), other, ..self.frame() }).map_err(|fault| {
            self.fail(fault);
            Faulted
        })
    }

    /// What a kernel writes to `out[0]`; null if it does not pass.
    #[inline(never)]
    pub fn evaluate(self, kernel: &Kernel, row: Option<&Row>, other: &[Value]) -> Value {
        let mut out = [Value::NULL];
        let passed = self.run(kernel, &mut Frame { row, other, out: &mut out, ..self.frame() });
        if passed { std::mem::take(&mut out[0]) } else { Value::NULL }
    }

    #[inline]
    pub fn scalar(self, scalar: &Scalar, other: &[Value]) -> Value {
        match scalar {
            Scalar::Constant(value) => value.clone(),
            Scalar::Computed(kernel) => self.evaluate(kernel, None, other),
        }
    }

    /// A period that is null is reported.
    #[inline]
    pub fn period(self, scalar: &Scalar, other: &[Value]) -> Option<Period> {
        Period::from_value(&self.scalar(scalar, other)).or_else(|| {
            self.fail(Fault::new("a time period is null"));
            None
        })
    }

    /// The result of a select list, if its kernel passes. `frame` has all but `out`.
    #[inline(always)]
    pub fn select(self, kernel: &Kernel, shape: &Shape, frame: Frame<'_>) -> Option<Row> {
        let (mut held, mut result) = ([Value::NULL], (!shape.whole).then(|| Row::new(&shape.ty)));
        let out = result.as_mut().map_or(&mut held[..], Row::make_mut);
        self.run(kernel, &mut frame.writing(out)).then_some(())?;
        result.or_else(|| held[0].as_row().cloned())
    }

    /// Calls `then` with the row's key, unless computing it faults.
    #[inline(always)]
    pub fn with_key<T>(self, key: &Key, row: &Row, other: &[Value], then: impl FnOnce(Probe<'_>) -> T) -> Option<T> {
        match key {
            Key::Columns(slots) => Some(then(Probe::of_columns(row.values(), slots))),
            Key::Computed(kernel, width) => {
                Some(then(Probe::Values(&self.values(kernel, *width, Some(row), other)?)))
            }
        }
    }

    /// The number of the row's key in a table, if it is there.
    #[inline(always)]
    pub fn find<T>(self, key: &Key, row: &Row, table: &KeyTable<T>) -> Result<Option<u32>, Faulted> {
        match key.column().and_then(|column| row.values().get(column)) {
            Some(value) => Ok(table.find(Probe::Values(std::slice::from_ref(value)))),
            None => self.find_by_any_key(key, row, table),
        }
    }

    #[inline(never)]
    fn find_by_any_key<T>(self, key: &Key, row: &Row, table: &KeyTable<T>) -> Result<Option<u32>, Faulted> {
        self.with_key(key, row, &[], |key| table.find(key)).ok_or(Faulted)
    }

    /// What a kernel writes to `out`, if it passes.
    #[inline(never)]
    fn values(self, kernel: &Kernel, width: usize, row: Option<&Row>, other: &[Value]) -> Option<SmallVec<[Value; 4]>> {
        let mut values = nulls(width);
        self.run(kernel, &mut Frame { row, other, out: &mut values, ..self.frame() }).then_some(values)
    }

    /// Calls `then` with the values that an index is consulted for, unless computing them faults.
    #[inline]
    pub fn with_access_values<T>(
        self,
        access: &Access,
        other: &[Value],
        then: impl FnOnce(&[Value]) -> T,
    ) -> Option<T> {
        let mut values = nulls(access.out_width());
        let computed = access
            .values
            .as_ref()
            .is_none_or(|kernel| self.run(kernel, &mut Frame { other, out: &mut values, ..self.frame() }));
        computed.then(|| then(&values))
    }
}

/// Room for a kernel's output.
#[inline(always)]
pub(crate) fn nulls(width: usize) -> SmallVec<[Value; 4]> {
    if width <= 4 { SmallVec::from_buf_and_len([Value::NULL; 4], width) } else { smallvec![Value::NULL; width] }
}

impl Host for Cx<'_> {
    fn ask(&self, request: u32, arguments: &[Value]) -> Result<Value, Fault> {
        let cx = *self;
        let input = |id: plan::InputId| &cx.site.inputs()[id.0 as usize];
        Ok(match cx.plan().requests[request as usize] {
            Request::Clock => cx.now().into(),
            Request::Context => cx.site.partition.as_ref().map(|partition| partition.properties()).into(),
            Request::Entering => (!cx.site.leaving.get()).into(),
            Request::Parameter(position) => cx.site.deployed.parameters.borrow()[position].clone(),
            Request::Variable(id) => cx.variable(id).get(),
            Request::Assign(id) => {
                cx.variable(id).set(cx.core, arguments[0].clone());
                Value::NULL
            }
            Request::TableRow(id) => cx.store(id).by_primary_key(arguments).into(),
            Request::UniqueRow(id) => input(id).with_latest(Probe::Values(arguments), |row| row.cloned()).into(),
            Request::AllRows(id) => cx.store(id).all_rows(),
            Request::Subquery(subquery, answer) => cx.site.subqueries()[subquery].answer(cx, answer, arguments),
            Request::Previous(id, kind) => input(id).previous(cx, kind, &arguments[0], &arguments[1])?,
            Request::Prior(id, back) => arguments[0].as_row().and_then(|row| input(id).prior(row, back)).into(),
        })
    }
}
