//! How large something nested is when it is written out, with each shared part counted wherever it occurs.

use crate::{Fault, Value, View};

/// The longest string that a statement can make, in bytes.
const STRING_BYTES_MAX: usize = 64 << 20;
/// The most items that a statement can put in one value, with those of the values within it.
const VALUE_PARTS_MAX: usize = 1 << 24;
/// Comparing, printing and freeing a value recurse this deep.
const VALUE_DEPTH_MAX: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// Itself and all that is within it. The count saturates.
    pub parts: usize,
    /// Zero if nothing is within it.
    pub depth: usize,
}

impl Extent {
    /// Of what has these directly within it.
    pub fn around(within: impl IntoIterator<Item = Extent>) -> Extent {
        within.into_iter().fold(Extent { parts: 1, depth: 0 }, Extent::holding)
    }

    fn holding(self, part: Extent) -> Extent {
        Extent { parts: self.parts.saturating_add(part.parts), depth: self.depth.max(part.depth + 1) }
    }
}

impl Value {
    /// A string counts as many parts as would take its room. Counting stops soon after `enough`.
    pub fn extent(&self, enough: usize) -> Extent {
        let around = |within: &mut dyn Iterator<Item = &Value>| {
            let mut whole = Extent::around([]);
            while let Some(part) = within.next().filter(|_| whole.parts <= enough) {
                whole = whole.holding(part.extent(enough - whole.parts));
            }
            whole
        };
        match self.view() {
            View::String(text) => Extent { parts: 1 + text.len() / size_of::<Value>(), depth: 0 },
            View::List(items) => around(&mut items.iter()),
            View::Map(map) => around(&mut map.iter().flat_map(|(key, value)| [key, value])),
            View::Row(row) => around(&mut row.original().values().iter()),
            _ => Extent::around([]),
        }
    }

    /// Refuses a value that nests too deep, or that is too large when it is written out.
    pub fn check_extent(&self) -> Result<(), Fault> {
        let Extent { parts, depth } = self.extent(VALUE_PARTS_MAX);
        if depth > VALUE_DEPTH_MAX {
            return Err(Fault::new(format!("a value nests at most {VALUE_DEPTH_MAX} levels deep")));
        }
        if depth > 0 { check_parts(parts) } else { Ok(()) }
    }
}

pub(crate) fn check_parts(parts: usize) -> Result<(), Fault> {
    if parts > VALUE_PARTS_MAX {
        return Err(Fault::new(format!("a value has at most {VALUE_PARTS_MAX} items")));
    }
    Ok(())
}

/// Refuses to make a string of this many bytes, if that is too many.
pub(crate) fn check_string(bytes: usize) -> Result<(), Fault> {
    if bytes > STRING_BYTES_MAX {
        return Err(Fault::new(format!("a string has at most {} MiB", STRING_BYTES_MAX >> 20)));
    }
    Ok(())
}
