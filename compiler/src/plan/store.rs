//! Named windows and tables, and the statements that change them.

use std::rc::Rc;

use tickweir_vm::{Kernel, RowType, Type};

use super::{Delivery, Filter, IndexShape, Insert, Lookup, Results, Shape, UseId};
use crate::ir::AggregateFunction;

pub struct WindowShape {
    pub ty: Rc<RowType>,
    /// The type that it was declared `as`.
    pub model: Option<Rc<RowType>>,
    /// Whether it hands on its rows in batches.
    pub batches: bool,
}

pub struct TableShape {
    /// The rows as statements see them.
    pub ty: Rc<RowType>,
    /// The rows as they are kept, with a cell in the slot of each aggregate.
    pub stored: Rc<RowType>,
    pub primary_key: Vec<u32>,
    pub(crate) aggregates: Vec<Option<Rc<AggregateFunction>>>,
}

impl TableShape {
    pub(crate) fn key_types(&self) -> Vec<Type> {
        self.primary_key.iter().map(|slot| self.ty.columns[*slot as usize].ty.clone()).collect()
    }

    /// An empty accumulator for each aggregate column, with its slot.
    pub fn cells(&self) -> impl Iterator<Item = (usize, Box<dyn tickweir_vm::Accumulator>)> {
        let cell = |function: &AggregateFunction| (function.make)(tickweir_vm::accumulators::Leaving::AnyOrder);
        self.aggregates.iter().enumerate().filter_map(move |(slot, function)| Some((slot, cell(function.as_ref()?))))
    }
}

/// `create window … as Other insert where …`
pub struct WindowCopy {
    pub from: UseId,
    pub filter: Option<Kernel>,
}

pub struct Index {
    pub name: Rc<str>,
    pub shape: IndexShape,
    pub unique: bool,
}

/// Kernels read the triggering row from `other[0]`, and the stored row at hand from `row`.
pub struct Trigger {
    /// Where the triggers come from, unless the statement has an input for them.
    pub filter: Option<Filter>,
    pub action: Action,
    /// Does the work of `action` in its usual case.
    pub in_place: Option<InPlace>,
    /// Turns a table's stored `row` into the one that listeners see, if they differ.
    pub publish: Option<Kernel>,
    /// Whether an update reads the row as it was at first.
    pub reads_initial: bool,
    /// The named window's own listeners are not told of what it deletes.
    pub silent: bool,
}

/// An update of the table row whose primary key the trigger has.
pub struct InPlace {
    pub table: UseId,
    /// Columns of the trigger.
    pub key: Box<[u32]>,
    /// Reads the trigger as `row`, and has the stored row as `saved`. It changes nothing unless it passes.
    pub kernel: Kernel,
}

pub enum Action {
    Select {
        store: UseId,
        lookup: Lookup,
        results: Box<Results>,
        delivery: Delivery,
        delete: bool,
    },
    /// Also deletes, updates and queries that insert. Without a lookup, no row is matched.
    Merge {
        store: UseId,
        lookup: Option<Lookup>,
        matched: Vec<Clause>,
        unmatched: Vec<Clause>,
        deleted_as_new: bool,
    },
    /// Assigns the variables, and writes their values to `out`, a row of this type.
    Set {
        assign: Kernel,
        read: Kernel,
        ty: Rc<RowType>,
    },
    Split {
        branches: Vec<Branch>,
        all: bool,
    },
}

pub struct Clause {
    pub condition: Option<Kernel>,
    pub effects: Vec<Effect>,
}

/// Each one's kernel begins with its `where`.
pub enum Effect {
    /// Without `elsewhere`, into what is being merged.
    Insert {
        select: Kernel,
        shape: Shape,
        elsewhere: Option<Insert>,
    },
    Update(Update),
    Delete(Option<Kernel>),
}

/// Reads the row as it was at first from `other[1]`.
pub struct Update {
    /// Writes to `out` a value for each of `slots`.
    pub kernel: Kernel,
    pub slots: Vec<usize>,
}

pub struct Branch {
    /// Writes to `out[0]` the list of rows that the branch reads in place of the trigger.
    pub contained: Option<Kernel>,
    /// `where`, then the select list, on `row`.
    pub select: Kernel,
    pub shape: Shape,
    pub insert: Insert,
}

pub struct UpdateIstream {
    pub ty: Rc<RowType>,
    /// Its kernel begins with the `where`.
    pub update: Update,
}
