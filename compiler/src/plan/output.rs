//! Output control: which results are given, and when.

use tickweir_vm::Kernel;

use super::{Cron, Scalar, UseId};
pub use crate::syntax::ast::OutputMode;

pub struct Output {
    /// Nothing is given until this much has gone by.
    pub after: Option<Every>,
    pub mode: OutputMode,
    pub schedule: Option<Schedule>,
    /// Results are also due when the context partition ends.
    pub terminated: Option<When>,
    /// Whether Esper would compute an interval's results all at its end, which changes a few of them.
    pub batched: bool,
    pub has_having: bool,
    /// Rows wait as they are, and their results are computed when they are due, with the clock and the variables of then.
    pub deferred: bool,
}

impl Output {
    /// Whether results are due as soon as they exist.
    pub fn holds_nothing(&self) -> bool {
        self.schedule.is_none() && self.terminated.is_none()
    }

    /// The variables whose changes can make results due.
    pub fn watched(&self) -> &[UseId] {
        if let Some(Schedule::When(when)) = &self.schedule { &when.variables } else { &[] }
    }
}

pub enum Schedule {
    Every(Every),
    At(Cron),
    When(When),
}

pub enum Every {
    Period(Scalar),
    Events(Scalar),
}

/// Its kernels read [`When::PROPERTIES`] from `other`.
pub struct When {
    pub condition: Option<Kernel>,
    /// Assigns variables.
    pub then: Option<Kernel>,
    /// The variables that the condition reads.
    pub variables: Vec<UseId>,
}

impl When {
    pub const PROPERTIES: [&str; 5] =
        ["count_insert", "count_remove", "count_insert_total", "count_remove_total", "last_output_timestamp"];
}
