//! What can go wrong, as callers see it.

use std::fmt;

use tickweir_compiler::Diagnostic;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// Statements failed on an event or a timer. The other statements ran, and all state is sound.
    #[error("{}", .0.iter().map(StatementFault::to_string).collect::<Vec<_>>().join("\n"))]
    Statements(Vec<StatementFault>),
    #[error("there is no {kind} called `{name}`")]
    Unknown { kind: &'static str, name: String },
    /// A call was refused, and changed nothing.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn unknown(kind: &'static str, name: &str) -> Self {
        Self::Unknown { kind, name: name.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("statement `{statement}`: {message}")]
pub struct StatementFault {
    pub statement: String,
    pub message: String,
}

/// Every mistake found in a piece of EPL.
pub struct CompileError {
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

impl CompileError {
    /// Each diagnostic with its line of source, naming the text as `file`.
    pub fn render(&self, file: &str, colour: bool) -> String {
        self.diagnostics.iter().map(|diagnostic| diagnostic.render(file, &self.text, colour)).collect()
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render("EPL", false).trim_end())
    }
}

/// As `Display`, so that `?` in `main` shows the source lines.
impl fmt::Debug for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for CompileError {}
