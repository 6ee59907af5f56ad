//! Joins. A tuple has a slot for each stream; lookups read the part that is filled so far from `other`.

use std::rc::Rc;

use tickweir_vm::RowType;

use super::{InputId, Lookup, UseId};

pub struct Join {
    pub tuple: Rc<RowType>,
    pub streams: Vec<JoinStream>,
    /// For each stream, how to add the others to one of its rows.
    pub steps: Vec<Vec<JoinStep>>,
    pub outer: bool,
}

impl Join {
    pub fn is_unidirectional(&self) -> bool {
        self.streams.iter().any(|stream| matches!(stream, JoinStream::Unidirectional(_)))
    }

    /// Whether any stream's rows come by themselves, and are not only looked up.
    pub fn is_pushed(&self) -> bool {
        self.streams.iter().any(|stream| !matches!(stream, JoinStream::Store(_)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JoinStream {
    /// Its rows are kept, and their coming and going gives results, unless another stream is unidirectional.
    Kept(InputId),
    /// Its rows give results, and are not kept.
    Unidirectional(InputId),
    /// Its rows are kept only while the event that contains them is processed.
    Passing(InputId),
    Store(UseId),
}

/// The steps from one stream form a tree, listed parents first.
pub struct JoinStep {
    pub stream: usize,
    pub lookup: Lookup,
    /// How many of the following steps hang on this one.
    pub descendants: usize,
    /// If it and its descendants find nothing, the tuple goes on with nulls in their places.
    pub optional: bool,
}
