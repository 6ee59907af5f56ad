//! Choosing a type for each column, such that no cell changes its meaning.
//!
//! A file is surveyed to its end. A long or slow stream cannot be, so there whole numbers are read as doubles, in case
//! a fraction follows, and a later cell that would lose digits is an error.

use tickweir::{Column, Type};

use super::header::Header;
use super::records::Records;
use super::{Flaw, cell};
use crate::time::Time;

/// Doubles hold every whole number up to this one.
const EXACT_IN_DOUBLE_MAX: u64 = 1 << 53;

/// The columns that fit an input.
pub struct Schema {
    pub columns: Vec<Column>,
    /// Whether the types come from the first rows only.
    pub guessed: bool,
    /// Each column that is text but may have been meant for numbers, with the reason.
    pub doubts: Vec<(String, String)>,
}

impl Schema {
    /// The EPL that declares it.
    pub fn declaration(&self, name: &str) -> String {
        let columns: Vec<_> = self.columns.iter().map(|column| format!("`{}` {}", column.name, column.ty)).collect();
        format!("create schema `{name}`({})", columns.join(", "))
    }
}

/// What one cell looks like.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Whole,
    /// Too large for a double to hold exactly.
    LargeWhole,
    Fraction,
    /// NaN or an infinity, which among words is a word.
    NotFinite,
    Boolean,
    /// Digits that no long gives back: they have a leading zero, or there are too many.
    Identifier,
    DecoratedNumber,
    Text,
}

impl Look {
    const COUNT: usize = Look::Text as usize + 1;

    fn of(text: &str) -> Look {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return match text.parse::<i64>() {
                _ if digits.len() > 1 && digits.starts_with('0') => Look::Identifier,
                Ok(whole) if whole.unsigned_abs() <= EXACT_IN_DOUBLE_MAX => Look::Whole,
                Ok(_) => Look::LargeWhole,
                Err(_) => Look::Identifier,
            };
        }
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Look::Fraction,
            Ok(_) if digits.starts_with(char::is_alphabetic) => Look::NotFinite,
            _ if cell::boolean(text).is_some() => Look::Boolean,
            _ if cell::is_decorated_number(text) => Look::DecoratedNumber,
            _ => Look::Text,
        }
    }
}

pub(super) fn would_lose_digits(text: &str, ty: &Type) -> bool {
    match Look::of(text.trim()) {
        Look::Identifier => true,
        Look::LargeWhole => ty.is_floating(),
        _ => false,
    }
}

/// What the cells of one column look like.
#[derive(Clone, Default)]
struct Tally {
    counts: [u64; Look::COUNT],
    /// The line and text of the first cell that is not a number.
    first_text: Option<(u64, String)>,
}

impl Tally {
    fn add(&mut self, text: &str, line: u64) {
        if cell::is_missing(text) {
            return;
        }
        let look = Look::of(text);
        self.counts[look as usize] += 1;
        if !matches!(look, Look::Whole | Look::LargeWhole | Look::Fraction | Look::NotFinite) {
            self.first_text.get_or_insert_with(|| (line, text.to_owned()));
        }
    }

    fn count(&self, looks: &[Look]) -> u64 {
        looks.iter().map(|look| self.counts[*look as usize]).sum()
    }

    fn has(&self, look: Look) -> bool {
        self.count(&[look]) > 0
    }

    fn is_mostly(&self, looks: &[Look]) -> bool {
        self.count(looks) * 2 >= self.counts.iter().sum::<u64>().max(1)
    }

    fn ty(&self, complete: bool, is_time: bool) -> Type {
        use Look::*;
        let numbers = [Whole, LargeWhole, Fraction];
        // A stray word among prices is a bad row, and is reported as one. Among whole numbers it may be an identifier.
        let is_measure = self.has(Fraction) && !self.has(Identifier) && self.is_mostly(&numbers);
        if is_time && self.first_text.as_ref().is_none_or(|(_, text)| Time::from_iso(text).is_some()) {
            if self.has(Fraction) { Type::Double } else { Type::Long }
        } else if is_measure || (self.first_text.is_none() && self.count(&numbers) > 0) {
            match (self.has(Fraction) || self.has(NotFinite), self.has(LargeWhole)) {
                (true, true) => Type::Decimal,
                (false, large) if large || complete => Type::Long,
                _ => Type::Double,
            }
        } else if self.has(Boolean) && self.count(&[Boolean]) == self.counts.iter().sum::<u64>() {
            Type::Bool
        } else {
            Type::String
        }
    }

    fn doubt(&self) -> Option<String> {
        if self.counts == [0; Look::COUNT] {
            return Some("it has no values to tell its type by; `create schema` can declare one".into());
        }
        let (line, text) = self.first_text.as_ref()?;
        let numeric = self.is_mostly(&[Look::Whole, Look::LargeWhole, Look::Fraction, Look::DecoratedNumber]);
        let complaint = cell::complaint(text, &Type::Double);
        (numeric && Look::of(text) != Look::Identifier).then(|| format!("on line {line}, {text:.80?} {complaint}"))
    }
}

pub(super) fn schema(
    header: &Header,
    records: &mut Records,
    time_field: Option<usize>,
    words: &[&str],
) -> Result<Schema, Flaw> {
    if header.headings.iter().any(|heading| Look::of(heading) == Look::Fraction || Time::from_iso(heading).is_some()) {
        return Err((Some(header.line), "the first row must name the columns, but it holds data".into()));
    }
    let mut tallies = vec![Tally::default(); header.headings.len()];
    let complete = records.survey(|record| {
        for (field, tally) in tallies.iter_mut().enumerate() {
            tally.add(header.text(record, field).trim(), record.line);
        }
    })?;
    let mut schema = Schema { columns: Vec::new(), guessed: !complete, doubts: Vec::new() };
    let spellings = spellings(header, words);
    for (field, heading) in header.headings.iter().enumerate().filter(|(_, heading)| !heading.is_empty()) {
        header.find(heading)?;
        let name = spellings[field].unwrap_or(heading).replace(['`', '\r', '\n'], " ");
        let ty = tallies[field].ty(complete, time_field == Some(field));
        schema.doubts.extend(tallies[field].doubt().filter(|_| ty == Type::String).map(|why| (name.clone(), why)));
        schema.columns.push(Column::new(&name, ty));
    }
    Ok(schema)
}

/// For each column, the first of the words that means it, unless another is its very heading.
fn spellings<'w>(header: &Header, words: &[&'w str]) -> Vec<Option<&'w str>> {
    let mut spellings = vec![None; header.headings.len()];
    for word in words {
        if let [field] = *header.positions(word)
            && (spellings[field].is_none() || header.headings[field] == *word)
        {
            spellings[field] = Some(*word);
        }
    }
    spellings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(cells: &[&str], complete: bool) -> Type {
        let mut tally = Tally::default();
        cells.iter().for_each(|text| tally.add(text, 1));
        tally.ty(complete, false)
    }

    #[test]
    fn a_type_keeps_the_meaning_of_every_cell() {
        let columns: [(&[&str], Type); 9] = [
            (&["1", "", "-3"], Type::Long),
            (&["1", "2", "2.5"], Type::Double),
            (&["1e3", "NaN", "NA"], Type::Double),
            (&["12", "007"], Type::String),
            (&["123456789012345678901234"], Type::String),
            (&["9007199254740993", "0.5"], Type::Decimal),
            (&["7203", "6758", "SONY"], Type::String),
            (&["TRUE", "false"], Type::Bool),
            (&["INF", "NAN"], Type::String),
        ];
        for (cells, ty) in columns {
            assert_eq!(inferred(cells, true), ty, "{cells:?}");
        }
    }

    #[test]
    fn whole_numbers_leave_room_for_a_fraction_that_may_follow() {
        assert_eq!(inferred(&["1", "2"], false), Type::Double);
        assert!(would_lose_digits("9007199254740993", &Type::Double) && would_lose_digits("007", &Type::Double));
    }
}
