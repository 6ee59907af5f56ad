//! The containers that operators keep their state in.

mod index;
mod key_table;
mod lists;
mod ordered;
mod row_set;

pub(crate) use index::{keys_of, position_of, with_shared_key};
pub(crate) use key_table::{KeyTable, OwnedKey, Probe};
pub(crate) use lists::{List, Lists};
pub(crate) use ordered::Ordered;
pub(crate) use row_set::{IndexHandle, RowSet};
