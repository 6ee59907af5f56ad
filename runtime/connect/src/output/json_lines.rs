//! Results as JSON Lines.

use std::io::{self, Write};

use serde_json::Value as Json;
use tickweir::View;

use super::{Record, Sink, Stream};
use crate::json;

pub(super) struct JsonLines<W> {
    streams: Vec<Keys>,
    output: W,
}

/// The text that is the same in all of a stream's rows.
struct Keys {
    opening: String,
    has_leaving: bool,
    columns: Vec<String>,
}

impl<W> JsonLines<W> {
    pub fn new(streams: Vec<Stream>, output: W) -> Self {
        let keys = |stream: Stream| Keys {
            opening: format!("{{\"_statement\":{},\"_time\":", Json::from(stream.statement)),
            has_leaving: stream.has_leaving,
            columns: stream.columns.iter().map(|column| format!(",{}:", Json::from(&*column.name))).collect(),
        };
        Self { streams: streams.into_iter().map(keys).collect(), output }
    }
}

impl<W: Write> Sink for JsonLines<W> {
    fn write(&mut self, record: Record<'_>) -> io::Result<()> {
        let (keys, output) = (&self.streams[record.stream], &mut self.output);
        write!(output, "{}{}", keys.opening, record.time)?;
        if keys.has_leaving {
            write!(output, ",\"_stream\":\"{}\"", record.direction())?;
        }
        for (key, value) in keys.columns.iter().zip(record.row.values()) {
            output.write_all(key.as_bytes())?;
            match value.view() {
                View::String(text) => serde_json::to_writer(&mut *output, text),
                View::Int(whole) => serde_json::to_writer(&mut *output, &whole),
                View::Double(number) if number.is_finite() => serde_json::to_writer(&mut *output, &number),
                _ => serde_json::to_writer(&mut *output, &json::from_value(value)),
            }?;
        }
        output.write_all(b"}\n")
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
