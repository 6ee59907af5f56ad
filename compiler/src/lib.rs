//! Compiles EPL to plans whose kernels are bytecode.

pub mod diagnostic;
pub mod syntax;
