//! The bytecode: a register machine with three typed banks of registers and explicit null checks.
//!
//! Registers start at zero or null. A [`Program`] exists only once it has passed the verifier.

mod ops;
mod verify;

use std::fmt;

pub use ops::Op;
pub use verify::VerifyError;

use crate::Kind;

macro_rules! indexes {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

indexes! {
    /// Holds an `i64`, or a truth as 0 or 1.
    IntReg = "i";
    /// Holds an `f64`.
    FloatReg = "f";
    /// Holds any [`Value`](crate::Value).
    ValueReg = "v";
    Label = "L";
    /// A word of the current group's state.
    Word = "w";
    /// Two words of the current group's state, from this one on.
    WordPair = "ww";
}

/// A run of slots in the [`Frame`](crate::Frame). Only `Saved` and `Out` can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Row,
    Other,
    Params,
    Saved,
    Out,
}

impl Area {
    pub const ALL: [Area; 5] = [Area::Row, Area::Other, Area::Params, Area::Saved, Area::Out];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub area: Area,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Test {
    pub fn holds<T: PartialOrd>(self, lhs: T, rhs: T) -> bool {
        match self {
            Test::Equal => lhs == rhs,
            Test::NotEqual => lhs != rhs,
            Test::Less => lhs < rhs,
            Test::LessOrEqual => lhs <= rhs,
            Test::Greater => lhs > rhs,
            Test::GreaterOrEqual => lhs >= rhs,
        }
    }

    /// The same test with its operands exchanged.
    pub fn mirrored(self) -> Test {
        match self {
            Test::Less => Test::Greater,
            Test::LessOrEqual => Test::GreaterOrEqual,
            Test::Greater => Test::Less,
            Test::GreaterOrEqual => Test::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

/// What a `call` reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, u32)]
pub enum Callee {
    /// The function in this parameter.
    Function(u32),
    /// This request to the frame's host.
    Host(u32),
    /// This accumulator of the current group.
    Enter(u32),
    Leave(u32),
    Read(u32),
}

/// How many of each thing a program uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sizes {
    pub ints: u32,
    pub floats: u32,
    pub values: u32,
    pub labels: u32,
    /// The words of one group: the stride of the state, whether or not this program touches them all.
    pub words: u32,
}

/// What a program needs of its frame, found by the verifier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    /// The least length of each area.
    pub slots: [u32; Area::ALL.len()],
    pub row: bool,
    /// The stride of the state, or zero if no word is touched.
    pub words: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    pub(crate) ops: Vec<Op>,
    pub(crate) sizes: Sizes,
    pub(crate) needs: Needs,
    /// The position of each label's `mark`.
    pub(crate) marks: Vec<usize>,
}

impl Program {
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// For each label, whether an op after its mark jumps to it.
    pub(crate) fn loop_heads(&self) -> Vec<bool> {
        let mut heads = vec![false; self.marks.len()];
        for (position, op) in self.ops.iter().enumerate() {
            op.for_each_operand(|operand| {
                if let Operand::Label(label) = operand {
                    heads[label.index()] |= self.marks[label.index()] < position;
                }
            });
        }
        heads
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ops.iter().try_for_each(|op| match op {
            Op::Mark { label } => writeln!(f, "{label}:"),
            _ => writeln!(f, "    {op}"),
        })
    }
}

/// An operand of any op, for code that treats all ops alike.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a> {
    Int(IntReg),
    Float(FloatReg),
    Value(ValueReg),
    Values(&'a [ValueReg]),
    Label(Label),
    Word(Word),
    WordPair(WordPair),
    Slot(Slot),
    Immediate(&'a dyn fmt::Debug),
}

impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operand::Int(register) => register.fmt(f),
            Operand::Float(register) => register.fmt(f),
            Operand::Value(register) => register.fmt(f),
            Operand::Values(list) => {
                write!(f, "({})", list.iter().map(ValueReg::to_string).collect::<Vec<_>>().join(", "))
            }
            Operand::Label(label) => label.fmt(f),
            Operand::Word(word) => word.fmt(f),
            Operand::WordPair(words) => words.fmt(f),
            Operand::Slot(Slot { area, index }) => f.write_str(&format!("{area:?}[{index}]").to_lowercase()),
            Operand::Immediate(value) => f.write_str(&format!("{value:?}").to_lowercase()),
        }
    }
}

macro_rules! operands {
    ($($source:ty: |$operand:ident| $view:expr;)*) => {$(
        impl<'a> From<&'a $source> for Operand<'a> {
            fn from($operand: &'a $source) -> Self {
                $view
            }
        }
    )*};
}

operands! {
    IntReg: |x| Operand::Int(*x);
    FloatReg: |x| Operand::Float(*x);
    ValueReg: |x| Operand::Value(*x);
    Vec<ValueReg>: |x| Operand::Values(x);
    Label: |x| Operand::Label(*x);
    Word: |x| Operand::Word(*x);
    WordPair: |x| Operand::WordPair(*x);
    Slot: |x| Operand::Slot(*x);
    Callee: |x| Operand::Immediate(x);
    Kind: |x| Operand::Immediate(x);
    Test: |x| Operand::Immediate(x);
    bool: |x| Operand::Immediate(x);
    i64: |x| Operand::Immediate(x);
    u32: |x| Operand::Immediate(x);
}
