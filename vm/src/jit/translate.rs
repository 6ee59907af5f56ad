//! Bytecode to Cranelift IR, op by op.
//!
//! A program is translated twice. The *quick* copy assumes that nothing rare happens: no null, no counted reference, no
//! spilled sum. Where something does, it leaves for the same op in the *full* copy, which calls helpers, and never
//! comes back. So the quick copy has no merges with rare paths, and keeps nothing in memory for the sake of their calls.

use std::mem::offset_of;

use cranelift::codegen::ir::{Function, InstructionData, Opcode, StackSlot};
use cranelift::codegen::isa::TargetIsa;
use cranelift::prelude::types::{F32, F64, I32, I64};
use cranelift::prelude::{
    AbiParam, Block, FloatCC, FunctionBuilder, FunctionBuilderContext, InstBuilder, IntCC, MemFlagsData, Signature,
    StackSlotData, StackSlotKind, Type, Value as Ssa, Variable,
};

use super::{helpers, status};
use crate::bytecode::{Area, Callee, FloatReg, IntReg, Label, Op, Program, Slot, Test, ValueReg, WordPair};
use crate::value::tag;
use crate::{Frame, Row, State, Value};

const MEMORY: MemFlagsData = MemFlagsData::trusted();
const VALUE_BYTES: i32 = size_of::<Value>() as i32;
const WORD_BYTES: i32 = 8;
/// For the areas that a kernel cannot change, whose loads may be shared.
const UNCHANGING: MemFlagsData = MEMORY.with_readonly().with_can_move();
/// A longer program has no quick copy, since the cost of entering the full one grows with both ops and registers.
const QUICK_OPS_MAX: usize = 500;
/// Where a slice keeps its length, after its pointer.
const LENGTH_OFFSET: i32 = 8;

// SAFETY: a null pointer has no provenance, so a constant may read it as an integer.
const _: () = assert!(matches!(
    unsafe { std::mem::transmute::<*const [u8], [usize; 2]>(std::ptr::slice_from_raw_parts(std::ptr::null(), 1)) },
    [0, 1]
));

/// The two words of a borrowed value.
#[derive(Clone, Copy)]
struct Words<T> {
    head: T,
    bits: T,
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    program: &'a Program,
    frame: Ssa,
    ints: Vec<Variable>,
    floats: Vec<Variable>,
    values: Vec<Words<Variable>>,
    quick: bool,
    /// Whether the blocks now being made are laid out of the way.
    cold: bool,
    /// Whether control can reach the op at `position`.
    reachable: bool,
    position: usize,
    /// For the full copy and for the quick one, the block of each label that has been jumped to.
    labels: [Vec<Option<Block>>; 2],
    /// By position, where the quick copy enters the full one.
    resumptions: Vec<Option<Block>>,
    /// The first slot of each area that the program uses.
    areas: [Option<Ssa>; Area::ALL.len()],
    row: Option<Ssa>,
    /// The address of the group's first word.
    words: Option<Ssa>,
    /// How many values the helpers hold for this run.
    held: Variable,
    /// Takes the status, releases what is held, and returns.
    exit: Block,
}

/// `program` must stay where it is for as long as the code is used: calls refer to its ops.
pub(super) fn translate(
    program: &Program,
    isa: &dyn TargetIsa,
    function: &mut Function,
    scratch: &mut FunctionBuilderContext,
) {
    function.signature = Signature::new(isa.default_call_conv());
    function.signature.params.push(AbiParam::new(I64));
    function.signature.returns.push(AbiParam::new(I32));
    let mut builder = FunctionBuilder::new(function, scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let exit = builder.create_block();
    builder.append_block_param(exit, I32);

    let sizes = program.sizes;
    let mut translator = Translator {
        program,
        frame: builder.block_params(entry)[0],
        ints: (0..sizes.ints).map(|_| builder.declare_var(I64)).collect(),
        floats: (0..sizes.floats).map(|_| builder.declare_var(F64)).collect(),
        values: (0..sizes.values)
            .map(|_| Words { head: builder.declare_var(I64), bits: builder.declare_var(I64) })
            .collect(),
        quick: program.ops.len() <= QUICK_OPS_MAX,
        cold: false,
        reachable: true,
        position: 0,
        labels: [(); 2].map(|()| vec![None; sizes.labels as usize]),
        resumptions: vec![None; program.ops.len()],
        areas: Default::default(),
        row: None,
        words: None,
        held: builder.declare_var(I64),
        exit,
        builder,
    };
    translator.check_frame();
    if translator.quick {
        translator.copy_program();
        (translator.quick, translator.cold) = (false, true);
    }
    translator.copy_program();
    translator.finish();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(isa.frontend_config());
}

/// `emit!(self.iadd(a, b))`, which unlike `self.builder.ins().iadd(a, b)` lets the operands use `self` too.
macro_rules! emit {
    ($this:ident . $instruction:ident ($($operand:expr),*)) => {
        emit!(@ $this, $instruction, [] $($operand,)*)
    };
    (@ $this:ident, $instruction:ident, [$($done:ident)*] $next:expr, $($rest:expr,)*) => {{
        let operand = $next;
        emit!(@ $this, $instruction, [$($done)* operand] $($rest,)*)
    }};
    (@ $this:ident, $instruction:ident, [$($done:ident)*]) => {
        $this.builder.ins().$instruction($($done),*)
    };
}

/// `set!(self, dst, iadd(a, b))` assigns the result of an instruction to a register.
macro_rules! set {
    ($this:ident, $dst:expr, $instruction:ident ($($operand:expr),*)) => {{
        let result = emit!($this.$instruction($($operand),*));
        $this.set($dst, result)
    }};
}

/// A register that holds one machine word.
trait Scalar: Copy {
    fn variable(self, translator: &Translator<'_>) -> Variable;
}

impl Scalar for IntReg {
    fn variable(self, translator: &Translator<'_>) -> Variable {
        translator.ints[self.index()]
    }
}

impl Scalar for FloatReg {
    fn variable(self, translator: &Translator<'_>) -> Variable {
        translator.floats[self.index()]
    }
}

impl Translator<'_> {
    fn copy_program(&mut self) {
        let program = self.program;
        let loops = program.loop_heads();
        for (position, op) in program.ops.iter().enumerate() {
            self.position = position;
            if let Op::Mark { label } = *op {
                if loops[label.index()] {
                    let head = self.label(label);
                    self.flow_into(head);
                } else if let Some(block) = self.labels[usize::from(self.quick)][label.index()] {
                    self.continue_in(block);
                }
            } else if let Some(block) = self.resumptions[position].filter(|_| !self.quick) {
                self.continue_in(block);
            }
            if self.reachable {
                self.op(op);
            }
        }
    }

    fn op(&mut self, op: &Op) {
        match *op {
            Op::ConstI64 { dst, value } => set!(self, dst, iconst(I64, value)),
            Op::ConstNull { dst } => self.set_null(dst),
            Op::MoveI64 { dst, src } => self.copy(dst, src),
            Op::MoveF64 { dst, src } => self.copy(dst, src),
            Op::MoveValue { dst, src } => {
                let value = self.value(src);
                self.set_value(dst, value);
            }
            Op::SelectI64 { dst, condition, yes, no } => {
                set!(self, dst, select(self.get(condition), self.get(yes), self.get(no)));
            }

            Op::Load { dst, slot } => {
                let flags = if matches!(slot.area, Area::Saved | Area::Out) { MEMORY } else { UNCHANGING };
                self.load_value(dst, flags, self.area(slot), slot.index as i32 * VALUE_BYTES);
            }
            Op::Store { slot, src } => self.store(slot, src),
            Op::LoadRow { dst } => self.set_tagged(dst, tag::ROW, self.row.expect("the verifier noted the need")),
            Op::Field { dst, row, index } => self.field(dst, row, index),
            Op::Item { dst, list, index, end } => {
                let (list, index) = (self.value(list), self.get(index));
                let item = self.call_helper(helpers::item as _, &[list.head, list.bits, index], Some(I64));
                let end = self.label(end);
                self.branch_unless(item, end);
                self.load_value(dst, MEMORY, item, 0);
            }

            Op::UnboxI64 { dst, src } => {
                let bits = self.value(src).bits;
                self.set(dst, bits);
            }
            Op::UnboxF64 { dst, src } => set!(self, dst, bitcast(F64, MemFlagsData::new(), self.value(src).bits)),
            Op::BoxI64 { dst, kind, src } => {
                let bits = self.get(src);
                self.set_tagged(dst, kind as u8, bits);
            }
            Op::BoxF64 { dst, kind, src } => {
                let bits = self.bits_of(src);
                self.set_tagged(dst, kind as u8, bits);
            }
            Op::BitsOfF64 { dst, src } => set!(self, dst, bitcast(I64, MemFlagsData::new(), self.get(src))),
            Op::F64FromBits { dst, src } => set!(self, dst, bitcast(F64, MemFlagsData::new(), self.get(src))),
            Op::I64ToF64 { dst, src } => set!(self, dst, fcvt_from_sint(F64, self.get(src))),
            Op::RoundF32 { dst, src } => set!(self, dst, fpromote(F64, emit!(self.fdemote(F32, self.get(src))))),

            Op::AddI64 { dst, lhs, rhs } => {
                let checked = emit!(self.sadd_overflow(self.get(lhs), self.get(rhs)));
                self.set_checked(dst, checked);
            }
            Op::SubI64 { dst, lhs, rhs } => {
                let checked = emit!(self.ssub_overflow(self.get(lhs), self.get(rhs)));
                self.set_checked(dst, checked);
            }
            Op::MulI64 { dst, lhs, rhs } => {
                let checked = emit!(self.smul_overflow(self.get(lhs), self.get(rhs)));
                self.set_checked(dst, checked);
            }
            Op::DivI64 { dst, lhs, rhs } => {
                let (lhs, rhs) = (self.get(lhs), self.divisor(rhs));
                let smallest = emit!(self.icmp_imm_s(IntCC::Equal, lhs, i64::MIN));
                let overflows = emit!(self.band(smallest, emit!(self.icmp_imm_s(IntCC::Equal, rhs, -1))));
                self.fail_if(overflows, status::OVERFLOW);
                set!(self, dst, sdiv(lhs, rhs));
            }
            Op::RemI64 { dst, lhs, rhs } => set!(self, dst, srem(self.get(lhs), self.divisor(rhs))),
            Op::AndI64 { dst, lhs, rhs } => set!(self, dst, band(self.get(lhs), self.get(rhs))),
            Op::OrI64 { dst, lhs, rhs } => set!(self, dst, bor(self.get(lhs), self.get(rhs))),
            Op::XorI64 { dst, lhs, rhs } => set!(self, dst, bxor(self.get(lhs), self.get(rhs))),
            Op::AddF64 { dst, lhs, rhs } => set!(self, dst, fadd(self.get(lhs), self.get(rhs))),
            Op::SubF64 { dst, lhs, rhs } => set!(self, dst, fsub(self.get(lhs), self.get(rhs))),
            Op::MulF64 { dst, lhs, rhs } => set!(self, dst, fmul(self.get(lhs), self.get(rhs))),
            Op::DivF64 { dst, lhs, rhs } => set!(self, dst, fdiv(self.get(lhs), self.get(rhs))),
            Op::MulErrorF64 { dst, lhs, rhs } => {
                let (lhs, rhs) = (self.get(lhs), self.get(rhs));
                set!(self, dst, fma(lhs, rhs, emit!(self.fneg(emit!(self.fmul(lhs, rhs))))));
            }
            Op::AbsF64 { dst, src } => set!(self, dst, fabs(self.get(src))),
            Op::SqrtF64 { dst, src } => set!(self, dst, sqrt(self.get(src))),

            Op::CompareI64 { dst, test, lhs, rhs } => {
                set!(self, dst, uextend(I64, emit!(self.icmp(conditions(test).0, self.get(lhs), self.get(rhs)))));
            }
            Op::CompareF64 { dst, test, lhs, rhs } => {
                set!(self, dst, uextend(I64, emit!(self.fcmp(conditions(test).1, self.get(lhs), self.get(rhs)))));
            }
            Op::Same { dst, lhs, rhs } => self.same(dst, lhs, rhs),

            Op::Mark { .. } => {}
            Op::Jump { to } => {
                let to = self.label(to);
                self.leave_for(to);
            }
            Op::JumpIf { condition, to } => {
                let (condition, to) = (self.get(condition), self.label(to));
                self.branch_if(condition, to);
            }
            Op::JumpUnless { condition, to } => {
                let gives_null = matches!(self.program.ops[self.program.marks[to.index()] + 1], Op::ConstNull { .. });
                let (condition, to) = (self.get(condition), self.label_in(self.quick && !gives_null, to));
                self.branch_unless(condition, to);
            }
            Op::JumpIfNull { value, to } => {
                let head = self.value(value).head;
                if self.constant(head).is_none_or(|head| head == 0) {
                    let to = self.label_in(false, to);
                    self.branch_unless(head, to);
                }
            }
            Op::Exit { passed } => self.exit_with(if passed { status::PASSED } else { status::FAILED }),
            Op::OverflowIf { excess } => {
                let excess = self.get(excess);
                self.fail_if(excess, status::OVERFLOW);
            }
            Op::Call { dst, ref callee, ref arguments } => self.call(dst, callee, arguments),

            Op::GetWord { dst, word } => set!(self, dst, load(I64, MEMORY, self.words(), word.0 as i32 * WORD_BYTES)),
            Op::SetWord { word, src } => {
                emit!(self.store(MEMORY, self.get(src), self.words(), word.0 as i32 * WORD_BYTES));
            }
            Op::Count { word, by } => {
                let by = emit!(self.iconst(I64, by));
                self.add_to_word(word.0, by);
            }
            Op::SumI128 { words, src, remove } => self.sum_i128(words, src, remove),
            Op::SumExact { words, src, remove } => self.sum_exact(words, src, remove),
            Op::GetExact { high, low, words } => self.get_exact(high, low, words),
        }
    }

    // Entry and exit

    /// Finds each part of the frame that the program needs, and returns at once if one is missing or short.
    fn check_frame(&mut self) {
        let needs = self.program.needs;
        let mismatch = self.cold_block();
        if needs.row {
            let handle = self.frame_word(offset_of!(Frame, row));
            self.branch_unless(handle, mismatch);
            self.row = Some(emit!(self.load(I64, MEMORY, handle, 0)));
        }
        for area in Area::ALL.into_iter().filter(|area| needs.slots[*area as usize] > 0) {
            let (first, length) = match area {
                Area::Row => self.row_slots(self.row.expect("the verifier noted the need")),
                Area::Other => self.frame_slice(offset_of!(Frame, other)),
                Area::Params => self.frame_slice(offset_of!(Frame, params)),
                Area::Saved => self.frame_slice(offset_of!(Frame, saved)),
                Area::Out => self.frame_slice(offset_of!(Frame, out)),
            };
            let needed = i64::from(needs.slots[area as usize]);
            let fits = emit!(self.icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, length, needed));
            self.branch_unless(fits, mismatch);
            self.areas[area as usize] = Some(first);
        }
        if needs.words {
            let state = self.frame_word(offset_of!(Frame, state));
            self.branch_unless(state, mismatch);
            let base = self.first_word();
            let end = emit!(self.iadd_imm_u(base, i64::from(self.program.sizes.words)));
            let length = emit!(self.load(I64, MEMORY, state, State::WORDS_OFFSET + LENGTH_OFFSET));
            let fits = emit!(self.icmp(IntCC::UnsignedLessThanOrEqual, end, length));
            self.branch_unless(fits, mismatch);
            let first = emit!(self.load(I64, MEMORY, state, State::WORDS_OFFSET));
            self.words = Some(emit!(self.iadd(first, emit!(self.imul_imm_u(base, i64::from(WORD_BYTES))))));
        }
        let (body, none) = (self.block(), emit!(self.iconst(I64, 0)));
        self.builder.def_var(self.held, none);
        self.leave_for(body);
        self.continue_in(mismatch);
        self.exit_with(status::MISMATCH);
        self.continue_in(body);
    }

    fn exit_with(&mut self, status: u32) {
        let (status, held) = (emit!(self.iconst(I32, i64::from(status))), self.builder.use_var(self.held));
        if self.constant(held) == Some(0) {
            emit!(self.return_(&[status]));
        } else {
            emit!(self.jump(self.exit, &[status.into()]));
        }
        self.reachable = false;
    }

    fn finish(&mut self) {
        (self.quick, self.cold) = (false, false);
        self.continue_in(self.exit);
        let (status, held) = (self.builder.block_params(self.exit)[0], self.builder.use_var(self.held));
        self.rarely(held, |this| _ = this.call_helper(helpers::release as _, &[held], None));
        emit!(self.return_(&[status]));
    }

    fn frame_word(&mut self, offset: usize) -> Ssa {
        emit!(self.load(I64, MEMORY, self.frame, offset as i32))
    }

    fn frame_slice(&mut self, offset: usize) -> (Ssa, Ssa) {
        (self.frame_word(offset), self.frame_word(offset + LENGTH_OFFSET as usize))
    }

    fn row_slots(&mut self, row: Ssa) -> (Ssa, Ssa) {
        (emit!(self.iadd_imm_u(row, i64::from(Row::SLOTS_OFFSET))), emit!(self.uload32(MEMORY, row, Row::WIDTH_OFFSET)))
    }

    /// The position of the group's first word in the state.
    fn first_word(&mut self) -> Ssa {
        let group = emit!(self.uload32(MEMORY, self.frame, offset_of!(Frame, group) as i32));
        emit!(self.imul_imm_u(group, i64::from(self.program.sizes.words)))
    }

    // Registers

    fn get(&mut self, register: impl Scalar) -> Ssa {
        self.builder.use_var(register.variable(self))
    }

    fn set(&mut self, register: impl Scalar, value: Ssa) {
        self.builder.def_var(register.variable(self), value);
    }

    fn copy<R: Scalar>(&mut self, dst: R, src: R) {
        let value = self.get(src);
        self.set(dst, value);
    }

    fn bits_of(&mut self, register: FloatReg) -> Ssa {
        emit!(self.bitcast(I64, MemFlagsData::new(), self.get(register)))
    }

    fn set_checked(&mut self, dst: IntReg, (result, overflowed): (Ssa, Ssa)) {
        self.fail_if(overflowed, status::OVERFLOW);
        self.set(dst, result);
    }

    fn divisor(&mut self, register: IntReg) -> Ssa {
        let divisor = self.get(register);
        let zero = emit!(self.icmp_imm_u(IntCC::Equal, divisor, 0));
        self.fail_if(zero, status::DIVISION_BY_ZERO);
        divisor
    }

    fn value(&mut self, register: ValueReg) -> Words<Ssa> {
        let Words { head, bits } = self.values[register.index()];
        Words { head: self.builder.use_var(head), bits: self.builder.use_var(bits) }
    }

    fn set_value(&mut self, register: ValueReg, value: Words<Ssa>) {
        let Words { head, bits } = self.values[register.index()];
        self.builder.def_var(head, value.head);
        self.builder.def_var(bits, value.bits);
    }

    fn set_tagged(&mut self, register: ValueReg, tag: u8, bits: Ssa) {
        let head = emit!(self.iconst(I64, i64::from(tag)));
        self.set_value(register, Words { head, bits });
    }

    fn set_null(&mut self, register: ValueReg) {
        let zero = emit!(self.iconst(I64, 0));
        self.set_value(register, Words { head: zero, bits: zero });
    }

    // Control

    fn label(&mut self, label: Label) -> Block {
        self.label_in(self.quick, label)
    }

    fn label_in(&mut self, quick: bool, label: Label) -> Block {
        self.labels[usize::from(quick)][label.index()].unwrap_or_else(|| {
            let block = if quick == self.quick { self.block() } else { self.cold_block() };
            *self.labels[usize::from(quick)][label.index()].insert(block)
        })
    }

    fn block(&mut self) -> Block {
        if self.cold { self.cold_block() } else { self.builder.create_block() }
    }

    fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// The full copy of the current op, which must not have changed anything yet.
    fn resumption(&mut self) -> Block {
        self.resumptions[self.position].unwrap_or_else(|| {
            let block = self.cold_block();
            *self.resumptions[self.position].insert(block)
        })
    }

    fn branch_if(&mut self, condition: Ssa, to: Block) {
        self.branch(to, |this, to, next| _ = emit!(this.brif(condition, to, &[], next, &[])));
    }

    fn branch_unless(&mut self, condition: Ssa, to: Block) {
        self.branch(to, |this, to, next| _ = emit!(this.brif(condition, next, &[], to, &[])));
    }

    /// The quick copy leaves through a cold block of its own, where the registers are handed over.
    fn branch(&mut self, to: Block, instruction: impl FnOnce(&mut Self, Block, Block)) {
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

    fn leave_for(&mut self, block: Block) {
        if std::mem::take(&mut self.reachable) {
            emit!(self.jump(block, &[]));
        }
    }

    /// Goes on in a block that later ops may jump back to.
    fn flow_into(&mut self, block: Block) {
        self.leave_for(block);
        self.builder.switch_to_block(block);
        self.reachable = true;
    }

    /// Goes on in a block that no later op jumps to.
    fn continue_in(&mut self, block: Block) {
        self.flow_into(block);
        self.builder.seal_block(block);
    }

    /// As `continue_in`, after a branch.
    fn begin(&mut self, block: Block) {
        self.reachable = false;
        self.continue_in(block);
    }

    /// Emits `rare` for when `condition` holds, and `usual` otherwise. It comes before the op changes anything.
    fn either(&mut self, condition: Ssa, rare: impl FnOnce(&mut Self), usual: impl FnOnce(&mut Self)) {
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

    fn rarely(&mut self, condition: Ssa, rare: impl FnOnce(&mut Self)) {
        self.either(condition, rare, |_| {});
    }

    fn fail_if(&mut self, condition: Ssa, status: u32) {
        let (failure, next) = (self.cold_block(), self.block());
        emit!(self.brif(condition, failure, &[], next, &[]));
        self.begin(failure);
        self.exit_with(status);
        self.continue_in(next);
    }

    /// What the builder already knows of an integer.
    fn constant(&self, value: Ssa) -> Option<i64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(value).inst()?] {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }

    // Calls

    /// Returns the helper's result; without a `result` type, what it returns is meaningless.
    fn call_helper(&mut self, address: *const (), arguments: &[Ssa], result: Option<Type>) -> Ssa {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.extend(arguments.iter().map(|_| AbiParam::new(I64)));
        signature.returns.extend(result.map(AbiParam::new));
        let (signature, callee) = (self.builder.import_signature(signature), emit!(self.iconst(I64, address as i64)));
        let call = emit!(self.call_indirect(signature, callee, arguments));
        self.builder.inst_results(call).first().copied().unwrap_or(callee)
    }

    fn stack(&mut self, bytes: usize) -> (StackSlot, Ssa) {
        let slot =
            self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 3));
        (slot, emit!(self.stack_addr(I64, slot, 0)))
    }

    /// Calls a helper whose last argument is the count of held values, which it may raise.
    fn call_holding(&mut self, address: *const (), arguments: &[Ssa], result: Option<Type>) -> Ssa {
        let (slot, held) = self.stack(size_of::<usize>());
        emit!(self.stack_store(I64, self.builder.use_var(self.held), slot, 0));
        let result = self.call_helper(address, &[arguments, &[held]].concat(), result);
        let held = emit!(self.stack_load(I64, I64, slot, 0));
        self.builder.def_var(self.held, held);
        result
    }

    fn call(&mut self, dst: ValueReg, callee: &Callee, arguments: &[ValueReg]) {
        let (_, scratch) = self.stack(arguments.len().max(1) * size_of::<Value>());
        for (position, argument) in arguments.iter().enumerate() {
            let value = self.value(*argument);
            self.write_value(value, scratch, position as i32 * VALUE_BYTES);
        }
        let callee = emit!(self.iconst(I64, std::ptr::from_ref(callee).expose_provenance() as i64));
        let count = emit!(self.iconst(I64, arguments.len() as i64));
        let succeeded = self.call_holding(helpers::call as _, &[self.frame, callee, scratch, count], Some(I32));
        let failed = emit!(self.icmp_imm_u(IntCC::Equal, succeeded, 0));
        self.fail_if(failed, status::CALL_FAULT);
        self.load_value(dst, MEMORY, scratch, 0);
    }

    // Values in memory

    fn area(&self, slot: Slot) -> Ssa {
        self.areas[slot.area as usize].expect("the verifier noted the need")
    }

    fn load_value(&mut self, dst: ValueReg, flags: MemFlagsData, base: Ssa, offset: i32) {
        let head = emit!(self.load(I64, flags, base, offset));
        let bits = emit!(self.load(I64, flags, base, offset + Value::BITS_OFFSET));
        self.set_value(dst, Words { head, bits });
    }

    fn write_value(&mut self, value: Words<Ssa>, base: Ssa, offset: i32) {
        emit!(self.store(MEMORY, value.head, base, offset));
        emit!(self.store(MEMORY, value.bits, base, offset + Value::BITS_OFFSET));
    }

    fn store(&mut self, slot: Slot, src: ValueReg) {
        let (value, base, offset) = (self.value(src), self.area(slot), slot.index as i32 * VALUE_BYTES);
        let mut heads = emit!(self.load(I64, MEMORY, base, offset));
        if self.constant(value.head).is_none_or(|head| head & i64::from(tag::COUNTED) != 0) {
            heads = emit!(self.bor(heads, value.head));
        }
        let counted = emit!(self.band_imm_u(heads, i64::from(tag::COUNTED)));
        let replace = |this: &mut Self| {
            let address = emit!(this.iadd_imm_u(base, i64::from(offset)));
            this.call_holding(helpers::store as _, &[address, value.head, value.bits], None);
        };
        self.either(counted, replace, |this| this.write_value(value, base, offset));
    }

    fn field(&mut self, dst: ValueReg, row: ValueReg, index: u32) {
        let (row, absent) = (self.value(row), if self.quick { self.resumption() } else { self.cold_block() });
        let is_row = emit!(self.icmp_imm_u(IntCC::Equal, row.head, i64::from(tag::ROW)));
        self.branch_unless(is_row, absent);
        let (first, width) = self.row_slots(row.bits);
        let within = emit!(self.icmp_imm_u(IntCC::UnsignedGreaterThan, width, i64::from(index)));
        self.branch_unless(within, absent);
        self.load_value(dst, MEMORY, first, index as i32 * VALUE_BYTES);
        if !self.quick {
            let after = self.block();
            self.leave_for(after);
            self.continue_in(absent);
            self.set_null(dst);
            self.continue_in(after);
        }
    }

    fn same(&mut self, dst: IntReg, lhs: ValueReg, rhs: ValueReg) {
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

    // State

    fn words(&self) -> Ssa {
        self.words.expect("the verifier noted the need")
    }

    fn add_to_word(&mut self, word: u32, addend: Ssa) {
        let offset = word as i32 * WORD_BYTES;
        let sum = emit!(self.iadd(emit!(self.load(I64, MEMORY, self.words(), offset)), addend));
        emit!(self.store(MEMORY, sum, self.words(), offset));
    }

    fn sum_i128(&mut self, words: WordPair, src: IntReg, remove: bool) {
        let offset = words.0 as i32 * WORD_BYTES;
        let (low, x) = (emit!(self.load(I64, MEMORY, self.words(), offset)), self.get(src));
        let (low, wrapped) = if remove { emit!(self.ssub_overflow(low, x)) } else { emit!(self.sadd_overflow(low, x)) };
        self.rarely(wrapped, |this| {
            // Wrapping upwards leaves a negative number, and carries one.
            let carry = emit!(this.ineg(emit!(this.bor_imm_u(emit!(this.sshr_imm_u(low, 63)), 1))));
            this.add_to_word(words.0 + 1, carry);
        });
        emit!(self.store(MEMORY, low, self.words(), offset));
    }

    fn load_pair(&mut self, base: Ssa, offset: i32) -> (Ssa, Ssa) {
        (emit!(self.load(F64, MEMORY, base, offset)), emit!(self.load(F64, MEMORY, base, offset + WORD_BYTES)))
    }

    /// As [`Pair::sum`](crate::Pair::sum), of `a` and `b` or of `a` and `-b`.
    fn pair_sum(&mut self, a: Ssa, b: Ssa, subtract: bool) -> (Ssa, Ssa) {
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
    fn locate(&mut self, words: WordPair) -> (Ssa, Ssa) {
        (self.frame_word(offset_of!(Frame, state)), emit!(self.iadd_imm_u(self.first_word(), i64::from(words.0))))
    }

    fn sum_exact(&mut self, words: WordPair, src: FloatReg, remove: bool) {
        let offset = words.0 as i32 * WORD_BYTES;
        let (high, low) = self.load_pair(self.words(), offset);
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
            emit!(this.store(MEMORY, high, this.words(), offset));
            emit!(this.store(MEMORY, low, this.words(), offset + WORD_BYTES));
        });
    }

    fn get_exact(&mut self, high: FloatReg, low: FloatReg, words: WordPair) {
        let set = |this: &mut Self, pair: (Ssa, Ssa)| {
            this.set(high, pair.0);
            this.set(low, pair.1);
        };
        let inline = self.load_pair(self.words(), words.0 as i32 * WORD_BYTES);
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

fn conditions(test: Test) -> (IntCC, FloatCC) {
    match test {
        Test::Equal => (IntCC::Equal, FloatCC::Equal),
        Test::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Test::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Test::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Test::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Test::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}
