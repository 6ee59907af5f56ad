//! Random programs over every opcode give the same outputs, state and faults on both back ends.

use std::collections::BTreeSet;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tickweir_vm::bytecode::*;
use tickweir_vm::*;

const REGISTERS: u32 = 4;
const SLOTS: u32 = 4;
const LABELS: u32 = 3;
/// Two plain words, an integer sum and an exact sum.
const WORDS: u32 = 6;

/// Chooses an op's operands from a list of random numbers.
struct Dice<'a>(std::slice::Iter<'a, u32>);

impl Dice<'_> {
    fn roll(&mut self, sides: u32) -> u32 {
        self.0.next().unwrap() % sides
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.roll(choices.len() as u32) as usize]
    }
}

/// Jumps only go to `ahead`, so every program ends. Values are unboxed from `v0`, which holds no pointer.
fn op(dice: &mut Dice, ahead: Label) -> Op {
    let [dst, lhs, rhs] = [(); 3].map(|()| IntReg(dice.roll(REGISTERS)));
    let [fd, fl, fr] = [(); 3].map(|()| FloatReg(dice.roll(REGISTERS)));
    let (vd, vl, vr) =
        (ValueReg(1 + dice.roll(REGISTERS - 1)), ValueReg(dice.roll(REGISTERS)), ValueReg(dice.roll(REGISTERS)));
    let test =
        dice.pick(&[Test::Equal, Test::NotEqual, Test::Less, Test::LessOrEqual, Test::Greater, Test::GreaterOrEqual]);
    let (index, remove, word, number) = (dice.roll(SLOTS), dice.roll(2) == 0, Word(dice.roll(2)), ValueReg(0));
    let ops = [
        Op::ConstI64 { dst, value: dice.pick(&[0, 1, -1, 7, i64::MAX, i64::MIN, 1 << 40]) },
        Op::ConstNull { dst: vd },
        Op::MoveI64 { dst, src: lhs },
        Op::MoveF64 { dst: fd, src: fl },
        Op::MoveValue { dst: vd, src: vl },
        Op::SelectI64 { dst, condition: dst, yes: lhs, no: rhs },
        Op::Load { dst: vd, slot: Slot { area: dice.pick(&Area::ALL), index } },
        Op::Store { slot: Slot { area: dice.pick(&[Area::Saved, Area::Out]), index }, src: vl },
        Op::LoadRow { dst: vd },
        Op::Field { dst: vd, row: vl, index: dice.roll(SLOTS + 1) },
        Op::Item { dst: vd, list: vl, index: lhs, end: ahead },
        Op::UnboxI64 { dst, src: number },
        Op::UnboxF64 { dst: fd, src: number },
        Op::BoxI64 { dst: number, kind: Kind::Long, src: lhs },
        Op::BoxF64 { dst: vd, kind: Kind::Double, src: fl },
        Op::BitsOfF64 { dst, src: FloatReg(REGISTERS) },
        Op::F64FromBits { dst: fd, src: lhs },
        Op::I64ToF64 { dst: fd, src: lhs },
        Op::RoundF32 { dst: fd, src: fl },
        Op::AddI64 { dst, lhs, rhs },
        Op::SubI64 { dst, lhs, rhs },
        Op::MulI64 { dst, lhs, rhs },
        Op::DivI64 { dst, lhs, rhs },
        Op::RemI64 { dst, lhs, rhs },
        Op::AndI64 { dst, lhs, rhs },
        Op::OrI64 { dst, lhs, rhs },
        Op::XorI64 { dst, lhs, rhs },
        Op::AddF64 { dst: fd, lhs: fl, rhs: fr },
        Op::SubF64 { dst: fd, lhs: fl, rhs: fr },
        Op::MulF64 { dst: fd, lhs: fl, rhs: fr },
        Op::DivF64 { dst: fd, lhs: fl, rhs: fr },
        Op::MulErrorF64 { dst: fd, lhs: fl, rhs: fr },
        Op::AbsF64 { dst: fd, src: fl },
        Op::SqrtF64 { dst: fd, src: fl },
        Op::CompareI64 { dst, test, lhs, rhs },
        Op::CompareF64 { dst, test, lhs: fl, rhs: fr },
        Op::Same { dst, lhs: vl, rhs: vr },
        Op::Jump { to: ahead },
        Op::JumpIf { condition: lhs, to: ahead },
        Op::JumpUnless { condition: lhs, to: ahead },
        Op::JumpIfNull { value: vl, to: ahead },
        Op::OverflowIf { excess: lhs },
        Op::Call { dst: vd, callee: Callee::Function(dice.roll(3)), arguments: vec![vl, vr] },
        Op::GetWord { dst, word },
        Op::Contend { dst, queue: 0, rank: lhs, remove },
        Op::SetWord { word, src: lhs },
        Op::Count { word, by: if remove { -1 } else { 1 } },
        Op::SumI128 { words: WordPair(2), src: lhs, remove },
        Op::SumExact { words: WordPair(4), src: fl, remove },
        Op::GetExact { high: fd, low: FloatReg((fd.0 + 1) % REGISTERS), words: WordPair(4) },
    ];
    ops[dice.roll(ops.len() as u32) as usize].clone()
}

/// Fills the registers from `params`, runs random ops, and writes the registers and the state to `out`.
fn program() -> impl Strategy<Value = Program> {
    let block = prop::collection::vec(prop::collection::vec(any::<u32>(), 24), 0..8);
    prop::collection::vec(block, LABELS as usize).prop_map(|blocks| {
        let (scratch, mut ops) = (ValueReg(REGISTERS), Vec::new());
        let param = |index| Op::Load { dst: scratch, slot: Slot { area: Area::Params, index: SLOTS + index } };
        for register in 0..=REGISTERS {
            ops.extend([param(register), Op::UnboxI64 { dst: IntReg(register), src: scratch }]);
            ops.extend([param(REGISTERS + 1 + register), Op::UnboxF64 { dst: FloatReg(register), src: scratch }]);
        }
        for (label, block) in (0..).zip(blocks) {
            ops.extend(block.iter().map(|rolls| op(&mut Dice(rolls.iter()), Label(label))));
            ops.push(Op::Mark { label: Label(label) });
        }
        let mut outputs = (SLOTS..).map(|index| Op::Store { slot: Slot { area: Area::Out, index }, src: scratch });
        let int = |src| Op::BoxI64 { dst: scratch, kind: Kind::Long, src };
        for register in 0..REGISTERS {
            let shown =
                [int(IntReg(register)), Op::BoxF64 { dst: scratch, kind: Kind::Double, src: FloatReg(register) }];
            for op in shown.into_iter().chain([Op::MoveValue { dst: scratch, src: ValueReg(register) }]) {
                ops.extend([op, outputs.next().unwrap()]);
            }
            ops.extend([
                Op::GetWord { dst: IntReg(REGISTERS), word: Word(register) },
                int(IntReg(REGISTERS)),
                outputs.next().unwrap(),
            ]);
        }
        ops.push(Op::Exit { passed: true });
        let registers = REGISTERS + 1;
        Program::new(ops, Sizes { ints: registers, floats: registers, values: registers, labels: LABELS, words: WORDS })
            .unwrap()
    })
}

/// What three runs on one state leave behind.
fn observe(kernel: &Kernel, ints: &[i64], floats: &[f64]) -> Vec<(Result<bool, Fault>, Vec<Value>)> {
    let long = || Value::from("a string too long to be inline");
    let ty = RowType::anonymous((0..SLOTS).map(|_| Column::new("", Type::Object)).collect());
    let row = Row::from_values(&ty, [long(), "short".into(), Value::NULL, vec![long(), 1.into()].into()]);
    let other = [long(), row.clone().into(), f64::NAN.into(), Decimal::new(150, 2).into()];
    let pair = Function::new("pair", |arguments| Ok(arguments.to_vec().into()));
    let panics = Function::new("panics", |arguments| {
        if arguments[0].is_null() { std::panic::resume_unwind(Box::new("null")) } else { Ok(arguments[1].clone()) }
    });
    let numbers = ints.iter().map(|x| Value::from(*x)).chain(floats.iter().map(|x| Value::from(*x)));
    let params: Vec<_> =
        [pair.into(), panics.into(), Decimal::new(15, 1).into(), "short".into()].into_iter().chain(numbers).collect();
    let mut state = State::new(&Rc::new(StateLayout { words: WORDS as usize, queues: 1, accumulators: Vec::new() }));
    state.reserve(2);
    let (mut saved, mut out) = (vec![long(); SLOTS as usize], vec![Value::NULL; (SLOTS + 4 * REGISTERS) as usize]);
    let run = |_| {
        let mut frame = Frame {
            row: Some(&row),
            other: &other,
            saved: &mut saved,
            out: &mut out,
            state: Some(&mut state),
            group: 1,
            ..Frame::new(&NoHost, &params)
        };
        (kernel.run(&mut frame), saved.iter().chain(&out).map(|value| format!("{value:?}").into()).collect())
    };
    (0..3).map(run).collect()
}

fn compiled(program: Program) -> Kernel {
    let mut kernels = Kernels::default();
    let kernel = kernels.share(program);
    kernels.link().unwrap();
    kernel
}

proptest! {
    #[test]
    fn machine_code_agrees_with_the_interpreter(
        program in program(),
        ints in prop::array::uniform5(prop_oneof![-2i64..3, any::<i64>()]),
        floats in prop::array::uniform5(prop_oneof![-9.0..9.0, prop::num::f64::ANY]),
    ) {
        let expected = observe(&Kernel::interpreted(program.clone()), &ints, &floats);
        prop_assert_eq!(observe(&compiled(program), &ints, &floats), expected);
    }
}

#[test]
fn the_generator_reaches_every_opcode() {
    let mut runner = TestRunner::deterministic();
    let programs = (0..200).map(|_| program().new_tree(&mut runner).unwrap().current());
    let reached: BTreeSet<_> =
        programs.flat_map(|program| program.ops().iter().map(Op::mnemonic).collect::<Vec<_>>()).collect();
    assert_eq!(reached, Op::MNEMONICS.iter().copied().collect());
}

#[test]
fn a_frame_that_is_too_small_is_refused() {
    let ops =
        vec![Op::Load { dst: ValueReg(0), slot: Slot { area: Area::Other, index: 1 } }, Op::Exit { passed: true }];
    let program = Program::new(ops, Sizes { values: 1, ..Sizes::default() }).unwrap();
    for kernel in [Kernel::interpreted(program.clone()), compiled(program)] {
        assert!(kernel.run(&mut Frame { other: &[Value::NULL], ..Frame::new(&NoHost, &[]) }).is_err());
        assert_eq!(kernel.run(&mut Frame { other: &[Value::NULL, Value::NULL], ..Frame::new(&NoHost, &[]) }), Ok(true));
    }
}
