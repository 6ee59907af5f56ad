//! The cases in `tests/cases/`, and the runner that judges them.

use tickweir_cli::case;

use crate::shell::Shell;
use crate::{assert_all_pass, root};

#[test]
fn every_case_passes() {
    let files = case::find(&root().join("tests/cases"), "case").unwrap();
    assert_all_pass(files.iter().map(|file| case::check(file).map_err(|failure| format!("{failure:#}"))));
}

const STEPS: &str = "\
# Two rows in one batch.
deploy
  create schema T(n int);
  @name('s') select n from T#length_batch(2)
listen s
send T n=1
send T n=2
";

#[test]
fn a_case_holds_values_types_order_and_batches() {
    let answers = [
        ("> s: + n=1\n>    + n=2", true),
        ("> in any order\n> s: + n=2\n>    + n=1", true),
        ("> s: + n=2\n>    + n=1", false),
        ("> s: + n=1\n> s: + n=2", false),
        ("> s: + n=1\n>    - n=2", false),
        ("> s: + n=1.0\n>    + n=2", false),
        ("> s: + n=1\n>    +", false),
        ("> s: + n=1\n>    + n=2\n> error", false),
        ("", false),
    ];
    for (answer, passes) in answers {
        let outcome = Shell::with(&[("a.case", &format!("{STEPS}{answer}"))]).run("tickweir test a.case");
        assert_eq!(outcome.succeeded, passes, "{answer}");
        assert_eq!(outcome.stdout.starts_with("a.case:7: "), !passes, "{}", outcome.stdout);
    }
}

#[test]
fn blessing_writes_the_answers_and_keeps_the_rest() {
    let shell = Shell::with(&[("a.case", &format!("{STEPS}> s: + n=7\n\n# The end.\nlisten nobody\n"))]);
    let answers =
        "> s: + n=1\n>    + n=2\n\n# The end.\nlisten nobody\n> error there is no statement called `nobody`\n";
    assert_eq!(shell.output("tickweir test --bless . && cat a.case"), format!("1 passed\n{STEPS}{answers}"));
}

#[test]
fn a_malformed_case_is_refused_with_its_line() {
    let outcome = Shell::with(&[("a.case", "\nsend T name=ACME")]).run("tickweir test a.case");
    assert!(!outcome.succeeded && outcome.stdout.starts_with("a.case:2: expected a value at `ACME`"));
}
