//! A queue of entries of a few values each, side by side in one buffer.

use tickweir_vm::Value;

pub(super) struct Ring {
    slots: Vec<Value>,
    width: usize,
    /// In entries, as are the next two.
    capacity: usize,
    oldest: usize,
    len: usize,
}

impl Ring {
    pub fn new(width: usize) -> Self {
        Self { slots: Vec::new(), width, capacity: 0, oldest: 0, len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn wrapped(&self, position: usize) -> usize {
        if position >= self.capacity { position - self.capacity } else { position }
    }

    /// Counting from the oldest.
    #[inline]
    pub fn entry(&mut self, index: usize) -> &mut [Value] {
        let start = self.wrapped(self.oldest + index) * self.width;
        &mut self.slots[start..start + self.width]
    }

    /// Drops the oldest entry, and gives it for a last look.
    #[inline]
    pub fn pop(&mut self) -> &mut [Value] {
        let start = self.oldest * self.width;
        (self.oldest, self.len) = (self.wrapped(self.oldest + 1), self.len - 1);
        &mut self.slots[start..start + self.width]
    }

    /// Adds an entry, which holds stale values until it is filled. The ring never grows past `limit` entries.
    #[inline]
    pub fn push(&mut self, limit: usize) -> &mut [Value] {
        if self.len == self.capacity {
            self.grow(limit);
        }
        self.len += 1;
        self.entry(self.len - 1)
    }

    /// Makes the oldest entry of a ring that is at its limit the newest.
    #[inline]
    pub fn rotate(&mut self) -> &mut [Value] {
        debug_assert_eq!(self.len, self.capacity);
        let start = self.oldest * self.width;
        self.oldest = self.wrapped(self.oldest + 1);
        &mut self.slots[start..start + self.width]
    }

    #[cold]
    fn grow(&mut self, limit: usize) {
        self.slots.rotate_left(std::mem::take(&mut self.oldest) * self.width);
        self.capacity = (self.capacity * 2).clamp(1, limit);
        self.slots.reserve_exact(self.capacity * self.width - self.slots.len());
        self.slots.resize(self.capacity * self.width, Value::NULL);
    }
}
