//! Results as CSV.

use std::io::{self, Write};

use tickweir::{Value, View};

use super::{Grid, Record, Sink, push_text};

pub(super) struct Csv<W: Write> {
    grid: Grid,
    writer: csv::Writer<W>,
    text: String,
}

impl<W: Write> Csv<W> {
    pub fn new(grid: Grid, output: W) -> io::Result<Self> {
        let (mut writer, mut text) = (csv::Writer::from_writer(output), String::new());
        write_row(&mut writer, &mut text, grid.headings.iter().map(|heading| heading.as_str().into()))?;
        Ok(Self { grid, writer, text })
    }
}

impl<W: Write> Sink for Csv<W> {
    fn write(&mut self, record: Record<'_>) -> io::Result<()> {
        write_row(&mut self.writer, &mut self.text, self.grid.cells(record))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

fn write_row(
    writer: &mut csv::Writer<impl Write>,
    text: &mut String,
    cells: impl Iterator<Item = Value>,
) -> io::Result<()> {
    for cell in cells {
        text.clear();
        if matches!(cell.view(), View::String(string) if is_formula(string)) {
            text.push('\'');
        }
        push_text(text, &cell);
        writer.write_field(&*text).map_err(into_io)?;
    }
    writer.write_record(None::<&str>).map_err(into_io)
}

/// Whether a spreadsheet would evaluate the text. A leading apostrophe stops it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && text.len() > 1 && !text.parse().is_ok_and(f64::is_finite)
}

/// The library's own conversion hides the kind of error, by which a closed pipe is recognised.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
