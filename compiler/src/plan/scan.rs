//! The form of a row pattern in which a set of positions is a word with a bit for each.

use tickweir_vm::Kernel;

use super::{Automaton, Key, Measures, Pick};

/// For a pattern over events whose conditions read only the row and those just before it, and whose matches do not
/// overlap. A *note* is the slots that are kept of a row: a set of positions, and then columns.
pub struct Scan {
    pub partition: Key,
    pub automaton: Automaton,
    pub first: u64,
    pub accepting: u64,
    pub successors: Relation,
    pub predecessors: Relation,
    pub has_greedy: bool,
    /// Writes to `out` the note of `row`, with the positions whose conditions it meets. Keeps in `saved` what `prev` reads.
    pub classify: Kernel,
    /// The slots of `saved`.
    pub remembered: usize,
    pub note_width: usize,
    /// What each slot of the measures' `other` holds.
    pub readings: Vec<Reading>,
    /// Where a note has the whole row, if aggregates need it.
    pub whole_row: Option<usize>,
    pub measures: Measures,
}

/// A slot of the notes of some of a match's rows.
#[derive(Clone, Copy, PartialEq)]
pub struct Reading {
    /// The positions of a variable.
    pub positions: u64,
    /// Its columns are slots of the notes.
    pub pick: Pick,
    pub column: usize,
}

/// Relates each position to a set of others.
pub struct Relation {
    /// For each byte of a set, the union for each of its values.
    unions: Box<[[u64; 256]]>,
}

impl Relation {
    pub fn new(related: &[u64]) -> Self {
        let union = |eight: &[u64], byte: usize| {
            eight.iter().enumerate().filter(|(bit, _)| byte >> bit & 1 != 0).fold(0, |union, (_, set)| union | set)
        };
        Self { unions: related.chunks(8).map(|eight| std::array::from_fn(|byte| union(eight, byte))).collect() }
    }

    /// All that any of `positions` is related to.
    #[inline(always)]
    pub fn of(&self, positions: u64) -> u64 {
        match &*self.unions {
            [only] => only[usize::from(positions as u8)],
            all => all.iter().zip(positions.to_le_bytes()).fold(0, |union, (of, byte)| union | of[usize::from(byte)]),
        }
    }
}
