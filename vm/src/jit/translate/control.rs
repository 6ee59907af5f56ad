//! Blocks and branches, within a copy and from the quick one into the full one.

use cranelift::codegen::ir::{InstructionData, Opcode};
use cranelift::prelude::{Block, InstBuilder, Value as Ssa};

use super::Translator;
use crate::bytecode::Label;

impl Translator<'_> {
    pub(super) fn label(&mut self, label: Label) -> Block {
        self.label_in(self.quick, label)
    }

    pub(super) fn label_in(&mut self, quick: bool, label: Label) -> Block {
        self.labels[usize::from(quick)][label.index()].unwrap_or_else(|| {
            let block = if quick == self.quick { self.block() } else { self.cold_block() };
            *self.labels[usize::from(quick)][label.index()].insert(block)
        })
    }

    pub(super) fn block(&mut self) -> Block {
        if self.cold { self.cold_block() } else { self.builder.create_block() }
    }

    pub(super) fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// The full copy of the current op, which must not have changed anything yet.
    pub(super) fn resumption(&mut self) -> Block {
        self.resumptions[self.position].unwrap_or_else(|| {
            let block = self.cold_block();
            *self.resumptions[self.position].insert(block)
        })
    }

    pub(super) fn branch_if(&mut self, condition: Ssa, to: Block) {
        self.branch(to, |this, to, next| _ = emit!(this.brif(condition, to, &[], next, &[])));
    }

    pub(super) fn branch_unless(&mut self, condition: Ssa, to: Block) {
        self.branch(to, |this, to, next| _ = emit!(this.brif(condition, next, &[], to, &[])));
    }

    /// The quick copy leaves through a cold block of its own, where the registers are handed over.
    pub(super) fn branch(&mut self, to: Block, instruction: impl FnOnce(&mut Self, Block, Block)) {
        let next = self.block();
        if self.quick && self.builder.func.layout.is_cold(to) {
            let doorway = self.cold_block();
            instruction(self, doorway, next);
            self.begin(doorway);
            self.leave_for(to);
        } else {
            instruction(self, to, next);
        }
        self.begin(next);
    }

    pub(super) fn leave_for(&mut self, block: Block) {
        if std::mem::take(&mut self.reachable) {
            emit!(self.jump(block, &[]));
        }
    }

    /// Goes on in a block that later ops may jump back to.
    pub(super) fn flow_into(&mut self, block: Block) {
        self.leave_for(block);
        self.builder.switch_to_block(block);
        self.reachable = true;
    }

    /// Goes on in a block that no later op jumps to.
    pub(super) fn continue_in(&mut self, block: Block) {
        self.flow_into(block);
        self.builder.seal_block(block);
    }

    /// As `continue_in`, after a branch.
    pub(super) fn begin(&mut self, block: Block) {
        self.reachable = false;
        self.continue_in(block);
    }

    /// Emits `rare` for when `condition` holds, and `usual` otherwise. It comes before the op changes anything.
    pub(super) fn either(&mut self, condition: Ssa, rare: impl FnOnce(&mut Self), usual: impl FnOnce(&mut Self)) {
        if self.quick {
            let full = self.resumption();
            self.branch_if(condition, full);
            return usual(self);
        }
        let (cold, after) = (self.cold_block(), self.block());
        self.branch_if(condition, cold);
        usual(self);
        self.leave_for(after);
        self.continue_in(cold);
        rare(self);
        self.continue_in(after);
    }

    pub(super) fn rarely(&mut self, condition: Ssa, rare: impl FnOnce(&mut Self)) {
        self.either(condition, rare, |_| {});
    }

    pub(super) fn fail_if(&mut self, condition: Ssa, status: u32) {
        let (failure, next) = (self.cold_block(), self.block());
        emit!(self.brif(condition, failure, &[], next, &[]));
        self.begin(failure);
        self.exit_with(status);
        self.continue_in(next);
    }

    /// What the builder already knows of an integer.
    pub(super) fn constant(&self, value: Ssa) -> Option<i64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(value).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }
}
