//! Equality, hashing, order and text of values. All follow Java's boxed types: NaN equals itself, and is the largest double.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::value::tag;
use crate::{Value, View};

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.words() == other.words() || (self.tag() & other.tag() & tag::DEEP != 0 && self.deep_eq(other))
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(if self.is_plain() { self.bit_pattern() } else { u128::from(self.deep_hash()) << 64 });
    }
}

impl Value {
    #[inline(never)]
    fn deep_eq(&self, other: &Self) -> bool {
        match (self.view(), other.view()) {
            (View::Float(a), View::Float(b)) => a.is_nan() && b.is_nan(),
            (View::Double(a), View::Double(b)) => a.is_nan() && b.is_nan(),
            (View::Decimal(a), View::Decimal(b)) | (View::BigInt(a), View::BigInt(b)) => a == b,
            (View::String(a), View::String(b)) => a == b,
            (View::List(a), View::List(b)) => a == b,
            (View::Map(a), View::Map(b)) => a == b,
            (View::Row(a), View::Row(b)) => a.values() == b.values(),
            (View::Function(a), View::Function(b)) => a == b,
            _ => false,
        }
    }

    #[inline(never)]
    fn deep_hash(&self) -> u64 {
        use std::hash::BuildHasher;
        use std::sync::LazyLock;
        static SEED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
        match self.view() {
            View::Float(_) | View::Double(_) => self.as_f64().filter(|x| !x.is_nan()).map_or(0, f64::to_bits),
            View::Decimal(decimal) | View::BigInt(decimal) => SEED.hash_one(decimal),
            View::String(text) => SEED.hash_one(text),
            View::List(items) => SEED.hash_one(items),
            View::Row(row) => SEED.hash_one(row.values()),
            // Equal maps may differ in order.
            View::Map(map) => map.iter().fold(0, |sum, entry| SEED.hash_one(entry).wrapping_add(sum)),
            _ => 0,
        }
    }

    /// The order of `order by`: null first, numbers by size whatever their type, text by UTF-16 code unit.
    /// Values of kinds that have no order among each other are ordered by kind.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self.view(), other.view()) {
            (View::Int(a), View::Int(b)) => a.cmp(&b),
            (View::Double(a), View::Double(b)) => compare_doubles(a, b),
            _ => self.compare_rarer(other),
        }
    }

    fn compare_rarer(&self, other: &Self) -> Ordering {
        use View::*;
        match (self.view(), other.view()) {
            (String(a), String(b)) if a.is_ascii() || b.is_ascii() => a.cmp(b),
            (String(a), String(b)) => a.encode_utf16().cmp(b.encode_utf16()),
            (Bool(a), Bool(b)) => a.cmp(&b),
            (Char(a), Char(b)) => a.cmp(&b),
            (Decimal(_) | BigInt(_) | Int(_), Decimal(_) | BigInt(_) | Int(_)) => {
                self.as_decimal().cmp(&other.as_decimal())
            }
            (List(a), List(b)) => {
                a.iter().zip(b).map(|(a, b)| a.compare(b)).find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
            }
            _ => match (self.as_f64(), other.as_f64()) {
                (Some(a), Some(b)) => compare_doubles(a, b),
                _ => self.rank().cmp(&other.rank()),
            },
        }
    }

    fn rank(&self) -> u8 {
        match self.view() {
            View::Null => 0,
            View::Bool(_) => 1,
            View::Int(_) | View::Float(_) | View::Double(_) | View::Decimal(_) | View::BigInt(_) => 2,
            View::Char(_) => 3,
            View::String(_) => 4,
            View::List(_) => 5,
            View::Map(_) | View::Row(_) | View::Function(_) | View::Opaque(_) => 6,
        }
    }
}

/// One part of a sort key. It orders as [`Value::compare`] does, or the other way round.
#[derive(Clone)]
pub struct Ranked {
    pub value: Value,
    pub descending: bool,
}

impl Ranked {
    /// A key with a part for each direction.
    #[inline]
    pub fn key<'v, K: FromIterator<Ranked>>(parts: impl IntoIterator<Item = &'v Value>, descending: &[bool]) -> K {
        parts
            .into_iter()
            .zip(descending)
            .map(|(part, &descending)| Ranked { value: part.clone(), descending })
            .collect()
    }
}

impl Ord for Ranked {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let order = self.value.compare(&other.value);
        if self.descending { order.reverse() } else { order }
    }
}

/// The comparisons that follow from a type's `Ord`.
macro_rules! compared_by_ord {
    ($name:ty) => {
        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $name {}
    };
}
pub(crate) use compared_by_ord;

compared_by_ord!(Ranked);

#[inline]
fn compare_doubles(a: f64, b: f64) -> Ordering {
    if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { a.total_cmp(&b) }
}

/// The text that Java's `toString` gives, which is what EPL's casts and concatenation produce.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.view() {
            View::Null => f.write_str("null"),
            View::Bool(truth) => write!(f, "{truth}"),
            View::Int(whole) => write!(f, "{whole}"),
            View::Float(x) => write_floating(f, x.into(), x),
            View::Double(x) => write_floating(f, x, x),
            View::Decimal(decimal) | View::BigInt(decimal) => write!(f, "{decimal}"),
            View::Char(letter) => write!(f, "{letter}"),
            View::String(text) => f.write_str(text),
            View::List(items) => write_joined(f, "[]", items.iter().map(Value::to_string)),
            View::Map(map) => write_joined(f, "{}", map.iter().map(|(key, value)| format!("{key}={value}"))),
            View::Row(row) => write_joined(f, "{}", row.cells().map(|(name, value)| format!("{name}={value}"))),
            View::Function(function) => f.write_str(function.name()),
            View::Opaque(_) => f.write_str("<state>"),
        }
    }
}

fn write_joined(f: &mut fmt::Formatter<'_>, brackets: &str, items: impl Iterator<Item = String>) -> fmt::Result {
    write!(f, "{}{}{}", &brackets[..1], items.collect::<Vec<_>>().join(", "), &brackets[1..])
}

/// `digits` is `size` at its own precision, which decides how many digits are needed.
fn write_floating(f: &mut fmt::Formatter<'_>, size: f64, digits: impl fmt::Debug + fmt::UpperExp) -> fmt::Result {
    if size.is_infinite() {
        return f.write_str(if size > 0.0 { "Infinity" } else { "-Infinity" });
    }
    if size.is_nan() || size == 0.0 || (1e-3..1e7).contains(&size.abs()) {
        return write!(f, "{digits:?}");
    }
    let text = format!("{digits:E}");
    f.write_str(&if text.contains('.') { text } else { text.replace('E', ".0E") })
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => write!(f, "{text:?}"),
            None => write!(f, "{self}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_print_as_in_java() {
        let printed = [1.0, 0.001, 1e7, 1.5e-4, -0.0, f64::NEG_INFINITY].map(|x| Value::from(x).to_string());
        assert_eq!(printed, ["1.0", "0.001", "1.0E7", "1.5E-4", "-0.0", "-Infinity"]);
        assert_eq!(Value::from(0.1f32).to_string(), "0.1");
    }

    #[test]
    fn every_nan_is_one_key_and_sorts_last() {
        let (nan, other_nan) = (Value::from(f64::NAN), Value::from(-f64::NAN));
        assert_eq!(nan, other_nan);
        assert_eq!(nan.deep_hash(), other_nan.deep_hash());
        assert_eq!(other_nan.compare(&f64::INFINITY.into()), Ordering::Greater);
    }
}
