//! The cases, the documentation's examples, and the command as a user runs it.

mod cases;
mod command;
mod docs;
mod input;
mod limits;
mod shell;

use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Reports all of the failures at once.
fn assert_all_pass(outcomes: impl IntoIterator<Item = Result<(), String>>) {
    let outcomes = Vec::from_iter(outcomes);
    assert!(!outcomes.is_empty(), "nothing was found to test");
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{}\n\n{} of {} failed", failures.join("\n\n"), failures.len(), outcomes.len());
}
