//! Aggregates: what feeds each one, and how its state is kept.

use std::fmt;
use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::{Accumulator, Type};

use super::{Expr, Var};

/// One aggregate of a statement.
#[derive(Clone, Debug)]
pub struct Aggregate {
    pub function: Rc<AggregateFunction>,
    /// What the accumulator is given for each row, nulls included.
    pub inputs: Vec<Expr>,
    /// Only rows for which this is true enter.
    pub filter: Option<Expr>,
}

impl Aggregate {
    /// Whether one state can serve both.
    pub fn is_same_as(&self, other: &Aggregate) -> bool {
        (&self.function.name, &self.inputs, &self.filter) == (&other.function.name, &other.inputs, &other.filter)
    }
}

/// An aggregate function applied to inputs of known types.
#[derive(Clone)]
pub struct AggregateFunction {
    /// As in EPL, in lower case, then after a space whatever else sets it apart: `sum distinct`, `nth 2`.
    pub name: Rc<str>,
    /// The type of a plain reading.
    pub result: Type,
    pub make: Rc<dyn Fn(Leaving) -> Box<dyn Accumulator>>,
    /// An equivalent that kernels may keep in words, without calls.
    pub inline: Option<Inline>,
    /// Its result depends on rows that have left, as that of `countever` does.
    pub remembers: bool,
    /// Its state spans the statement's groups, as under a local `group_by`, so all groups share one accumulator.
    pub spans_groups: bool,
    /// For `sorted`, the types of the keys.
    pub sort_keys: Vec<Type>,
    /// For a table's column, the inputs as declared: a null of each type, or else expressions on [`Self::EVENT`].
    pub declared_inputs: Vec<Expr>,
    /// Whether a table's column is declared with a filter.
    pub declared_filter: bool,
}

impl AggregateFunction {
    /// The event of a column with a `@type`. Its number, and those above, are beyond any statement's own.
    pub const EVENT: Var = Var(1 << 31);

    pub fn new(name: &str, result: Type, make: impl Fn(Leaving) -> Box<dyn Accumulator> + 'static) -> Self {
        Self {
            name: name.into(),
            result,
            make: Rc::new(make),
            inline: None,
            remembers: false,
            spans_groups: false,
            sort_keys: Vec::new(),
            declared_inputs: Vec::new(),
            declared_filter: false,
        }
    }

    /// The first word of its name.
    pub fn stem(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }
}

/// Each takes one input of a one-word type, but for a `Count` of rows, which takes none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline {
    Count,
    Sum,
    Mean,
    Deviation,
    Min,
    Max,
    First,
    Last,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AggregatePlace {
    /// The statement's aggregate of this number, in the current group.
    Own(usize),
    /// The cell of a table's row.
    Cell(Expr),
}

impl PartialEq for AggregateFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for AggregateFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
