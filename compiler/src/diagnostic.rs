//! What is wrong with a piece of EPL, and where.

use std::ops::Range;

use ariadne::{Config, IndexType, Label, Report, ReportKind, Source};

/// A compilation stops when it has found this many mistakes.
pub const MISTAKES_MAX: usize = 100;
/// A mistake whose lines are longer than this is reported without them.
const SHOWN_BYTES_MAX: usize = 10_000;
/// Comparing two names takes the product of their lengths.
const SUGGESTED_BYTES_MAX: usize = 100;

/// A range of bytes in the source text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// One mistake in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    /// Valid EPL that tickweir does not run. Scripts rely on the message's first word.
    pub fn unsupported(span: Span, what: impl AsRef<str>) -> Self {
        Self::new(span, format!("unsupported: {}", what.as_ref()))
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds "did you mean" when one of `known` is close to `typed`.
    pub fn suggesting<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        let typed = typed.to_lowercase();
        let distance = |name: &str| strsim::osa_distance(&typed, &name.to_lowercase());
        let closest = known
            .into_iter()
            .filter(|name| typed.len().max(name.as_ref().len()) <= SUGGESTED_BYTES_MAX)
            .map(|name| (distance(name.as_ref()), name.as_ref().to_owned()))
            .filter(|(edits, _)| *edits <= typed.len().div_ceil(3))
            .min();
        match closest {
            Some((_, name)) => self.with_help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The message, then the source line with the span underlined.
    pub fn render(&self, file: &str, source: &str, colour: bool) -> String {
        // The library indexes all the text that it is given, so it is given only these lines.
        let Range { start, end } = self.span.range();
        let first = source[..start].rfind('\n').map_or(0, |before| before + 1);
        let lines = &source[first..source[end..].find('\n').map_or(source.len(), |after| end + after + 1)];
        let lines_before = source[..first].matches('\n').count();
        if lines.len() > SHOWN_BYTES_MAX {
            let (line, column) = (lines_before + 1, source[first..start].chars().count() + 1);
            let help = self.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
            return format!("Error: {}{help}\n   at {file}:{line}:{column}\n", self.message);
        }
        let place = (file, start - first..end - first);
        let report = Report::build(ReportKind::Error, place.clone())
            .with_config(Config::default().with_color(colour).with_index_type(IndexType::Byte))
            .with_message(&self.message)
            .with_label(Label::new(place).with_message(self.help.as_deref().unwrap_or("here")));
        let mut text = Vec::new();
        let lines = Source::from(lines).with_display_line_offset(lines_before);
        report.finish().write((file, lines), &mut text).expect("writing to memory cannot fail");
        String::from_utf8_lossy(&text).into_owned()
    }
}
