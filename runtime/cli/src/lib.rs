//! The `tickweir` command: a thin layer on the engine's public API. It is a library so that tests and benchmarks can call it.

pub mod bench;
pub mod case;
mod inspect;
pub mod pipe;
mod rules;
mod run;
pub mod step;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::{CommandFactory, Parser, ValueEnum};
use tickweir::{Backend, Options};

/// The longest file of rules, case, or line of steps.
const TEXT_BYTES_MAX: u64 = 128 << 20;

/// Runs Esper's EPL over streams of events, as native code.
#[derive(Parser)]
#[command(name = "tickweir", version)]
enum Command {
    /// Run rules over CSV files or standard input, and print their results
    Run(run::Arguments),
    /// Compile rules, and report every mistake
    Check(inspect::CheckArguments),
    /// Show how each statement will run
    Explain(inspect::ExplainArguments),
    /// Run cases: EPL, timed events and the rows that should come of them
    Test(case::Arguments),
    /// Time rules on events that are held in memory
    Bench(bench::Arguments),
    /// Drive an engine with one JSON object a line on standard input
    Pipe(EngineArguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, clap::Args)]
struct EngineArguments {
    /// What runs the compiled expressions
    #[arg(long, value_enum, default_value_t = BackendName::Jit)]
    backend: BackendName,
    /// Use no indexes, pruned windows or inline aggregates; the results are the same
    #[arg(long)]
    no_optimise: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackendName {
    Jit,
    Interpreter,
}

impl EngineArguments {
    fn options(self) -> Options {
        let backend = match self.backend {
            BackendName::Jit => Backend::Jit,
            BackendName::Interpreter => Backend::Interpreter,
        };
        let mut options = Options { backend, ..Options::default() };
        options.language.optimise = !self.no_optimise;
        options
    }
}

/// Runs the command on the process's arguments.
pub fn main() -> ExitCode {
    let command = Command::parse();
    // `@Audit` reports through `tracing`.
    tracing_subscriber::fmt().with_writer(io::stderr).without_time().with_level(false).init();
    let outcome = match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Explain(arguments) => inspect::explain(&arguments),
        Command::Test(arguments) => case::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Pipe(arguments) => pipe::serve(arguments.options(), io::stdin().lock(), io::stdout().lock()),
        Command::Completions { shell } => completions(shell),
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            match error.downcast_ref::<rules::Diagnostics>() {
                Some(diagnostics) => tell(format_args!("{diagnostics}")),
                None => tell(format_args!("error: {error:#}")),
            }
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "tickweir", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn read_text(file: &Path) -> anyhow::Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        let length = File::open(file)?.take(TEXT_BYTES_MAX + 1).read_to_end(&mut bytes)?;
        ensure!(length as u64 <= TEXT_BYTES_MAX, "it is longer than {} MiB", TEXT_BYTES_MAX >> 20);
        String::from_utf8(bytes).ok().context("it is not UTF-8 text")
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}

/// A reader that has seen enough, as `head` does, is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn tell(message: std::fmt::Arguments<'_>) {
    _ = writeln!(io::stderr(), "{message}");
}
