//! The containers that operators keep their state in.

mod index;
mod intervals;
mod key_table;
mod lists;
mod numbers;
mod ordered;
mod primary_key;
mod probe;
mod ranges;
mod row_set;

pub(crate) use index::{coordinate_of, keys_of, stored_coordinate_of, with_shared_key};
pub(crate) use intervals::Intervals;
pub(crate) use key_table::KeyTable;
pub(crate) use lists::{List, Lists};
pub(crate) use ordered::{Interval, Ordered};
pub(crate) use probe::{OwnedKey, Probe};
pub(crate) use ranges::Ranges;
pub(crate) use row_set::{IndexHandle, RowSet};
