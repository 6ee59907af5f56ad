//! `tickweir pipe`: one JSON object a line in, and one a line out.

use std::io::{BufRead, Read, Write};

use anyhow::Result;
use serde_json::{Value as Json, json};
use tickweir::Options;

use crate::TEXT_BYTES_MAX;
use crate::step::{Answer, Batch, Step, Stepper};

/// Answers each line that is not blank, until the input ends.
pub fn serve(options: Options, mut input: impl BufRead, mut output: impl Write) -> Result<()> {
    let mut stepper = Stepper::new(options);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(TEXT_BYTES_MAX).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let is_cut = line.len() as u64 == TEXT_BYTES_MAX && !line.ends_with(b"\n");
        let step = match line.trim_ascii() {
            _ if is_cut => Err(format!("the line is longer than {} MiB", TEXT_BYTES_MAX >> 20)),
            [] => continue,
            text => decode(text),
        };
        let refusal = |error| Answer { error: Some(error), ..Answer::default() };
        writeln!(output, "{}", encode(step.map_or_else(refusal, |step| stepper.answer(&step))))?;
        if is_cut {
            input.skip_until(b'\n')?;
        }
    }
}

fn decode(line: &[u8]) -> Result<Step, String> {
    let request = tickweir_connect::json::parse(line)?;
    let part = |key| request.get(key).cloned().unwrap_or_default();
    let step = |(verb, operand): (&String, &Json)| {
        let text = || operand.as_str().map(str::to_owned);
        Some(match verb.as_str() {
            "deploy" => Step::Deploy { epl: text()?, id: part("id").as_str().map(str::to_owned) },
            "check" => Step::Check(text()?),
            "undeploy" => Step::Undeploy(text()?),
            "listen" => Step::Listen(text()?),
            "send" => {
                Step::Send { ty: text()?, event: Some(part("event")).filter(|it| it.is_object() || it.is_null())? }
            }
            "advance" => Step::Advance(operand.as_i64()?),
            "jump" => Step::Jump(operand.as_i64()?),
            "iterate" => Step::Iterate(text()?),
            "query" => Step::Query(text()?),
            "set" => Step::Set { variable: text()?, value: part("value") },
            _ => return None,
        })
    };
    request
        .as_object()
        .into_iter()
        .flatten()
        .find_map(step)
        .ok_or_else(|| "this is not a step of the protocol".to_owned())
}

fn encode(answer: Answer) -> Json {
    let batch = |batch: &Batch| json!({ "statement": batch.statement, "new": batch.entering, "old": batch.leaving });
    let out = (!answer.batches.is_empty()).then(|| answer.batches.iter().map(batch).collect());
    let parts = [("out", out), ("rows", answer.rows.map(Json::from)), ("error", answer.error.map(Json::from))];
    parts.into_iter().filter_map(|(key, part)| Some((key, part?))).collect()
}
