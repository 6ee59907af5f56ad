//! The containers that operators keep their state in.

mod key_table;
mod lists;
mod row_set;

pub(crate) use key_table::{KeyTable, OwnedKey, Probe};
pub(crate) use lists::{List, Lists};
pub(crate) use row_set::{Ordered, RowSet, keys_of, with_shared_key};
