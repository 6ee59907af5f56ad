//! Output control.

pub struct Output {}
