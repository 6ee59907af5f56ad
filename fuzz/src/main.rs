//! Long fuzzing runs. `docs/fuzzing.md` describes them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use tickweir_fuzz::{
    Dialect, Grammar, Peer, Program, Reach, Verdict, bytes_of, check_interpreted_ways, check_own_ways, generate, shrink,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With this much, the compiler need not map a stack of its own for each module.
const STACK_BYTES: usize = 512 << 20;

const PROGRAMS_A_REPORT: u64 = 10_000;

/// Generates EPL programs, and compares the ways of running each. Every difference is shrunk, and printed as a case.
#[derive(Parser)]
struct Arguments {
    /// The seed of the first program; the next has the next seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many programs to compare, not counting those that are discarded
    #[arg(long, default_value_t = 10_000)]
    programs: u64,
    /// Stop after this long, if sooner
    #[arg(long)]
    seconds: Option<u64>,
    /// Stop after this many differences
    #[arg(long, default_value_t = 5)]
    differences: u64,
    /// Print differences as they were found
    #[arg(long)]
    no_shrink: bool,
    /// Print each program before it runs, to find one that hangs or crashes
    #[arg(long)]
    show: bool,
    /// Also count the opcodes, operators and forms of the grammar that the programs reach
    #[arg(long)]
    reach: bool,
    /// Leave out machine code, whose generation takes most of the time
    #[arg(long, conflicts_with = "peer")]
    no_jit: bool,
    /// Draw programs from these files, and not from the built-in grammar
    #[arg(long, value_name = "FILE", num_args = 1..)]
    grammar: Vec<PathBuf>,
    /// Compare with this engine, which speaks the step protocol, and not among our own ways
    #[arg(last = true, value_name = "PEER")]
    peer: Vec<String>,
}

#[derive(Default)]
struct Tally {
    compared: u64,
    gave_rows: u64,
    faulted: u64,
    differences: u64,
    /// For the start of each reason, how often it was given, and the first seed and whole reason.
    discarded: BTreeMap<String, (u64, u64, String)>,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || fuzz(&arguments))?;
    let differences = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    Ok(if differences == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn fuzz(arguments: &Arguments) -> Result<u64> {
    let grammar = load(&arguments.grammar)?;
    let mut peer = (!arguments.peer.is_empty()).then(|| Peer::start(&arguments.peer)).transpose()?;
    let dialect = if peer.is_some() { Dialect::Shared } else { Dialect::Ours };
    let mut check = |program: &Program| match &mut peer {
        Some(peer) => peer.check(program),
        None if arguments.no_jit => check_interpreted_ways(program),
        None => check_own_ways(program),
    };
    let mut reach = arguments.reach.then(|| Reach::new(&grammar));
    let (mut tally, start, mut seed) = (Tally::default(), Instant::now(), arguments.seed);
    while tally.compared < arguments.programs
        && tally.differences < arguments.differences
        && arguments.seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds)
    {
        let program = generate(&grammar, dialect, &bytes_of(seed));
        if arguments.show {
            println!("# Seed {seed}\n{}", program.to_case(&[]));
        }
        let verdict = check(&program);
        tally.add(seed, &verdict);
        if let (Some(reach), Verdict::Agrees { gave_rows: true, .. }) = (&mut reach, &verdict) {
            reach.add(&program);
        }
        if let Verdict::Differs(failure) = verdict {
            let (program, failure) =
                if arguments.no_shrink { (program, failure) } else { shrink(program, failure, &mut check) };
            println!("# Seed {seed}\n{}", failure.to_case(&program));
        }
        seed = seed.wrapping_add(1);
        if seed.wrapping_sub(arguments.seed) % PROGRAMS_A_REPORT == 0 {
            eprintln!("{}", tally.summary(start));
        }
    }
    reach.inspect(report);
    let mut reasons = Vec::from_iter(tally.discarded.values());
    reasons.sort();
    for (count, seed, reason) in reasons {
        println!("{count:6} discarded, such as seed {seed}: {}", start_of(reason, 200));
    }
    println!("{}; the next seed is {seed}", tally.summary(start));
    Ok(tally.differences)
}

fn report(reach: &Reach<'_>) {
    for (name, programs) in reach.opcodes.0.iter().chain(&reach.operators.0) {
        println!("{programs:8} programs reach {name}");
    }
    for (kind, counts) in [("opcodes", &reach.opcodes), ("operators", &reach.operators), ("forms", &reach.forms)] {
        let (all, missed) = (counts.0.len(), counts.missed());
        println!("{} of {all} {kind} were reached", all - missed.len());
        missed.iter().for_each(|name| println!("  but not {name}"));
    }
}

fn load(files: &[PathBuf]) -> Result<Grammar> {
    if files.is_empty() {
        return Ok(Grammar::built_in());
    }
    let read =
        |file: &PathBuf| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
    Grammar::parse(&files.iter().map(read).collect::<Result<String>>()?)
}

fn start_of(text: &str, letters: usize) -> String {
    text.chars().take_while(|letter| *letter != '\n').take(letters).collect()
}

impl Tally {
    fn add(&mut self, seed: u64, verdict: &Verdict) {
        match verdict {
            Verdict::Discarded(reason) => {
                self.discarded.entry(start_of(reason, 48)).or_insert_with(|| (0, seed, reason.clone())).0 += 1;
                return;
            }
            Verdict::Differs(_) => self.differences += 1,
            Verdict::Agrees { gave_rows, faulted } => {
                self.gave_rows += u64::from(*gave_rows);
                self.faulted += u64::from(*faulted);
            }
        }
        self.compared += 1;
    }

    fn summary(&self, start: Instant) -> String {
        let Self { compared, gave_rows, faulted, differences, .. } = self;
        let discarded: u64 = self.discarded.values().map(|(count, ..)| count).sum();
        format!(
            "{compared} programs in {} s ({gave_rows} gave rows, {faulted} had a fault), {discarded} more discarded, {differences} differ",
            start.elapsed().as_secs()
        )
    }
}
