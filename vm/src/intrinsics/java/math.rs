//! `Math`.

use std::f64::consts;

use super::{Method, exact, methods};
use crate::Fault;
use crate::intrinsics::cast::truncated;

pub const MATH: &[Method] = methods! {
    PI() -> f64 = consts::PI;
    E() -> f64 = consts::E;
    abs(x: i32) -> i32 = exact(x.checked_abs())?;
    abs(x: i64) -> i64 = exact(x.checked_abs())?;
    abs(x: f32) -> f32 = x.abs();
    abs(x: f64) -> f64 = x.abs();
    max(a: i32, b: i32) -> i32 = a.max(b);
    max(a: i64, b: i64) -> i64 = a.max(b);
    max(a: f32, b: f32) -> f32 = larger(a.into(), b.into()) as f32;
    max(a: f64, b: f64) -> f64 = larger(a, b);
    min(a: i32, b: i32) -> i32 = a.min(b);
    min(a: i64, b: i64) -> i64 = a.min(b);
    min(a: f32, b: f32) -> f32 = smaller(a.into(), b.into()) as f32;
    min(a: f64, b: f64) -> f64 = smaller(a, b);
    signum(x: f32) -> f32 = if x == 0.0 { x } else { x.signum() };
    signum(x: f64) -> f64 = if x == 0.0 { x } else { x.signum() };
    copySign(x: f64, sign: f64) -> f64 = x.copysign(sign);
    round(x: i32) -> i32 = x;
    round(x: i64) -> i64 = x;
    round(x: f32) -> i32 = exact(rounded(x.into())?.try_into().ok())?;
    round(x: f64) -> i64 = rounded(x)?;
    rint(x: f64) -> f64 = x.round_ties_even();
    floor(x: f64) -> f64 = x.floor();
    ceil(x: f64) -> f64 = x.ceil();
    sqrt(x: f64) -> f64 = x.sqrt();
    cbrt(x: f64) -> f64 = x.cbrt();
    pow(x: f64, power: f64) -> f64 = if x.abs() == 1.0 && !power.is_finite() { f64::NAN } else { x.powf(power) };
    exp(x: f64) -> f64 = x.exp();
    expm1(x: f64) -> f64 = x.exp_m1();
    log(x: f64) -> f64 = x.ln();
    log10(x: f64) -> f64 = x.log10();
    log1p(x: f64) -> f64 = x.ln_1p();
    hypot(x: f64, y: f64) -> f64 = x.hypot(y);
    fma(a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c);
    sin(x: f64) -> f64 = x.sin();
    cos(x: f64) -> f64 = x.cos();
    tan(x: f64) -> f64 = x.tan();
    asin(x: f64) -> f64 = x.asin();
    acos(x: f64) -> f64 = x.acos();
    atan(x: f64) -> f64 = x.atan();
    atan2(y: f64, x: f64) -> f64 = y.atan2(x);
    sinh(x: f64) -> f64 = x.sinh();
    cosh(x: f64) -> f64 = x.cosh();
    tanh(x: f64) -> f64 = x.tanh();
    toRadians(x: f64) -> f64 = x.to_radians();
    toDegrees(x: f64) -> f64 = x.to_degrees();
    nextUp(x: f64) -> f64 = x.next_up();
    nextDown(x: f64) -> f64 = x.next_down();
    floorDiv(a: i32, b: i32) -> i32 = exact(floor_division(a.into(), b.into())?.0.try_into().ok())?;
    floorDiv(a: i64, b: i64) -> i64 = floor_division(a, b)?.0;
    floorMod(a: i32, b: i32) -> i32 = floor_division(a.into(), b.into())?.1 as i32;
    floorMod(a: i64, b: i64) -> i64 = floor_division(a, b)?.1;
    addExact(a: i32, b: i32) -> i32 = exact(a.checked_add(b))?;
    addExact(a: i64, b: i64) -> i64 = exact(a.checked_add(b))?;
    subtractExact(a: i32, b: i32) -> i32 = exact(a.checked_sub(b))?;
    subtractExact(a: i64, b: i64) -> i64 = exact(a.checked_sub(b))?;
    multiplyExact(a: i32, b: i32) -> i32 = exact(a.checked_mul(b))?;
    multiplyExact(a: i64, b: i64) -> i64 = exact(a.checked_mul(b))?;
    toIntExact(x: i64) -> i32 = exact(x.try_into().ok())?;
};

/// Unlike Rust's `max`, Java's passes a NaN on.
pub fn larger(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

pub fn smaller(a: f64, b: f64) -> f64 {
    -larger(-a, -b)
}

/// Halves go up, even below zero.
fn rounded(x: f64) -> Result<i64, Fault> {
    truncated(if x - x.floor() >= 0.5 { x.ceil() } else { x.floor() })
}

/// The quotient rounded down, and the remainder, which has the divisor's sign.
fn floor_division(a: i64, b: i64) -> Result<(i64, i64), Fault> {
    if b == 0 {
        return Err(Fault::division_by_zero());
    }
    let (quotient, remainder) = (exact(a.checked_div(b))?, a % b);
    Ok(if remainder != 0 && (remainder < 0) != (b < 0) { (quotient - 1, remainder + b) } else { (quotient, remainder) })
}
