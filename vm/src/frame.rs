//! Everything that one run of a kernel can see.

use std::mem::MaybeUninit;

use crate::bytecode::{Area, Callee, Needs};
use crate::{Fault, Row, State, Value};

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

    /// This frame for a shorter while. A cold path takes it in place of this one, which can then stay in registers.
    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Frame<'_> {
        let (saved, out, state) = (&mut *self.saved, &mut *self.out, self.state.as_deref_mut());
        Frame { saved, out, state, ..*self }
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

    /// Where the group's words begin, if the frame has all that a program needs.
    #[inline(always)]
    pub(crate) fn first_word(&self, needs: &Needs) -> Option<usize> {
        let holds = |area: Area, length: usize| length >= needs.slots[area as usize] as usize;
        let first = self.group as usize * needs.words as usize;
        let fits = self.row.map_or(!needs.row, |row| holds(Area::Row, row.values().len()))
            && holds(Area::Other, self.other.len())
            && holds(Area::Params, self.params.len())
            && holds(Area::Saved, self.saved.len())
            && holds(Area::Out, self.out.len())
            && self.state.as_ref().map_or(needs.words == 0, |state| first + needs.words as usize <= state.len());
        fits.then_some(first)
    }

    #[inline(always)]
    pub(crate) fn surroundings(&mut self) -> Surroundings<'_> {
        Surroundings {
            params: self.params,
            state: self.state.as_deref_mut(),
            group: self.group,
            host: self.host,
            first_held: MaybeUninit::uninit(),
        }
    }

    #[cold]
    pub(crate) fn mismatch() -> Fault {
        Fault::new("a kernel was given a frame that does not fit it")
    }
}

/// The parts of a frame that calls reach.
pub(crate) struct Surroundings<'a> {
    pub params: &'a [Value],
    pub state: Option<&'a mut State>,
    pub group: u32,
    pub host: &'a dyn Host,
    /// Room for a value that machine code borrows.
    pub first_held: MaybeUninit<Value>,
}

impl Surroundings<'_> {
    /// Both back ends make every call through here. A panic becomes a fault, so it never unwinds through machine code.
    #[inline(always)]
    pub fn invoke(&mut self, callee: Callee, arguments: &[Value]) -> Result<Value, Fault> {
        Fault::catch("a function", || match callee {
            Callee::Function(slot) => {
                self.params.get(slot as usize).and_then(Value::as_function).ok_or_else(Frame::mismatch)?.call(arguments)
            }
            Callee::Host(request) => self.host.ask(request, arguments),
            Callee::Enter(index) | Callee::Leave(index) | Callee::Read(index) => {
                let state = self.state.as_deref_mut();
                let accumulator = state
                    .and_then(|state| state.accumulator(self.group as usize, index))
                    .ok_or_else(Frame::mismatch)?;
                match callee {
                    Callee::Enter(_) => accumulator.enter(arguments),
                    Callee::Leave(_) => accumulator.leave(arguments),
                    _ => return accumulator.read(arguments),
                }
                Ok(Value::NULL)
            }
        })
        .flatten()
    }

    /// As [`State::contend`], for the current group.
    #[inline(always)]
    pub fn contend(&mut self, queue: u32, rank: i64, remove: bool) -> Option<i64> {
        self.state.as_deref_mut()?.contend(self.group as usize, queue as usize, rank, remove)
    }
}
