//! The comparison with another engine, which is a process that speaks the step protocol.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};
use tickweir_cli::step::{Answer, Batch};

use crate::case::{event, lines_of};
use crate::check::{Comparison, Failure, Verdict, catching_panics};
use crate::program::{Program, Schemas, Step, listened, module_text};
use crate::run::{Outcome, Way, pairwise, run};

/// The grammar puts this into a statement whose rows may come in any order.
const ANY_ORDER: &str = "/* any order */";

/// Allows for two ways of printing one `float`.
const TOLERANCE: f64 = 1e-7;
/// For columns called `near`: Esper's deviations come from running sums that cancel badly.
const LOOSE_TOLERANCE: f64 = 1e-6;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Peer {
    command: Vec<String>,
    process: Option<Process>,
}

impl Peer {
    /// `command` is a program and its arguments.
    pub fn start(command: &[String]) -> Result<Self> {
        Ok(Self { command: command.to_vec(), process: Some(Process::start(command)?) })
    }

    pub fn check(&mut self, program: &Program) -> Verdict {
        catching_panics(|| self.compare(program).unwrap_or_else(Verdict::Discarded))
    }

    fn compare(&mut self, program: &Program) -> Result<Verdict, String> {
        let schemas = program.schemas();
        let outcomes = run(program, &schemas.text(), Way::USUAL)?;
        let mut process = self.process.take().map_or_else(|| Process::start(&self.command), Ok);
        let verdict = match &mut process {
            Ok(process) => process.compare(program, &schemas, &outcomes),
            Err(error) => Err(anyhow::anyhow!("{error:#}")),
        };
        // One that failed to answer is replaced.
        self.process = process.ok().filter(|_| verdict.is_ok());
        verdict.map_err(|error| format!("the peer failed: {error:#}"))
    }
}

struct Process {
    child: Child,
    requests: ChildStdin,
    answers: Receiver<std::io::Result<String>>,
}

impl Process {
    fn start(command: &[String]) -> Result<Self> {
        let (program, arguments) = command.split_first().context("the peer's command is empty")?;
        let mut child = (Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .with_context(|| format!("cannot start {program}"))?;
        let (requests, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
        let mut process = Self { child, requests, answers };
        process.insist(&json!({ "deploy": Schemas::all().text() }))?;
        Ok(process)
    }

    fn ask(&mut self, request: &Json) -> Result<Answer> {
        self.requests.write_all(format!("{request}\n").as_bytes()).context("it takes no more steps")?;
        let line = self.answers.recv_timeout(PATIENCE).context("it gave no answer")??;
        let answer: Json = serde_json::from_str(&line).with_context(|| format!("it answered `{line}`"))?;
        let list = |json: &Json| json.as_array().cloned().unwrap_or_default();
        let batch = |batch: &Json| Batch {
            statement: batch["statement"].as_str().unwrap_or_default().to_owned(),
            entering: list(&batch["new"]),
            leaving: list(&batch["old"]),
        };
        Ok(Answer {
            batches: list(&answer["out"]).iter().map(batch).collect(),
            rows: answer["rows"].as_array().cloned(),
            error: answer["error"].as_str().map(str::to_owned),
        })
    }

    fn insist(&mut self, request: &Json) -> Result<()> {
        let error = self.ask(request)?.error;
        ensure!(error.is_none(), "it refused {request}: {}", error.unwrap_or_default());
        Ok(())
    }

    /// Leaves the peer as it found it: with only the schemas, and its clock at zero.
    fn compare(&mut self, program: &Program, schemas: &Schemas, outcomes: &[Outcome]) -> Result<Verdict> {
        let (mut deployed, mut expected, mut verdict) = (Vec::new(), Vec::new(), Verdict::agrees(outcomes));
        for (step, outcome) in program.steps.iter().zip(outcomes) {
            let theirs = self.apply(step, schemas, &mut deployed)?;
            let ours = outcome.to_answer();
            match (&theirs.error, step) {
                // Esper cannot iterate over all that we can.
                (Some(_), Step::Iterate(_)) => {
                    expected.push(ours);
                    continue;
                }
                // What an engine holds after a fault is its own affair.
                (Some(_), _) if ours.error.is_some() => break,
                (Some(refusal), Step::Deploy { .. } | Step::Query(_)) => {
                    verdict = Verdict::Discarded(format!("the peer refused it: {refusal}"));
                }
                (Some(failure), _) if failure.contains("Exception") || failure.contains("Cannot invoke") => {
                    verdict = Verdict::Discarded(format!("the peer threw: {failure}"));
                }
                _ if agree(program, step, &theirs, &ours) => {
                    expected.push(theirs);
                    continue;
                }
                _ => {
                    expected.push(theirs);
                    verdict =
                        Verdict::Differs(Failure { comparison: Comparison::Peer, expected, instead: lines_of(&ours) });
                }
            }
            break;
        }
        deployed.iter().rev().try_for_each(|id| self.insist(&json!({ "undeploy": id })))?;
        self.insist(&json!({ "jump": 0 }))?;
        Ok(verdict)
    }

    fn apply(&mut self, step: &Step, schemas: &Schemas, deployed: &mut Vec<&'static str>) -> Result<Answer> {
        let answer = self.ask(&match step {
            Step::Deploy { id, statements } => json!({ "deploy": module_text(statements), "id": id }),
            Step::Undeploy(id) if !deployed.contains(id) => return Ok(Answer::default()),
            Step::Undeploy(id) => json!({ "undeploy": id }),
            Step::Send { ty, cells } => json!({ "send": ty, "event": event(cells, schemas) }),
            Step::Advance(time) => json!({ "advance": time }),
            Step::Jump(time) => json!({ "jump": time }),
            Step::Iterate(name) => json!({ "iterate": name }),
            Step::Query(epl) => json!({ "query": epl }),
        })?;
        match step {
            Step::Deploy { id, statements } if answer.error.is_none() => {
                deployed.push(id);
                listened(statements).try_for_each(|name| self.insist(&json!({ "listen": name })))?;
            }
            Step::Undeploy(id) => deployed.retain(|known| known != id),
            _ => {}
        }
        Ok(answer)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Compares each statement's entering rows and its leaving rows, however they are batched.
fn agree(program: &Program, step: &Step, theirs: &Answer, ours: &Answer) -> bool {
    let is_open = |name: &str| program.statements().any(|it| it.name == name && it.epl.contains(ANY_ORDER));
    let listed_in_any_order = match step {
        Step::Iterate(name) => is_open(name),
        _ => true,
    };
    let (their_streams, our_streams) = (streams(theirs), streams(ours));
    let listed = |answer: &'_ Answer| answer.rows.clone().unwrap_or_default();
    theirs.error.is_some() == ours.error.is_some()
        && same_rows(&listed(theirs), &listed(ours), listed_in_any_order)
        && their_streams.keys().eq(our_streams.keys())
        && their_streams.iter().all(|(key, rows)| same_rows(rows, &our_streams[key], is_open(key.0)))
}

/// By statement, and whether they enter.
fn streams(answer: &Answer) -> BTreeMap<(&str, bool), Vec<Json>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for batch in &answer.batches {
        for (enter, rows) in [(true, &batch.entering), (false, &batch.leaving)] {
            rows.iter().for_each(|row| streams.entry((batch.statement.as_str(), enter)).or_default().push(row.clone()));
        }
    }
    streams
}

fn same_rows(theirs: &[Json], ours: &[Json], any_order: bool) -> bool {
    let mut unmatched = Vec::from_iter(ours);
    let take_match = |row| {
        let candidates = if any_order { unmatched.len() } else { 1 };
        let position = unmatched.iter().take(candidates).position(|other| same(row, other));
        position.map(|position| unmatched.remove(position)).is_some()
    };
    theirs.len() == ours.len() && theirs.iter().all(take_match)
}

fn same(theirs: &Json, ours: &Json) -> bool {
    match (theirs, ours) {
        // Indexing gives null for a missing key.
        (Json::Object(a), Json::Object(b)) => a.keys().chain(b.keys()).all(|key| match key.as_str() {
            "near" => is_near(&theirs[key], &ours[key]),
            _ => same(&theirs[key], &ours[key]),
        }),
        (Json::Array(a), Json::Array(b)) => pairwise(a, b, same),
        (Json::Number(a), Json::Number(b)) if a.is_f64() && b.is_f64() => within(theirs, ours, TOLERANCE),
        _ => theirs == ours,
    }
}

/// Esper's deviation of equal values may be the root of a little less than zero.
fn is_near(theirs: &Json, ours: &Json) -> bool {
    theirs == ours || within(theirs, ours, LOOSE_TOLERANCE) || (theirs == "NaN" && ours.as_f64() == Some(0.0))
}

fn within(a: &Json, b: &Json, tolerance: f64) -> bool {
    a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= tolerance * a.abs().max(1.0))
}
