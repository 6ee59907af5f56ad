//! Bytes to records. A file can be read twice; a stream is read by a thread, so that its silences can be noticed.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Take};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use csv::{StringRecord, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tickweir::COLUMNS_MAX;

use super::Flaw;
use super::header::Header;

const BUFFER_BYTES: usize = 1 << 16;
const RECORDS_IN_FLIGHT_MAX: usize = 4096;
const ROW_BYTES_MAX: usize = 16 << 20;
/// A stream is surveyed until it ends, has given this many rows or bytes, or has paused for this long.
const SURVEY_ROWS_MAX: usize = 250_000;
const SURVEY_BYTES_MAX: usize = 256 << 20;
const SURVEY_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub(super) struct Record {
    pub fields: StringRecord,
    pub line: u64,
}

impl Record {
    /// About how much memory it takes.
    fn bytes(&self) -> usize {
        self.fields.as_slice().len() + self.fields.len() * size_of::<usize>()
    }
}

/// The rows under a header, each as wide as it.
pub(super) struct Records {
    supply: Supply,
    current: Record,
    /// Whether `current` has yet to be taken.
    peeked: bool,
}

enum Supply {
    File(PathBuf, Box<Parser>),
    Stream { ahead: VecDeque<Result<Record, Flaw>>, rest: Receiver<Result<Record, Flaw>> },
}

impl Records {
    pub fn open(path: &Path) -> Result<(Header, Self), Flaw> {
        let (bytes, is_file): (Box<dyn Read + Send>, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), false)
        } else {
            (Box::new(File::open(path).map_err(unreadable)?), path.is_file())
        };
        let (header, parser) = Parser::new(bytes)?;
        let supply = if is_file {
            Supply::File(path.to_owned(), Box::new(parser))
        } else {
            Supply::Stream { ahead: VecDeque::new(), rest: parser.spawn() }
        };
        Ok((header, Self { supply, current: Record::default(), peeked: false }))
    }

    pub fn peek(&mut self) -> Result<Option<&Record>, Flaw> {
        if !self.peeked {
            self.peeked = match &mut self.supply {
                Supply::File(_, parser) => parser.read(&mut self.current)?,
                Supply::Stream { ahead, rest } => {
                    let next = ahead.pop_front().or_else(|| rest.recv().ok()).transpose()?;
                    next.map(|record| self.current = record).is_some()
                }
            };
        }
        Ok(self.peeked.then_some(&self.current))
    }

    pub fn take(&mut self) -> Result<Option<&Record>, Flaw> {
        self.peek()?;
        Ok(std::mem::take(&mut self.peeked).then_some(&self.current))
    }

    pub fn is_ready(&mut self, patience: Duration) -> bool {
        match &mut self.supply {
            Supply::Stream { ahead, rest } if !self.peeked && ahead.is_empty() => {
                let next = rest.try_recv().or_else(|_| rest.recv_timeout(patience));
                next.map(|record| ahead.push_back(record)) != Err(RecvTimeoutError::Timeout)
            }
            _ => true,
        }
    }

    /// Shows `visit` the rows without using them up. True if those were all of them.
    pub fn survey(&mut self, mut visit: impl FnMut(&Record)) -> Result<bool, Flaw> {
        if let Supply::File(path, _) = &self.supply {
            let (_, mut again) = Self::open(path)?;
            while let Some(record) = again.take()? {
                visit(record);
            }
        } else if let Some(first) = self.peek()? {
            visit(first);
        }
        let Supply::Stream { ahead, rest } = &mut self.supply else { return Ok(true) };
        let mut bytes = 0;
        while ahead.len() < SURVEY_ROWS_MAX && bytes < SURVEY_BYTES_MAX {
            match rest.recv_timeout(SURVEY_PATIENCE) {
                Ok(record) => {
                    let record = record?;
                    visit(&record);
                    bytes += record.bytes();
                    ahead.push_back(Ok(record));
                }
                Err(end) => return Ok(end == RecvTimeoutError::Disconnected),
            }
        }
        Ok(false)
    }
}

fn unreadable(error: io::Error) -> Flaw {
    (None, error.to_string())
}

struct Parser {
    /// Its limit is set afresh for each row.
    reader: csv::Reader<Take<Box<dyn Read + Send>>>,
    /// How many fields the header has, once it has been read.
    width: Option<usize>,
}

impl Parser {
    fn new(bytes: Box<dyn Read + Send>) -> Result<(Header, Self), Flaw> {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let mut text = BufReader::new(decoded);
        let opening = through_first_text(&mut text).map_err(unreadable)?;
        // The library miscounts lines that end in CR LF, so LF ends a record and the CR is dropped from its last field.
        let terminator = if opening.ends_with(b"\n") { Terminator::Any(b'\n') } else { Terminator::CRLF };
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).buffer_capacity(BUFFER_BYTES);
        builder.delimiter(delimiter(&opening)).terminator(terminator);
        let whole: Box<dyn Read + Send> = Box::new(Cursor::new(opening).chain(text));
        let mut parser = Self { reader: builder.from_reader(whole.take(0)), width: None };
        let mut first = Record::default();
        if !parser.read(&mut first)? {
            return Err((None, "there is no header: the input is empty".into()));
        }
        if first.fields.len() > COLUMNS_MAX {
            return Err((Some(first.line), format!("the header has more than {COLUMNS_MAX} columns")));
        }
        parser.width = Some(first.fields.len());
        Ok((Header::new(&first), parser))
    }

    /// Reads the next row that is not blank. False at the end.
    fn read(&mut self, record: &mut Record) -> Result<bool, Flaw> {
        loop {
            let start = self.reader.position().line();
            self.reader.get_mut().set_limit((ROW_BYTES_MAX + BUFFER_BYTES) as u64);
            let outcome = self.reader.read_record(&mut record.fields);
            // The reader stood before any empty lines, so the row's own line is counted back from its end.
            let passed = self.reader.position().line() - start;
            let within = if passed > 1 { record.fields.as_slice().matches('\n').count() as u64 } else { 0 };
            record.line = start + passed.saturating_sub(within + 1);
            let cause = match (outcome, self.width) {
                _ if self.reader.get_ref().limit() == 0 => {
                    format!("this row is longer than {} MiB; a closing quote may be missing", ROW_BYTES_MAX >> 20)
                }
                (Ok(false), _) => return Ok(false),
                (Ok(true), _) if record.fields.as_slice().trim_start().is_empty() => continue,
                (Ok(true), Some(width)) if width != record.fields.len() => {
                    format!("this row has {} fields, but the header (the first row) has {width}", record.fields.len())
                }
                (Ok(true), _) => return Ok(true),
                (Err(error), _) if error.is_io_error() => error.to_string(),
                (Err(_), _) => "this is not UTF-8 text; unpack the file, or save it as UTF-8".into(),
            };
            return Err((Some(record.line), cause));
        }
    }

    fn spawn(mut self) -> Receiver<Result<Record, Flaw>> {
        let (sender, receiver) = mpsc::sync_channel(RECORDS_IN_FLIGHT_MAX);
        std::thread::spawn(move || {
            let mut record = Record::default();
            while let Some(next) = self.read(&mut record).map(|more| more.then(|| record.clone())).transpose() {
                let failed = next.is_err();
                if sender.send(next).is_err() || failed {
                    break;
                }
                // A copy takes as much room as the longest row that the original has held.
                if record.bytes() > BUFFER_BYTES {
                    record = Record::default();
                }
            }
        });
        receiver
    }
}

/// The lines up to and including the first that is not blank.
fn through_first_text(text: impl BufRead) -> io::Result<Vec<u8>> {
    let (mut text, mut lines) = (text.take(ROW_BYTES_MAX as u64), Vec::new());
    loop {
        let start = lines.len();
        if text.read_until(b'\n', &mut lines)? == 0 || !lines[start..].trim_ascii().is_empty() {
            return Ok(lines);
        }
    }
}

/// The delimiter that the header has most of outside quotes. A tie goes to the last, the comma.
fn delimiter(header: &[u8]) -> u8 {
    let unquoted = || header.split(|byte| *byte == b'"').step_by(2).flatten();
    let count = |delimiter: &u8| unquoted().filter(|byte| *byte == delimiter).count();
    b"|\t;,".iter().copied().max_by_key(count).unwrap_or(b',')
}
