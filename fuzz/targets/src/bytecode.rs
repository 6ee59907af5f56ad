//! Whatever the verifier accepts runs on both back ends, in a frame of any size, and lets go of every value.

#![no_main]

mod ops;

use std::cell::Cell;
use std::rc::Rc;

use tickweir_vm::bytecode::*;
use tickweir_vm::*;

use crate::ops::{Bytes, Decode};

/// The bits of a NaN that these make may differ between the back ends, and other ops can show those bits.
const MAKERS_OF_NAN: [&str; 9] =
    ["add_f64", "sub_f64", "mul_f64", "div_f64", "mul_error_f64", "sqrt_f64", "round_f32", "sum_exact", "get_exact"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = &mut bytes.iter();
    let lengths = [(); 6].map(|()| 4 - u32::decode(bytes).min(4) as usize);
    let Ok(program) = decode(bytes) else { return };
    let mut kernels = Kernels::default();
    let compiled = kernels.share(program.clone());
    kernels.link().unwrap();

    let token = Rc::new(());
    let counted = Value::opaque(token.clone());
    let ty = RowType::anonymous(vec![Column::new("", Type::Object); lengths[0]]);
    let list = Value::from(vec![counted.clone(), f64::NAN.into()]);
    let row = Row::from_values(&ty, [counted, list, "short".into(), Value::NULL].into_iter().take(lengths[0]));
    let first = Function::new("first", |arguments| Ok(arguments.first().cloned().into()));
    let values = [first.into(), row.clone().into(), Decimal::ONE.into(), "too long to be inline".into()];

    let [expected, found] =
        [Kernel::interpreted(program.clone()), compiled].map(|kernel| observe(&kernel, &row, &values, lengths));
    assert!(expected == found || program.ops().iter().any(|op| MAKERS_OF_NAN.contains(&op.mnemonic())), "{program}");
    drop((row, values, expected, found));
    assert_eq!(Rc::strong_count(&token), 1, "{program}");
});

/// Each mark is followed by a question to the host, whose patience ends every loop.
fn decode(bytes: &mut Bytes<'_>) -> Result<Program, VerifyError> {
    let [ints, floats, values, words] = [(); 4].map(|()| u32::decode(bytes).wrapping_add(4));
    let (mut ops, mut labels) = (Vec::new(), 0);
    while bytes.len() > 0 {
        ops.push(Op::decode(bytes));
        if let Some(Op::Mark { .. }) = ops.last() {
            ops.push(Op::Call { dst: ValueReg(3), callee: Callee::Host(0), arguments: vec![ValueReg(3)] });
            labels += 1;
        }
    }
    ops.push(Op::Exit { passed: true });
    Program::new(ops, Sizes { ints, floats, values, labels, words })
}

/// The outcomes of two runs on one state, and what they wrote.
fn observe(
    kernel: &Kernel,
    row: &Row,
    values: &[Value],
    lengths: [usize; 6],
) -> (Vec<Result<bool, Fault>>, Vec<Value>) {
    let [_, other, params, saved, out, group] = lengths;
    let latest = AccumulatorFactory { make: Rc::new(|| Box::new(Latest(Value::NULL))), spans_groups: false };
    let mut state = State::new(&Rc::new(StateLayout { words: 4, queues: 2, accumulators: vec![latest] }));
    state.reserve(4);
    let (mut saved, mut out) = (values[..saved].to_vec(), vec![Value::NULL; out]);
    let run = |_| {
        kernel.run(&mut Frame {
            row: Some(row).filter(|row| !row.values().is_empty()),
            other: &values[..other],
            saved: &mut saved,
            out: &mut out,
            state: Some(&mut state).filter(|_| group > 0),
            group: [0, 1, 4, u32::MAX, 3][group],
            ..Frame::new(&Patience(Cell::new(20)), &values[..params])
        })
    };
    ((0..2).map(run).collect(), [saved, out].concat())
}

struct Patience(Cell<u32>);

impl Host for Patience {
    fn ask(&self, _: u32, arguments: &[Value]) -> Result<Value, Fault> {
        self.0.set(self.0.get().checked_sub(1).ok_or_else(|| Fault::new("out of patience"))?);
        Ok(arguments.first().cloned().into())
    }
}

struct Latest(Value);

impl Accumulator for Latest {
    fn enter(&mut self, inputs: &[Value]) {
        self.0 = inputs.first().cloned().into();
    }

    fn leave(&mut self, _: &[Value]) {
        self.clear();
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.0.clone())
    }

    fn clear(&mut self) {
        self.0 = Value::NULL;
    }
}
