//! A short, seeded run of what the `fuzz` program does at length.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tickweir_fuzz::{
    Dialect, Grammar, Reach, Verdict, assert_own_ways_agree, bytes_of, check_interpreted_ways, generate,
};

thread_local! {
    static GRAMMAR: Grammar = Grammar::built_in();
}

proptest! {
    // A failure is shrunk as a program, which goes much further than shrinking its bytes would.
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn our_ways_of_running_a_program_agree(bytes in prop::collection::vec(any::<u8>(), 0..2048)) {
        GRAMMAR.with(|grammar| assert_own_ways_agree(grammar, &bytes));
    }
}

#[test]
fn programs_reach_every_opcode_and_operator() {
    let grammar = Grammar::built_in();
    let mut reach = Reach::new(&grammar);
    let is_complete = |reach: &Reach<'_>| reach.opcodes.missed().is_empty() && reach.operators.missed().is_empty();
    for seed in 0..20_000 {
        reach.add(&generate(&grammar, Dialect::Ours, &bytes_of(seed)));
        if is_complete(&reach) {
            return;
        }
    }
    panic!("the grammar does not reach {:?} or {:?}", reach.opcodes.missed(), reach.operators.missed());
}

#[test]
fn few_programs_are_discarded_and_most_give_rows() {
    let grammar = Grammar::built_in();
    for dialect in [Dialect::Ours, Dialect::Shared] {
        let verdicts =
            Vec::from_iter((0..300).map(|seed| check_interpreted_ways(&generate(&grammar, dialect, &bytes_of(seed)))));
        assert!(verdicts.iter().filter(|it| matches!(it, Verdict::Discarded(_))).count() <= 6);
        assert!(verdicts.iter().filter(|it| matches!(it, Verdict::Agrees { gave_rows: true, .. })).count() >= 150);
    }
}
