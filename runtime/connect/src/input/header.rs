//! The headings of a file, and how names are matched with them.

use super::Flaw;
use super::records::Record;

pub(super) struct Header {
    pub headings: Vec<String>,
    pub line: u64,
    /// The headings have spaces around them, so the spaces around cells are layout too.
    padded: bool,
}

/// Whether two names differ only in case, spaces and punctuation, as `Trade ID` and `trade_id` do.
pub(super) fn alike(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(a).next().is_some() && letters(a).eq(letters(b))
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
        Self {
            headings: record.fields.iter().map(|text| unpadded(text).to_owned()).collect(),
            line: record.line,
            padded,
        }
    }

    /// The position of the column called `name`, or failing that of the one whose heading is like it.
    pub fn find(&self, name: &str) -> Result<usize, Flaw> {
        let positions = |matches: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..self.headings.len()).filter(|field| matches(&self.headings[*field], name)).collect()
        };
        let exact = positions(|heading, name| heading == name);
        let cause = match if exact.is_empty() { positions(alike) } else { exact }[..] {
            [only] => return Ok(only),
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
