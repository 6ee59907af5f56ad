//! `tickweir pipe`: one JSON object a line in, and one a line out.

use std::io::{self, BufRead, Write};

use anyhow::Result;
use serde_json::{Map, Value as Json, json};
use tickweir::Options;

use crate::step::{Answer, Batch, Step, Stepper};

pub fn serve(options: Options) -> Result<()> {
    let (mut stepper, mut output) = (Stepper::new(options), io::stdout().lock());
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            let answer = match decode(&line) {
                Ok(step) => stepper.answer(&step),
                Err(error) => Answer { error: Some(error), ..Answer::default() },
            };
            writeln!(output, "{}", encode(answer))?;
        }
    }
    Ok(())
}

fn decode(line: &[u8]) -> Result<Step, String> {
    let request: Map<String, Json> = serde_json::from_slice(line).map_err(|error| error.to_string())?;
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
    request.iter().find_map(step).ok_or_else(|| "this is not a step of the protocol".to_owned())
}

fn encode(answer: Answer) -> Json {
    let batch = |batch: &Batch| json!({ "statement": batch.statement, "new": batch.entering, "old": batch.leaving });
    let out = (!answer.batches.is_empty()).then(|| answer.batches.iter().map(batch).collect());
    let parts = [("out", out), ("rows", answer.rows.map(Json::from)), ("error", answer.error.map(Json::from))];
    parts.into_iter().filter_map(|(key, part)| Some((key, part?))).collect()
}
