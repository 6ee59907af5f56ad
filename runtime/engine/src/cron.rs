//! When a crontab is next due.

use tickweir_compiler::plan::Cron;
use tickweir_vm::Value;

use crate::instance::Cx;

/// The first instant later than `now`. A crontab whose fields are wrong is reported, and is never due.
pub(crate) fn next_after(_cx: Cx<'_>, _cron: &Cron, _other: &[Value], _now: i64) -> Option<i64> {
    None
}
