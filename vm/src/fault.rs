//! The error of a computation on one event.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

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

    /// Runs code of the embedding program, whose panic becomes the fault "`who` panicked".
    #[inline(always)]
    pub fn catch<T>(who: &str, code: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(code)).map_err(|panic| Self::of_panic(who, panic))
    }

    #[cold]
    fn of_panic(who: &str, panic: Box<dyn std::any::Any + Send>) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::new(format!("{who} panicked: {}", text.unwrap_or("no message")))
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
