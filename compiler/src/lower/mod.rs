//! IR to bytecode. Nulls and conversions become explicit here, once, for both back ends.

mod aggregate;
mod deviation;
mod expr;

use hashbrown::HashMap;
use tickweir_vm::bytecode::{Area, FloatReg, IntReg, Label, Op, Program, Sizes, Slot, ValueReg, VerifyError};
use tickweir_vm::{Fault, Frame, Kernel, NoHost, Value};

pub use self::aggregate::Layout;
use crate::ir::{Expr, Node, Placement, Var};

/// What a kernel does, in order. It passes if it gets to the end.
#[derive(Clone, Debug)]
pub enum Step {
    /// Stops, and does not pass, unless this is true.
    Require(Expr),
    Store(Area, usize, Expr),
    /// Computes a value for the steps that follow.
    Let(Var, Expr),
    /// Computes a value for its effect.
    Evaluate(Expr),
    /// Adds a row to the aggregates; there is one expression for each of the layout's inputs.
    Enter(Vec<Expr>),
    Leave(Vec<Expr>),
}

impl Step {
    pub fn exprs(&self) -> &[Expr] {
        match self {
            Step::Require(one) | Step::Store(.., one) | Step::Let(_, one) | Step::Evaluate(one) => {
                std::slice::from_ref(one)
            }
            Step::Enter(all) | Step::Leave(all) => all,
        }
    }

    /// Writes the values to the first slots of `Out`.
    pub fn outputs(values: impl IntoIterator<Item = Expr>) -> impl Iterator<Item = Step> {
        values.into_iter().enumerate().map(|(index, value)| Step::Store(Area::Out, index, value))
    }
}

/// Appends the kernel's constants to `params`.
pub fn lower(
    steps: &[Step],
    placement: &Placement,
    layout: &Layout,
    params: &mut Vec<Value>,
) -> Result<Program, VerifyError> {
    let sizes = Sizes { words: layout.words() as u32, ..Sizes::default() };
    let mut lowering = Lowering { ops: Vec::new(), sizes, params, layout, vars: HashMap::new() };
    // A stream that is not simply in the frame is found once, before all else.
    let (placement, found): (Vec<_>, Vec<_>) =
        placement.iter().cloned().partition(|(_, place)| !matches!(*place.node, Node::Ask { .. }));
    let placement = &placement[..];
    found.iter().for_each(|(var, place)| lowering.bind(*var, &place.substitute(placement)));
    let place = |all: &[Expr]| all.iter().map(|each| each.substitute(placement)).collect::<Vec<_>>();
    let failed = lowering.label();
    for step in steps {
        match step {
            Step::Require(condition) => lowering.require(&condition.substitute(placement), failed, failed),
            Step::Store(area, index, value) => {
                let src = lowering.value(&value.substitute(placement));
                lowering.emit(Op::Store { slot: Slot { area: *area, index: *index as u32 }, src });
            }
            Step::Let(var, value) => lowering.bind(*var, &value.substitute(placement)),
            Step::Evaluate(effect) => _ = lowering.value(&effect.substitute(placement)),
            Step::Enter(inputs) => lowering.update(&place(inputs), false),
            Step::Leave(inputs) => lowering.update(&place(inputs), true),
        }
    }
    lowering.ops.extend([Op::Exit { passed: true }, Op::Mark { label: failed }, Op::Exit { passed: false }]);
    Program::new(lowering.ops, lowering.sizes)
}

/// The value of an expression that depends on nothing, from the interpreter.
pub fn evaluate(expr: &Expr) -> Option<Result<Value, Fault>> {
    if let Some(value) = expr.as_constant() {
        return Some(Ok(value.clone()));
    }
    let (mut params, mut out) = (Vec::new(), [Value::NULL]);
    let steps = expr.is_closed().then(|| [Step::Store(Area::Out, 0, expr.clone())])?;
    let kernel = Kernel::interpreted(lower(&steps, &[], &Layout::default(), &mut params).ok()?);
    let outcome = kernel.run(&mut Frame { out: &mut out, ..Frame::new(&NoHost, &params) });
    Some(outcome.map(|_| std::mem::take(&mut out[0])))
}

struct Lowering<'a> {
    ops: Vec<Op>,
    sizes: Sizes,
    params: &'a mut Vec<Value>,
    layout: &'a Layout,
    vars: HashMap<Var, ValueReg>,
}

fn next(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter - 1
}

impl Lowering<'_> {
    fn emit(&mut self, op: Op) {
        self.ops.push(op);
    }

    /// Emits an op whose result goes to a new register; likewise the next two.
    fn new_int(&mut self, op: impl FnOnce(IntReg) -> Op) -> IntReg {
        let dst = IntReg(next(&mut self.sizes.ints));
        self.emit(op(dst));
        dst
    }

    fn new_float(&mut self, op: impl FnOnce(FloatReg) -> Op) -> FloatReg {
        let dst = FloatReg(next(&mut self.sizes.floats));
        self.emit(op(dst));
        dst
    }

    fn new_value(&mut self, op: impl FnOnce(ValueReg) -> Op) -> ValueReg {
        let dst = self.value_register();
        self.emit(op(dst));
        dst
    }

    fn value_register(&mut self) -> ValueReg {
        ValueReg(next(&mut self.sizes.values))
    }

    fn int_constant(&mut self, value: i64) -> IntReg {
        self.new_int(|dst| Op::ConstI64 { dst, value })
    }

    fn float_constant(&mut self, value: f64) -> FloatReg {
        let src = self.int_constant(value.to_bits() as i64);
        self.new_float(|dst| Op::F64FromBits { dst, src })
    }

    fn label(&mut self) -> Label {
        Label(next(&mut self.sizes.labels))
    }

    fn mark(&mut self, label: Label) {
        self.emit(Op::Mark { label });
    }

    /// Emits `body`, which may jump past itself to the label that it is given.
    fn block<T>(&mut self, body: impl FnOnce(&mut Self, Label) -> T) -> T {
        let end = self.label();
        let result = body(self, end);
        self.mark(end);
        result
    }

    /// Emits `attempt`, and for when that jumps to the label that it is given, `fallback`.
    fn attempt(&mut self, attempt: impl FnOnce(&mut Self, Label), fallback: impl FnOnce(&mut Self)) {
        self.block(|this, to| {
            this.block(|this, failed| {
                attempt(this, failed);
                this.emit(Op::Jump { to });
            });
            fallback(this);
        });
    }

    /// Constants are parameters, so that statements which differ only in them share their code.
    fn param(&mut self, value: Value) -> u32 {
        self.params.push(value);
        self.params.len() as u32 - 1
    }

    fn bind(&mut self, var: Var, value: &Expr) {
        let register = self.value(value);
        self.vars.insert(var, register);
    }
}
