//! Calls from machine code to the helpers.

use cranelift::codegen::ir::StackSlot;
use cranelift::prelude::types::{I32, I64};
use cranelift::prelude::{AbiParam, InstBuilder, IntCC, Signature, StackSlotData, StackSlotKind, Type, Value as Ssa};

use super::{MEMORY, Translator, VALUE_BYTES};
use crate::Value;
use crate::bytecode::{Callee, ValueReg};
use crate::jit::{helpers, status};

impl Translator<'_> {
    /// Returns the helper's result; without a `result` type, what it returns is meaningless.
    pub(super) fn call_helper(&mut self, address: *const (), arguments: &[Ssa], result: Option<Type>) -> Ssa {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.extend(arguments.iter().map(|_| AbiParam::new(I64)));
        signature.returns.extend(result.map(AbiParam::new));
        let (signature, callee) = (self.builder.import_signature(signature), emit!(self.iconst(I64, address as i64)));
        let call = emit!(self.call_indirect(signature, callee, arguments));
        self.builder.inst_results(call).first().copied().unwrap_or(callee)
    }

    pub(super) fn stack(&mut self, bytes: usize) -> (StackSlot, Ssa) {
        let slot =
            self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 3));
        (slot, emit!(self.stack_addr(I64, slot, 0)))
    }

    /// Calls a helper whose last argument is the count of held values, which it may raise.
    pub(super) fn call_holding(&mut self, address: *const (), arguments: &[Ssa], result: Option<Type>) -> Ssa {
        let (slot, held) = self.stack(size_of::<usize>());
        emit!(self.stack_store(I64, self.builder.use_var(self.held), slot, 0));
        let result = self.call_helper(address, &[arguments, &[held]].concat(), result);
        let held = emit!(self.stack_load(I64, I64, slot, 0));
        self.builder.def_var(self.held, held);
        result
    }

    pub(super) fn call(&mut self, dst: ValueReg, callee: &Callee, arguments: &[ValueReg]) {
        let (_, scratch) = self.stack(arguments.len().max(1) * size_of::<Value>());
        for (position, argument) in arguments.iter().enumerate() {
            let value = self.value(*argument);
            self.write_value(value, scratch, position as i32 * VALUE_BYTES);
        }
        let callee = emit!(self.iconst(I64, std::ptr::from_ref(callee).expose_provenance() as i64));
        let count = emit!(self.iconst(I64, arguments.len() as i64));
        let succeeded = self.call_holding(helpers::call as _, &[self.surroundings, callee, scratch, count], Some(I32));
        let failed = emit!(self.icmp_imm_u(IntCC::Equal, succeeded, 0));
        self.fail_if(failed, status::CALL_FAULT);
        self.load_value(dst, MEMORY, scratch, 0);
    }
}
