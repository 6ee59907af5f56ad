//! An answer as the lines of a case.

use serde_json::Value as Json;

use crate::step::Answer;

pub(super) const ANY_ORDER: &str = "in any order";

/// Whether a name with this letter needs no quotes.
pub(super) fn is_bare(letter: char) -> bool {
    letter.is_alphanumeric() || "_-.$".contains(letter)
}

pub fn answer(answer: &Answer, any_order: bool) -> Vec<String> {
    let mut lines = Vec::from_iter(any_order.then(|| ANY_ORDER.to_owned()));
    for batch in &answer.batches {
        let label = format!("{}:", name(&batch.statement));
        let entering = batch.entering.iter().map(|cells| row('+', cells));
        let mut rows = entering.chain(batch.leaving.iter().map(|cells| row('-', cells)));
        lines.push(format!("{label} {}", rows.next().unwrap_or_default()));
        lines.extend(rows.map(|row| format!("{} {row}", " ".repeat(label.chars().count()))));
    }
    lines.extend(answer.rows.iter().flatten().map(|cells| row('=', cells)));
    lines.extend(answer.error.iter().map(|message| format!("error {}", message.lines().next().unwrap_or_default())));
    lines.iter().map(|line| format!("> {}", line.trim_end())).collect()
}

pub fn row(mark: char, row: &Json) -> String {
    let cells = row.as_object().into_iter().flatten();
    cells.fold(mark.to_string(), |text, (key, value)| format!("{text} {}={value}", name(key)))
}

fn name(name: &str) -> String {
    let needs_quotes = name.is_empty() || name.starts_with('-') || !name.chars().all(is_bare);
    if needs_quotes { Json::from(name).to_string() } else { name.to_owned() }
}
