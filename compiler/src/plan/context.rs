//! Contexts.

/// What statements in a context need to know of it.
pub struct ContextShape {}

pub struct Context {}
