//! Keys of values, as they are looked up.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::RandomState;
use smallvec::SmallVec;
use tickweir_vm::Value;

pub(crate) type OwnedKey = SmallVec<[Value; 1]>;

/// A key that is looked up where it lies, without being copied.
#[derive(Clone, Copy)]
pub(crate) enum Probe<'a> {
    Values(&'a [Value]),
    /// These slots of a row.
    Columns(&'a [Value], &'a [u32]),
}

impl<'a> Probe<'a> {
    #[inline(always)]
    pub fn of_columns(row: &'a [Value], slots: &'a [u32]) -> Self {
        match slots {
            [only] => Probe::Values(std::slice::from_ref(&row[*only as usize])),
            _ => Probe::Columns(row, slots),
        }
    }

    /// A slow path takes a probe in these parts, which fit registers, so that its caller need not build one in memory.
    #[inline(always)]
    pub fn from_parts(values: &'a [Value], slots: Option<&'a [u32]>) -> Self {
        slots.map_or(Probe::Values(values), |slots| Probe::Columns(values, slots))
    }

    pub fn to_owned(self) -> OwnedKey {
        (0..self.width()).map(|part| self.part(part).clone()).collect()
    }

    #[inline(always)]
    pub fn width(self) -> usize {
        match self {
            Probe::Values(values) => values.len(),
            Probe::Columns(_, slots) => slots.len(),
        }
    }

    #[inline(always)]
    pub fn part(self, part: usize) -> &'a Value {
        match self {
            Probe::Values(values) => &values[part],
            Probe::Columns(row, slots) => &row[slots[part] as usize],
        }
    }

    #[inline(always)]
    pub fn hash(self, seed: &RandomState) -> u64 {
        let mut hasher = seed.build_hasher();
        match self {
            Probe::Values(values) => values.iter().for_each(|value| value.hash(&mut hasher)),
            Probe::Columns(row, slots) => slots.iter().for_each(|slot| row[*slot as usize].hash(&mut hasher)),
        }
        hasher.finish()
    }

    /// As `hash`, for a key of one value that [is plain](Value::is_plain); meaningless for any other.
    #[inline(always)]
    pub fn hash_plain(only: &Value, seed: &RandomState) -> u64 {
        seed.hash_one(only.bit_pattern())
    }

    #[inline(always)]
    pub fn is(self, key: &[Value]) -> bool {
        match self {
            Probe::Values(values) => values == key,
            Probe::Columns(row, slots) => slots.iter().zip(key).all(|(slot, value)| row[*slot as usize] == *value),
        }
    }
}
