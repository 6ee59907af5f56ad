//! When idle groups are dropped, under the hint `reclaim_group_aged`. `group by` and `#groupwin` share this.

use tickweir_compiler::plan::Reclaim;

use crate::instance::Cx;

#[derive(Default)]
pub(crate) struct Sweeps {
    next: Option<i64>,
}

impl Sweeps {
    /// If a sweep is due, the time before which a group must last have been used for it to go.
    #[inline]
    pub fn due(&mut self, cx: Cx<'_>, plan: Option<&Reclaim>) -> Option<i64> {
        let plan = plan.filter(|_| self.next.is_none_or(|next| next <= cx.now()))?;
        let millis = |seconds| {
            let seconds = cx.scalar(seconds, &[]).as_f64().filter(|seconds| *seconds > 0.0)?;
            Some((seconds * 1000.0).round() as i64)
        };
        let (age, every) = millis(&plan.age).zip(millis(&plan.every))?;
        self.next = Some(cx.now().saturating_add(every));
        Some(cx.now().saturating_sub(age))
    }
}
