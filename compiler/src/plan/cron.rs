//! Crontabs.

pub struct Cron {}
