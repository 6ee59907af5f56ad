//! Results as aligned columns. Rows are printed a page at a time, and a column never narrows.

use std::io::{self, Write};

use tickweir::{Value, View};
use unicode_width::UnicodeWidthStr;

use super::{Grid, Record, Sink, push_text};

const PAGE_ROWS: usize = 1000;
/// Enough for any price, and few enough to hide the noise of binary fractions.
const SIGNIFICANT_DIGITS: usize = 12;

pub(super) struct Table<W> {
    grid: Grid,
    output: W,
    /// Each column's width, and whether it holds numbers, which stand to the right.
    columns: Vec<(usize, bool)>,
    page: Vec<Vec<String>>,
    has_begun: bool,
}

impl<W: Write> Table<W> {
    pub fn new(grid: Grid, output: W) -> Self {
        let columns = grid.headings.iter().map(|heading| (heading.width(), false)).collect();
        Self { grid, output, columns, page: Vec::new(), has_begun: false }
    }

    fn print(&mut self, cells: &[String]) -> io::Result<()> {
        let aligned = |(text, (width, is_numeric)): (&String, &(usize, bool))| {
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if *is_numeric { padding + text } else { format!("{text}{padding}") }
        };
        let line: Vec<_> = cells.iter().zip(&self.columns).map(aligned).collect();
        writeln!(self.output, "{}", line.join("  ").trim_end())
    }
}

impl<W: Write> Sink for Table<W> {
    fn write(&mut self, record: Record<'_>) -> io::Result<()> {
        let measured = |(cell, (width, is_numeric)): (Value, &mut (usize, bool))| {
            let text = readable(&cell);
            *width = text.width().max(*width);
            *is_numeric |= cell.as_f64().is_some();
            text
        };
        self.page.push(self.grid.cells(record).zip(&mut self.columns).map(measured).collect());
        if self.page.len() < PAGE_ROWS { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.page.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
            self.print(&self.grid.headings.clone())?;
            self.print(&self.columns.iter().map(|(width, _)| "-".repeat(*width)).collect::<Vec<_>>())?;
        }
        std::mem::take(&mut self.page).iter().try_for_each(|row| self.print(row))?;
        self.output.flush()
    }
}

fn readable(cell: &Value) -> String {
    let mut text = String::new();
    match cell.view() {
        // Digits before the point are never rounded away.
        View::Double(number) if number.abs() < 1e11 => {
            let rounded = format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(number);
            push_text(&mut text, &rounded.into());
        }
        _ => push_text(&mut text, cell),
    }
    // Control characters would break the layout, or command the terminal.
    if text.contains(char::is_control) { text.escape_debug().to_string() } else { text }
}
