//! The form of a `select` on one stream whose window need not keep whole rows.

use std::rc::Rc;

use tickweir_vm::{Kernel, Period, StateLayout, Value};

use super::{Delivery, Filter, InputId, Key, Shape, UseId};

/// Only entering results are computed. Kernels read `row`; those for a group also read its key from `other`.
pub struct Pruned {
    /// Without one, rows come from the statement's input, and there is neither a window nor an aggregate.
    pub source: Option<Filter>,
    /// Present if each key has a window of its own. Kernels then read the key from `other`.
    pub partitions: Option<(Partitions, Key)>,
    pub beside: Option<Beside>,
    pub window: PrunedWindow,
    /// `where`, unless it is part of `enter`.
    pub filter: Option<Kernel>,
    pub key: Option<Key>,
    pub layout: Rc<StateLayout>,
    /// How many slots the window keeps for a row.
    pub saved: usize,
    /// Fills `saved`, updates the aggregates and, outside a batch, does `having` and the select list.
    pub enter: Kernel,
    /// Present if `enter` can fault before it changes anything; faults just when it would.
    pub probe: Option<Kernel>,
    /// Takes back what `saved` holds.
    pub leave: Option<Kernel>,
    /// `leave` and then `enter`, for a row that takes another's place in the same group.
    pub replace: Option<Kernel>,
    /// `having` and the select list without a row: for a group, or else for what `saved` holds.
    pub select: Option<Kernel>,
    pub per_group: bool,
    pub shape: Shape,
    pub delivery: Delivery,
}

impl Pruned {
    pub fn follows_context(&self) -> bool {
        matches!(self.partitions, Some((Partitions::OfContext, _)))
    }
}

/// What makes the keys of a partitioned statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partitions {
    /// One instance holds all of its context's partitions.
    OfContext,
    /// It is grouped by the key of its `#groupwin`.
    OfWindow,
}

/// A row that is looked up for each event, and whose slots are the `other` of `enter`.
pub struct Beside {
    pub rows: Keyed,
    /// Columns of the event.
    pub key: Box<[u32]>,
    /// What stands in for a row that is not found. Without it, the event then has no result.
    pub absent: Option<Box<[Value]>>,
}

#[derive(Clone, Copy)]
pub enum Keyed {
    Table(UseId),
    Latest(InputId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrunedWindow {
    None,
    Length(usize),
    Time(i64),
    LengthBatch(usize),
    TimeBatch { period: Period, reference: Option<i64> },
}

impl PrunedWindow {
    pub fn is_batch(self) -> bool {
        matches!(self, PrunedWindow::LengthBatch(_) | PrunedWindow::TimeBatch { .. })
    }
}
