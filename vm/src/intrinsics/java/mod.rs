//! The everyday methods of Java's own classes, as tables of signatures with Rust bodies.
//!
//! A method's receiver is its first parameter, and a constant is a method without parameters. Overloads are listed
//! narrowest first, since the compiler takes the first that fits.

mod collections;
mod decimal;
mod math;
mod numbers;
mod printf;
mod string;

pub use self::numbers::parse_floating;
pub use self::printf::printf;
use crate::{Decimal, Fault, Function, Type, Value, ValueMap, View};

pub struct Method {
    pub name: &'static str,
    pub parameters: &'static [fn() -> Type],
    pub result: fn() -> Type,
    pub(super) body: fn(&[Value]) -> Result<Value, Fault>,
}

impl Method {
    /// It gives null when an argument is null, unless that parameter takes any object.
    pub fn function(&self) -> Function {
        Function::new(self.name, self.body)
    }
}

/// The static methods and constants of a class, with its constructors under the name `new`.
pub fn statics(class: &str) -> Option<&'static [Method]> {
    Some(match class {
        "Math" | "StrictMath" => math::MATH,
        "String" => string::STRING_STATICS,
        "Character" => string::CHARACTER,
        "Boolean" => numbers::BOOLEAN,
        "Byte" => numbers::BYTE,
        "Short" => numbers::SHORT,
        "Integer" => numbers::INTEGER,
        "Long" => numbers::LONG,
        "Float" => numbers::FLOAT,
        "Double" => numbers::DOUBLE,
        "BigDecimal" => decimal::DECIMAL_STATICS,
        "BigInteger" => decimal::BIG_INTEGER_STATICS,
        "RoundingMode" => decimal::ROUNDING_MODE,
        "MathContext" => decimal::MATH_CONTEXT,
        "Objects" => collections::OBJECTS,
        "Collections" => collections::COLLECTIONS,
        "Arrays" => collections::ARRAYS,
        _ => return None,
    })
}

/// The methods of a value of this type.
pub fn methods_of(ty: &Type) -> impl Iterator<Item = &'static Method> + use<> {
    let own = match ty {
        Type::String => string::STRING,
        Type::Decimal => decimal::DECIMAL,
        Type::BigInt => decimal::BIG_INTEGER,
        Type::Float | Type::Double => numbers::FLOATING,
        Type::Map => collections::MAP,
        Type::Array(_) | Type::Collection(_) => collections::LIST,
        _ => &[],
    };
    own.iter().chain(collections::OBJECT)
}

/// Makes a table of [`Method`]s from lines of the form `name(parameter: Type, …) -> Type = body;`.
macro_rules! methods {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $result:ty = $body:expr;)*) => {{
        use $crate::intrinsics::java::{Method, Typed};
        &[$(Method {
            name: stringify!($name),
            parameters: &[$(<$ty>::ty),*],
            result: <$result>::ty,
            body: |arguments| {
                let [$($parameter),*] = arguments else { return Ok($crate::Value::NULL) };
                $(let Some($parameter) = <$ty as $crate::intrinsics::java::Argument>::read($parameter) else {
                    return Ok($crate::Value::NULL);
                };)*
                let result: $result = $body;
                Ok(result.into())
            },
        }),*]
    }};
}
pub(super) use methods;

/// A Rust type that stands for one of EPL's.
pub(super) trait Typed {
    fn ty() -> Type;
}

pub(super) trait Argument<'a>: Sized {
    fn read(value: &'a Value) -> Option<Self>;
}

macro_rules! typed {
    ($($rust:ty => $ty:expr $(, $read:expr)?;)*) => {$(
        #[allow(clippy::extra_unused_lifetimes, clippy::needless_lifetimes)]
        impl<'a> Typed for $rust {
            fn ty() -> Type {
                $ty
            }
        }
        $(impl<'a> Argument<'a> for $rust {
            fn read(value: &'a Value) -> Option<Self> {
                let read: fn(&'a Value) -> Option<Self> = $read;
                read(value)
            }
        })?
    )*};
}

typed! {
    bool => Type::Bool, Value::as_bool;
    i8 => Type::Byte, |value| value.as_i64()?.try_into().ok();
    i16 => Type::Short, |value| value.as_i64()?.try_into().ok();
    i32 => Type::Int, |value| value.as_i64()?.try_into().ok();
    i64 => Type::Long, Value::as_i64;
    f32 => Type::Float, |value| Some(value.as_f64()? as f32);
    f64 => Type::Double, Value::as_f64;
    char => Type::Char, |value| if let View::Char(letter) = value.view() { Some(letter) } else { None };
    Decimal => Type::Decimal, Value::as_decimal;
    BigInteger => Type::BigInt, |value| value.as_decimal().map(|whole| BigInteger(whole.mantissa()));
    &'a str => Type::String, Value::as_str;
    &'a [Value] => Type::collection_of(Type::Object), Value::as_list;
    &'a ValueMap => Type::Map, Value::as_map;
    &'a Value => Type::Object, Some;
    Value => Type::Object;
    String => Type::String;
    ValueMap => Type::Map;
    Vec<Value> => Type::collection_of(Type::Object);
}

impl<T: Typed> Typed for Option<T> {
    fn ty() -> Type {
        T::ty()
    }
}

/// A whole number within the range of a decimal.
#[derive(Clone, Copy)]
struct BigInteger(i128);

impl BigInteger {
    fn checked(whole: Option<i128>) -> Result<Self, Fault> {
        exact(whole.filter(|whole| Decimal::try_from_i128_with_scale(*whole, 0).is_ok())).map(Self)
    }
}

impl From<BigInteger> for Value {
    fn from(whole: BigInteger) -> Self {
        Value::big_int(Decimal::from_i128_with_scale(whole.0, 0))
    }
}

/// The result of checked arithmetic.
pub(super) fn exact<T>(result: Option<T>) -> Result<T, Fault> {
    result.ok_or_else(Fault::overflow)
}
