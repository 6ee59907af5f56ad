//! Variables.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_compiler::catalog::{Definition, Kind, Namespace};
use tickweir_compiler::plan::Body;
use tickweir_vm::{Column, Row, RowType, Value};

use crate::dispatch::{Consumers, Core};
use crate::input::Delta;
use crate::instance::{Cx, Operator, Port, Shared, Signal, shared_key};
use crate::{Engine, Error};

pub(crate) struct Variable {
    /// A row of one column, so that a change can be told as a delta.
    current: RefCell<Row>,
    pub consumers: Consumers,
}

impl Variable {
    pub fn new(definition: &Definition) -> Self {
        let (Kind::Variable(ty) | Kind::Constant(ty, _)) = &definition.kind else {
            unreachable!("`create variable` defined it")
        };
        let row = Row::new(&RowType::anonymous(vec![Column::new(&definition.name, ty.clone())]));
        Self { current: RefCell::new(row), consumers: Consumers::default() }
    }

    pub fn get(&self) -> Value {
        self.current.borrow().values()[0].clone()
    }

    pub fn set(&self, core: &Core, value: Value) {
        let new = Row::from_values(self.current.borrow().ty(), [value]);
        let old = self.current.replace(new.clone());
        self.consumers.tell(core, || Delta { entering: vec![new], leaving: vec![old] });
    }
}

/// The operator of `create variable`, whose results are the variable's changes.
#[derive(Default)]
pub(crate) struct Keeper;

fn kept(cx: Cx<'_>) -> &Variable {
    let Body::Variable { variable, .. } = cx.plan().body else { unreachable!("this operator is made for that body") };
    cx.variable(variable)
}

impl Operator for Keeper {
    fn start(&mut self, cx: Cx<'_>) {
        if let Body::Variable { initial, .. } = &cx.plan().body {
            kept(cx).set(cx.core, cx.scalar(initial, &[]));
        }
        kept(cx).consumers.add(cx, Port::own(0));
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, signal: Signal<'_>) {
        if let Signal::Changes(delta) = signal {
            cx.notify(&delta.entering, &delta.leaving);
        }
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        vec![kept(cx).current.borrow().clone()]
    }
}

impl Engine {
    /// The value of the newest variable of this name.
    pub fn variable(&self, name: &str) -> Result<Value, Error> {
        Ok(self.find_variable(name)?.1.get())
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<Value>) -> Result<(), Error> {
        let (definition, variable) = self.find_variable(name)?;
        let Kind::Variable(ty) = &definition.kind else {
            return Err(Error::Refused(format!("`{name}` is a constant")));
        };
        variable.set(
            &self.core,
            ty.coerce(&value.into()).map_err(|fault| Error::Refused(format!("variable `{name}`: {fault}")))?,
        );
        self.core.drain();
        self.core.take_faults()
    }

    fn find_variable(&self, name: &str) -> Result<(&Rc<Definition>, Rc<Variable>), Error> {
        let definition = self
            .compiler
            .catalog
            .named(Namespace::Variable, name)
            .next_back()
            .ok_or_else(|| Error::unknown("variable", name))?;
        match self.core.shared.borrow().get(&shared_key(definition, None)) {
            Some(Shared::Variable(variable)) => Ok((definition, variable.clone())),
            _ => Err(Error::Refused(format!("`{name}` has a value in each partition of its context"))),
        }
    }
}
