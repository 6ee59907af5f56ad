//! Bytecode to Cranelift IR, op by op.
//!
//! A program is translated twice. The *quick* copy assumes that nothing rare happens: no null, no counted reference, no
//! spilled sum. Where something does, it leaves for the same op in the *full* copy, which calls helpers, and never
//! comes back. So the quick copy has no merges with rare paths, and keeps nothing in memory for the sake of their calls.

use std::mem::offset_of;

use cranelift::codegen::ir::Function;
use cranelift::codegen::isa::TargetIsa;
use cranelift::prelude::types::{F32, F64, I32, I64};
use cranelift::prelude::{
    AbiParam, Block, FloatCC, FunctionBuilder, FunctionBuilderContext, InstBuilder, IntCC, MemFlagsData, Signature,
    Value as Ssa, Variable,
};

use super::{helpers, status};
use crate::bytecode::{Area, FloatReg, IntReg, Op, Program, Test, ValueReg};
use crate::frame::Surroundings;
use crate::value::tag;
use crate::{Row, Value};

const MEMORY: MemFlagsData = MemFlagsData::trusted();
const VALUE_BYTES: i32 = size_of::<Value>() as i32;
const WORD_BYTES: i32 = 8;
/// For the areas that a kernel cannot change, whose loads may be shared.
const UNCHANGING: MemFlagsData = MEMORY.with_readonly().with_can_move();
/// A longer program has no quick copy, since the cost of entering the full one grows with both ops and registers.
const QUICK_OPS_MAX: usize = 500;

// Machine code takes the first word of a slice for its pointer.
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
    surroundings: Ssa,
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
    /// The first slot of each area.
    areas: [Ssa; Area::ALL.len()],
    row: Ssa,
    /// The address of the group's first word.
    words: Ssa,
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
    function.signature.params.extend([AbiParam::new(I64); 6]);
    function.signature.returns.push(AbiParam::new(I32));
    let mut builder = FunctionBuilder::new(function, scratch);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let exit = builder.create_block();
    builder.append_block_param(exit, I32);

    let sizes = program.sizes;
    let &[surroundings, row, other, saved, out, words] = builder.block_params(entry) else {
        unreachable!("the signature has these")
    };
    let mut translator = Translator {
        program,
        surroundings,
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
        areas: [row; Area::ALL.len()],
        row,
        words,
        held: builder.declare_var(I64),
        exit,
        builder,
    };
    translator.find_areas([other, saved, out]);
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

// After the macros, which they use.
mod calls;
mod control;
mod state;
mod values;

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
            Op::LoadRow { dst } => self.set_tagged(dst, tag::ROW, self.row),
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

            Op::GetWord { dst, word } => set!(self, dst, load(I64, MEMORY, self.words, word.0 as i32 * WORD_BYTES)),
            Op::SetWord { word, src } => {
                emit!(self.store(MEMORY, self.get(src), self.words, word.0 as i32 * WORD_BYTES));
            }
            Op::Count { word, by } => {
                let by = emit!(self.iconst(I64, by));
                self.add_to_word(word.0, by);
            }
            Op::SumI128 { words, src, remove } => self.sum_i128(words, src, remove),
            Op::SumExact { words, src, remove } => self.sum_exact(words, src, remove),
            Op::GetExact { high, low, words } => self.get_exact(high, low, words),
            Op::Contend { dst, queue, rank, remove } => self.contend(dst, queue, rank, remove),
        }
    }

    // Entry and exit

    /// The caller has checked that each part is as large as the program needs.
    fn find_areas(&mut self, [other, saved, out]: [Ssa; 3]) {
        let row = emit!(self.iadd_imm_u(self.row, i64::from(Row::SLOTS_OFFSET)));
        let params = emit!(self.load(I64, UNCHANGING, self.surroundings, offset_of!(Surroundings, params) as i32));
        self.areas = Area::ALL.map(|area| match area {
            Area::Row => row,
            Area::Other => other,
            Area::Params => params,
            Area::Saved => saved,
            Area::Out => out,
        });
        let none = emit!(self.iconst(I64, 0));
        self.builder.def_var(self.held, none);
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
        self.rarely(held, |this| _ = this.call_helper(helpers::release as _, &[this.surroundings, held], None));
        emit!(self.return_(&[status]));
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
