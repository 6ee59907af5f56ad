//! `match_recognize`.

pub struct Recognize {}
