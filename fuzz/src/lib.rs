//! Generates EPL programs from bytes, runs each in several ways, and compares what comes of them.
//!
//! `docs/fuzzing.md` says how to run it. It uses only the public items of the other crates.

mod case;
mod check;
mod choices;
mod events;
mod expand;
mod extensions;
mod generate;
mod grammar;
mod operators;
mod peer;
mod program;
mod reach;
mod recompute;
mod run;
mod shrink;

pub use check::{Comparison, Failure, Verdict, check_interpreted_ways, check_own_ways};
pub use generate::{Dialect, bytes_of, generate};
pub use grammar::Grammar;
pub use peer::Peer;
pub use program::Program;
pub use reach::Reach;
pub use shrink::shrink;

/// Checks the program that these bytes give, and panics with a shrunk case if our ways of running it differ.
pub fn assert_own_ways_agree(grammar: &Grammar, bytes: &[u8]) {
    let program = generate(grammar, Dialect::Ours, bytes);
    if let Verdict::Differs(failure) = check_own_ways(&program) {
        let (program, failure) = shrink(program, failure, check_own_ways);
        panic!("\n{}", failure.to_case(&program));
    }
}
