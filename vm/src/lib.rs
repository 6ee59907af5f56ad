//! Values and rows, the bytecode that computes on them, and the two back ends that run it.
//!
//! This crate knows nothing of EPL text, windows or clocks. It holds all of the engine's `unsafe` code, in `value`,
//! `row`, `cache` and `jit`, behind an API that safe code cannot misuse.

pub mod accumulators;
pub mod bytecode;
mod cache;
mod coerce;
mod exact;
mod extent;
mod fault;
mod frame;
mod function;
mod interpreter;
pub mod intrinsics;
mod jit;
mod kernel;
mod order;
mod period;
mod row;
mod state;
mod types;
mod value;

pub use cache::prefetch;
pub use exact::{ExactSum, Pair};
pub use extent::Extent;
pub use fault::Fault;
pub use frame::{Frame, Host, NoHost};
pub use function::Function;
pub use kernel::{Backend, Kernel, Kernels, LinkError};
pub use order::Ranked;
pub use period::Period;
pub use row::{COLUMNS_MAX, Row};
pub use rust_decimal::Decimal;
pub use state::{Accumulator, AccumulatorFactory, State, StateLayout};
pub use types::{Column, RowType, Type};
pub use value::{Kind, Value, ValueMap, View};
