//! What events and keys cost in memory.

use tickweir_benches::Replay;
use tickweir_benches::counting::{Counting, allocations, live_bytes};
use tickweir_benches::feed::Feed;
use tickweir_benches::keyed::Keyed;
use tickweir_benches::workload::Workload;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_vwap_rule_for_each_symbol_allocates_nothing_once_warm() {
    let feed = Feed { events: 100_000, symbols: 50, ..Feed::STANDARD };
    let mut replay = Replay::new(&Workload::named("vwap-1000").unwrap().epl(feed.symbols), feed).unwrap();
    // About two thousand trades a symbol, for windows of one thousand.
    replay.send(100_000).unwrap();
    let warm = allocations();
    assert!(warm > 0, "the allocator counts");
    let rows = replay.send(100_000).unwrap();
    assert_eq!((rows, allocations()), (100_000, warm));
}

/// As far below a power of two as a million is, so that the share of spare capacity is the same.
const KEYS: u32 = 1_000_000 / 64;

#[test]
fn a_simple_pattern_state_or_partition_takes_under_300_bytes() {
    for rules in ["sequence", "partition"] {
        let (mut keyed, before) = (Keyed::new(rules).unwrap(), live_bytes());
        keyed.open(KEYS).unwrap();
        keyed.visit(KEYS).unwrap();
        let bytes = (live_bytes() - before) / KEYS as isize;
        assert!((50..300).contains(&bytes), "{rules}: {bytes}");
    }
}

#[test]
fn new_keys_reuse_the_memory_of_those_that_have_ended() {
    for rules in ["sequence", "pattern-tree", "partition", "partition-instance"] {
        let (mut keyed, before) = (Keyed::new(rules).unwrap(), live_bytes());
        let mut bytes_after = |days| {
            for _ in 0..days {
                keyed.open(2000).unwrap();
                keyed.visit(100).unwrap();
                keyed.let_a_day_pass().unwrap();
            }
            live_bytes() - before
        };
        let (early, late) = (bytes_after(4), bytes_after(12));
        assert!(late < early + early / 10, "{rules}: {early} then {late}");
    }
}
