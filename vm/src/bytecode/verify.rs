//! The verifier. Whatever passes it can run on either back end, against any frame, without touching foreign memory.

use super::{Area, Needs, Op, Operand, Program, Sizes, Slot};

/// The most registers of a bank, labels, state words, or slots of an area, that a program may use.
const INDEX_MAX: u32 = 1 << 22;
/// The most arguments of one call, which machine code passes on the stack.
const ARGUMENTS_MAX: usize = 1 << 12;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error("the program is too large")]
    TooLarge,
    #[error("op {0} has an operand out of range")]
    OutOfRange(usize),
    #[error("op {0} writes to an area that is read only")]
    ReadOnly(usize),
    #[error("label {0} is not marked exactly once")]
    Mark(usize),
    #[error("the program runs past its last op")]
    NoExit,
}

impl Program {
    pub fn new(ops: Vec<Op>, sizes: Sizes) -> Result<Program, VerifyError> {
        if [sizes.ints, sizes.floats, sizes.values, sizes.labels, sizes.words].iter().any(|size| *size > INDEX_MAX) {
            return Err(VerifyError::TooLarge);
        }
        if !matches!(ops.last(), Some(Op::Exit { .. } | Op::Jump { .. })) {
            return Err(VerifyError::NoExit);
        }
        let mut needs = Needs::default();
        let mut marks = vec![None; sizes.labels as usize];
        for (position, op) in ops.iter().enumerate() {
            let mut in_range = true;
            op.for_each_operand(|operand| in_range &= admit(operand, &sizes, &mut needs));
            match *op {
                _ if !in_range => return Err(VerifyError::OutOfRange(position)),
                Op::Field { index, .. } if index >= INDEX_MAX => return Err(VerifyError::OutOfRange(position)),
                Op::Store { slot, .. } if !matches!(slot.area, Area::Saved | Area::Out) => {
                    return Err(VerifyError::ReadOnly(position));
                }
                Op::Mark { label } if marks[label.index()].replace(position).is_some() => {
                    return Err(VerifyError::Mark(label.index()));
                }
                Op::LoadRow { .. } => needs.row = true,
                _ => {}
            }
        }
        let marks = marks.into_iter().enumerate().map(|(label, mark)| mark.ok_or(VerifyError::Mark(label)));
        Ok(Program { marks: marks.collect::<Result<_, _>>()?, ops, sizes, needs })
    }
}

/// Checks one operand's range, and notes what it needs of the frame.
fn admit(operand: Operand<'_>, sizes: &Sizes, needs: &mut Needs) -> bool {
    if matches!(operand, Operand::Word(_) | Operand::WordPair(_)) {
        needs.words = sizes.words;
    }
    match operand {
        Operand::Int(register) => register.0 < sizes.ints,
        Operand::Float(register) => register.0 < sizes.floats,
        Operand::Value(register) => register.0 < sizes.values,
        Operand::Values(list) => list.len() <= ARGUMENTS_MAX && list.iter().all(|register| register.0 < sizes.values),
        Operand::Label(label) => label.0 < sizes.labels,
        Operand::Word(word) => word.0 < sizes.words,
        Operand::WordPair(words) => words.0 < sizes.words.saturating_sub(1),
        Operand::Slot(Slot { area, index }) => {
            needs.row |= area == Area::Row;
            needs.slots[area as usize] = needs.slots[area as usize].max(index.saturating_add(1));
            index < INDEX_MAX
        }
        Operand::Immediate(_) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Label, ValueReg};
    use super::*;

    #[test]
    fn unsound_programs_are_refused() {
        let verify = |ops| Program::new(ops, Sizes { values: 1, labels: 1, ..Sizes::default() }).unwrap_err();
        let (mark, exit) = (Op::Mark { label: Label(0) }, Op::Exit { passed: true });
        let store = Op::Store { slot: Slot { area: Area::Row, index: 0 }, src: ValueReg(0) };
        assert_eq!(verify(vec![mark.clone()]), VerifyError::NoExit);
        assert_eq!(verify(vec![Op::Jump { to: Label(0) }]), VerifyError::Mark(0));
        assert_eq!(verify(vec![mark.clone(), mark, exit.clone()]), VerifyError::Mark(0));
        assert_eq!(verify(vec![Op::ConstNull { dst: ValueReg(1) }, exit.clone()]), VerifyError::OutOfRange(0));
        assert_eq!(verify(vec![store, exit]), VerifyError::ReadOnly(0));
    }
}
