//! The values of events. Most come from a few, so that keys meet and comparisons tie.

use tickweir::{Decimal, Value, ValueMap};

use crate::choices::Choices;

const KEYS: [&str; 7] = ["a", "b", "a", "ab", "b", "żółć", "a key that is too long to be inline"];
const STRINGS: [&str; 6] =
    ["", " a ", "12", "fifteen bytes..", "fifteen bytes...", "a key that is too long to be inlinE"];
const WILD_STRINGS: [&str; 6] = ["a\0", "𝄞 clef", "\u{ffff}", "1e400", "straße İ", "%_\\"];
const WILD_INTS: [i32; 4] = [i32::MAX, i32::MIN, 1 << 16, (1 << 24) + 1];
const WILD_LONGS: [i64; 7] = [i64::MAX, i64::MIN, i64::MAX - 1, 1 << 32, 1 << 53, (1 << 53) + 1, -(1 << 62)];
const WILD_DOUBLES: [f64; 14] = [
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    -0.0,
    f64::MAX,
    f64::MIN,
    5e-324,
    1e16,
    -1e16,
    3e33,
    0.1,
    1e9 + 0.1,
    9_007_199_254_740_992.0,
    9_223_372_036_854_775_808.0,
];
const WILD_DECIMALS: [Decimal; 3] = [Decimal::MAX, Decimal::MIN, Decimal::from_parts(1, 0, 0, false, 28)];

/// How unusual a program's values are.
#[derive(Clone, Copy)]
pub(crate) struct Temper {
    /// One value in this many is null.
    pub null_odds: Option<usize>,
    /// Whether there are NaNs, infinities, and doubles whose sums round.
    pub wild_doubles: bool,
    /// Whether there are values that overflow, or that no function expects.
    pub extremes: bool,
}

pub(crate) struct Values<'c, 'b> {
    pub choices: &'c mut Choices<'b>,
    pub temper: Temper,
}

impl Values<'_, '_> {
    /// `id` counts events, `t` is the clock, and `r` is a small key. These three are never null.
    pub fn cell(&mut self, column: &str, id: i32, now: i64) -> Value {
        match column {
            "id" => id.into(),
            "t" => now.into(),
            "r" => (self.choices.below(3) as i32).into(),
            _ if self.temper.null_odds.is_some_and(|odds| self.choices.one_in(odds)) => Value::NULL,
            "k" => (*self.choices.pick(&KEYS)).into(),
            "g" => (self.choices.below(3) as i32).into(),
            "i" | "x" => self.int().into(),
            "l" => self.extreme(&WILD_LONGS).unwrap_or_else(|| self.small().into()).into(),
            "h" => self.extreme(&[i16::MAX, i16::MIN]).map_or_else(|| self.small(), i32::from).into(),
            "y" => self.extreme(&[i8::MAX, i8::MIN]).map_or_else(|| self.small(), i32::from).into(),
            "d" => self.double().into(),
            "f" => (self.double() as f32).into(),
            "m" => self.extreme(&WILD_DECIMALS).unwrap_or_else(|| self.decimal()).into(),
            "z" => Value::big_int(self.extreme(&[Decimal::MAX]).unwrap_or_else(|| self.small().into())),
            "s" | "w" => self.string(),
            "b" => self.choices.one_in(2).into(),
            "xs" => (0..self.choices.below(5)).map(|_| self.cell("i", id, now)).collect(),
            "n" => self.map(&[("x", "x"), ("w", "w")]),
            "ns" => (0..self.choices.below(4)).map(|_| self.map(&[("x", "x"), ("w", "w")])).collect(),
            "mp" => self.map(&[("a", "g"), ("b", "s")]),
            "o" => {
                let like = *self.choices.pick(&["g", "k", "b"]);
                self.cell(like, id, now)
            }
            _ => unreachable!("`{column}` is not a column"),
        }
    }

    /// Each entry is a key, and the column whose values it takes.
    fn map(&mut self, entries: &[(&str, &str)]) -> Value {
        entries.iter().map(|(key, like)| ((*key).into(), self.cell(like, 0, 0))).collect::<ValueMap>().into()
    }

    fn extreme<T: Copy>(&mut self, extremes: &[T]) -> Option<T> {
        (self.temper.extremes && self.choices.one_in(10)).then(|| *self.choices.pick(extremes))
    }

    fn small(&mut self) -> i32 {
        *self.choices.pick(&[1, 2, 0, 3, 1, 2, 4, 5, -1, -2])
    }

    fn int(&mut self) -> i32 {
        self.extreme(&WILD_INTS).unwrap_or_else(|| self.small())
    }

    fn double(&mut self) -> f64 {
        match self.choices.below(if self.temper.wild_doubles { 20 } else { 1 }) {
            16..=18 => *self.choices.pick(&WILD_DOUBLES),
            19 => f64::from_bits(self.choices.bits()),
            _ => f64::from(self.small()) + self.choices.pick(&[0.0, 0.0, 0.5, 0.25]),
        }
    }

    /// Equal decimals may differ in scale.
    fn decimal(&mut self) -> Decimal {
        let (factor, scale) = if self.temper.wild_doubles && self.choices.one_in(2) { (50, 2) } else { (5, 1) };
        Decimal::new(i64::from(self.small() * factor), scale)
    }

    fn string(&mut self) -> Value {
        match self.extreme(&WILD_STRINGS) {
            Some(text) if self.choices.one_in(4) => text.repeat(200).into(),
            Some(text) => text.into(),
            None if self.choices.one_in(3) => (*self.choices.pick(&STRINGS)).into(),
            None => (*self.choices.pick(&KEYS)).into(),
        }
    }
}
