//! The ops on a group's running aggregates.

use std::mem::offset_of;

use cranelift::prelude::types::{F64, I32, I64};
use cranelift::prelude::{FloatCC, InstBuilder, IntCC, Value as Ssa};

use super::{MEMORY, Translator, WORD_BYTES};
use crate::bytecode::{FloatReg, IntReg, WordPair};
use crate::frame::Surroundings;
use crate::jit::{helpers, status};

impl Translator<'_> {
    pub(super) fn add_to_word(&mut self, word: u32, addend: Ssa) {
        let offset = word as i32 * WORD_BYTES;
        let sum = emit!(self.iadd(emit!(self.load(I64, MEMORY, self.words, offset)), addend));
        emit!(self.store(MEMORY, sum, self.words, offset));
    }

    pub(super) fn sum_i128(&mut self, words: WordPair, src: IntReg, remove: bool) {
        let offset = words.0 as i32 * WORD_BYTES;
        let (low, x) = (emit!(self.load(I64, MEMORY, self.words, offset)), self.get(src));
        let (low, wrapped) = if remove { emit!(self.ssub_overflow(low, x)) } else { emit!(self.sadd_overflow(low, x)) };
        self.rarely(wrapped, |this| {
            // Wrapping upwards leaves a negative number, and carries one.
            let carry = emit!(this.ineg(emit!(this.bor_imm_u(emit!(this.sshr_imm_u(low, 63)), 1))));
            this.add_to_word(words.0 + 1, carry);
        });
        emit!(self.store(MEMORY, low, self.words, offset));
    }

    pub(super) fn contend(&mut self, dst: IntReg, queue: u32, rank: IntReg, remove: bool) {
        let helper = if remove { helpers::contend::<true> as _ } else { helpers::contend::<false> as _ };
        let (queue, rank) = (emit!(self.iconst(I64, i64::from(queue))), self.get(rank));
        let (slot, least) = self.stack(size_of::<i64>());
        let found = self.call_helper(helper, &[self.surroundings, queue, rank, least], Some(I32));
        let missing = emit!(self.icmp_imm_u(IntCC::Equal, found, 0));
        self.fail_if(missing, status::MISMATCH);
        set!(self, dst, stack_load(I64, I64, slot, 0));
    }

    pub(super) fn load_pair(&mut self, base: Ssa, offset: i32) -> (Ssa, Ssa) {
        (emit!(self.load(F64, MEMORY, base, offset)), emit!(self.load(F64, MEMORY, base, offset + WORD_BYTES)))
    }

    /// As [`Pair::sum`](crate::Pair::sum), of `a` and `b` or of `a` and `-b`.
    pub(super) fn pair_sum(&mut self, a: Ssa, b: Ssa, subtract: bool) -> (Ssa, Ssa) {
        let high = if subtract { emit!(self.fsub(a, b)) } else { emit!(self.fadd(a, b)) };
        let b_part = emit!(self.fsub(high, a));
        let a_error = emit!(self.fsub(a, emit!(self.fsub(high, b_part))));
        if subtract {
            (high, emit!(self.fsub(a_error, emit!(self.fadd(b, b_part)))))
        } else {
            (high, emit!(self.fadd(a_error, emit!(self.fsub(b, b_part)))))
        }
    }

    /// The state and the position of `words` in it, as the helpers take them.
    pub(super) fn locate(&mut self, words: WordPair) -> (Ssa, Ssa) {
        let state = emit!(self.load(I64, MEMORY, self.surroundings, offset_of!(Surroundings, state) as i32));
        let group = emit!(self.uload32(MEMORY, self.surroundings, offset_of!(Surroundings, group) as i32));
        let first = emit!(self.imul_imm_u(group, i64::from(self.program.sizes.words)));
        (state, emit!(self.iadd_imm_u(first, i64::from(words.0))))
    }

    pub(super) fn sum_exact(&mut self, words: WordPair, src: FloatReg, remove: bool) {
        let offset = words.0 as i32 * WORD_BYTES;
        let (high, low) = self.load_pair(self.words, offset);
        let x = self.get(src);
        let (high, error) = self.pair_sum(high, x, remove);
        let (low, lost) = self.pair_sum(low, error, false);
        let inexact = emit!(self.fcmp(FloatCC::NotEqual, lost, emit!(self.f64const(0.0))));
        let spill = |this: &mut Self| {
            let ((state, word), bits) = (this.locate(words), this.bits_of(src));
            let remove = emit!(this.iconst(I64, i64::from(remove)));
            this.call_helper(helpers::change_exact as _, &[state, word, bits, remove], None);
        };
        self.either(inexact, spill, |this| {
            emit!(this.store(MEMORY, high, this.words, offset));
            emit!(this.store(MEMORY, low, this.words, offset + WORD_BYTES));
        });
    }

    pub(super) fn get_exact(&mut self, high: FloatReg, low: FloatReg, words: WordPair) {
        let set = |this: &mut Self, pair: (Ssa, Ssa)| {
            this.set(high, pair.0);
            this.set(low, pair.1);
        };
        let inline = self.load_pair(self.words, words.0 as i32 * WORD_BYTES);
        let spilled = emit!(self.fcmp(FloatCC::Unordered, inline.0, inline.0));
        let fetch = |this: &mut Self| {
            let ((state, word), (_, address)) = (this.locate(words), this.stack(size_of::<crate::Pair>()));
            this.call_helper(helpers::read_exact as _, &[state, word, address], None);
            let nearest = this.load_pair(address, 0);
            set(this, nearest);
        };
        self.either(spilled, fetch, |this| set(this, inline));
    }
}
