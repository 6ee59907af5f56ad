//! An aggregate of other aggregates, such as the deepest fall from a running maximum.

use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::Leaving;
use crate::{Accumulator, Fault, Frame, Kernel, NoHost, State, StateLayout, Value};

/// Kernels that update the inner aggregates from a row's inputs in `other`, then output the value for the outer one.
pub struct Feeder {
    pub layout: Rc<StateLayout>,
    pub enter: Kernel,
    pub leave: Kernel,
    pub params: Vec<Value>,
}

pub struct Nested {
    feeder: Rc<Feeder>,
    inner: State,
    outer: Box<dyn Accumulator>,
    /// Where rows leave: what each gave to `outer`, by its inputs and then oldest first.
    given: Option<HashMap<Box<[Value]>, VecDeque<Value>>>,
    /// Why `outer` has missed a value, if it has.
    fault: Option<Fault>,
}

impl Nested {
    pub fn new(feeder: Rc<Feeder>, outer: Box<dyn Accumulator>, leaving: Leaving) -> Self {
        let mut inner = State::new(&feeder.layout);
        inner.reserve(1);
        Self { feeder, inner, outer, given: (leaving != Leaving::Never).then(HashMap::new), fault: None }
    }

    fn feed(&mut self, inputs: &[Value], remove: bool) {
        let (kernel, mut out) = (if remove { &self.feeder.leave } else { &self.feeder.enter }, [Value::NULL]);
        let frame = Frame::new(&NoHost, &self.feeder.params);
        match kernel.run(&mut Frame { other: inputs, out: &mut out, state: Some(&mut self.inner), ..frame }) {
            Ok(_) if remove => self.take_back(inputs),
            Ok(_) => {
                self.outer.enter(&out);
                self.given.iter_mut().for_each(|given| given.entry(inputs.into()).or_default().extend(out.clone()));
            }
            Err(fault) => self.fault = Some(fault),
        }
    }

    fn take_back(&mut self, inputs: &[Value]) {
        if let Some(Entry::Occupied(mut values)) = self.given.as_mut().map(|given| given.entry(inputs.into())) {
            self.outer.leave(values.get_mut().pop_front().as_slice());
            if values.get().is_empty() {
                values.remove();
            }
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
        self.given.iter_mut().for_each(HashMap::clear);
        self.fault = None;
    }
}
