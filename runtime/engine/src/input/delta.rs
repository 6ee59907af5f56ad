//! The changes that flow from a stream through its views.

use tickweir_vm::Row;

/// Rows that enter and rows that leave, in one step.
#[derive(Clone, Default)]
pub(crate) struct Delta {
    pub entering: Vec<Row>,
    pub leaving: Vec<Row>,
}

impl Delta {
    pub fn merged<'a>(deltas: impl IntoIterator<Item = &'a Delta>) -> Delta {
        let mut all = Delta::default();
        deltas.into_iter().for_each(|delta| all.append(delta));
        all
    }

    pub fn append(&mut self, other: &Delta) {
        self.entering.extend_from_slice(&other.entering);
        self.leaving.extend_from_slice(&other.leaving);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entering.is_empty() && self.leaving.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.entering.clear();
        self.leaving.clear();
    }
}

/// The deltas that a window posts, in buffers that are reused.
#[derive(Default)]
pub(crate) struct Updates {
    deltas: Vec<Delta>,
    posted: usize,
}

impl Updates {
    /// Begins a delta. It is passed on even if it stays empty.
    #[inline]
    pub fn post(&mut self) -> &mut Delta {
        if self.posted == self.deltas.len() {
            self.deltas.push(Delta::default());
        }
        self.posted += 1;
        &mut self.deltas[self.posted - 1]
    }

    /// Takes back the last delta if it has no rows.
    #[inline]
    pub fn retract_if_empty(&mut self) {
        self.posted -= usize::from(self.posted().last().is_some_and(Delta::is_empty));
    }

    #[inline]
    pub fn posted(&self) -> &[Delta] {
        &self.deltas[..self.posted]
    }

    #[inline]
    pub fn clear(&mut self) {
        self.deltas[..std::mem::take(&mut self.posted)].iter_mut().for_each(Delta::clear);
    }
}
