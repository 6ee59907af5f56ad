//! An aggregate of other aggregates, such as the deepest fall from a running maximum.

use std::rc::Rc;

use crate::{Accumulator, Fault, Frame, Kernel, NoHost, State, StateLayout, Value};

/// Kernels that update the inner aggregates from a row's inputs in `other`, then output the value for the outer one.
pub struct Feeder {
    pub layout: Rc<StateLayout>,
    pub enter: Kernel,
    pub leave: Kernel,
    pub params: Vec<Value>,
}

/// As in Esper, what leaves the outer aggregate is computed when the row leaves, and need not be what entered.
pub struct Nested {
    feeder: Rc<Feeder>,
    inner: State,
    outer: Box<dyn Accumulator>,
    /// Why `outer` has missed a value, if it has.
    fault: Option<Fault>,
}

impl Nested {
    pub fn new(feeder: Rc<Feeder>, outer: Box<dyn Accumulator>) -> Self {
        let mut inner = State::new(&feeder.layout);
        inner.reserve(1);
        Self { feeder, inner, outer, fault: None }
    }

    fn feed(&mut self, inputs: &[Value], remove: bool) {
        let (kernel, mut out) = (if remove { &self.feeder.leave } else { &self.feeder.enter }, [Value::NULL]);
        let frame = Frame::new(&NoHost, &self.feeder.params);
        match kernel.run(&mut Frame { other: inputs, out: &mut out, state: Some(&mut self.inner), ..frame }) {
            Ok(_) if remove => self.outer.leave(&out),
            Ok(_) => self.outer.enter(&out),
            Err(fault) => self.fault = Some(fault),
        }
    }
}

impl Accumulator for Nested {
    fn enter(&mut self, inputs: &[Value]) {
        self.feed(inputs, false);
    }

    fn leave(&mut self, inputs: &[Value]) {
        self.feed(inputs, true);
    }

    fn read(&self, arguments: &[Value]) -> Result<Value, Fault> {
        self.fault.clone().map_or_else(|| self.outer.read(arguments), Err)
    }

    fn clear(&mut self) {
        self.inner.reset(0);
        self.outer.clear();
        self.fault = None;
    }
}
