//! Once its windows are full, an event allocates nothing.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use tickweir_benches::Replay;
use tickweir_benches::feed::Feed;
use tickweir_benches::workload::Workload;

thread_local! {
    /// Each test has a thread of its own.
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: both methods pass their arguments on to the system's allocator. The others are built on these two.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the ones that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`, which is where the block came from.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_vwap_rule_for_each_symbol_allocates_nothing_once_warm() {
    let feed = Feed { events: 100_000, symbols: 50, ..Feed::STANDARD };
    let mut replay = Replay::new(&Workload::named("vwap-1000").unwrap().epl(feed.symbols), feed).unwrap();
    // About two thousand trades a symbol, for windows of one thousand.
    replay.send(100_000).unwrap();
    assert!(ALLOCATIONS.replace(0) > 0, "the allocator counts");
    let rows = replay.send(100_000).unwrap();
    assert_eq!((rows, ALLOCATIONS.get()), (100_000, 0));
}
