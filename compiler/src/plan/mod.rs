//! What the compiler hands to the engine. A plan is immutable; the engine makes state from it, once for each context
//! partition. Comments on kernels say which parts of the frame they read and write; all read the statement's `params`.

mod context;
mod cron;
mod input;
mod join;
mod output;
mod pattern;
mod pruned;
mod query;
mod recognize;
mod scan;
mod store;
mod view;

use std::rc::Rc;

use tickweir_vm::{Kernel, RowType, Type, Value};

pub use self::{
    context::*, cron::*, input::*, join::*, output::*, pattern::*, pruned::*, query::*, recognize::*, scan::*,
    store::*, view::*,
};
use crate::catalog::Definition;

#[derive(Default)]
pub struct Module {
    pub name: Option<Rc<str>>,
    pub statements: Vec<Statement>,
    /// All that it defines, in order.
    pub definitions: Vec<Rc<Definition>>,
    /// What it uses of other modules.
    pub dependencies: Vec<Rc<Definition>>,
    /// Each substitution parameter's name, or for a bare `?` its position from 1.
    pub parameters: Vec<(Rc<str>, Type)>,
}

pub struct Statement {
    pub name: Rc<str>,
    pub text: Rc<str>,
    pub annotations: Annotations,
    pub context: Option<Rc<Definition>>,
    /// The constants and functions of its kernels.
    pub params: Rc<[Value]>,
    pub requests: Vec<Request>,
    /// The variables, named windows and tables that a [`UseId`] stands for.
    pub uses: Vec<Rc<Definition>>,
    /// The streams of its `from` clause and of its subqueries.
    pub inputs: Vec<Input>,
    pub subqueries: Vec<Subquery>,
    pub body: Body,
    /// The type of the rows that its listeners get.
    pub results: Option<Rc<RowType>>,
    pub explanation: Explanation,
}

#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// Whether the statement's name was chosen with `@name`.
    pub named: bool,
    pub description: Option<Rc<str>>,
    pub tags: Vec<(Rc<str>, Rc<str>)>,
    pub priority: i64,
    pub drop: bool,
    pub audit: bool,
}

/// Empty unless the module was compiled to be explained.
#[derive(Default)]
pub struct Explanation {
    pub notes: Vec<String>,
    pub kernels: Vec<(&'static str, Kernel)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UseId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputId(pub u32);

pub enum Body {
    /// A definition that has no state.
    Inert,
    Query(Rc<Query>),
    Pruned(Rc<Pruned>),
    /// `create variable`
    Variable {
        variable: UseId,
        initial: Scalar,
    },
    /// `create window`; rows reach it through the statement's first input.
    Window {
        window: UseId,
        copy: Option<WindowCopy>,
    },
    /// `create table`
    Table {
        table: UseId,
        publish: Option<Kernel>,
    },
    /// `create index`
    Index {
        store: UseId,
        index: Rc<Index>,
    },
    Context(Rc<Context>),
    /// `on …`, and queries that change a named window or table.
    Trigger(Rc<Trigger>),
    UpdateIstream(Box<UpdateIstream>),
}

/// What a kernel may ask its host.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Clock,
    /// The row of the current partition's properties.
    Context,
    /// Whether the result being computed is an entering one.
    Entering,
    /// The module's substitution parameter at this position.
    Parameter(usize),
    Variable(UseId),
    /// Takes the new value.
    Assign(UseId),
    /// Takes the primary key, and gives the stored row.
    TableRow(UseId),
    /// Takes the key of an input's `#unique` window, and gives its row.
    UniqueRow(InputId),
    /// A list of all the stored rows.
    AllRows(UseId),
    /// Takes the subquery's outer values.
    Subquery(usize, Answer),
    /// Takes the current row and, for the kinds that need one, an index.
    Previous(InputId, Previous),
    /// Takes the current row, and gives the one that arrived this many before it.
    Prior(InputId, usize),
}

/// One value, which is usually known when compiling.
#[derive(Clone)]
pub enum Scalar {
    Constant(Value),
    /// Writes `out[0]`.
    Computed(Kernel),
}

/// Some values that a row is filed under.
#[derive(Clone, PartialEq)]
pub enum Key {
    Columns(Box<[u32]>),
    /// Reads `row`, and writes this many slots of `out`.
    Computed(Kernel, usize),
}

impl Key {
    /// The slot, if it is just one column.
    #[inline(always)]
    pub fn column(&self) -> Option<usize> {
        match self {
            Key::Columns(slots) if let [only] = **slots => Some(only as usize),
            _ => None,
        }
    }

    #[inline]
    pub fn width(&self) -> usize {
        match self {
            Key::Columns(slots) => slots.len(),
            Key::Computed(_, width) => *width,
        }
    }
}

/// A key that depends on the row alone and carries its own constants, so that statements can share what it files.
#[derive(Clone, PartialEq)]
pub struct SharedKey {
    pub key: Key,
    pub params: Rc<[Value]>,
}
