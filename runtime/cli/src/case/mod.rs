//! `tickweir test`: cases that hold EPL, timed events, and the rows that should come of them.
//!
//! `docs/cases.md` describes the format.

mod compare;
mod parse;
pub mod print;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tickweir::Options;

use crate::step::{Answer, Step, Stepper};
use crate::{BackendName, EngineArguments, read_text};

/// Every case runs in each of these ways.
const WAYS: [(&str, EngineArguments); 3] = [
    ("machine code", EngineArguments { backend: BackendName::Jit, no_optimise: false }),
    ("the interpreter", EngineArguments { backend: BackendName::Interpreter, no_optimise: false }),
    ("unoptimised operators", EngineArguments { backend: BackendName::Jit, no_optimise: true }),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Case files, or folders to search for *.case
    #[arg(required = true, value_name = "CASE")]
    cases: Vec<PathBuf>,
    /// Where a step's answer is not the expected one, write it into the case
    #[arg(long)]
    bless: bool,
}

/// A step, and what should come of it.
struct Trial {
    step: Step,
    expected: Answer,
    any_order: bool,
    /// Positions among the lines of the file.
    step_lines: std::ops::Range<usize>,
    expected_lines: Vec<usize>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (mut files, mut failed, mut output) = (Vec::new(), 0, io::stdout().lock());
    for place in &arguments.cases {
        files.extend(find(place, "case").with_context(|| format!("cannot read {}", place.display()))?);
    }
    ensure!(!files.is_empty(), "there are no *.case files there");
    for file in &files {
        let blessed = if arguments.bless { bless(file) } else { Ok(()) };
        if let Err(failure) = blessed.and_then(|()| check(file)) {
            failed += 1;
            // Nobody may be reading, but the exit status must still tell of the failure.
            _ = writeln!(output, "{failure:#}\n");
        }
    }
    ensure!(failed == 0, "{failed} of {} cases failed", files.len());
    Ok(writeln!(output, "{} passed", files.len())?)
}

/// The place itself if it is a file, or else the files below it that have the extension, in order of name.
pub fn find(place: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    if !place.metadata()?.is_dir() {
        return Ok(vec![place.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in place.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() || entry.path().extension().is_some_and(|it| it == extension) {
            files.extend(find(&entry.path(), extension)?);
        }
    }
    files.sort();
    Ok(files)
}

/// Runs a case in every way. The error shows the first step whose answer is not the expected one.
pub fn check(file: &Path) -> Result<()> {
    let text = read_text(file)?;
    WAYS.iter().try_for_each(|(way, engine)| check_text(file, &text, way, engine.options()))
}

/// Runs a case in one way. `file` and `way` are for the error to name.
pub fn check_text(file: &Path, text: &str, way: &str, options: Options) -> Result<()> {
    let mut stepper = Stepper::new(options);
    for trial in &trials(file, text)? {
        let answer = stepper.answer(&trial.step);
        let shown = |answer| match print::answer(answer, false) {
            lines if lines.is_empty() => "nothing".to_owned(),
            lines => lines.join("\n"),
        };
        ensure!(
            compare::agrees(trial, &answer),
            "{}:{}: with {way}, expected\n{}\nbut got\n{}",
            file.display(),
            trial.step_lines.start + 1,
            shown(&trial.expected),
            shown(&answer),
        );
    }
    Ok(())
}

/// Changes only the answers that disagree, and keeps every other line as it is.
fn bless(file: &Path) -> Result<()> {
    let text = read_text(file)?;
    let mut stepper = Stepper::new(WAYS[0].1.options());
    let mut lines: Vec<Vec<String>> = text.lines().map(|line| vec![line.to_owned()]).collect();
    for trial in &trials(file, &text)? {
        let answer = stepper.answer(&trial.step);
        if !compare::agrees(trial, &answer) {
            trial.expected_lines.iter().for_each(|line| lines[*line].clear());
            lines[trial.step_lines.end - 1].extend(print::answer(&answer, trial.any_order));
        }
    }
    std::fs::write(file, lines.concat().join("\n") + "\n").with_context(|| format!("cannot write {}", file.display()))
}

fn trials(file: &Path, text: &str) -> Result<Vec<Trial>> {
    let trials = parse::case(text).map_err(|(line, why)| anyhow!("{}:{}: {why}", file.display(), line + 1))?;
    ensure!(!trials.is_empty(), "{}: the case has no steps", file.display());
    Ok(trials)
}
