//! The error of a computation on one event.

use std::fmt;

/// Why a kernel or an intrinsic gave no result. One word wide, so that a `Result` stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::box_collection)]
pub struct Fault(Box<String>);

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(message.into()))
    }

    #[cold]
    pub fn overflow() -> Self {
        Self::new("arithmetic overflow")
    }

    #[cold]
    pub fn division_by_zero() -> Self {
        Self::new("division by zero")
    }

    pub fn message(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Fault {}
