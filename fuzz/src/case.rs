//! Programs and their outcomes as text: the cases of `docs/cases.md`.

use serde_json::Value as Json;
use tickweir::{Row, Settings, Value};
use tickweir_cli::case::print;
use tickweir_cli::step::{Answer, Batch};
use tickweir_connect::json;

use crate::check::{Comparison, Failure};
use crate::program::{Program, Schemas, Step, listened, module_text};
use crate::run::Outcome;

impl Outcome {
    pub fn to_answer(&self) -> Answer {
        let rows = |rows: &Vec<Row>| rows.iter().map(json::from_row).collect();
        let batches = self.batches.iter().map(|batch| Batch {
            statement: batch.statement.to_string(),
            entering: rows(&batch.entering),
            leaving: rows(&batch.leaving),
        });
        let error = self.error.as_ref().map(ToString::to_string);
        Answer { batches: batches.collect(), rows: self.rows.as_ref().map(rows), error }
    }
}

pub(crate) fn lines_of(answer: &Answer) -> String {
    print::answer(answer, false).iter().map(|line| format!("{line}\n")).collect()
}

pub(crate) fn event(cells: &[(&str, Value)], schemas: &Schemas) -> Json {
    let declared = cells.iter().filter(|(name, _)| schemas.has_column(name));
    declared.map(|(name, value)| (*name, json::from_value(value))).collect()
}

impl Failure {
    /// A case whose answers are the second opinion's.
    pub fn to_case(&self, program: &Program) -> String {
        let finding = match self.comparison {
            Comparison::Panic => "The engine panics:",
            Comparison::Backends => "The answers are the interpreter's. At the last step, machine code gives:",
            Comparison::Optimisation => {
                "The answers are the unoptimised engine's. At the last step, the optimised gives:"
            }
            Comparison::Recomputation => "The last answer is wrong:",
            Comparison::Peer => "The answers are the peer's. At the last step, tickweir gives:",
        };
        let instead = if self.instead.is_empty() { "nothing" } else { &self.instead };
        let notes: String = [finding].into_iter().chain(instead.lines()).map(|line| format!("# {line}\n")).collect();
        notes + &program.to_case(&self.expected)
    }
}

impl Program {
    /// Steps beyond the answers have none.
    pub fn to_case(&self, answers: &[Answer]) -> String {
        let (schemas, usual) = (self.schemas(), Settings::default());
        let mut text = String::new();
        if (self.settings.integer_division, self.settings.subqueries_first)
            != (usual.integer_division, usual.subqueries_first)
        {
            text += &format!("# It ran with {:?}\n", self.settings);
        }
        text += &format!("deploy\n{}", indented(&schemas.text()));
        for (position, step) in self.steps.iter().enumerate() {
            text += &match step {
                Step::Deploy { id, statements } => format!("deploy {id}\n{}", indented(&module_text(statements))),
                Step::Undeploy(id) => format!("undeploy {id}\n"),
                Step::Send { ty, cells } => format!("send {ty}{}\n", &print::row('=', &event(cells, &schemas))[1..]),
                Step::Advance(time) => format!("advance {time}\n"),
                Step::Jump(time) => format!("jump {time}\n"),
                Step::Iterate(name) => format!("iterate {name}\n"),
                Step::Query(epl) => format!("query {epl}\n"),
            };
            text.extend(answers.get(position).map(lines_of));
            if let Step::Deploy { statements, .. } = step {
                text.extend(listened(statements).map(|name| format!("listen {name}\n")));
            }
        }
        text
    }
}

fn indented(epl: &str) -> String {
    epl.lines().map(|line| format!("  {line}\n")).collect()
}
