//! How tightly operators bind. The parser and the printer share the order.

use super::ast::{BinaryOp, RunOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Loosest,
    /// Only the printer uses this level: `case … end` closes itself.
    Case,
    Or,
    And,
    Bitwise,
    Not,
    Equality,
    /// `<` and its kin, `in`, `between`, `like` and `regexp`.
    Relation,
    Concat,
    Sum,
    Product,
    Operand,
}

impl BinaryOp {
    pub(super) fn precedence(self) -> Precedence {
        match self {
            Self::BitAnd | Self::BitOr | Self::BitXor => Precedence::Bitwise,
            Self::Equal | Self::NotEqual | Self::Is | Self::IsNot => Precedence::Equality,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => Precedence::Relation,
            Self::Add | Self::Subtract => Precedence::Sum,
            Self::Multiply | Self::Divide | Self::Remainder => Precedence::Product,
        }
    }
}

impl RunOp {
    pub(super) fn precedence(self) -> Precedence {
        match self {
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Concat => Precedence::Concat,
        }
    }
}
