//! Results as a table, CSV or JSON Lines.

mod csv;
mod json_lines;
mod table;

use std::io::{self, Write};

use tickweir::{Column, Row, Value, View};

use crate::json;

/// The results of one statement.
pub struct Stream {
    pub statement: String,
    pub columns: Vec<Column>,
    /// Whether it reports rows that leave, as well as those that enter.
    pub has_leaving: bool,
}

/// One row of results.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// A position among the streams that the sink was made for.
    pub stream: usize,
    pub time: i64,
    pub leaving: bool,
    pub row: &'a Row,
}

impl Record<'_> {
    fn direction(&self) -> &'static str {
        if self.leaving { "leaving" } else { "entering" }
    }
}

/// Where results go. Rows may be held back until `flush`.
pub trait Sink {
    fn write(&mut self, record: Record<'_>) -> io::Result<()>;
    fn flush(&mut self) -> io::Result<()>;
}

/// Aligned columns, for people.
pub fn table(streams: Vec<Stream>, output: impl Write + 'static) -> Box<dyn Sink> {
    Box::new(table::Table::new(Grid::new(streams), output))
}

pub fn csv(streams: Vec<Stream>, output: impl Write + 'static) -> io::Result<Box<dyn Sink>> {
    Ok(Box::new(csv::Csv::new(Grid::new(streams), output)?))
}

/// One flat object a row. Keys that are not columns begin with `_`.
pub fn json_lines(streams: Vec<Stream>, output: impl Write + 'static) -> Box<dyn Sink> {
    Box::new(json_lines::JsonLines::new(streams, output))
}

/// One set of headings for the rows of all streams: columns of one name share a heading.
struct Grid {
    headings: Vec<String>,
    /// For each stream, what stands under each heading.
    layouts: Vec<Vec<Content>>,
}

enum Content {
    Fixed(Value),
    Direction,
    Slot(usize),
}

impl Grid {
    fn new(streams: Vec<Stream>) -> Self {
        let (several, directed) = (streams.len() > 1, streams.iter().any(|stream| stream.has_leaving));
        let mut names: Vec<&str> = Vec::new();
        for column in streams.iter().flat_map(|stream| &stream.columns) {
            if !names.contains(&&*column.name) {
                names.push(&column.name);
            }
        }
        let layout = |stream: &Stream| {
            let slot = |name: &&str| stream.columns.iter().position(|column| &*column.name == *name);
            let cells = names.iter().map(|name| slot(name).map_or(Content::Fixed(Value::NULL), Content::Slot));
            let statement = several.then(|| Content::Fixed(stream.statement.as_str().into()));
            statement.into_iter().chain(directed.then_some(Content::Direction)).chain(cells).collect()
        };
        let own = several.then_some("_statement").into_iter().chain(directed.then_some("_stream"));
        let headings = own.chain(names.iter().copied()).map(str::to_owned).collect();
        Self { headings, layouts: streams.iter().map(layout).collect() }
    }

    fn cells(&self, record: Record<'_>) -> impl Iterator<Item = Value> {
        self.layouts[record.stream].iter().map(move |content| match content {
            Content::Fixed(value) => value.clone(),
            Content::Direction => record.direction().into(),
            Content::Slot(slot) => record.row.values().get(*slot).cloned().unwrap_or_default(),
        })
    }
}

/// Appends a cell's text: nothing for null, the shortest digits that give a number back, and JSON for what is nested.
fn push_text(text: &mut String, value: &Value) {
    match value.view() {
        View::Null => {}
        View::String(string) => text.push_str(string),
        View::Int(whole) => text.push_str(itoa::Buffer::new().format(whole)),
        View::Double(number) if number.is_finite() => text.push_str(zmij::Buffer::new().format_finite(number)),
        View::List(_) | View::Map(_) | View::Row(_) => text.push_str(&json::from_value(value).to_string()),
        _ => text.push_str(&value.to_string()),
    }
}
