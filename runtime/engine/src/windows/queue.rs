//! Rows in the order in which they came, any of which can be taken out.

use std::collections::VecDeque;

use hashbrown::HashMap;
use tickweir_compiler::plan::Previous;
use tickweir_vm::{Row, Value};

/// Each row has a note of type `T`. A row taken from the middle leaves a gap, but the two ends are never gaps.
pub(super) struct RowQueue<T = ()> {
    slots: VecDeque<(Option<Row>, T)>,
    /// Made when a row is first looked for, so that most windows never pay for it.
    index: Option<Box<Index>>,
}

struct Index {
    /// By identity. Places count on from the first slot that the index knew.
    places: HashMap<usize, usize>,
    first: usize,
}

impl<T> Default for RowQueue<T> {
    fn default() -> Self {
        Self { slots: VecDeque::new(), index: None }
    }
}

impl<T> RowQueue<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.index.as_ref().map_or(self.slots.len(), |index| index.places.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    #[inline]
    pub fn push(&mut self, row: Row, note: T) {
        if let Some(index) = &mut self.index {
            index.places.insert(row.identity(), index.first + self.slots.len());
        }
        self.slots.push_back((Some(row), note));
    }

    #[inline]
    pub fn oldest(&self) -> Option<(&Row, &T)> {
        self.slots.front().and_then(|(row, note)| Some((row.as_ref()?, note)))
    }

    #[inline]
    pub fn newest(&self) -> Option<(&Row, &T)> {
        self.slots.back().and_then(|(row, note)| Some((row.as_ref()?, note)))
    }

    /// Takes the oldest row.
    #[inline]
    pub fn pop(&mut self) -> Option<Row> {
        let row = self.slots.pop_front()?.0?;
        if let Some(index) = &mut self.index {
            index.places.remove(&row.identity());
            index.first += 1;
            self.close_gaps();
        }
        Some(row)
    }

    /// Moves rows to `taken`, oldest first, for as long as `due` holds of their notes.
    #[inline]
    pub fn pop_while(&mut self, taken: &mut Vec<Row>, due: impl Fn(&T) -> bool) {
        while self.oldest().is_some_and(|(_, note)| due(note)) {
            taken.extend(self.pop());
        }
    }

    pub fn note_mut(&mut self, row: &Row) -> Option<&mut T> {
        let index = self.index();
        let position = index.places.get(&row.identity())? - index.first;
        Some(&mut self.slots[position].1)
    }

    pub fn remove(&mut self, row: &Row) -> Option<Row> {
        if self.oldest()?.0.identity() == row.identity() {
            return self.pop();
        }
        let index = self.index();
        let position = index.places.remove(&row.identity())? - index.first;
        let removed = self.slots[position].0.take();
        self.close_gaps();
        removed
    }

    /// Moves to `removed` those of `rows` that are here.
    #[inline]
    pub fn remove_all(&mut self, rows: &[Row], removed: &mut Vec<Row>) {
        rows.iter().for_each(|row| removed.extend(self.remove(row)));
    }

    fn index(&mut self) -> &mut Index {
        self.index.get_or_insert_with(|| Box::new(Index { places: places(&self.slots).collect(), first: 0 }))
    }

    /// Trims the ends, and squeezes out the other gaps once they outnumber the rows, which is O(1) a removal.
    fn close_gaps(&mut self) {
        let Some(index) = &mut self.index else { return };
        while self.slots.front().is_some_and(|(row, _)| row.is_none()) {
            self.slots.pop_front();
            index.first += 1;
        }
        while self.slots.back().is_some_and(|(row, _)| row.is_none()) {
            self.slots.pop_back();
        }
        if self.slots.len() > 2 * index.places.len() + 16 {
            self.slots.retain(|(row, _)| row.is_some());
            index.first = 0;
            places(&self.slots).for_each(|(identity, place)| _ = index.places.insert(identity, place));
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.slots.iter().filter_map(|(row, _)| row.as_ref())
    }

    pub fn to_vec(&self) -> Vec<Row> {
        self.iter().cloned().collect()
    }

    /// `prev` is allowed only on a window that nothing takes rows from, so there are no gaps to count around.
    pub fn previous(&self, kind: Previous, index: usize) -> Value {
        let slot = match kind {
            Previous::FromNewest => self.slots.iter().nth_back(index),
            Previous::FromOldest => self.slots.get(index),
            Previous::All | Previous::Count => return super::position(self.iter().rev(), self.len(), kind, index),
        };
        slot.and_then(|(row, _)| row.clone()).into()
    }
}

/// Each row's identity and position.
fn places<T>(slots: &VecDeque<(Option<Row>, T)>) -> impl Iterator<Item = (usize, usize)> {
    slots.iter().enumerate().filter_map(|(position, (row, _))| Some((row.as_ref()?.identity(), position)))
}

#[cfg(test)]
mod tests {
    use tickweir_vm::RowType;

    use super::*;

    #[test]
    fn removals_keep_the_order_and_bound_the_gaps() {
        let ty = RowType::anonymous(Vec::new());
        let (mut queue, mut expected) = (RowQueue::default(), Vec::new());
        for step in 0..5000usize {
            expected.push(Row::new(&ty));
            queue.push(expected[expected.len() - 1].clone(), ());
            if expected.len() > 20 {
                // The oldest row stays for long, so that gaps build up behind it.
                let victim = expected.remove(if step % 997 == 0 { 0 } else { 1 + step * 7 % 20 });
                assert!(queue.remove(&victim).is_some() && queue.remove(&victim).is_none());
            }
            assert!(queue.iter().map(Row::identity).eq(expected.iter().map(Row::identity)));
            assert!(queue.len() == expected.len() && queue.slots.len() <= 60);
        }
    }
}
