//! Bytes to ops. Any op may come with any operands, so it is left to the verifier to refuse the unsound ones.

use tickweir_vm::Kind;
use tickweir_vm::bytecode::*;

pub type Bytes<'a> = std::slice::Iter<'a, u8>;

/// Past the end of the bytes, it reads zeros.
pub trait Decode {
    fn decode(bytes: &mut Bytes<'_>) -> Self;
}

fn pick<T: Copy>(bytes: &mut Bytes<'_>, choices: &[T]) -> T {
    choices[bytes.next().map_or(0, |byte| *byte as usize) % choices.len()]
}

/// Mostly small, so that most programs pass the verifier.
fn index(bytes: &mut Bytes<'_>) -> u32 {
    match bytes.next().copied().unwrap_or(0) {
        byte @ ..0xf0 => u32::from(byte % 4),
        byte @ ..0xff => u32::from(byte % 16),
        0xff => pick(bytes, &[300, 1 << 12, 1 << 16, (1 << 22) - 1, 1 << 22, 1 << 28, 1 << 31, u32::MAX]),
    }
}

macro_rules! operands {
    ($bytes:ident; $($ty:ty = $value:expr;)*) => {$(
        impl Decode for $ty {
            fn decode($bytes: &mut Bytes<'_>) -> Self {
                $value
            }
        }
    )*};
}

operands! {
    bytes;
    u32 = index(bytes);
    bool = pick(bytes, &[false, true]);
    i64 = pick(bytes, &[0, 1, -1, 2, 0xd800, 1 << 32, 1 << 60, 0x7ff << 52, i64::MAX, i64::MIN]);
    IntReg = IntReg(index(bytes));
    FloatReg = FloatReg(index(bytes));
    ValueReg = ValueReg(index(bytes));
    Vec<ValueReg> = vec![ValueReg::decode(bytes); index(bytes).min(5_000) as usize];
    Label = Label(index(bytes));
    Word = Word(index(bytes));
    WordPair = WordPair(index(bytes));
    Slot = Slot { area: pick(bytes, &Area::ALL), index: index(bytes) };
    Kind = { use Kind::*; pick(bytes, &[Bool, Byte, Short, Int, Long, Char, Float, Double]) };
    Test = { use Test::*; pick(bytes, &[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]) };
    Callee = { use Callee::*; pick(bytes, &[Function, Host, Enter, Leave, Read])(index(bytes)) };
}

macro_rules! ops {
    ($($variant:ident($($field:ident),*))*) => {
        impl Decode for Op {
            fn decode(bytes: &mut Bytes<'_>) -> Self {
                type Decoder = fn(&mut Bytes<'_>) -> Op;
                const DECODERS: [Decoder; Op::MNEMONICS.len()] =
                    [$(|bytes| Op::$variant { $($field: Decode::decode(bytes)),* }),*];
                pick(bytes, &DECODERS)(bytes)
            }
        }
    };
}

ops! {
    ConstI64(dst, value) ConstNull(dst) MoveI64(dst, src) MoveF64(dst, src) MoveValue(dst, src)
    SelectI64(dst, condition, yes, no) Load(dst, slot) Store(slot, src) LoadRow(dst) Field(dst, row, index)
    Item(dst, list, index, end) UnboxI64(dst, src) UnboxF64(dst, src) BoxI64(dst, kind, src) BoxF64(dst, kind, src)
    BitsOfF64(dst, src) F64FromBits(dst, src) I64ToF64(dst, src) RoundF32(dst, src) AddI64(dst, lhs, rhs)
    SubI64(dst, lhs, rhs) MulI64(dst, lhs, rhs) DivI64(dst, lhs, rhs) RemI64(dst, lhs, rhs) AndI64(dst, lhs, rhs)
    OrI64(dst, lhs, rhs) XorI64(dst, lhs, rhs) AddF64(dst, lhs, rhs) SubF64(dst, lhs, rhs) MulF64(dst, lhs, rhs)
    DivF64(dst, lhs, rhs) MulErrorF64(dst, lhs, rhs) AbsF64(dst, src) SqrtF64(dst, src)
    CompareI64(dst, test, lhs, rhs) CompareF64(dst, test, lhs, rhs) Same(dst, lhs, rhs) Mark(label) Jump(to)
    JumpIf(condition, to) JumpUnless(condition, to) JumpIfNull(value, to) Exit(passed) OverflowIf(excess)
    Call(dst, callee, arguments) GetWord(dst, word) SetWord(word, src) Count(word, by) SumI128(words, src, remove)
    SumExact(words, src, remove) GetExact(high, low, words) Contend(dst, queue, rank, remove)
}
