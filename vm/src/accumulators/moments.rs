//! Spread, from exact sums of values and of their products.

use crate::Pair;

/// A difference below this share of its terms is what rounding has left.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON * f64::EPSILON;

/// `n * Σxy - Σx * Σy`, which is `n` times the sum of the products of the deviations from the means.
///
/// The two terms nearly cancel when the spread is small, so they are computed to about 100 bits. What is left below
/// that precision is rounding, and counts as zero.
pub fn scaled_comoment(n: f64, x: Pair, y: Pair, xy: Pair) -> f64 {
    let (whole, of_means) = (multiply(Pair { high: n, low: 0.0 }, xy), multiply(x, y));
    let difference = (whole.high - of_means.high) + (whole.low - of_means.low);
    if difference.abs() <= ROUNDING * whole.high.abs() { 0.0 } else { difference }
}

/// Joins the sum of rounded products with the sum of what their rounding lost.
pub fn sum_of_products(rounded: Pair, lost: Pair) -> Pair {
    let rounded = Pair::sum(rounded.high, rounded.low);
    Pair::sum(rounded.high, rounded.low + lost.rounded())
}

fn multiply(a: Pair, b: Pair) -> Pair {
    let (a, b) = (Pair::sum(a.high, a.low), Pair::sum(b.high, b.low));
    let top = Pair::product(a.high, b.high);
    Pair { high: top.high, low: top.low + (a.high * b.low + a.low * b.high) }
}

/// The standard deviation of a sample; none for fewer than two values.
pub fn sample_deviation(count: i64, sum: Pair, squares: Pair) -> Option<f64> {
    let n = count as f64;
    (count >= 2).then(|| (scaled_comoment(n, sum, sum, squares) / (n * (n - 1.0))).sqrt())
}
