//! From a rule file and its inputs to an engine that is ready for events.

use std::fmt;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tickweir::{Clock, CompileError, Deployment, Engine, Error, MISTAKES_MAX, Module, Options, Statement};
use tickweir_connect::input::{Merge, Schema, Source};
use tickweir_connect::time::Unit;

use crate::{read_text, tell};

const DIAGNOSTICS_MAX: usize = 20;

#[derive(clap::Args)]
pub struct RuleArguments {
    /// A file of EPL statements
    #[arg(value_name = "RULES.epl")]
    pub rules: PathBuf,
    /// A CSV file of events of this type; `-` is standard input. Unless the rules declare the type, the file does
    #[arg(short, long = "input", value_name = "TYPE=FILE", value_parser = parse_input)]
    pub inputs: Vec<(String, PathBuf)>,
    /// The column that drives the clock and merges the inputs: ISO 8601 times, or numbers since 1970
    #[arg(short, long, value_name = "COLUMN")]
    pub time: Option<String>,
    /// What the numbers in the time column count [default: told from their size]
    #[arg(long, value_name = "s|ms|us|ns", requires = "time")]
    time_unit: Option<Unit>,
}

/// The statements whose results are wanted.
#[derive(clap::Args)]
pub struct Choice {
    /// Take this statement's results [default: those with a @name, or else every plain select]
    #[arg(short, long = "statement", value_name = "NAME")]
    statements: Vec<String>,
}

fn parse_input(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(ty, file)| !ty.is_empty() && !file.is_empty());
    parts
        .map(|(ty, file)| (ty.to_owned(), file.into()))
        .ok_or("name the event type and the file, as in Trade=trades.csv")
}

/// The compiler's reports, ready to print.
#[derive(Debug)]
pub struct Diagnostics(String);

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.trim_end())
    }
}

impl std::error::Error for Diagnostics {}

struct Input {
    ty: String,
    source: Source,
    /// What was inferred from it, if the rules do not declare its type.
    schema: Option<Schema>,
}

/// Rules that have been read, with their inputs open and the clock at the first event.
pub struct Rules {
    pub engine: Engine,
    pub text: String,
    file: String,
    inputs: Vec<Input>,
    compile_time: Duration,
}

/// Rules that wait for their first event.
pub struct Running {
    pub engine: Engine,
    pub events: Merge,
    /// The statements whose results were asked for.
    pub chosen: Vec<Statement>,
    /// From EPL text to ready.
    pub deploy_time: Duration,
}

impl Rules {
    /// With a time column, the clock is that column's and not the one in `options`.
    pub fn open(arguments: &RuleArguments, mut options: Options) -> Result<Self> {
        let file = arguments.rules.display().to_string();
        let text = read_text(&arguments.rules)?;
        let from_stdin = arguments.inputs.iter().filter(|(_, path)| path.as_os_str() == "-").count();
        ensure!(from_stdin <= 1, "only one input can be standard input");
        let (mut inputs, mut starts) = (Vec::new(), Vec::new());
        for (ty, path) in &arguments.inputs {
            let mut source = Source::open(path)?;
            if let Some(column) = &arguments.time {
                source = source.timed_by(column, arguments.time_unit)?;
                starts.extend(source.next_time()?);
            }
            if source.assumed_millis() {
                tell(format_args!("note: {}: taking the times for milliseconds; see --time-unit", source.name()));
            }
            inputs.push(Input { ty: ty.clone(), source, schema: None });
        }
        if arguments.time.is_some() {
            options.clock = Clock::External(starts.iter().min().map_or(0, |start| start.millis));
        }
        let text = text.trim_start_matches('\u{feff}').to_owned();
        Ok(Self { engine: Engine::with_options(options), text, file, inputs, compile_time: Duration::ZERO })
    }

    /// Whenever the compiler stumbles on the name of an input's type, that input supplies the schema.
    pub fn compile(&mut self) -> Result<Module> {
        loop {
            let began = Instant::now();
            let outcome = self.engine.compile(&self.text);
            self.compile_time = began.elapsed();
            let Err(Error::Compile(error)) = outcome else { return Ok(outcome?) };
            let is_blamed = |input: &Input| {
                let mut blamed = error.diagnostics.iter().filter_map(|mistake| self.text.get(mistake.span.range()));
                blamed.any(|name| name.trim_matches('`') == input.ty) && self.engine.event_type(&input.ty).is_err()
            };
            match self.inputs.iter().position(is_blamed) {
                Some(position) => self.declare_input(position)?,
                None => {
                    bail!(Diagnostics(render(error, &self.file) + &self.inferred_schemas()));
                }
            }
        }
    }

    fn declare_input(&mut self, position: usize) -> Result<()> {
        let (input, words) = (&mut self.inputs[position], property_words(&self.text));
        let (schema, file) = (input.source.infer(&words)?, input.source.name());
        for (column, why) in schema.doubts.iter().filter(|(column, _)| words.contains(&column.as_str())) {
            tell(format_args!("warning: {file}: column `{column}` is read as text: {why}"));
        }
        let declaration = schema.declaration(&input.ty);
        if schema.guessed {
            tell(format_args!("note: {file}: guessing from the first rows: {declaration}"));
        }
        let declared = self.engine.deploy(&format!("@public @buseventtype {declaration}"));
        declared.with_context(|| format!("{file}: the header makes no event type"))?;
        input.schema = Some(schema);
        Ok(())
    }

    /// A line for each schema that came from a file.
    pub fn inferred_schemas(&self) -> String {
        let line = |input: &Input| {
            Some(format!("note: from {}: {}\n", input.source.name(), input.schema.as_ref()?.declaration(&input.ty)))
        };
        self.inputs.iter().filter_map(line).collect()
    }

    /// Deploys the rules. With no statements named, those with a `@name` are chosen, or else every plain `select`.
    pub fn start(mut self, choice: &Choice) -> Result<Running> {
        let module = self.compile()?;
        let began = Instant::now();
        let deployment = self.engine.deploy_module(module).with_context(|| self.file.clone())?;
        let chosen = choose(&self.engine, &deployment, &choice.statements).with_context(|| self.file.clone())?;
        let deploy_time = self.compile_time + began.elapsed();
        let bind = |input: Input| {
            let ty = self.engine.event_type(&input.ty).with_context(|| format!("{} takes no such input", self.file))?;
            Ok(input.source.bind(&ty)?.with_guessed_types(input.schema.is_some_and(|schema| schema.guessed)))
        };
        let events = Merge::new(self.inputs.into_iter().map(bind).collect::<Result<Vec<_>>>()?);
        Ok(Running { engine: self.engine, events, chosen, deploy_time })
    }
}

fn render(mut error: CompileError, file: &str) -> String {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let found = error.diagnostics.len();
    error.diagnostics.truncate(DIAGNOSTICS_MAX);
    let shown = error.render(file, colour);
    match found {
        ..=DIAGNOSTICS_MAX => shown,
        MISTAKES_MAX.. => format!("{shown}… and many more\n"),
        _ => format!("{shown}… and {} more\n", found - DIAGNOSTICS_MAX),
    }
}

/// The words of the rules that could name a property: all but those that are called.
fn property_words(epl: &str) -> Vec<&str> {
    let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let code = epl.lines().filter(|line| !line.trim_start().starts_with("//"));
    let pieces = code.flat_map(|line| line.split_inclusive(is_separator)).filter(|piece| !piece.ends_with('('));
    pieces.map(|piece| piece.trim_end_matches(is_separator)).filter(|word| !word.is_empty()).collect()
}

fn choose(engine: &Engine, deployment: &Deployment, names: &[String]) -> Result<Vec<Statement>> {
    let all = deployment.statements();
    if let Some(unknown) = names.iter().find(|name| all.iter().all(|statement| *statement.name != ***name)) {
        let known: Vec<_> = all.iter().map(|statement| &*statement.name).collect();
        bail!("there is no statement called `{unknown}`, only {}", known.join(", "));
    }
    let is_asked_for = |statement: &Statement| names.iter().any(|name| **name == *statement.name);
    let is_named = |statement: &Statement| statement.annotations.named && engine.gives_rows(statement);
    let is_plain_select = |statement: &Statement| statement.is_plain_select;
    let preferences: [&dyn Fn(&Statement) -> bool; 3] = [&is_asked_for, &is_named, &is_plain_select];
    let wanted = preferences.into_iter().find(|wanted| all.iter().any(wanted));
    let wanted = wanted.ok_or_else(|| anyhow!("no statement has results to show; add a `select`, or a `@name`"))?;
    Ok(all.iter().filter(|statement| wanted(statement)).cloned().collect())
}
