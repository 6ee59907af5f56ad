//! Which types mix, and the conversions between them.

use tickweir_vm::Type;
use tickweir_vm::intrinsics::{operators, structure};

use super::{Expr, Node};

/// The type in which two numbers are added or compared.
pub fn arithmetic_type(a: &Type, b: &Type) -> Option<Type> {
    let either = |ty: Type| *a == ty || *b == ty;
    Some(match () {
        _ if !a.is_numeric() || !b.is_numeric() => return None,
        _ if either(Type::Decimal) || (either(Type::BigInt) && (a.is_floating() || b.is_floating())) => Type::Decimal,
        _ if either(Type::BigInt) => Type::BigInt,
        _ if *a == Type::Float && *b == Type::Float => Type::Float,
        _ if a.is_floating() || b.is_floating() => Type::Double,
        _ if either(Type::Long) => Type::Long,
        _ => Type::WideInt,
    })
}

/// The one type that can hold both, as for the arms of a `case`.
pub fn common_type(a: &Type, b: &Type) -> Option<Type> {
    let lists = || common_type(a.item()?, b.item()?);
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Type::Null, other) | (other, Type::Null) => Some(other.clone()),
        (Type::Object, _) | (_, Type::Object) => Some(Type::Object),
        (Type::Date, Type::Long) | (Type::Long, Type::Date) => Some(Type::Long),
        (Type::Byte | Type::Short | Type::Int, Type::Byte | Type::Short | Type::Int) => Some(Type::Int),
        (Type::Array(_), Type::Array(_)) => lists().map(Type::array_of),
        (Type::Collection(_), Type::Collection(_)) => lists().map(Type::collection_of),
        (Type::Row(first), Type::Row(second)) if second.is_a(first) || (first.name.is_empty() && same_shape(a, b)) => {
            Some(a.clone())
        }
        (Type::Row(first), Type::Row(second)) => first.is_a(second).then(|| b.clone()),
        _ => arithmetic_type(a, b),
    }
}

/// Whether two row types have the same columns, in any order.
fn same_shape(a: &Type, b: &Type) -> bool {
    let (Some(a), Some(b)) = (a.row(), b.row()) else { return false };
    let matched = |name: &str, ty: &Type| b.slot(name).is_some_and(|slot| assignable(&b.columns[slot].ty, ty));
    a.columns.len() == b.columns.len() && a.columns.iter().all(|column| matched(&column.name, &column.ty))
}

/// The order in which numbers widen without a cast.
fn width(ty: &Type) -> Option<usize> {
    let ladder = [Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double];
    ladder.iter().position(|rung| rung == if *ty == Type::WideInt { &Type::Int } else { ty })
}

/// Whether a column of type `to` takes a value of type `from`.
fn assignable(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to => true,
        (Type::Null, _) | (_, Type::Object) | (Type::Char, Type::String) | (Type::String, Type::Char) => true,
        (Type::Date, Type::Long) | (Type::Long, Type::Date) | (Type::Row(_), Type::Map) | (Type::Map, Type::Row(_)) => {
            true
        }
        (_, Type::Decimal) => from.is_numeric(),
        (_, Type::BigInt) => from.is_integer(),
        (Type::Row(source), Type::Row(target)) => {
            let fits =
                |name: &str, ty: &Type| target.slot(name).is_some_and(|slot| assignable(ty, &target.columns[slot].ty));
            let by_name = source.name.is_empty() && source.columns.iter().all(|column| fits(&column.name, &column.ty));
            source.is_a(target) || target.variant || by_name
        }
        (Type::Array(source) | Type::Collection(source), Type::Array(target) | Type::Collection(target)) => {
            assignable(source, target)
                && (!target.is_numeric() || width(source) == width(target) || **source == Type::Null)
        }
        _ => width(from).zip(width(to)).is_some_and(|(from, to)| from <= to),
    }
}

impl Expr {
    /// As a value of `to`, which the caller knows to be able to hold it; where it cannot, the kernel faults.
    pub fn convert(&self, to: &Type) -> Expr {
        let (from_word, to_word) = (self.ty.kind().is_some(), to.kind().is_some());
        match (&self.ty, to) {
            (from, to) if from == to => self.clone(),
            (Type::Null, _) => Expr::null(to.clone()),
            (Type::Int, Type::WideInt) | (Type::Long, Type::Date) | (Type::Date, Type::Long) => {
                self.retyped(to.clone())
            }
            (Type::Array(from) | Type::Collection(from), _) if Some(&**from) == to.item() => self.retyped(to.clone()),
            (_, Type::Object) if !from_word => self.retyped(Type::Object),
            (_, Type::Object) => Expr::new(Type::Object, Node::Widen(self.clone())),
            (from, _) if to_word && *to != Type::Int && width(from).is_some_and(|from| Some(from) <= width(to)) => {
                Expr::new(to.clone(), Node::Widen(self.clone())).folded()
            }
            _ => Expr::call(operators::coerce(to.clone()), vec![self.clone()], to.clone()),
        }
    }

    /// As a value for a column or variable of type `to`, if EPL allows that without a cast.
    pub fn assign(&self, to: &Type) -> Option<Expr> {
        assignable(&self.ty, to).then(|| self.convert(to))
    }

    /// This, but a fault if it is too deep or too large to keep. What is kept may be wrapped again by the next event.
    pub fn within_limits(&self) -> Expr {
        Expr::call(structure::within_limits(), vec![self.clone()], self.ty.clone())
    }

    /// The same value under a type that is represented alike.
    pub fn retyped(&self, ty: Type) -> Expr {
        Expr { ty, node: self.node.clone() }
    }
}
