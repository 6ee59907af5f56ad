//! Events from files, and results to files. This crate uses only the engine's public API.

pub mod input;
pub mod json;
pub mod output;
pub mod time;
