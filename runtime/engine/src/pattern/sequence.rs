//! `->` and `-[n]>`: each match of a step starts the next.

use smallvec::smallvec;
use tickweir_compiler::plan::Scalar;
use tickweir_vm::Row;

use super::run::{Operand, Run};
use super::states::{Memory, StateId};

impl Run<'_> {
    pub(super) fn start_sequence(&mut self, id: StateId, limits: &[Option<Scalar>]) {
        if !limits.is_empty() {
            self.states[id].memory = Memory::Counts(Box::new(smallvec![0; limits.len()]));
        }
        self.start_operand(id, 0);
    }

    #[inline]
    pub(super) fn step_matched(&mut self, id: StateId, limits: &[Option<Scalar>], step: Operand<'_>, found: Row) {
        self.count_out(id, step);
        let position = step.node.position + 1;
        let Some(next) = self.node(id).operands.get(position) else {
            return self.matched(id, found, !self.states.has_children(id));
        };
        if let Memory::Counts(counts) = &mut self.states[id].memory {
            let limit = limits[position].as_ref().and_then(|limit| self.cx.scalar(limit, &[]).as_f64());
            if limit.is_some_and(|limit| (0..=counts[position]).contains(&(limit as i64))) {
                return;
            }
            counts[position] += 1;
        }
        self.start(Some(id), *next, found);
    }

    pub(super) fn step_failed(&mut self, id: StateId, step: Operand<'_>) {
        self.count_out(id, step);
        if !self.states.has_children(id) {
            self.failed(id);
        }
    }

    #[inline]
    fn count_out(&mut self, id: StateId, step: Operand<'_>) {
        if let Memory::Counts(counts) = &mut self.states[id].memory {
            counts[step.node.position] -= i64::from(step.ended);
        }
    }
}
