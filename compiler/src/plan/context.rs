//! Contexts. A plain one has one level, and a nested one has several.
//!
//! A partition of a level has a row of properties: `name`, `id`, those of its kind, the tags of its start, and the tags
//! of its end. A nested context's statements read a row of `name`, `id` and the row of each level.

use std::ops::Range;
use std::rc::Rc;

use tickweir_vm::{Kernel, RowType};

use super::{Cron, Filter, Key, Pattern, Request, Scalar};
use crate::catalog::Definition;
use crate::ir::{Expr, Var};

/// How many columns come before those of a level's kind, or before the levels of a nested context.
pub const COMMON_PROPERTIES: usize = 2;

/// What statements in a context need to know of it.
pub struct ContextShape {
    /// The row that [`Request::Context`] gives.
    pub properties: Rc<RowType>,
    pub nested: bool,
    pub(crate) is_plainly_keyed: bool,
    pub(crate) priority: i64,
    pub(crate) segments: Vec<Segment>,
    /// Whether some properties get their values only when a partition ends.
    pub(crate) has_end_tags: bool,
    /// Whether this stands for the levels bound so far, while `create context` binds its own filters.
    pub(crate) unfinished: bool,
    /// What the segments' conditions ask, and the definitions that those requests use.
    pub(crate) requests: Vec<Request>,
    pub(crate) uses: Vec<Rc<Definition>>,
}

/// How one level shares out the events of one type.
#[derive(Clone)]
pub(crate) struct Segment {
    pub level: usize,
    pub ty: Rc<RowType>,
    /// The event, in the expressions below.
    pub subject: Var,
    /// They equal the first properties of the level's kind.
    pub keys: Vec<Expr>,
    /// One for each category, or else at most one.
    pub conditions: Vec<Expr>,
    pub categorised: bool,
}

pub struct Context {
    pub definition: Rc<Definition>,
    pub properties: Rc<RowType>,
    pub levels: Vec<ContextLevel>,
    /// Whether it has one level, in which any event of a new key opens a partition, and only time ends it.
    pub is_plainly_keyed: bool,
}

pub struct ContextLevel {
    pub name: Rc<str>,
    pub properties: Rc<RowType>,
    pub kind: ContextKind,
    /// Its filters find the keys of outer levels in [`Request::Context`].
    pub start: Option<Boundary>,
    /// Its filters also find this level's keys there. Its kernels read the partition's properties as `other`.
    pub end: Option<Boundary>,
    /// The slots of the start's tags.
    pub start_tags: Range<usize>,
    /// What an event must meet to reach the levels within a partition.
    pub guards: Vec<Guard>,
}

pub enum ContextKind {
    /// Its properties are the values of its key. It is `initiated` if it lists the events that open a partition.
    Keyed { initiated: bool },
    /// Its property is the bucket. This many are opened at once.
    Hashed { preallocated: u32 },
    /// Its properties are the category's position and its label.
    Categories(Vec<Rc<str>>),
    /// Its properties are `startTime` and `endTime`.
    Temporal { overlapping: bool, now: bool },
}

pub struct Guard {
    pub ty: Rc<RowType>,
    /// Reads `row`, and the partition's properties as `other`.
    pub condition: Kernel,
}

/// What opens or closes a partition.
pub enum Boundary {
    Events(Vec<BoundaryEvent>),
    Pattern {
        pattern: Rc<Pattern>,
        tags: PatternTags,
        /// Whether the tagged events count in the partition that they open.
        inclusive: bool,
    },
    Cron(Vec<Cron>),
    After(Scalar),
}

pub struct BoundaryEvent {
    pub filter: Filter,
    /// No two live partitions have the same one.
    pub key: Option<Key>,
    /// The slot of the property that takes the event.
    pub tag: Option<usize>,
}

/// Which properties take a pattern's match.
#[derive(Clone, Copy)]
pub enum PatternTags {
    Whole(usize),
    /// Each of its tags goes to the slot that is this much further on.
    Spread(usize),
}

impl Boundary {
    pub fn filters(&self) -> Vec<&Filter> {
        match self {
            Boundary::Events(events) => events.iter().map(|event| &event.filter).collect(),
            Boundary::Pattern { pattern, .. } => filters_in(pattern).collect(),
            Boundary::Cron(_) | Boundary::After(_) => Vec::new(),
        }
    }
}

impl super::Origin {
    pub fn filters(&self) -> Vec<&Filter> {
        match self {
            Self::Filter(filter) => vec![filter],
            Self::Pattern(pattern) => filters_in(pattern).collect(),
            Self::Window { .. } => Vec::new(),
        }
    }
}

fn filters_in(pattern: &Pattern) -> impl Iterator<Item = &Filter> {
    pattern.nodes.iter().filter_map(|node| match &node.operator {
        super::PatternOperator::Filter(atom) => Some(&atom.filter),
        _ => None,
    })
}
