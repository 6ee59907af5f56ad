//! `BigDecimal` and `BigInteger`, within 96 bits and 28 places. A rounding mode is its ordinal number.

use rust_decimal::RoundingStrategy;

use super::{Argument, BigInteger, Method, Typed, exact, methods};
use crate::intrinsics::cast::parse_decimal;
use crate::intrinsics::operators::Arithmetic::{Add, Multiply, Subtract};
use crate::{Decimal, Fault, Type, Value};

const HALF_UP: i32 = 4;
const HALF_EVEN: i32 = 6;
const UNNECESSARY: i32 = 7;

pub const ROUNDING_MODE: &[Method] = methods! {
    UP() -> i32 = 0;
    DOWN() -> i32 = 1;
    CEILING() -> i32 = 2;
    FLOOR() -> i32 = 3;
    HALF_UP() -> i32 = HALF_UP;
    HALF_DOWN() -> i32 = 5;
    HALF_EVEN() -> i32 = HALF_EVEN;
    UNNECESSARY() -> i32 = UNNECESSARY;
};

pub const MATH_CONTEXT: &[Method] = methods! {
    UNLIMITED() -> Precision = Precision { digits: 0, mode: HALF_UP };
    DECIMAL32() -> Precision = Precision { digits: 7, mode: HALF_EVEN };
    DECIMAL64() -> Precision = Precision { digits: 16, mode: HALF_EVEN };
    DECIMAL128() -> Precision = Precision { digits: 34, mode: HALF_EVEN };
    new(digits: i32) -> Precision = Precision { digits, mode: HALF_UP };
    new(digits: i32, mode: i32) -> Precision = Precision { digits, mode };
};

pub const DECIMAL_STATICS: &[Method] = methods! {
    ZERO() -> Decimal = Decimal::ZERO;
    ONE() -> Decimal = Decimal::ONE;
    TEN() -> Decimal = Decimal::TEN;
    new(x: i64) -> Decimal = x.into();
    new(x: f64) -> Decimal = exact(Decimal::from_f64_retain(x))?;
    new(x: Decimal) -> Decimal = x;
    new(text: &str) -> Decimal = parse_decimal(text).ok_or_else(|| not_a_number(text))?;
    valueOf(x: Decimal) -> Decimal = x;
    valueOf(unscaled: i64, scale: i32) -> Decimal = shifted(unscaled.into(), -i64::from(scale))?;
};

pub const DECIMAL: &[Method] = methods! {
    add(a: Decimal, b: Decimal) -> Decimal = exact(Add.on_decimals(a, b))?;
    add(a: Decimal, b: Decimal, precision: Precision) -> Decimal = precision.round(exact(Add.on_decimals(a, b))?)?;
    subtract(a: Decimal, b: Decimal) -> Decimal = exact(Subtract.on_decimals(a, b))?;
    subtract(a: Decimal, b: Decimal, precision: Precision) -> Decimal = precision.round(exact(Subtract.on_decimals(a, b))?)?;
    multiply(a: Decimal, b: Decimal) -> Decimal = exact(Multiply.on_decimals(a, b))?;
    multiply(a: Decimal, b: Decimal, precision: Precision) -> Decimal = precision.round(exact(Multiply.on_decimals(a, b))?)?;
    divide(a: Decimal, b: Decimal) -> Decimal = quotient(a, b)?;
    divide(a: Decimal, b: Decimal, mode: i32) -> Decimal = with_scale(quotient(a, b)?, a.scale().into(), mode)?;
    divide(a: Decimal, b: Decimal, precision: Precision) -> Decimal = precision.round(quotient(a, b)?)?;
    divide(a: Decimal, b: Decimal, scale: i32, mode: i32) -> Decimal = with_scale(quotient(a, b)?, scale.into(), mode)?;
    remainder(a: Decimal, b: Decimal) -> Decimal = a.checked_rem(b).ok_or_else(Fault::division_by_zero)?;
    pow(x: Decimal, exponent: i32) -> Decimal = exact(power(x, exponent))?;
    negate(x: Decimal) -> Decimal = if x.is_zero() { x } else { -x };
    abs(x: Decimal) -> Decimal = x.abs();
    max(a: Decimal, b: Decimal) -> Decimal = a.max(b);
    min(a: Decimal, b: Decimal) -> Decimal = a.min(b);
    signum(x: Decimal) -> i32 = x.mantissa().signum() as i32;
    scale(x: Decimal) -> i32 = x.scale() as i32;
    precision(x: Decimal) -> i32 = digits(x);
    round(x: Decimal, precision: Precision) -> Decimal = precision.round(x)?;
    setScale(x: Decimal, scale: i32) -> Decimal = with_scale(x, scale.into(), UNNECESSARY)?;
    setScale(x: Decimal, scale: i32, mode: i32) -> Decimal = with_scale(x, scale.into(), mode)?;
    movePointLeft(x: Decimal, places: i32) -> Decimal = shifted(x, -i64::from(places))?;
    movePointRight(x: Decimal, places: i32) -> Decimal = shifted(x, places.into())?;
    stripTrailingZeros(x: Decimal) -> Decimal = x.normalize();
    unscaledValue(x: Decimal) -> BigInteger = BigInteger(x.mantissa());
    toBigInteger(x: Decimal) -> BigInteger = BigInteger(x.trunc().mantissa());
    toPlainString(x: Decimal) -> String = x.to_string();
    equals(x: Decimal, other: &Value) -> bool =
        *other == x.into() && other.as_decimal().is_some_and(|other| other.scale() == x.scale());
};

pub const BIG_INTEGER_STATICS: &[Method] = methods! {
    ZERO() -> BigInteger = BigInteger(0);
    ONE() -> BigInteger = BigInteger(1);
    TWO() -> BigInteger = BigInteger(2);
    TEN() -> BigInteger = BigInteger(10);
    new(text: &str) -> BigInteger = BigInteger::checked(Some(text.parse().map_err(|_| not_a_number(text))?))?;
    valueOf(x: i64) -> BigInteger = BigInteger(x.into());
};

pub const BIG_INTEGER: &[Method] = methods! {
    add(a: BigInteger, b: BigInteger) -> BigInteger = BigInteger::checked(a.0.checked_add(b.0))?;
    subtract(a: BigInteger, b: BigInteger) -> BigInteger = BigInteger::checked(a.0.checked_sub(b.0))?;
    multiply(a: BigInteger, b: BigInteger) -> BigInteger = BigInteger::checked(a.0.checked_mul(b.0))?;
    divide(a: BigInteger, b: BigInteger) -> BigInteger = divided(a.0.checked_div(b.0))?;
    remainder(a: BigInteger, b: BigInteger) -> BigInteger = divided(a.0.checked_rem(b.0))?;
    mod(a: BigInteger, b: BigInteger) -> BigInteger = divided(a.0.checked_rem_euclid(b.0))?;
    pow(x: BigInteger, power: i32) -> BigInteger =
        BigInteger::checked(power.try_into().ok().and_then(|power| x.0.checked_pow(power)))?;
    negate(x: BigInteger) -> BigInteger = BigInteger(-x.0);
    abs(x: BigInteger) -> BigInteger = BigInteger(x.0.abs());
    max(a: BigInteger, b: BigInteger) -> BigInteger = BigInteger(a.0.max(b.0));
    min(a: BigInteger, b: BigInteger) -> BigInteger = BigInteger(a.0.min(b.0));
    signum(x: BigInteger) -> i32 = x.0.signum() as i32;
};

/// A `MathContext`, held as an array of its two numbers. No digits means no limit.
#[derive(Clone, Copy)]
struct Precision {
    digits: i32,
    mode: i32,
}

impl Precision {
    fn round(self, x: Decimal) -> Result<Decimal, Fault> {
        let excess = i64::from(digits(x)) - i64::from(self.digits);
        if self.digits <= 0 || excess <= 0 { Ok(x) } else { with_scale(x, i64::from(x.scale()) - excess, self.mode) }
    }
}

impl Typed for Precision {
    fn ty() -> Type {
        Type::array_of(Type::Int)
    }
}

impl Argument<'_> for Precision {
    fn read(value: &Value) -> Option<Self> {
        let [digits, mode] = value.as_list()? else { return None };
        Some(Precision { digits: i32::read(digits)?, mode: i32::read(mode)? })
    }
}

impl From<Precision> for Value {
    fn from(precision: Precision) -> Self {
        vec![precision.digits.into(), precision.mode.into()].into()
    }
}

fn not_a_number(text: &str) -> Fault {
    Fault::new(format!("{text:?} is not a number that can be held"))
}

fn digits(x: Decimal) -> i32 {
    x.mantissa().unsigned_abs().checked_ilog10().map_or(1, |log| log as i32 + 1)
}

fn divided(result: Option<i128>) -> Result<BigInteger, Fault> {
    result.map(BigInteger).ok_or_else(Fault::division_by_zero)
}

fn quotient(a: Decimal, b: Decimal) -> Result<Decimal, Fault> {
    if b.is_zero() { Err(Fault::division_by_zero()) } else { exact(a.checked_div(b)) }
}

fn power(x: Decimal, exponent: i32) -> Option<Decimal> {
    if exponent <= 0 {
        return (exponent == 0).then_some(Decimal::ONE);
    }
    let root = power(x, exponent / 2)?;
    root.checked_mul(root)?.checked_mul(if exponent % 2 == 1 { x } else { Decimal::ONE })
}

/// `x` times ten to the power of `places`.
fn shifted(x: Decimal, places: i64) -> Result<Decimal, Fault> {
    let scale = i64::from(x.scale()) - places;
    let moved = || {
        let zeros = 10_i128.checked_pow((-scale).max(0).try_into().ok()?)?;
        Decimal::try_from_i128_with_scale(x.mantissa().checked_mul(zeros)?, scale.max(0).try_into().ok()?).ok()
    };
    exact(moved())
}

fn with_scale(x: Decimal, scale: i64, mode: i32) -> Result<Decimal, Fault> {
    use RoundingStrategy::*;
    const BY_ORDINAL: [RoundingStrategy; 8] = [
        AwayFromZero,
        ToZero,
        ToPositiveInfinity,
        ToNegativeInfinity,
        MidpointAwayFromZero,
        MidpointTowardZero,
        MidpointNearestEven,
        ToZero,
    ];
    if scale < 0 {
        return shifted(with_scale(shifted(x, scale)?, 0, mode)?, -scale);
    }
    let strategy = BY_ORDINAL.get(mode as usize).ok_or_else(|| Fault::new(format!("{mode} is no rounding mode")))?;
    let scale = scale.min(Decimal::MAX_SCALE.into()) as u32;
    let mut rounded = x.round_dp_with_strategy(scale, *strategy);
    if mode == UNNECESSARY && rounded != x {
        return Err(Fault::new(format!("{x} has more than {scale} places, so it needs a rounding mode")));
    }
    rounded.rescale(scale);
    Ok(if rounded.is_zero() { rounded.abs() } else { rounded })
}
