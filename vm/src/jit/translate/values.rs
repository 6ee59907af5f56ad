//! Values in memory: loading, storing and comparing them.

use cranelift::prelude::types::I64;
use cranelift::prelude::{InstBuilder, IntCC, MemFlagsData, Value as Ssa};

use super::{MEMORY, Translator, VALUE_BYTES, Words};
use crate::bytecode::{IntReg, Slot, ValueReg};
use crate::jit::helpers;
use crate::value::tag;
use crate::{Row, Value};

impl Translator<'_> {
    pub(super) fn area(&self, slot: Slot) -> Ssa {
        self.areas[slot.area as usize]
    }

    pub(super) fn load_value(&mut self, dst: ValueReg, flags: MemFlagsData, base: Ssa, offset: i32) {
        let head = emit!(self.load(I64, flags, base, offset));
        let bits = emit!(self.load(I64, flags, base, offset + Value::BITS_OFFSET));
        self.set_value(dst, Words { head, bits });
    }

    pub(super) fn write_value(&mut self, value: Words<Ssa>, base: Ssa, offset: i32) {
        emit!(self.store(MEMORY, value.head, base, offset));
        emit!(self.store(MEMORY, value.bits, base, offset + Value::BITS_OFFSET));
    }

    pub(super) fn store(&mut self, slot: Slot, src: ValueReg) {
        let (value, base, offset) = (self.value(src), self.area(slot), slot.index as i32 * VALUE_BYTES);
        let mut heads = emit!(self.load(I64, MEMORY, base, offset));
        if self.constant(value.head).is_none_or(|head| head & i64::from(tag::COUNTED) != 0) {
            heads = emit!(self.bor(heads, value.head));
        }
        let counted = emit!(self.band_imm_u(heads, i64::from(tag::COUNTED)));
        let replace = |this: &mut Self| {
            let address = emit!(this.iadd_imm_u(base, i64::from(offset)));
            this.call_holding(helpers::store as _, &[this.surroundings, address, value.head, value.bits], None);
        };
        self.either(counted, replace, |this| this.write_value(value, base, offset));
    }

    pub(super) fn field(&mut self, dst: ValueReg, row: ValueReg, index: u32) {
        let (row, absent) = (self.value(row), if self.quick { self.resumption() } else { self.cold_block() });
        let is_row = emit!(self.icmp_imm_u(IntCC::Equal, row.head, i64::from(tag::ROW)));
        self.branch_unless(is_row, absent);
        let width = emit!(self.uload32(MEMORY, row.bits, Row::WIDTH_OFFSET));
        let within = emit!(self.icmp_imm_u(IntCC::UnsignedGreaterThan, width, i64::from(index)));
        self.branch_unless(within, absent);
        self.load_value(dst, MEMORY, row.bits, Row::SLOTS_OFFSET + index as i32 * VALUE_BYTES);
        if !self.quick {
            let after = self.block();
            self.leave_for(after);
            self.continue_in(absent);
            self.set_null(dst);
            self.continue_in(after);
        }
    }

    pub(super) fn same(&mut self, dst: IntReg, lhs: ValueReg, rhs: ValueReg) {
        let (lhs, rhs) = (self.value(lhs), self.value(rhs));
        let deep = emit!(self.band_imm_u(emit!(self.band(lhs.head, rhs.head)), i64::from(tag::DEEP)));
        let compare_deeply = |this: &mut Self| {
            let same = this.call_helper(helpers::same as _, &[lhs.head, lhs.bits, rhs.head, rhs.bits], Some(I64));
            this.set(dst, same);
        };
        self.either(deep, compare_deeply, |this| {
            let difference =
                emit!(this.bor(emit!(this.bxor(lhs.head, rhs.head)), emit!(this.bxor(lhs.bits, rhs.bits))));
            set!(this, dst, uextend(I64, emit!(this.icmp_imm_u(IntCC::Equal, difference, 0))));
        });
    }
}
