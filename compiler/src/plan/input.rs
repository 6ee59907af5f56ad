//! Where a stream's rows come from.

use std::rc::Rc;

use tickweir_vm::{Kernel, RowType, Value};

use super::{Pattern, Scan, SharedKey, UseId, View};

pub struct Input {
    pub origin: Origin,
    /// Reads `row`, and writes to `out[0]` the list of rows that stand in for it.
    pub contained: Option<Kernel>,
    pub view: Option<View>,
    /// Takes the events of a plain filter in place of a view.
    pub shortcut: Option<Shortcut>,
    /// How far back `prior` reaches; zero if it is not used.
    pub prior: usize,
    pub reader: Reader,
}

impl Input {
    /// Whether events reach its views just as they pass a filter.
    pub fn is_plain_filter(&self) -> bool {
        matches!(self.origin, Origin::Filter(_)) && self.contained.is_none() && self.shortcut.is_none()
    }
}

pub enum Shortcut {
    /// Keeps the last event for each value of these columns, and passes none on.
    Latest(Box<[u32]>),
    Scan(Rc<Scan>),
}

pub enum Origin {
    Filter(Filter),
    Pattern(Rc<Pattern>),
    /// The changes of a named window, which begin with what it already holds. The condition reads `row`.
    Window {
        window: UseId,
        condition: Option<Kernel>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// The statement's stream at this position.
    Stream(usize),
    Subquery(usize),
}

/// An entry for the filter index. Kernels may read `other`, which holds a pattern's match so far.
pub struct Filter {
    pub ty: Rc<RowType>,
    pub access: Access,
    /// How many of the key's first values are a context's, and match even when they are null.
    pub context_keys: usize,
    /// What the key does not decide. Reads `row`.
    pub residual: Option<Kernel>,
    /// Whether the residual makes requests.
    pub asks: bool,
}

/// How an index files rows.
#[derive(Clone, PartialEq)]
pub struct IndexShape {
    /// Hashed.
    pub key: SharedKey,
    /// Ordered: none, one number, or where there is no key, the two of a point or the four of a rectangle.
    pub ranges: SharedKey,
}

/// The part of a condition that an index can answer: the row's key is one of some values, and it lies within bounds.
pub struct Access {
    pub shape: IndexShape,
    pub alternatives: usize,
    /// Writes to `out` each alternative's values, then each range's two bounds, which are null where there is none.
    /// Bounds are inclusive, and the residual checks them again.
    pub values: Option<Kernel>,
    /// Where the key lies, if it is one value that need not be computed.
    pub ready_key: Option<OtherPlace>,
}

/// A slot of `other`, or a column of the row in that slot.
#[derive(Clone, Copy)]
pub struct OtherPlace {
    pub slot: u32,
    pub column: Option<u32>,
}

impl OtherPlace {
    /// `None` for a null.
    #[inline(always)]
    pub fn value_in(self, other: &[Value]) -> Option<&Value> {
        let whole = other.get(self.slot as usize)?;
        let value = self.column.map_or(Some(whole), |column| whole.as_row()?.values().get(column as usize));
        value.filter(|value| !value.is_null())
    }
}

impl Access {
    #[inline]
    pub fn out_width(&self) -> usize {
        self.alternatives * self.shape.key.key.width() + 2 * self.shape.ranges.key.width()
    }

    /// The bounds among what `values` wrote.
    #[inline]
    pub fn bounds<'a>(&self, out: &'a [Value]) -> &'a [Value] {
        &out[self.alternatives * self.shape.key.key.width()..]
    }
}

/// What `prev` and its kin ask of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Previous {
    /// The row at an index, counting from the newest.
    FromNewest,
    FromOldest,
    /// A list of all the rows, newest first.
    All,
    Count,
}
