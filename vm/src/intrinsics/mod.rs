//! The Rust functions behind what kernels do not compute inline. Each constructor gives a [`Function`](crate::Function).

pub mod operators;
pub mod structure;
