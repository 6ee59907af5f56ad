//! An allocator that counts, for each thread apart. A program that wants the counts makes it its global allocator.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

pub struct Counting;

/// How many this thread has made.
pub fn allocations() -> u64 {
    ALLOCATIONS.get()
}

/// What this thread has asked for and not given back, spare capacity included.
pub fn live_bytes() -> isize {
    LIVE_BYTES.get()
}

// SAFETY: both methods pass their arguments on to the system's allocator. The others are built on these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size().cast_signed());
        // SAFETY: the caller's promises are the ones that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
        // SAFETY: as in `alloc`, which is where the block came from.
        unsafe { System.dealloc(block, layout) }
    }
}
