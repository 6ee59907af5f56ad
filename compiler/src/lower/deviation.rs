//! `stddev` from exact sums, as ops. It gives the very bits that [`moments::sample_deviation`] does.

use tickweir_vm::accumulators::moments;
use tickweir_vm::bytecode::{FloatReg, IntReg, Label, Op, Test};

use super::Lowering;
use super::expr::Number;

/// `high + low`
type Pair = [FloatReg; 2];

impl Lowering<'_> {
    /// Of `count` values with this sum, this sum of rounded squares, and this sum of what that rounding lost.
    pub(super) fn sample_deviation(&mut self, count: IntReg, [sum, rounded, lost]: [Pair; 3], null: Label) -> FloatReg {
        let two = self.int_constant(2);
        let condition = self.new_int(|dst| Op::CompareI64 { dst, test: Test::GreaterOrEqual, lhs: count, rhs: two });
        self.emit(Op::JumpUnless { condition, to: null });
        let (n, zero) = (self.as_float(Number::Int(count)), self.float_constant(0.0));

        let ([high, low], lost) = (self.exact_sum(rounded), self.add(lost[0], lost[1]));
        let low = self.add(low, lost);
        let (squares, sum) = (self.exact_sum([high, low]), self.exact_sum(sum));
        let (whole, of_means) = (self.pair_product([n, zero], squares), self.pair_product(sum, sum));
        let (high, low) = (self.subtract(whole[0], of_means[0]), self.subtract(whole[1], of_means[1]));
        let difference = self.add(high, low);

        let [size, scale] = [difference, whole[0]].map(|src| self.new_float(|dst| Op::AbsF64 { dst, src }));
        let share = self.float_constant(moments::ROUNDING);
        let rounding = self.multiply(share, scale);
        let condition = self.new_int(|dst| Op::CompareF64 { dst, test: Test::LessOrEqual, lhs: size, rhs: rounding });
        self.block(|this, to| {
            this.emit(Op::JumpUnless { condition, to });
            this.emit(Op::MoveF64 { dst: difference, src: zero });
        });
        let one = self.float_constant(1.0);
        let freedom = self.subtract(n, one);
        let rhs = self.multiply(n, freedom);
        let src = self.new_float(|dst| Op::DivF64 { dst, lhs: difference, rhs });
        self.new_float(|dst| Op::SqrtF64 { dst, src })
    }

    fn exact_sum(&mut self, [a, b]: Pair) -> Pair {
        let high = self.add(a, b);
        let b_part = self.subtract(high, a);
        let a_part = self.subtract(high, b_part);
        let (a_error, b_error) = (self.subtract(a, a_part), self.subtract(b, b_part));
        [high, self.add(a_error, b_error)]
    }

    fn pair_product(&mut self, a: Pair, b: Pair) -> Pair {
        let error = self.new_float(|dst| Op::MulErrorF64 { dst, lhs: a[0], rhs: b[0] });
        let (first, second) = (self.multiply(a[0], b[1]), self.multiply(a[1], b[0]));
        let across = self.add(first, second);
        [self.multiply(a[0], b[0]), self.add(error, across)]
    }

    fn add(&mut self, lhs: FloatReg, rhs: FloatReg) -> FloatReg {
        self.new_float(|dst| Op::AddF64 { dst, lhs, rhs })
    }

    fn subtract(&mut self, lhs: FloatReg, rhs: FloatReg) -> FloatReg {
        self.new_float(|dst| Op::SubF64 { dst, lhs, rhs })
    }

    fn multiply(&mut self, lhs: FloatReg, rhs: FloatReg) -> FloatReg {
        self.new_float(|dst| Op::MulF64 { dst, lhs, rhs })
    }
}
