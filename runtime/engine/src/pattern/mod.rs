//! Patterns at run time.

use std::rc::Rc;

use tickweir_compiler::plan::Pattern;
use tickweir_vm::Row;

use crate::instance::{Cx, Port, Signal};

pub(crate) struct Matcher {}

impl Matcher {
    /// Its filters and timers use `port` with tokens below 2^63. `tags` holds values for the first tags, if it has any.
    pub fn start(_cx: Cx<'_>, _plan: &Rc<Pattern>, _port: Port, _tags: Option<Row>) -> Self {
        Self {}
    }

    /// Calls [`Cx::settle_later`] if there may be matches.
    pub fn signal(&mut self, _cx: Cx<'_>, _token: u64, _signal: Signal<'_>) {}

    /// Hands over the matches of this turn.
    pub fn settle(&mut self, _cx: Cx<'_>, _found: &mut dyn FnMut(Row)) {}

    pub fn stop(&mut self, _cx: Cx<'_>) {}
}
