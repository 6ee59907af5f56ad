//! The general form of a `select`.

use std::rc::Rc;

use tickweir_vm::{Kernel, RowType, StateLayout};

use super::{Access, InputId, Join, Key, Output, Scalar, UseId};
pub use crate::syntax::ast::Selector;

pub struct Query {
    pub source: Source,
    pub results: Results,
    pub output: Option<Output>,
    pub delivery: Delivery,
    /// Groups that have no window behind them can be listed only if the statement asks for that.
    pub iterable: bool,
    /// Without a window, the last row is still kept for iteration.
    pub iterable_unbound: bool,
}

pub enum Source {
    /// No `from` clause: one row without columns.
    Nothing,
    Input(InputId),
    /// A table, or in a fire-and-forget query a named window: read on demand, with nothing pushed.
    Store(UseId, Box<Lookup>),
    Join(Box<Join>),
}

impl Source {
    /// Whether its rows come by themselves, and are not only read on demand.
    pub fn is_pushed(&self) -> bool {
        match self {
            Source::Input(_) => true,
            Source::Join(join) => join.is_pushed(),
            Source::Nothing | Source::Store(..) => false,
        }
    }
}

/// Finds the rows that meet a condition. Kernels read the row at hand from `row`, and what it is compared with from `other`.
pub struct Lookup {
    pub access: Access,
    pub residual: Option<Kernel>,
}

/// From entering and leaving rows to results. Its kernels read `row`, and in a subquery the outer values from `other`.
pub struct Results {
    /// `where`
    pub filter: Option<Kernel>,
    pub aggregation: Option<Aggregation>,
    /// One, or under a rollup one for each grouping, the finest first.
    pub levels: Vec<Level>,
    /// A result for each group that changed, and not for each row.
    pub per_group: bool,
    pub shape: Shape,
    /// Whether results are wanted for the rows that leave.
    pub leaving: bool,
    /// Whether each `order by` key is descending.
    pub order: Vec<bool>,
    pub distinct: bool,
    pub limit: Option<Limit>,
    /// The aggregates are cells of this table's rows, and the kernels read the group's row from `other[0]`.
    pub into_table: Option<UseId>,
}

impl Query {
    /// Whether the rows that leave its source make any difference.
    pub fn reads_leaving_rows(&self) -> bool {
        self.results.leaving || self.results.aggregation.is_some() || self.output.is_some()
    }
}

impl Results {
    /// Whether each row gives its result whatever the others are.
    #[inline]
    pub fn is_row_by_row(&self) -> bool {
        self.aggregation.is_none() && !self.distinct && self.order.is_empty() && self.limit.is_none()
    }

    #[inline]
    pub fn is_grouped(&self) -> bool {
        self.levels.iter().any(|level| level.key.is_some())
    }

    /// Whether it is an overall aggregate, which has one result however many rows there are.
    #[inline]
    pub fn is_one_row(&self) -> bool {
        self.per_group && !self.is_grouped()
    }
}

/// What a select list's kernel writes.
#[derive(Clone)]
pub struct Shape {
    pub ty: Rc<RowType>,
    /// The result is an existing row in `out[0]`. Otherwise `out` is the new row's slots.
    pub whole: bool,
}

pub struct Level {
    /// `None` puts every row in one group.
    pub key: Option<Key>,
    /// `having`, then the select list.
    pub select: Kernel,
    /// Selects the `order by` keys.
    pub sort_key: Option<(Kernel, Shape)>,
}

pub struct Aggregation {
    pub layout: Rc<StateLayout>,
    pub enter: Kernel,
    pub leave: Kernel,
    /// Whether rows ever leave.
    pub windowed: bool,
    /// Set if a row might contribute something else when it leaves than when it entered, as through a variable.
    /// `enter` then writes this many slots of `saved`, and `leave` reads them.
    pub saved: Option<usize>,
    /// Each delta is aggregated apart, as a unidirectional join's are.
    pub starts_anew: bool,
    /// A group keeps its aggregates when its last row leaves.
    pub keeps_empty_groups: bool,
    /// Groups idle for longer than this period are dropped.
    pub reclaim: Option<Reclaim>,
}

/// Both are numbers of seconds.
pub struct Reclaim {
    pub age: Scalar,
    pub every: Scalar,
}

pub struct Limit {
    pub count: Scalar,
    pub offset: Option<Scalar>,
}

/// Who gets the results.
#[derive(Default)]
pub struct Delivery {
    pub listeners: Selector,
    pub insert: Option<Insert>,
    pub batching: Batching,
}

pub struct Insert {
    pub selector: Selector,
    pub target: Target,
    /// Reads the result from `row`, and writes `out[0]`.
    pub precedence: Option<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Stream,
    /// A stream whose events go ahead of the others in the queue: a named window's, or a split's.
    Ahead,
    Table(UseId),
}

/// How results are split into listener calls.
#[derive(Default)]
pub enum Batching {
    #[default]
    Together,
    Discrete,
    Grouped(Key),
}

pub struct Subquery {
    pub source: SubquerySource,
    /// Finds the rows to run `results` over. Without it, `results` are kept up to date as rows come and go.
    pub lookup: Option<Lookup>,
    pub results: Results,
    pub null_when: NullWhen,
}

/// When a list of no results is null, and not empty.
#[derive(Clone, Copy)]
pub enum NullWhen {
    NoRowIsFound,
    NoRowIsStored,
    Never,
}

#[derive(Clone, Copy)]
pub enum SubquerySource {
    Input(InputId),
    Store(UseId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Exists,
    /// The only result; null if there is none, or more than one.
    One,
    /// A list of all the results.
    All,
}
