//! `tickweir bench`: how fast rules run on events that are already in memory.
//!
//! One thread sends one event a call, and moves the clock when the time changes. A listener adds up every numeric cell.
//! One engine takes all of the passes, with the clock running on.

use std::cell::Cell;
use std::io::{self, Write};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tickweir::{Batch, Engine, Error, EventRow};
use tickweir_connect::input::Merge;

use crate::EngineArguments;
use crate::rules::{Choice, RuleArguments, Rules, Running};

#[derive(clap::Parser)]
#[command(mut_arg("inputs", |inputs| inputs.required(true)))]
pub struct Arguments {
    #[command(flatten)]
    rules: RuleArguments,
    #[command(flatten)]
    choice: Choice,
    /// How many times to send the events; the fastest pass counts
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    passes: u32,
    /// Skip the last pass, which times each event alone
    #[arg(long)]
    no_latency: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArguments,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// In the fastest pass.
    pub events_per_second: u64,
    /// How many rows entered in the first pass.
    pub rows: u64,
    /// The sum of their numeric cells, NaNs aside.
    pub checksum: f64,
    /// From EPL text to ready.
    pub deploy_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_ns: Option<Latency>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Latency {
    pub p50: u64,
    pub p99: u64,
    pub p999: u64,
    pub max: u64,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (report, mut output) = (measure(arguments)?, io::stdout().lock());
    if arguments.json {
        return Ok(writeln!(output, "{}", serde_json::to_string(&report)?)?);
    }
    writeln!(output, "throughput  {:.2} M events/s", report.events_per_second as f64 / 1e6)?;
    writeln!(output, "rows        {}\nchecksum    {:.9e}", report.rows, report.checksum)?;
    writeln!(output, "deployment  {:.4} s", report.deploy_seconds)?;
    if let Some(Latency { p50, p99, p999, max }) = report.latency_ns {
        writeln!(output, "latency     p50 {p50} ns, p99 {p99} ns, p99.9 {p999} ns, worst {max} ns")?;
    }
    Ok(())
}

pub fn measure(arguments: &Arguments) -> Result<Report> {
    let rules = Rules::open(&arguments.rules, arguments.engine.options())?;
    let Running { mut engine, mut events, chosen, deploy_time } = rules.start(&arguments.choice)?;
    let (began, totals) = (Instant::now(), Rc::new(Totals::default()));
    for statement in &chosen {
        let totals = totals.clone();
        engine.listen_to(statement, move |batch| totals.add(batch))?;
    }
    let deploy_seconds = (deploy_time + began.elapsed()).as_secs_f64();
    let feed = Feed::read(&mut events, arguments.rules.time.is_some(), arguments.passes)?;

    let mut report = Report { events_per_second: 0, rows: 0, checksum: 0.0, deploy_seconds, latency_ns: None };
    for pass in 0..arguments.passes {
        let began = Instant::now();
        feed.send_all(&mut engine, pass)?;
        let rate = feed.events.len() as f64 / began.elapsed().as_secs_f64();
        report.events_per_second = report.events_per_second.max(rate as u64);
        if pass == 0 {
            (report.rows, report.checksum) = (totals.rows.get(), totals.checksum.get());
        }
    }
    if !arguments.no_latency {
        report.latency_ns = Some(feed.time_each(&mut engine, arguments.passes)?);
    }
    Ok(report)
}

#[derive(Default)]
struct Totals {
    rows: Cell<u64>,
    checksum: Cell<f64>,
}

impl Totals {
    #[inline]
    fn add(&self, batch: &Batch<'_>) {
        let mut checksum = self.checksum.get();
        for row in batch.entering() {
            for number in row.values().iter().filter_map(|cell| cell.as_f64()).filter(|number| !number.is_nan()) {
                checksum += number;
            }
        }
        self.checksum.set(checksum);
        self.rows.set(self.rows.get() + batch.entering().len() as u64);
    }
}

struct Feed {
    events: Vec<(i64, EventRow)>,
    /// How much later each pass is than the one before.
    span: i64,
}

impl Feed {
    fn read(inputs: &mut Merge, is_timed: bool, passes: u32) -> Result<Self> {
        let (mut events, mut latest) = (Vec::new(), i64::MIN);
        while let Some((time, input)) = inputs.earliest()? {
            latest = latest.max(time.millis);
            events.extend(input.next_event()?.map(|event| (latest, event.clone())));
        }
        let (first, _) = events.first().context("the input has no events")?;
        let span = latest.saturating_sub(*first).saturating_add(is_timed.into());
        let end = span.checked_mul(passes.into()).and_then(|shift| latest.checked_add(shift));
        ensure!(end.is_some(), "the times are too large for the clock to run on through every pass");
        Ok(Self { events, span })
    }

    fn send_all(&self, engine: &mut Engine, pass: u32) -> Result<(), Error> {
        let shift = self.span * i64::from(pass);
        self.events.iter().try_for_each(|(time, event)| send(engine, time + shift, event))
    }

    fn time_each(&self, engine: &mut Engine, pass: u32) -> Result<Latency, Error> {
        let (shift, count) = (self.span * i64::from(pass), self.events.len());
        let mut nanos = Vec::with_capacity(count);
        for (time, event) in &self.events {
            let began = Instant::now();
            send(engine, time + shift, event)?;
            nanos.push(began.elapsed().as_nanos() as u64);
        }
        nanos.sort_unstable();
        let all_but = |share: usize| nanos[count - count / share - 1];
        Ok(Latency { p50: nanos[count / 2], p99: all_but(100), p999: all_but(1000), max: nanos[count - 1] })
    }
}

#[inline]
fn send(engine: &mut Engine, time: i64, event: &EventRow) -> Result<(), Error> {
    if time != engine.now() {
        engine.advance_to(time)?;
    }
    engine.send_row(event)
}
