//! The headings of a file, and how names are matched with them.

use std::collections::HashMap;

use super::Flaw;
use super::records::Record;

pub(super) struct Header {
    pub headings: Vec<String>,
    pub line: u64,
    /// The headings have spaces around them, so the spaces around cells are layout too.
    padded: bool,
    /// The positions of the columns, by heading and by its [`letters`].
    by_heading: HashMap<String, Vec<usize>>,
    by_letters: HashMap<String, Vec<usize>>,
}

/// What is left of a name without its case, spaces and punctuation, in which `Trade ID` and `trade_id` are alike.
fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Without the spaces around it, or the quotes that those spaces hid from the CSV parser.
fn unpadded(text: &str) -> &str {
    let trimmed = text.trim();
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| text.starts_with(' ')).unwrap_or(trimmed)
}

impl Header {
    pub fn new(record: &Record) -> Self {
        let padded = record.fields.iter().any(|heading| heading.trim_end_matches('\r') != heading.trim());
        let headings: Vec<_> = record.fields.iter().map(|text| unpadded(text).to_owned()).collect();
        let mut header = Self { headings, line: record.line, padded, by_heading: [].into(), by_letters: [].into() };
        for (field, heading) in header.headings.iter().enumerate() {
            header.by_heading.entry(heading.clone()).or_default().push(field);
            header.by_letters.entry(letters(heading)).or_default().push(field);
        }
        header.by_letters.remove("");
        header
    }

    /// The positions of the columns called `name`, or failing that of those whose headings are like it.
    pub fn positions(&self, name: &str) -> &[usize] {
        self.by_heading.get(name).or_else(|| self.by_letters.get(&letters(name))).map_or(&[], Vec::as_slice)
    }

    /// The position of the one column that `name` means.
    pub fn find(&self, name: &str) -> Result<usize, Flaw> {
        let cause = match self.positions(name) {
            [only] => return Ok(*only),
            [] => {
                format!("there is no column `{name}`; the first row must name the columns, and has {:?}", self.headings)
            }
            _ => format!("more than one column is called `{name}`"),
        };
        Err((Some(self.line), cause))
    }

    #[inline]
    pub fn text<'r>(&self, record: &'r Record, field: usize) -> &'r str {
        let text = &record.fields[field];
        if self.padded { unpadded(text) } else { text.strip_suffix('\r').unwrap_or(text) }
    }

    #[cold]
    pub fn blame(&self, record: &Record, field: usize, why: &str) -> Flaw {
        (Some(record.line), format!("column `{}`: {:.80?} {why}", self.headings[field], self.text(record, field)))
    }
}
