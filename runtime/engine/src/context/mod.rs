//! Contexts at run time.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_compiler::plan::Context;
use tickweir_vm::Row;

use crate::deployment::Deployed;
use crate::dispatch::Core;
use crate::instance::Operator;

pub(crate) struct Partition {
    /// From [`Core::next_serial`].
    pub serial: u64,
    properties: RefCell<Row>,
}

impl Partition {
    pub fn properties(&self) -> Row {
        self.properties.borrow().clone()
    }
}

/// A context's statements and partitions.
pub(crate) struct Registry {}

/// The operator of `create context`.
pub(crate) struct Controller {}

impl Controller {
    pub fn new(_plan: &Rc<Context>) -> Self {
        Self {}
    }
}

impl Operator for Controller {}

/// Starts a statement in each partition of its context, now and later.
pub(crate) fn attach(_core: &Core, _statement: &Rc<Deployed>) {}

/// No later partition gets the statement. Its instances are stopped by the caller.
pub(crate) fn detach(_core: &Core, _statement: &Rc<Deployed>) {}

/// The live partitions of a context, oldest first.
pub(crate) fn partitions(_core: &Core, _context: &Rc<tickweir_compiler::catalog::Definition>) -> Vec<Rc<Partition>> {
    Vec::new()
}
