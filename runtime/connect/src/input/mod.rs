//! CSV files and streams as events.
//!
//! A [`Source`] is opened first, since the time of its first row starts the engine's clock. It can then say what
//! schema would fit it. Once the rules are deployed, it is bound to an event type, and gives [`Events`].

mod cell;
mod header;
mod infer;
mod records;

use std::path::Path;
use std::time::Duration;

use tickweir::{EventRow, EventType, Type};

pub(crate) use self::cell::decimal;
use self::header::Header;
pub use self::infer::Schema;
use self::records::Records;
use crate::time::{Time, TimeParser, Unit};

/// What is wrong with an input, and where.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {cause}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct InputError {
    pub file: String,
    pub line: Option<u64>,
    pub cause: String,
}

/// What went wrong, and on which line. The file's name is added on the way out.
type Flaw = (Option<u64>, String);

fn in_file(file: &str) -> impl Fn(Flaw) -> InputError {
    move |(line, cause)| InputError { file: file.to_owned(), line, cause }
}

/// A CSV input whose header has been read.
pub struct Source {
    name: String,
    header: Header,
    records: Records,
    clock: Option<(usize, TimeParser)>,
}

impl Source {
    /// The path `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let name = if path == Path::new("-") { "<stdin>".to_owned() } else { path.display().to_string() };
        let (header, records) = Records::open(path).map_err(in_file(&name))?;
        Ok(Self { name, header, records, clock: None })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Takes each event's time from `column`.
    pub fn timed_by(mut self, column: &str, unit: Option<Unit>) -> Result<Self, InputError> {
        self.clock = Some((self.header.find(column).map_err(in_file(&self.name))?, TimeParser::new(unit)));
        Ok(self)
    }

    /// Whether the times were too small to be dates, and were taken for milliseconds.
    pub fn assumed_millis(&self) -> bool {
        self.clock.as_ref().is_some_and(|(_, parser)| parser.assumed_millis)
    }

    /// The time of the next row, which is zero without a time column. `None` at the end.
    pub fn next_time(&mut self) -> Result<Option<Time>, InputError> {
        let Some(record) = self.records.peek().map_err(in_file(&self.name))? else { return Ok(None) };
        let Some((field, parser)) = &mut self.clock else { return Ok(Some(Time::default())) };
        let text = record.fields[*field].trim();
        parser.parse(text).map(Some).map_err(|why| in_file(&self.name)(self.header.blame(record, *field, why)))
    }

    /// The schema that fits the rows. A column takes the spelling of the one of `words` that matches its heading.
    pub fn infer(&mut self, words: &[&str]) -> Result<Schema, InputError> {
        let time_field = self.clock.as_ref().map(|(field, _)| *field);
        infer::schema(&self.header, &mut self.records, time_field, words).map_err(in_file(&self.name))
    }

    /// Matches each property of `ty` with a column. Other columns are passed over.
    pub fn bind(self, ty: &EventType) -> Result<Events, InputError> {
        let field = |column: &tickweir::Column| Ok((self.header.find(&column.name)?, column.ty.clone()));
        let fields = ty.columns().iter().map(field).collect::<Result<_, _>>().map_err(in_file(&self.name))?;
        Ok(Events { source: self, fields, event: ty.row(), line: 0, guessed: false })
    }
}

/// The rows of a source, as events of one type.
pub struct Events {
    source: Source,
    /// For each property, its position in a record and its type.
    fields: Vec<(usize, Type)>,
    event: EventRow,
    line: u64,
    guessed: bool,
}

impl Events {
    /// Refuses the numbers that would lose digits, since the types were guessed from the first rows only.
    pub fn with_guessed_types(self, guessed: bool) -> Self {
        Self { guessed, ..self }
    }

    pub fn next_time(&mut self) -> Result<Option<Time>, InputError> {
        self.source.next_time()
    }

    /// Whether the next row, or the end, is there within `patience`. A file is always ready.
    pub fn is_ready(&mut self, patience: Duration) -> bool {
        self.source.records.is_ready(patience)
    }

    /// The next event, which is overwritten by the one after it.
    pub fn next_event(&mut self) -> Result<Option<&EventRow>, InputError> {
        let Source { name, header, records, .. } = &mut self.source;
        let Some(record) = records.take().map_err(in_file(name))? else { return Ok(None) };
        self.line = record.line;
        for (slot, (field, ty)) in self.fields.iter().enumerate() {
            let blame = |why: &str| in_file(name)(header.blame(record, *field, why));
            let text = header.text(record, *field);
            if self.guessed && ty.is_numeric() && infer::would_lose_digits(text, ty) {
                return Err(blame("would lose digits as a number; declare the type with `create schema`"));
            }
            let value = cell::parse(text, ty).ok_or_else(|| blame(&cell::complaint(text, ty)))?;
            self.event.set(slot, value).map_err(|_| blame(&cell::complaint(text, ty)))?;
        }
        Ok(Some(&self.event))
    }

    /// The file and line of the latest event.
    pub fn place(&self) -> String {
        format!("{}:{}", self.source.name, self.line)
    }
}

/// Takes the events of several inputs in order of time. Among equal times, the earlier input goes first.
pub struct Merge {
    inputs: Vec<(Events, Next)>,
}

#[derive(Clone, Copy)]
enum Next {
    Unread,
    At(Time),
    End,
}

impl Merge {
    pub fn new(inputs: impl IntoIterator<Item = Events>) -> Self {
        Self { inputs: inputs.into_iter().map(|events| (events, Next::Unread)).collect() }
    }

    /// Whether [`Merge::earliest`] would answer without waiting, after waiting up to `patience` for each input.
    pub fn is_ready(&mut self, patience: Duration) -> bool {
        self.inputs.iter_mut().all(|(events, _)| events.is_ready(patience))
    }

    /// The input whose next event is the earliest, and that event's time. The caller takes the event.
    pub fn earliest(&mut self) -> Result<Option<(Time, &mut Events)>, InputError> {
        let mut earliest: Option<(Time, usize)> = None;
        for (position, (events, next)) in self.inputs.iter_mut().enumerate() {
            if let Next::Unread = next {
                *next = events.next_time()?.map_or(Next::End, Next::At);
            }
            if let Next::At(time) = *next
                && earliest.is_none_or(|(best, _)| time < best)
            {
                earliest = Some((time, position));
            }
        }
        Ok(earliest.map(|(time, position)| {
            let (events, next) = &mut self.inputs[position];
            *next = Next::Unread;
            (time, events)
        }))
    }
}
