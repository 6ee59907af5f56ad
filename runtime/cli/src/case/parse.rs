//! The text of a case to its steps and their expected answers.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value as Json};

use super::Trial;
use super::print::{ANY_ORDER, is_bare};
use crate::step::{Answer, Batch, Step};

/// An error comes with the position of its line.
pub(super) fn case(text: &str) -> Result<Vec<Trial>, (usize, anyhow::Error)> {
    let mut trials = Vec::new();
    for (position, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        add_line(&mut trials, position, line.trim_end()).map_err(|why| (position, why))?;
    }
    Ok(trials)
}

fn add_line(trials: &mut Vec<Trial>, position: usize, line: &str) -> Result<()> {
    if line.is_empty() || line.starts_with('#') {
        return Ok(());
    }
    if let Some(expectation) = line.strip_prefix('>') {
        let trial = trials.last_mut().context("an answer must follow its step")?;
        trial.expected_lines.push(position);
        return add_expectation(trial, Cursor(expectation.trim_start()));
    }
    if line.starts_with(char::is_whitespace) {
        let Some(Trial { step: Step::Deploy { epl, .. } | Step::Check(epl) | Step::Query(epl), step_lines, .. }) =
            trials.last_mut().filter(|trial| trial.expected_lines.is_empty())
        else {
            bail!("indented lines are EPL, and follow `deploy`, `check` or `query`");
        };
        *epl += line.strip_prefix("  ").unwrap_or(line);
        epl.push('\n');
        step_lines.end = position + 1;
        return Ok(());
    }
    let (step, step_lines) = (step(Cursor(line))?, position..position + 1);
    trials.push(Trial { step, expected: Answer::default(), any_order: false, step_lines, expected_lines: Vec::new() });
    Ok(())
}

fn step(mut line: Cursor<'_>) -> Result<Step> {
    let step = match line.name()?.as_str() {
        "deploy" => Step::Deploy { epl: String::new(), id: if line.0.is_empty() { None } else { Some(line.name()?) } },
        "check" => Step::Check(line.epl()),
        "query" => Step::Query(line.epl()),
        "undeploy" => Step::Undeploy(line.name()?),
        "listen" => Step::Listen(line.name()?),
        "iterate" => Step::Iterate(line.name()?),
        "send" => Step::Send { ty: line.name()?, event: line.row()? },
        "advance" => Step::Advance(line.millis()?),
        "jump" => Step::Jump(line.millis()?),
        "set" => line.cell().map(|(variable, value)| Step::Set { variable, value })?,
        other => bail!(
            "`{other}` is not a step; use deploy, undeploy, check, listen, send, advance, jump, iterate, query or set"
        ),
    };
    ensure!(line.0.is_empty(), "`{}` is left over at the end of this step", line.0);
    Ok(step)
}

fn add_expectation(trial: &mut Trial, mut line: Cursor<'_>) -> Result<()> {
    let expected = &mut trial.expected;
    if line.0 == ANY_ORDER {
        trial.any_order = true;
    } else if line.0.split(' ').next() == Some("error") && line.eat("error") {
        expected.error = Some(line.0.to_owned());
    } else if line.eat("=") {
        expected.rows.get_or_insert_default().push(line.row()?);
    } else {
        if !line.0.starts_with(['+', '-']) {
            expected.batches.push(Batch { statement: line.name()?, entering: Vec::new(), leaving: Vec::new() });
            ensure!(line.eat(":"), "expected `:` after the statement's name");
        }
        let batch =
            expected.batches.last_mut().context("a batch begins with its statement's name, as in `> s: + x=1`")?;
        if line.eat("+") {
            batch.entering.push(line.row()?);
        } else if line.eat("-") {
            batch.leaving.push(line.row()?);
        } else {
            ensure!(line.0.is_empty(), "expected `+` before an entering row, or `-` before a leaving one");
        }
    }
    Ok(())
}

/// What is left of a line, with no space before it.
struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn skip(&mut self, bytes: usize) -> &str {
        let (skipped, rest) = self.0.split_at(bytes);
        self.0 = rest.trim_start();
        skipped
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.starts_with(token) && self.skip(token.len()) == token
    }

    fn epl(&mut self) -> String {
        format!("{}\n", self.skip(self.0.len()))
    }

    /// A bare word, or any text in double quotes.
    fn name(&mut self) -> Result<String> {
        if self.0.starts_with('"') {
            return Ok(serde_json::from_value(self.value()?)?);
        }
        let length = self.0.find(|letter| !is_bare(letter)).unwrap_or(self.0.len());
        ensure!(length > 0, "expected a name at `{}`", self.0);
        Ok(self.skip(length).to_owned())
    }

    fn value(&mut self) -> Result<Json> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next().and_then(Result::ok);
        let value = value.with_context(|| format!("expected a value at `{}`; text goes in double quotes", self.0))?;
        self.skip(values.byte_offset());
        Ok(value)
    }

    fn millis(&mut self) -> Result<i64> {
        self.value()?.as_i64().context("a time is a whole number of milliseconds")
    }

    fn cell(&mut self) -> Result<(String, Json)> {
        let name = self.name()?;
        ensure!(self.eat("="), "expected `=` after `{name}`");
        Ok((name, self.value()?))
    }

    fn row(&mut self) -> Result<Json> {
        let mut cells = Map::new();
        while !self.0.is_empty() {
            let (name, value) = self.cell()?;
            ensure!(cells.insert(name.clone(), value).is_none(), "`{name}` is given twice");
        }
        Ok(cells.into())
    }
}
