//! The Rust functions behind what kernels do not compute inline. Each constructor gives a
//! [`Function`](crate::Function).

pub mod calendar;
pub mod cast;
pub mod date_format;
pub mod enumeration;
pub mod java;
pub mod matching;
pub mod operators;
pub mod structure;
