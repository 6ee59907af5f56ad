//! `timer:within`, `timer:withinmax` and `while`, which pass matches on until they fail.

use tickweir_compiler::plan::Scalar;
use tickweir_vm::{Fault, Row};

use super::run::{Operand, Run};
use super::states::{Memory, StateId};

impl Run<'_> {
    /// The timer is set first, so it wins over a timer of the operand that is due at the same instant.
    #[inline]
    pub(super) fn start_within(&mut self, id: StateId, period: &Scalar, matches_max: Option<&Scalar>) {
        let (cx, so_far) = (self.cx, self.states[id].so_far.values());
        let Some(period) = cx.period(period, so_far) else { return self.failed(id) };
        let Some(matches_left) = matches_max.map_or(Some(1), |count| cx.scalar(count, so_far).as_i64()) else {
            cx.fail(Fault::new("the number of matches of `timer:withinmax` is null"));
            return self.failed(id);
        };
        let timer = cx.schedule_recurring(period.after(cx.now()), self.port_of(id));
        self.states[id].memory = Memory::Within { timer, matches_left: matches_left.clamp(0, u32::MAX.into()) as u32 };
        self.start_operand(id, 0);
    }

    #[inline]
    pub(super) fn within_matched(&mut self, id: StateId, counted: bool, operand: Operand<'_>, found: Row) {
        match &mut self.states[id].memory {
            Memory::Within { matches_left: left @ 1.., .. } => {
                *left -= u32::from(counted);
                self.matched(id, found, operand.ended);
            }
            _ => self.failed(id),
        }
    }

    /// A match for which the condition is null is dropped, but does not fail the guard.
    pub(super) fn while_matched(&mut self, id: StateId, condition: &Scalar, operand: Operand<'_>, found: Row) {
        match self.cx.scalar(condition, found.values()).as_bool() {
            Some(true) => self.matched(id, found, operand.ended),
            Some(false) => self.failed(id),
            None => {}
        }
    }
}
