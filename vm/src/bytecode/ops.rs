//! The table of opcodes. Both back ends match on [`Op`] without a default arm, so a forgotten op fails the build.

use std::fmt;

use super::{Callee, FloatReg, IntReg, Label, Operand, Slot, Test, ValueReg, Word, WordPair};
use crate::Kind;

macro_rules! ops {
    ($($(#[$doc:meta])* $mnemonic:ident = $variant:ident { $($field:ident: $ty:ty),* };)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $variant { $($field: $ty),* },)*
        }

        impl Op {
            pub const MNEMONICS: &[&str] = &[$(stringify!($mnemonic)),*];

            pub fn mnemonic(&self) -> &'static str {
                match self {
                    $(Op::$variant { .. } => stringify!($mnemonic),)*
                }
            }

            pub(crate) fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(Operand<'a>)) {
                match self {
                    $(Op::$variant { $($field),* } => { $(visit($field.into());)* })*
                }
            }
        }
    };
}

ops! {
    const_i64 = ConstI64 { dst: IntReg, value: i64 };
    const_null = ConstNull { dst: ValueReg };
    move_i64 = MoveI64 { dst: IntReg, src: IntReg };
    move_f64 = MoveF64 { dst: FloatReg, src: FloatReg };
    move_value = MoveValue { dst: ValueReg, src: ValueReg };
    /// `dst = condition != 0 ? yes : no`, without a branch.
    select_i64 = SelectI64 { dst: IntReg, condition: IntReg, yes: IntReg, no: IntReg };

    load = Load { dst: ValueReg, slot: Slot };
    store = Store { slot: Slot, src: ValueReg };
    /// The frame's row as a whole.
    load_row = LoadRow { dst: ValueReg };
    /// A slot of the row in `row`; null if that is no row, or is too narrow.
    field = Field { dst: ValueReg, row: ValueReg, index: u32 };
    /// Item `index` of a list; jumps to `end` if there is none.
    item = Item { dst: ValueReg, list: ValueReg, index: IntReg, end: Label };

    /// The number in a value of a one-word kind, or the bits of a float; meaningless for any other.
    unbox_i64 = UnboxI64 { dst: IntReg, src: ValueReg };
    unbox_f64 = UnboxF64 { dst: FloatReg, src: ValueReg };
    box_i64 = BoxI64 { dst: ValueReg, kind: Kind, src: IntReg };
    box_f64 = BoxF64 { dst: ValueReg, kind: Kind, src: FloatReg };
    bits_of_f64 = BitsOfF64 { dst: IntReg, src: FloatReg };
    f64_from_bits = F64FromBits { dst: FloatReg, src: IntReg };
    i64_to_f64 = I64ToF64 { dst: FloatReg, src: IntReg };
    /// Rounds to single precision.
    round_f32 = RoundF32 { dst: FloatReg, src: FloatReg };

    /// Faults on overflow, as do the next three.
    add_i64 = AddI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    sub_i64 = SubI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    mul_i64 = MulI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    /// Faults on a zero divisor, as does the next.
    div_i64 = DivI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    rem_i64 = RemI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    and_i64 = AndI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    or_i64 = OrI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    xor_i64 = XorI64 { dst: IntReg, lhs: IntReg, rhs: IntReg };
    add_f64 = AddF64 { dst: FloatReg, lhs: FloatReg, rhs: FloatReg };
    sub_f64 = SubF64 { dst: FloatReg, lhs: FloatReg, rhs: FloatReg };
    mul_f64 = MulF64 { dst: FloatReg, lhs: FloatReg, rhs: FloatReg };
    div_f64 = DivF64 { dst: FloatReg, lhs: FloatReg, rhs: FloatReg };
    /// What `mul_f64` rounds away.
    mul_error_f64 = MulErrorF64 { dst: FloatReg, lhs: FloatReg, rhs: FloatReg };
    abs_f64 = AbsF64 { dst: FloatReg, src: FloatReg };
    sqrt_f64 = SqrtF64 { dst: FloatReg, src: FloatReg };

    compare_i64 = CompareI64 { dst: IntReg, test: Test, lhs: IntReg, rhs: IntReg };
    /// By IEEE 754: only `notequal` holds of a NaN.
    compare_f64 = CompareF64 { dst: IntReg, test: Test, lhs: FloatReg, rhs: FloatReg };
    /// Equality of values as keys.
    same = Same { dst: IntReg, lhs: ValueReg, rhs: ValueReg };

    mark = Mark { label: Label };
    jump = Jump { to: Label };
    jump_if = JumpIf { condition: IntReg, to: Label };
    jump_unless = JumpUnless { condition: IntReg, to: Label };
    jump_if_null = JumpIfNull { value: ValueReg, to: Label };
    exit = Exit { passed: bool };
    /// Faults with an overflow unless `excess` is zero.
    overflow_if = OverflowIf { excess: IntReg };
    call = Call { dst: ValueReg, callee: Callee, arguments: Vec<ValueReg> };

    get_word = GetWord { dst: IntReg, word: Word };
    set_word = SetWord { word: Word, src: IntReg };
    /// Adds `by` to a counter.
    count = Count { word: Word, by: i64 };
    /// Adds to, or takes from, an integer sum that is `words[0] + words[1] * 2^64`.
    sum_i128 = SumI128 { words: WordPair, src: IntReg, remove: bool };
    /// Adds to, or takes from, an exact sum of doubles.
    sum_exact = SumExact { words: WordPair, src: FloatReg, remove: bool };
    /// An exact sum as `high + low`.
    get_exact = GetExact { high: FloatReg, low: FloatReg, words: WordPair };
    /// Adds a rank to a queue of the group, or takes out its oldest. Gives the least rank left, or else zero.
    contend = Contend { dst: IntReg, queue: u32, rank: IntReg, remove: bool };
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut operands = Vec::new();
        self.for_each_operand(|operand| operands.push(operand.to_string()));
        write!(f, "{:<14}{}", self.mnemonic(), operands.join(", "))
    }
}
