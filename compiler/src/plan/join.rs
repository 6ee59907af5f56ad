//! Joins. A tuple has a slot for each stream; lookups read the part that is filled so far from `other`.

use std::rc::Rc;

use tickweir_vm::RowType;

use super::{InputId, Lookup, UseId};
pub use crate::syntax::ast::JoinKind;

pub struct Join {
    pub tuple: Rc<RowType>,
    pub streams: Vec<JoinStream>,
    pub method: JoinMethod,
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

pub enum JoinMethod {
    /// For each stream, the order in which to add the others to one of its rows.
    Inner(Vec<Vec<JoinStep>>),
    /// How each stream after the first joins all those before it.
    Outer(Vec<OuterStep>),
}

pub struct JoinStep {
    pub stream: usize,
    pub lookup: Lookup,
}

pub struct OuterStep {
    pub kind: JoinKind,
    /// Finds this stream's rows for a tuple of the earlier ones.
    pub forward: Lookup,
    /// Finds, for a row of this stream, the rows of the earlier stream that its `on` clause is about.
    pub backward: JoinStep,
}
