//! Everything that one run of a kernel can see.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::bytecode::{Area, Callee};
use crate::{Fault, Row, State, Value, View};

/// Answers a kernel's questions about what lies outside its frame: the clock, variables, subqueries.
pub trait Host {
    fn ask(&self, request: u32, arguments: &[Value]) -> Result<Value, Fault>;
}

/// The host of kernels that ask nothing.
pub struct NoHost;

impl Host for NoHost {
    fn ask(&self, _: u32, _: &[Value]) -> Result<Value, Fault> {
        Err(Fault::new("this expression cannot be evaluated here"))
    }
}

/// A kernel's inputs and outputs. A kernel faults, and touches nothing, if a part is smaller than it needs.
pub struct Frame<'a> {
    pub row: Option<&'a Row>,
    /// A second input, such as a pattern's match so far or a subquery's outer values.
    pub other: &'a [Value],
    /// The statement's constants and functions.
    pub params: &'a [Value],
    /// What a window keeps of a row.
    pub saved: &'a mut [Value],
    pub out: &'a mut [Value],
    pub state: Option<&'a mut State>,
    pub group: u32,
    pub host: &'a dyn Host,
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(host: &'a dyn Host, params: &'a [Value]) -> Self {
        Self { row: None, other: &[], params, saved: &mut [], out: &mut [], state: None, group: 0, host }
    }

    /// This frame with another `out`, which may be borrowed for less long.
    #[inline(always)]
    pub fn writing<'b>(self, out: &'b mut [Value]) -> Frame<'b>
    where
        'a: 'b,
    {
        let Frame { row, other, params, saved, state, group, host, .. } = self;
        Frame { row, other, params, saved, out, state, group, host }
    }

    pub(crate) fn area(&self, area: Area) -> &[Value] {
        match area {
            Area::Row => self.row.map_or(&[], Row::values),
            Area::Other => self.other,
            Area::Params => self.params,
            Area::Saved => self.saved,
            Area::Out => self.out,
        }
    }

    /// Both back ends make every call through here. A panic becomes a fault, so it never unwinds through machine code.
    #[inline(always)]
    pub(crate) fn invoke(&mut self, callee: Callee, arguments: &[Value]) -> Result<Value, Fault> {
        catch_unwind(AssertUnwindSafe(|| match callee {
            Callee::Function(slot) => match self.params.get(slot as usize).map(Value::view) {
                Some(View::Function(function)) => function.call(arguments),
                _ => Err(Self::mismatch()),
            },
            Callee::Host(request) => self.host.ask(request, arguments),
            Callee::Enter(index) | Callee::Leave(index) | Callee::Read(index) => {
                let state = self.state.as_deref_mut();
                let accumulator =
                    state.and_then(|state| state.accumulator(self.group as usize, index)).ok_or_else(Self::mismatch)?;
                match callee {
                    Callee::Enter(_) => accumulator.enter(arguments),
                    Callee::Leave(_) => accumulator.leave(arguments),
                    _ => return accumulator.read(arguments),
                }
                Ok(Value::NULL)
            }
        }))
        .unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Fault::new(format!("a function panicked: {}", text.unwrap_or("no message"))))
        })
    }

    #[cold]
    pub(crate) fn mismatch() -> Fault {
        Fault::new("a kernel was given a frame that does not fit it")
    }
}
