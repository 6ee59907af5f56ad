//! Windows and the other views of a stream. Their kernels read `row`.

use std::rc::Rc;

use tickweir_vm::{Kernel, StateLayout};

use super::{Key, Reclaim, Recognize, Scalar, Shape, UseId};

/// Each [`Scalar`] is computed once, when the window is made.
pub enum View {
    KeepAll,
    Length(Scalar),
    Time(Scalar),
    LastEvent,
    TimeAccum(Scalar),
    /// A `timestamp` writes `out[0]`, here and below.
    ExtTimed {
        timestamp: Kernel,
        period: Scalar,
    },
    FirstLength(Scalar),
    FirstTime(Scalar),
    Unique(Key),
    FirstUnique(Key),
    LengthBatch(Scalar),
    TimeBatch {
        period: Scalar,
        reference: Option<Scalar>,
        force_update: bool,
        start_eager: bool,
    },
    TimeLengthBatch {
        period: Scalar,
        length: Scalar,
        force_update: bool,
        start_eager: bool,
    },
    ExtTimedBatch {
        timestamp: Kernel,
        period: Scalar,
        reference: Option<Scalar>,
    },
    /// Without a period, `#timetolive`.
    TimeOrder {
        timestamp: Kernel,
        period: Option<Scalar>,
    },
    Sort(Rc<Sort>),
    Expr(Rc<Expiry>),
    ExprBatch {
        expiry: Rc<Expiry>,
        /// Whether the row that ends a batch belongs to it.
        includes_trigger: Scalar,
    },
    /// One of [`Extensions::windows`](crate::Extensions::windows).
    User {
        name: Rc<str>,
        arguments: Vec<Scalar>,
    },
    /// At most one of them batches.
    Intersection(Vec<View>),
    Union(Vec<View>),
    Grouped(Rc<GroupedView>),
    Derived(Rc<Derived>),
    Recognize(Rc<Recognize>),
    /// Each feeds the next.
    Chain(Vec<View>),
}

/// `#sort`, or with a `unique` key, `#rank`.
pub struct Sort {
    pub unique: Option<Key>,
    pub length: Scalar,
    pub key: Key,
    /// For each part of the key.
    pub descending: Vec<bool>,
}

/// `#groupwin`
pub struct GroupedView {
    pub key: Key,
    pub each: View,
    pub reclaim: Option<Reclaim>,
}

/// Aggregates of the rows that a view holds.
pub struct Totals {
    pub layout: Rc<StateLayout>,
    pub enter: Kernel,
    pub leave: Kernel,
    /// As in an [`Aggregation`](super::Aggregation).
    pub saved: Option<usize>,
}

/// The expression of `#expr` or `#expr_batch`.
pub struct Expiry {
    pub totals: Rc<Totals>,
    /// Reads from `other` the row at hand, and then the values of [`Expiry::PROPERTIES`].
    pub condition: Kernel,
    /// A change to one of these has the condition tried again.
    pub variables: Vec<UseId>,
}

impl Expiry {
    pub const PROPERTIES: [&str; 6] =
        ["current_count", "expired_count", "oldest_event", "oldest_timestamp", "newest_event", "newest_timestamp"];
}

/// A view of one row that sums up the rows before it.
pub struct Derived {
    pub totals: Rc<Totals>,
    /// Under `#groupwin`, reads the group's key from `other`.
    pub select: Kernel,
    pub shape: Shape,
    /// A row is posted only if its first column has changed.
    pub only_changes: bool,
    /// Whether each row leaves when the next one enters.
    pub retracts: bool,
}

impl View {
    /// The views that this one is made of.
    fn parts(&self) -> &[View] {
        match self {
            View::Intersection(parts) | View::Union(parts) | View::Chain(parts) => parts,
            View::Grouped(grouped) => std::slice::from_ref(&grouped.each),
            _ => &[],
        }
    }

    /// Whether rows are held back, and come out together.
    pub fn batches(&self) -> bool {
        match self {
            View::LengthBatch(_) | View::TimeBatch { .. } | View::TimeLengthBatch { .. } => true,
            View::ExtTimedBatch { .. } | View::ExprBatch { .. } => true,
            View::Union(_) => false,
            _ => self.parts().iter().any(View::batches),
        }
    }

    /// Whether the rows that come out stay until they are told to leave, which a pattern's matches do not.
    pub fn retains(&self) -> bool {
        match self {
            View::Recognize(_) => false,
            _ => self.parts().last().is_none_or(View::retains),
        }
    }

    /// Whether it lets rows go oldest first.
    pub fn is_in_order(&self) -> bool {
        match self {
            View::KeepAll | View::Length(_) | View::Time(_) | View::LastEvent | View::TimeAccum(_) => true,
            View::ExtTimed { .. } | View::Expr(_) => true,
            View::FirstLength(_) | View::FirstTime(_) | View::FirstUnique(_) => true,
            _ => self.parts().is_empty() && self.batches(),
        }
    }

    /// False only if it never waits for the clock.
    pub fn may_wait(&self) -> bool {
        match self {
            View::KeepAll | View::Length(_) | View::LastEvent | View::FirstLength(_) | View::LengthBatch(_) => false,
            View::Unique(_) | View::FirstUnique(_) | View::Sort(_) | View::Derived(_) => false,
            View::Recognize(plan) => plan.interval.is_some(),
            _ => self.parts().is_empty() || self.parts().iter().any(View::may_wait),
        }
    }

    /// Whether its rows have the positions that `prev` counts.
    pub fn has_positions(&self) -> bool {
        match self {
            View::KeepAll | View::Length(_) | View::Time(_) | View::TimeAccum(_) | View::ExtTimed { .. } => true,
            View::TimeOrder { .. } | View::Sort(_) | View::Expr(_) => true,
            View::Grouped(grouped) => grouped.each.has_positions(),
            _ => self.parts().is_empty() && self.batches(),
        }
    }

    /// The variables whose changes it must be told of.
    pub fn variables(&self) -> Vec<UseId> {
        match self {
            View::Expr(expiry) | View::ExprBatch { expiry, .. } => expiry.variables.clone(),
            _ => self.parts().iter().flat_map(View::variables).collect(),
        }
    }
}
