//! Patterns: a tree of operators over filters and timers.
//!
//! A match, whole or partial, is a row with a column for each tag. Every kernel here reads one as `other`. Within a
//! repeat, a tag's column holds one event; the repeat replaces it by the list of all.

use std::rc::Rc;

use tickweir_vm::{Kernel, RowType};

use super::{Cron, Filter, Lookup, Scalar};

pub struct Pattern {
    /// Operands come before their operator, so the root is last.
    pub nodes: Vec<PatternNode>,
    pub ty: Rc<RowType>,
    /// `@DiscardPartialsOnMatch`
    pub discards_partials: bool,
    /// `@SuppressOverlappingMatches`
    pub suppresses_overlaps: bool,
    /// Whether the matches of a turn enter the stream together, and not one after another.
    pub batched: bool,
    /// A quicker way to the same matches.
    pub funnel: Option<Funnel>,
}

pub struct PatternNode {
    pub operator: PatternOperator,
    pub operands: Box<[u32]>,
    /// Which operand of its parent it is.
    pub position: usize,
}

pub enum PatternOperator {
    Filter(PatternFilter),
    Interval(Scalar),
    At(Cron),
    /// Gives a list of the number of repetitions, the date and the period, each null if it was left out.
    Schedule(Scalar),
    Every(Option<EveryDistinct>),
    /// The most live states of each operand.
    FollowedBy(Vec<Option<Scalar>>),
    And,
    Or,
    Not,
    Within {
        period: Scalar,
        matches_max: Option<Scalar>,
    },
    While(Scalar),
    /// The operands are the body, and perhaps what follows `until`.
    Repeat(Repeat),
}

pub struct PatternFilter {
    pub filter: Filter,
    /// Reads `row`, and writes to `out[0]` the list of events that it contains.
    pub contained: Option<Kernel>,
    /// Whether an event whose list is empty is a match all the same.
    pub takes_empty: bool,
    pub tag: Option<usize>,
    /// Of the filters that an event passes, only those of the highest level take it.
    pub consume_level: u32,
    /// They take it in this order.
    pub rank: usize,
}

pub struct EveryDistinct {
    /// Writes `width` slots of `out`.
    pub key: Kernel,
    pub width: usize,
    pub expiry: Option<Scalar>,
}

pub struct Repeat {
    pub low: Option<Scalar>,
    pub high: Option<Scalar>,
    /// The tags of the body.
    pub tags: Vec<usize>,
}

/// `every` on one filter, then steps that each wait for one event or for a time. It gives the pattern's own matches.
pub struct Funnel {
    /// The node of the first filter.
    pub entrance: u32,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    pub events: Option<StageEvents>,
    /// How many milliseconds a match stays at most.
    pub period: Option<i64>,
    /// Whether a match moves on when its time is up, and is dropped by an event, and not the other way round.
    pub passes_with_time: bool,
}

pub struct StageEvents {
    /// The conditions that are the same for all matches.
    pub filter: Filter,
    /// The others. It finds matches for an event, where a join's lookup finds rows for a tuple.
    pub lookup: Lookup,
    pub tag: Option<usize>,
}

impl Pattern {
    #[inline]
    pub fn filter_at(&self, node: u32) -> &PatternFilter {
        let PatternOperator::Filter(filter) = &self.nodes[node as usize].operator else {
            unreachable!("the node is a filter")
        };
        filter
    }
}
