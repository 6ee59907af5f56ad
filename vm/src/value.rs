//! The 16-byte value that fills every slot.
//!
//! The first byte is a tag, and zero is null. Numbers, decimals and strings of up to 15 bytes are inline, and every
//! unused byte is zero, so that most values are equal exactly when their two words are. Anything larger is a counted
//! reference in the second word.

#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, offset_of};
use std::rc::Rc;

use rust_decimal::Decimal;

use crate::{Function, Row};

/// Maps keep their insertion order, so hash order never reaches the output.
pub type ValueMap = indexmap::IndexMap<Value, Value, foldhash::fast::RandomState>;

/// A null, number, string, list, map or row.
#[repr(C)]
pub struct Value {
    head: u64,
    bits: u64,
    /// Counts are not atomic, so a value stays on its thread.
    local: PhantomData<Rc<()>>,
}

const _: () = assert!(size_of::<Value>() == 16 && cfg!(target_endian = "little") && size_of::<usize>() == 8);

/// The tag of a number that fits one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Bool = 1,
    Byte = 2,
    Short = 3,
    Int = 4,
    Long = 5,
    Char = 6,
    Float = tag::DEEP,
    Double = tag::DEEP | 1,
}

pub(crate) mod tag {
    /// Equal values may differ in their bits: NaNs, decimals of different scale, and all that is shared.
    pub const DEEP: u8 = 0x40;
    /// The second word is a counted reference.
    pub const COUNTED: u8 = 0x80;

    pub const NULL: u8 = 0;
    /// The low four bits hold the length.
    pub const SHORT_STRING: u8 = 0x10;
    pub const DECIMAL: u8 = DEEP | 2;
    pub const BIG_INT: u8 = DEEP | 3;
    pub const SHARED: u8 = COUNTED | DEEP;
    pub const ROW: u8 = COUNTED | DEEP | 1;
}

const SHORT_STRING_MAX: usize = 15;

enum Shared {
    String(Box<str>),
    List(Vec<Value>),
    Map(ValueMap),
    Function(Function),
    Opaque(Box<dyn Any>),
}

/// A value taken apart for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Bool(bool),
    /// A byte, short, int or long.
    Int(i64),
    Float(f32),
    Double(f64),
    Decimal(Decimal),
    /// A decimal of scale zero.
    BigInt(Decimal),
    Char(char),
    String(&'a str),
    List(&'a [Value]),
    Map(&'a ValueMap),
    Row(&'a Row),
    Function(&'a Function),
    /// State that only the intrinsic which made it understands.
    Opaque(&'a dyn Any),
}

impl Value {
    pub const NULL: Value = Value::from_words(0, 0);
    pub(crate) const BITS_OFFSET: i32 = offset_of!(Value, bits) as i32;

    #[inline]
    const fn from_words(head: u64, bits: u64) -> Self {
        Self { head, bits, local: PhantomData }
    }

    /// # Safety
    /// The words must be those of a value that outlives the result.
    #[inline]
    pub(crate) unsafe fn borrow_words(head: u64, bits: u64) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self::from_words(head, bits))
    }

    #[inline]
    pub(crate) fn words(&self) -> (u64, u64) {
        (self.head, self.bits)
    }

    #[inline]
    pub(crate) fn tag(&self) -> u8 {
        self.head as u8
    }

    /// An integer, or for [`Kind::Float`] and [`Kind::Double`] the bits of an `f64`.
    #[inline]
    pub const fn number(kind: Kind, bits: i64) -> Self {
        Self::from_words(kind as u64, bits as u64)
    }

    /// An `int` whose arithmetic may have carried it past 32 bits.
    #[inline]
    pub const fn int(value: i64) -> Self {
        Self::number(Kind::Int, value)
    }

    pub fn big_int(value: Decimal) -> Self {
        Self::pack_decimal(tag::BIG_INT, value.trunc().normalize())
    }

    pub fn opaque(state: impl Any) -> Self {
        Self::share(Shared::Opaque(Box::new(state)))
    }

    fn share(shared: Shared) -> Self {
        Self::from_words(tag::SHARED.into(), Rc::into_raw(Rc::new(shared)).expose_provenance() as u64)
    }

    /// A decimal's first two bytes are always zero, which leaves room for the tag.
    fn pack_decimal(tag: u8, value: Decimal) -> Self {
        let packed = u128::from_le_bytes(value.serialize());
        Self::from_words(packed as u64 | u64::from(tag), (packed >> 64) as u64)
    }

    fn unpack_decimal(&self) -> Decimal {
        Decimal::deserialize((u128::from(self.bits) << 64 | u128::from(self.head & !0xff)).to_le_bytes())
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.tag() == tag::NULL
    }

    /// Whether it is equal only to values with the same bits, as integers and short strings are.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.tag() & tag::DEEP == 0
    }

    /// What a plain value hashes as.
    #[inline(always)]
    pub fn bit_pattern(&self) -> u128 {
        u128::from(self.bits) << 64 | u128::from(self.head)
    }

    #[inline]
    pub fn has_bits_of(&self, other: &Value) -> bool {
        self.words() == other.words()
    }

    #[inline]
    pub fn kind(&self) -> Option<Kind> {
        use Kind::*;
        [Bool, Byte, Short, Int, Long, Char, Float, Double].into_iter().find(|kind| *kind as u8 == self.tag())
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        const BOOL: u8 = Kind::Bool as u8;
        const BYTE: u8 = Kind::Byte as u8;
        const LONG: u8 = Kind::Long as u8;
        const CHAR: u8 = Kind::Char as u8;
        const FLOAT: u8 = Kind::Float as u8;
        const DOUBLE: u8 = Kind::Double as u8;
        match self.tag() {
            tag::NULL => View::Null,
            BOOL => View::Bool(self.bits != 0),
            BYTE..=LONG => View::Int(self.bits as i64),
            CHAR => View::Char(char::from_u32(self.bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER)),
            FLOAT => View::Float(f64::from_bits(self.bits) as f32),
            DOUBLE => View::Double(f64::from_bits(self.bits)),
            tag::DECIMAL => View::Decimal(self.unpack_decimal()),
            tag::BIG_INT => View::BigInt(self.unpack_decimal()),
            _ if let Some(row) = self.as_row() => View::Row(row),
            _ => match self.as_shared() {
                Some(Shared::List(items)) => View::List(items),
                Some(Shared::Map(map)) => View::Map(map),
                Some(Shared::Function(function)) => View::Function(function),
                Some(Shared::Opaque(state)) => View::Opaque(state.as_ref()),
                Some(Shared::String(_)) | None => self.as_str().map_or(View::Null, View::String),
            },
        }
    }

    #[inline(always)]
    fn shared(&self) -> *const Shared {
        std::ptr::with_exposed_provenance(self.bits as usize)
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        (self.tag() == Kind::Bool as u8).then_some(self.bits != 0)
    }

    /// A byte, short, int or long.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        (Kind::Byte as u8..=Kind::Long as u8).contains(&self.tag()).then_some(self.bits as i64)
    }

    /// Any number, as the nearest double.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        if self.tag() & !1 == Kind::Float as u8 {
            Some(f64::from_bits(self.bits))
        } else if self.tag() & !1 == tag::DECIMAL {
            Some(self.decimal_as_f64())
        } else {
            self.as_i64().map(|whole| whole as f64)
        }
    }

    /// Through text, which unlike the library's own conversion is correctly rounded.
    #[cold]
    fn decimal_as_f64(&self) -> f64 {
        self.unpack_decimal().to_string().parse().unwrap_or(f64::NAN)
    }

    /// Any finite number that a decimal can hold; a double becomes the decimal that prints as it does.
    pub fn as_decimal(&self) -> Option<Decimal> {
        match self.view() {
            View::Decimal(decimal) | View::BigInt(decimal) => Some(decimal),
            View::Int(whole) => Some(whole.into()),
            View::Float(_) | View::Double(_) => {
                let text = self.as_f64()?.to_string();
                if text.contains('.') { text } else { text + ".0" }.parse().ok()
            }
            _ => None,
        }
    }

    #[inline(always)]
    pub fn as_str(&self) -> Option<&str> {
        if self.tag() & 0xf0 != tag::SHORT_STRING {
            return if let Shared::String(text) = self.as_shared()? { Some(text) } else { None };
        }
        // SAFETY: `From<&str>` put that many bytes of UTF-8 after the tag.
        Some(unsafe {
            let text = (&raw const *self).cast::<u8>().add(1);
            str::from_utf8_unchecked(std::slice::from_raw_parts(text, usize::from(self.tag() & 0x0f)))
        })
    }

    #[inline(always)]
    pub fn as_row(&self) -> Option<&Row> {
        // SAFETY: `Row` is a transparent pointer, which `From<Row>` stored in `bits` along with its count.
        (self.tag() == tag::ROW).then(|| unsafe { &*(&raw const self.bits).cast::<Row>() })
    }

    #[inline(always)]
    fn as_shared(&self) -> Option<&Shared> {
        // SAFETY: `share` made the pointer, and this value holds one of its counts.
        (self.tag() == tag::SHARED).then(|| unsafe { &*self.shared() })
    }

    #[inline]
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Shared::List(items) = self.as_shared()? { Some(items) } else { None }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&ValueMap> {
        if let Shared::Map(map) = self.as_shared()? { Some(map) } else { None }
    }

    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        if let Shared::Function(function) = self.as_shared()? { Some(function) } else { None }
    }

    #[inline]
    pub fn as_opaque<T: Any>(&self) -> Option<&T> {
        if let Shared::Opaque(state) = self.as_shared()? { state.downcast_ref() } else { None }
    }

    #[inline]
    fn is_counted(&self) -> bool {
        self.tag() & tag::COUNTED != 0
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        if self.is_counted() {
            match self.as_row() {
                Some(row) => std::mem::forget(row.clone()),
                // SAFETY: a counted value that is no row came from `share`, and is alive.
                None => unsafe { Rc::increment_strong_count(self.shared()) },
            }
        }
        Self::from_words(self.head, self.bits)
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn release(tag: u8, address: usize) {
            // SAFETY: the value being dropped owns one count of what the tag names.
            unsafe {
                match tag {
                    tag::ROW => drop(Row::from_address(address)),
                    _ => Rc::decrement_strong_count(std::ptr::with_exposed_provenance::<Shared>(address)),
                }
            }
        }
        if self.is_counted() {
            release(self.tag(), self.bits as usize);
        }
    }
}

impl Default for Value {
    #[inline]
    fn default() -> Self {
        Self::NULL
    }
}

macro_rules! from_integer {
    ($($source:ty => $kind:ident),*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::number(Kind::$kind, value as i64)
            }
        }
    )*};
}

from_integer!(bool => Bool, i8 => Byte, i16 => Short, i32 => Int, i64 => Long, char => Char);

impl From<f32> for Value {
    #[inline]
    fn from(value: f32) -> Self {
        Self::number(Kind::Float, f64::from(value).to_bits() as i64)
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(value: f64) -> Self {
        Self::number(Kind::Double, value.to_bits() as i64)
    }
}

impl From<Decimal> for Value {
    fn from(value: Decimal) -> Self {
        Self::pack_decimal(tag::DECIMAL, value)
    }
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Self {
        if text.len() > SHORT_STRING_MAX {
            return Self::share(Shared::String(text.into()));
        }
        let packed = little_endian(text.as_bytes()) << 8 | u128::from(tag::SHORT_STRING | text.len() as u8);
        Self::from_words(packed as u64, (packed >> 64) as u64)
    }
}

/// Up to 16 bytes as a number. Two overlapping loads avoid a `memcpy` call and the stalled read that follows it.
#[inline]
fn little_endian(bytes: &[u8]) -> u128 {
    let length = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*first)) | u128::from(u64::from_le_bytes(*last)) << (8 * (length - 8))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))).into()
    } else {
        bytes.iter().rev().fold(0u32, |packed, byte| packed << 8 | u32::from(*byte)).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        if text.len() > SHORT_STRING_MAX { Self::share(Shared::String(text.into())) } else { text.as_str().into() }
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::share(Shared::List(items))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl From<ValueMap> for Value {
    fn from(map: ValueMap) -> Self {
        Self::share(Shared::Map(map))
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Self {
        Self::share(Shared::Function(function))
    }
}

impl From<Row> for Value {
    #[inline]
    fn from(row: Row) -> Self {
        Self::from_words(tag::ROW.into(), row.into_address() as u64)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn strings_of_any_length_come_back(text in "\\PC{0,20}") {
            let value = Value::from(text.as_str());
            prop_assert_eq!(value.as_str(), Some(text.as_str()));
            prop_assert_eq!(value.clone(), Value::from(text));
        }

        #[test]
        fn decimals_keep_digits_and_scale(mantissa: i64, scale in 0u32..=28) {
            let decimal = Decimal::new(mantissa, scale);
            prop_assert_eq!(Value::from(decimal).as_decimal().unwrap().to_string(), decimal.to_string());
        }
    }
}
