//! What the documentation shows is true: its EPL compiles, its cases pass, and its commands print what it says.

use std::path::PathBuf;

use tickweir::Engine;
use tickweir_cli::case;

use crate::shell::{self, Shell};
use crate::{assert_all_pass, root};

/// Judges each block of code in the given language.
fn check_blocks(language: &str, judge: impl Fn(&str) -> Result<(), String>) {
    let places = ["README.md", "docs", "examples"].map(|place| case::find(&root().join(place), "md").unwrap());
    let opening = format!("```{language}\n");
    let judge_page = |page: &PathBuf| {
        let text = std::fs::read_to_string(page).unwrap();
        let blocks = text.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap());
        Vec::from_iter(blocks.map(|block| judge(block).map_err(|why| format!("{}: {why}", page.display()))))
    };
    assert_all_pass(places.iter().flatten().flat_map(judge_page));
}

#[test]
fn epl_compiles() {
    check_blocks("epl", |epl| Engine::new().compile(epl).map(drop).map_err(|error| error.to_string()));
}

#[test]
fn cases_pass() {
    check_blocks("case", |text| {
        case::check(&Shell::with(&[("a.case", text)]).folder().join("a.case")).map_err(|error| error.to_string())
    });
}

/// A `console` block is one command after `$ `, and all that it prints.
#[test]
fn commands_print_what_is_shown() {
    check_blocks("console", |block| {
        let joined = block.replace("\\\n", "");
        let (line, shown) = joined.strip_prefix("$ ").and_then(|rest| rest.split_once('\n')).ok_or("no command")?;
        let outcome = shell::run(root(), &line.replace("cargo run -q --release --", "tickweir"));
        let printed = outcome.stdout + &outcome.stderr;
        if outcome.succeeded && printed == shown { Ok(()) } else { Err(format!("`{line}` printed\n{printed}")) }
    });
}
