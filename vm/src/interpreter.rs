//! The back end that defines what bytecode means. It is all safe code.

use smallvec::{SmallVec, smallvec};

use crate::bytecode::{Area, Op, Program};
use crate::{Fault, Frame, Pair, State, Value};

#[cold]
pub(crate) fn run(program: &Program, frame: &mut Frame<'_>) -> Result<bool, Fault> {
    let base = frame.first_word(&program.needs).ok_or_else(Frame::mismatch)?;
    let mut ints: SmallVec<[i64; 16]> = smallvec![0; program.sizes.ints as usize];
    let mut floats: SmallVec<[f64; 16]> = smallvec![0.0; program.sizes.floats as usize];
    let mut values: SmallVec<[Value; 16]> = smallvec![Value::NULL; program.sizes.values as usize];
    macro_rules! int {
        ($register:expr) => {
            ints[$register.index()]
        };
    }
    macro_rules! float {
        ($register:expr) => {
            floats[$register.index()]
        };
    }
    macro_rules! value {
        ($register:expr) => {
            values[$register.index()]
        };
    }

    let mut next = 0;
    loop {
        let op = &program.ops[next];
        next += 1;
        let mut jump_if = |taken: bool, to: crate::bytecode::Label| {
            if taken {
                next = program.marks[to.index()];
            }
        };
        match *op {
            Op::ConstI64 { dst, value } => int!(dst) = value,
            Op::ConstNull { dst } => value!(dst) = Value::NULL,
            Op::MoveI64 { dst, src } => int!(dst) = int!(src),
            Op::MoveF64 { dst, src } => float!(dst) = float!(src),
            Op::MoveValue { dst, src } => value!(dst) = value!(src).clone(),
            Op::SelectI64 { dst, condition, yes, no } => int!(dst) = int!(if int!(condition) != 0 { yes } else { no }),

            Op::Load { dst, slot } => value!(dst) = frame.area(slot.area)[slot.index as usize].clone(),
            Op::Store { slot, src } => {
                let area = if slot.area == Area::Saved { &mut frame.saved } else { &mut frame.out };
                area[slot.index as usize] = value!(src).clone();
            }
            Op::LoadRow { dst } => value!(dst) = frame.row.cloned().into(),
            Op::Field { dst, row, index } => {
                value!(dst) = value!(row).as_row().and_then(|row| row.values().get(index as usize)).cloned().into();
            }
            Op::Item { dst, list, index, end } => {
                match value!(list).as_list().and_then(|items| items.get(int!(index) as usize)).cloned() {
                    Some(item) => value!(dst) = item,
                    None => jump_if(true, end),
                }
            }

            Op::UnboxI64 { dst, src } => int!(dst) = value!(src).words().1 as i64,
            Op::UnboxF64 { dst, src } => float!(dst) = f64::from_bits(value!(src).words().1),
            Op::BoxI64 { dst, kind, src } => value!(dst) = Value::number(kind, int!(src)),
            Op::BoxF64 { dst, kind, src } => value!(dst) = Value::number(kind, float!(src).to_bits() as i64),
            Op::BitsOfF64 { dst, src } => int!(dst) = float!(src).to_bits() as i64,
            Op::F64FromBits { dst, src } => float!(dst) = f64::from_bits(int!(src) as u64),
            Op::I64ToF64 { dst, src } => float!(dst) = int!(src) as f64,
            Op::RoundF32 { dst, src } => float!(dst) = f64::from(float!(src) as f32),

            Op::AddI64 { dst, lhs, rhs } => int!(dst) = int!(lhs).checked_add(int!(rhs)).ok_or_else(Fault::overflow)?,
            Op::SubI64 { dst, lhs, rhs } => int!(dst) = int!(lhs).checked_sub(int!(rhs)).ok_or_else(Fault::overflow)?,
            Op::MulI64 { dst, lhs, rhs } => int!(dst) = int!(lhs).checked_mul(int!(rhs)).ok_or_else(Fault::overflow)?,
            Op::DivI64 { rhs, .. } | Op::RemI64 { rhs, .. } if int!(rhs) == 0 => return Err(Fault::division_by_zero()),
            Op::DivI64 { dst, lhs, rhs } => int!(dst) = int!(lhs).checked_div(int!(rhs)).ok_or_else(Fault::overflow)?,
            Op::RemI64 { dst, lhs, rhs } => int!(dst) = int!(lhs).wrapping_rem(int!(rhs)),
            Op::AndI64 { dst, lhs, rhs } => int!(dst) = int!(lhs) & int!(rhs),
            Op::OrI64 { dst, lhs, rhs } => int!(dst) = int!(lhs) | int!(rhs),
            Op::XorI64 { dst, lhs, rhs } => int!(dst) = int!(lhs) ^ int!(rhs),
            Op::AddF64 { dst, lhs, rhs } => float!(dst) = float!(lhs) + float!(rhs),
            Op::SubF64 { dst, lhs, rhs } => float!(dst) = float!(lhs) - float!(rhs),
            Op::MulF64 { dst, lhs, rhs } => float!(dst) = float!(lhs) * float!(rhs),
            Op::DivF64 { dst, lhs, rhs } => float!(dst) = float!(lhs) / float!(rhs),
            Op::MulErrorF64 { dst, lhs, rhs } => float!(dst) = Pair::product(float!(lhs), float!(rhs)).low,
            Op::AbsF64 { dst, src } => float!(dst) = float!(src).abs(),
            Op::SqrtF64 { dst, src } => float!(dst) = float!(src).sqrt(),

            Op::CompareI64 { dst, test, lhs, rhs } => int!(dst) = test.holds(int!(lhs), int!(rhs)).into(),
            Op::CompareF64 { dst, test, lhs, rhs } => int!(dst) = test.holds(float!(lhs), float!(rhs)).into(),
            Op::Same { dst, lhs, rhs } => int!(dst) = (value!(lhs) == value!(rhs)).into(),

            Op::Mark { .. } => {}
            Op::Jump { to } => jump_if(true, to),
            Op::JumpIf { condition, to } => jump_if(int!(condition) != 0, to),
            Op::JumpUnless { condition, to } => jump_if(int!(condition) == 0, to),
            Op::JumpIfNull { value, to } => jump_if(value!(value).is_null(), to),
            Op::Exit { passed } => return Ok(passed),
            Op::OverflowIf { excess } if int!(excess) != 0 => return Err(Fault::overflow()),
            Op::OverflowIf { .. } => {}
            Op::Call { dst, callee, ref arguments } => {
                let arguments: SmallVec<[Value; 4]> =
                    arguments.iter().map(|register| value!(register).clone()).collect();
                value!(dst) = frame.surroundings().invoke(callee, &arguments)?;
            }

            Op::GetWord { dst, word } => int!(dst) = state(frame).words()[base + word.index()] as i64,
            Op::SetWord { word, src } => state(frame).words()[base + word.index()] = int!(src) as u64,
            Op::Count { word, by } => {
                let counter = &mut state(frame).words()[base + word.index()];
                *counter = counter.wrapping_add_signed(by);
            }
            Op::SumI128 { words, src, remove } => {
                sum_i128(&mut state(frame).words()[base + words.index()..], int!(src), remove);
            }
            Op::SumExact { words, src, remove } => state(frame).change_exact(base + words.index(), float!(src), remove),
            Op::GetExact { high, low, words } => {
                Pair { high: float!(high), low: float!(low) } = state(frame).read_exact(base + words.index());
            }
            Op::Contend { dst, queue, rank, remove } => {
                int!(dst) = frame.surroundings().contend(queue, int!(rank), remove).ok_or_else(Frame::mismatch)?;
            }
        }
    }
}

fn state<'a>(frame: &'a mut Frame<'_>) -> &'a mut State {
    frame.state.as_mut().expect("`first_word` found the state")
}

fn sum_i128(words: &mut [u64], x: i64, remove: bool) {
    let low = words[0] as i64;
    let (low, wrapped) = if remove { low.overflowing_sub(x) } else { low.overflowing_add(x) };
    words[0] = low as u64;
    if wrapped {
        words[1] = words[1].wrapping_add_signed(if low < 0 { 1 } else { -1 });
    }
}
