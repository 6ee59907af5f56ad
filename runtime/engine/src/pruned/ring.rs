//! A queue of entries of a few values each, side by side in one buffer.

use tickweir_compiler::plan::{Pruned, PrunedWindow};
use tickweir_vm::{Value, prefetch};

/// Positions count slots, not entries.
pub(super) struct Ring {
    slots: Box<[Value]>,
    width: usize,
    oldest: usize,
    /// Where the next entry goes.
    next: usize,
    len: usize,
    /// The most entries that it ever holds.
    limit: usize,
}

/// How far ahead of the oldest entry the cache is filled: one line.
const PREFETCH_SLOTS: usize = 4;

impl Ring {
    pub fn new(plan: &Pruned) -> Self {
        let limit = if let PrunedWindow::Length(length) = plan.window { length } else { usize::MAX };
        Self { slots: Box::default(), width: plan.saved, oldest: 0, next: 0, len: 0, limit }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == self.limit
    }

    /// Counting from the oldest.
    pub fn entry(&mut self, index: usize) -> &mut [Value] {
        let start = (self.oldest + index * self.width) % self.slots.len().max(1);
        &mut self.slots[start..start + self.width]
    }

    /// The entry at `cursor`, which moves on.
    #[inline(always)]
    fn step<'a>(slots: &'a mut [Value], width: usize, cursor: &mut usize) -> &'a mut [Value] {
        let (start, end) = (*cursor, *cursor + width);
        *cursor = if end == slots.len() { 0 } else { end };
        &mut slots[start..end]
    }

    /// Drops the oldest entry, and gives it for a last look.
    #[inline(always)]
    pub fn pop(&mut self) -> &mut [Value] {
        self.len -= 1;
        Self::step(&mut self.slots, self.width, &mut self.oldest)
    }

    /// Adds an entry, which holds stale values until it is filled.
    #[inline(always)]
    pub fn push(&mut self) -> &mut [Value] {
        if self.next == self.oldest && self.len * self.width == self.slots.len() {
            self.grow();
        }
        self.len += 1;
        Self::step(&mut self.slots, self.width, &mut self.next)
    }

    /// Makes the oldest entry the newest. The ring is full, and is neither pushed nor popped again.
    #[inline(always)]
    pub fn rotate(&mut self) -> &mut [Value] {
        // PERF: with a ring for each of 1,000 symbols, the processor cannot guess which line is next.
        self.slots.get(self.oldest + self.width + PREFETCH_SLOTS).inspect(|ahead| prefetch(*ahead));
        Self::step(&mut self.slots, self.width, &mut self.oldest)
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = std::mem::take(&mut self.slots).into_vec();
        slots.rotate_left(std::mem::take(&mut self.oldest));
        self.next = slots.len();
        let length = (self.len * 2).clamp(1, self.limit) * self.width;
        slots.reserve_exact(length - slots.len());
        slots.resize(length, Value::NULL);
        self.slots = slots.into();
    }
}
