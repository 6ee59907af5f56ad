//! `tickweir run`: events from files, results to a file.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tickweir::{Batch, Clock, Engine, Options, Statement};
use tickweir_connect::input::Merge;
use tickweir_connect::output::{self, Record, Sink, Stream};

use crate::rules::{Choice, RuleArguments, Rules, Running};
use crate::{EngineArguments, tell};

/// While the input is silent, results are flushed and the wall clock is followed this often.
const IDLE_PERIOD: Duration = Duration::from_millis(5);
const BUFFER_BYTES: usize = 1 << 16;

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    choice: Choice,
    /// [default: table on a terminal, jsonl for an output file so named, or else csv]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write the results here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    engine: EngineArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Jsonl,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let rules = Rules::open(&arguments.rules, Options { clock: Clock::Wall, ..arguments.engine.options() })?;
    let Running { mut engine, mut events, chosen, .. } = rules.start(&arguments.choice)?;
    let printer = Rc::new(RefCell::new(Printer { sink: arguments.sink(&engine, &chosen)?, outcome: Ok(()) }));
    for (stream, statement) in chosen.iter().enumerate() {
        let printer = printer.clone();
        engine.listen_to(statement, move |batch| printer.borrow_mut().print(stream, batch))?;
    }
    let is_timed = arguments.rules.time.is_some();
    let replayed = replay(&mut engine, &mut events, is_timed, &printer);
    // The results from before a bad row are still good.
    let flushed = printer.borrow_mut().flush();
    let late = replayed?;
    flushed?;
    if let Some(first) = late.first {
        let count = late.count;
        tell(format_args!(
            "note: late events, processed at the clock's time and not their own: {count} (first at {first})"
        ));
    }
    if !is_timed && engine.next_deadline().is_some() {
        tell(format_args!("note: these rules depend on time, and ran on the wall clock; --time names a column to use"));
    }
    Ok(())
}

/// The events whose time the clock had already passed.
#[derive(Default)]
struct Late {
    count: u64,
    first: Option<String>,
}

fn replay(engine: &mut Engine, inputs: &mut Merge, is_timed: bool, printer: &RefCell<Printer>) -> Result<Late> {
    let mut late = Late::default();
    loop {
        while !inputs.is_ready(IDLE_PERIOD) {
            engine.poll()?;
            printer.borrow_mut().flush()?;
        }
        let Some((time, input)) = inputs.earliest()? else { return Ok(late) };
        let Some(event) = input.next_event()? else { continue };
        let moved = if is_timed && time.millis > engine.now() { engine.advance_to(time.millis) } else { Ok(()) };
        moved.and_then(|()| engine.send_row(event)).with_context(|| input.place())?;
        if is_timed && time.millis < engine.now() {
            late.count += 1;
            late.first.get_or_insert_with(|| input.place());
        }
        printer.borrow_mut().check()?;
    }
}

/// A listener cannot fail, so a failure to write waits here for the event loop.
struct Printer {
    sink: Box<dyn Sink>,
    outcome: io::Result<()>,
}

impl Printer {
    fn print(&mut self, stream: usize, batch: &Batch<'_>) {
        let rows = batch.entering().iter().map(|row| (row, false)).chain(batch.leaving().iter().map(|row| (row, true)));
        let mut records = rows.map(|(row, leaving)| Record { stream, time: batch.now(), leaving, row });
        if self.outcome.is_ok() {
            self.outcome = records.try_for_each(|record| self.sink.write(record));
        }
    }

    fn check(&mut self) -> Result<()> {
        std::mem::replace(&mut self.outcome, Ok(())).context("cannot write the results")
    }

    fn flush(&mut self) -> Result<()> {
        self.check()?;
        self.outcome = self.sink.flush();
        self.check()
    }
}

impl Arguments {
    fn sink(&self, engine: &Engine, statements: &[Statement]) -> Result<Box<dyn Sink>> {
        let stream = |statement: &Statement| Stream {
            statement: statement.name.to_string(),
            columns: statement.columns.clone(),
            has_leaving: engine.gives_leaving_rows(statement),
        };
        let streams = statements.iter().map(stream).collect();
        let destination: Box<dyn Write> = match &self.output {
            Some(path) => Box::new(self.create(path)?),
            None => Box::new(io::stdout().lock()),
        };
        let destination = BufWriter::with_capacity(BUFFER_BYTES, destination);
        Ok(match self.format.unwrap_or_else(|| self.default_format()) {
            Format::Table => output::table(streams, destination),
            Format::Csv => output::csv(streams, destination)?,
            Format::Jsonl => output::json_lines(streams, destination),
        })
    }

    fn default_format(&self) -> Format {
        match &self.output {
            Some(path) if path.extension().is_some_and(|it| it == "jsonl" || it == "ndjson") => Format::Jsonl,
            None if io::stdout().is_terminal() => Format::Table,
            _ => Format::Csv,
        }
    }

    fn create(&self, path: &Path) -> Result<File> {
        if let Ok(existing) = path.canonicalize() {
            let mut read = self.rules.inputs.iter().map(|(_, input)| input).chain([&self.rules.rules]);
            let is_read = read.any(|input| input.canonicalize().is_ok_and(|input| input == existing));
            ensure!(!is_read, "{} is an input, and cannot also be the output", path.display());
        }
        File::create(path).with_context(|| format!("cannot create {}", path.display()))
    }
}
