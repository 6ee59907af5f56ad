//! Generated programs, run in each of our ways.

#![no_main]

use tickweir_fuzz::{Grammar, assert_own_ways_agree};

thread_local! {
    static GRAMMAR: Grammar = Grammar::built_in();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| GRAMMAR.with(|grammar| assert_own_ways_agree(grammar, bytes)));
