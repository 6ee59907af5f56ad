//! Patterns.

pub struct Pattern {}
