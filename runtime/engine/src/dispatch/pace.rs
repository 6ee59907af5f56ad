//! Stops a step of the clock that would fire timers almost without end, such as one from 1970 to today.
//!
//! Only timers that can recur are counted. Those of windows stop by themselves, when the rows run out.

use tickweir_vm::Fault;

use super::TimerId;
use crate::instance::{Cx, Port};

/// The pace is judged once the step has set this many timers, and `RENEWALS` more for each that it began with.
const SAMPLE: u64 = 250_000;
const RENEWALS: u64 = 10;

/// A step of the clock that is under way.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    from: i64,
    to: i64,
    limit: u64,
    sample: u64,
    set: u64,
}

impl Pace {
    pub fn new(from: i64, to: i64, limit: u64, timers: usize) -> Self {
        Self { from, to, limit, sample: limit.min(SAMPLE + RENEWALS * timers as u64), set: 0 }
    }

    fn would_pass_limit(self, now: i64) -> bool {
        let (whole, done) = (u128::from(self.to.abs_diff(self.from)), u128::from(now.abs_diff(self.from).max(1)));
        self.set > self.sample && u128::from(self.set) * whole > u128::from(self.limit) * done
    }
}

impl Cx<'_> {
    /// Sets a timer of a kind that may set another when it fires.
    pub(crate) fn schedule_recurring(self, time: i64, port: Port) -> TimerId {
        self.count_recurrence();
        self.schedule(time, port)
    }

    pub(crate) fn count_recurrence(self) {
        let Some(pace) = self.core.pace.take().map(|pace| Pace { set: pace.set + 1, ..pace }) else { return };
        if !pace.would_pass_limit(self.now()) {
            return self.core.pace.set(Some(pace));
        }
        let (Pace { from, to, limit, .. }, now) = (pace, self.now());
        self.fail(Fault::new(format!(
            "moving the clock from {from} to {to} would fire more than {limit} timers, so it has stopped at {now}; \
             start it nearer the first event, take shorter steps, or jump"
        )));
    }
}
