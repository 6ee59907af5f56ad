//! `cast`, `instanceof` and `typeof`: what a value is, and what else it can be.

use super::java::{exact, parse_floating};
use crate::{Decimal, Fault, Function, Kind, Type, Value, View};

/// Gives null for a value of an unrelated type. Fractions are cut off, but a number that is too large is a fault.
pub fn cast(ty: Type) -> Function {
    Function::new(&format!("cast to {ty}"), move |operands| {
        let value = &operands[0];
        match (&ty, value.view()) {
            (Type::String, View::String(_)) => Ok(value.clone()),
            (Type::String, _) => Ok(value.to_string().into()),
            (Type::Char, View::String(text)) => Ok(text.chars().next().into()),
            (_, View::Float(_) | View::Double(_)) if ty.is_integer() => {
                ty.coerce(&truncated(value.as_f64().unwrap_or_default())?.into())
            }
            (_, View::Decimal(x) | View::BigInt(x)) if ty.is_integer() => {
                ty.coerce(&exact(i64::try_from(x.trunc().mantissa()).ok())?.into())
            }
            (Type::BigInt, _) if value.as_f64().is_some() => Ok(Value::big_int(exact(value.as_decimal())?)),
            _ if ty.is_numeric() && value.as_f64().is_some() => ty.coerce(value),
            (Type::Row(target), View::Row(row)) if !row.original().ty().is_a(target) => Ok(Value::NULL),
            _ => Ok(ty.coerce(value).unwrap_or_default()),
        }
    })
}

/// The whole part of a double. As in Java, that of NaN is zero.
pub(super) fn truncated(x: f64) -> Result<i64, Fault> {
    exact(i64::try_from(x as i128).ok())
}

/// Reads a number or a boolean from text.
pub fn parse(ty: Type) -> Function {
    Function::new(&format!("parse {ty}"), move |operands| {
        let text = operands[0].as_str().unwrap_or_default().trim();
        let parsed = match (&ty, text.strip_prefix("0x")) {
            (Type::Bool, _) => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            (Type::Byte, Some(digits)) => i8::from_str_radix(digits, 16).ok().map(Value::from),
            (Type::Long, _) => text.strip_suffix(['l', 'L']).unwrap_or(text).parse::<i64>().ok().map(Value::from),
            (Type::Float, _) => parse_floating::<f32>(text).map(Value::from),
            (Type::Double, _) => parse_floating::<f64>(text).map(Value::from),
            (Type::Decimal, _) => parse_decimal(text).map(Value::from),
            (Type::BigInt, _) => parse_decimal(text).filter(|x| x.scale() == 0).map(Value::big_int),
            _ => text.parse::<i64>().ok().map(Value::from),
        };
        ty.coerce(&parsed.ok_or_else(|| Fault::new(format!("{text:?} cannot be read as type {ty}")))?)
    })
}

pub(super) fn parse_decimal(text: &str) -> Option<Decimal> {
    text.parse().or_else(|_| Decimal::from_scientific(text)).ok().filter(|_| !text.contains('_'))
}

pub fn instance_of(types: Vec<Type>) -> Function {
    Function::new("instanceof", move |operands| {
        let is_a = |ty: &Type| match (ty, operands[0].view()) {
            (_, View::Null) => false,
            (Type::Row(ty), View::Row(row)) => row.original().ty().is_a(ty),
            _ => ty.admits(&operands[0]),
        };
        Ok(types.iter().any(is_a).into())
    })
}

/// The name of an event's type, or of the Java class that would hold the value.
pub fn type_of() -> Function {
    Function::new("typeof", |operands| {
        let ty = match (operands[0].view(), operands[0].kind()) {
            (View::Row(row), _) => Type::Row(row.original().ty().clone()),
            (_, Some(Kind::Bool)) => Type::Bool,
            (_, Some(Kind::Byte)) => Type::Byte,
            (_, Some(Kind::Short)) => Type::Short,
            (_, Some(Kind::Int)) => Type::Int,
            (_, Some(Kind::Long)) => Type::Long,
            (_, Some(Kind::Char)) => Type::Char,
            (_, Some(Kind::Float)) => Type::Float,
            (_, Some(Kind::Double)) => Type::Double,
            (View::Decimal(_), _) => Type::Decimal,
            (View::BigInt(_), _) => Type::BigInt,
            (View::String(_), _) => Type::String,
            (View::Map(_), _) => Type::Map,
            (View::List(_), _) => Type::collection_of(Type::Object),
            _ => Type::Object,
        };
        Ok(class_name(&ty).into())
    })
}

pub fn class_name(ty: &Type) -> String {
    match ty {
        Type::Int | Type::WideInt => "Integer".into(),
        Type::Char => "Character".into(),
        Type::Map => "LinkedHashMap".into(),
        Type::Collection(_) => "ArrayList".into(),
        Type::Array(item) => class_name(item) + "[]",
        Type::Row(row) if row.name.is_empty() => "HashMap".into(),
        Type::Row(row) => row.name.to_string(),
        _ => {
            let mut name = ty.to_string();
            name[..1].make_ascii_uppercase();
            name
        }
    }
}

/// Whether two rows are one event, and not merely equal.
pub fn identical() -> Function {
    Function::new("identical", |operands| {
        let [a, b] = [0, 1].map(|side| operands[side].as_row().map(|row| row.original().identity()));
        Ok((a == b).into())
    })
}
