//! The form of a `select` on one stream whose window need not keep whole rows.

use std::rc::Rc;

use tickweir_vm::{Kernel, Period, StateLayout};

use super::{Delivery, Filter, Key, Shape};

/// Only entering results are computed. Kernels read `row`; those for a group also read its key from `other`.
pub struct Pruned {
    pub source: Filter,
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
