//! The leaves of a pattern: filters and timers. Directly under `every`, a filter or a schedule stays for its next
//! match, as does a schedule that is the whole pattern.

use tickweir_compiler::plan::{Cron, PatternFilter, PatternOperator, Scalar};
use tickweir_vm::{Fault, Period, Row, Value};

use super::run::{Operand, Run};
use super::states::{Memory, StateId};
use crate::cron;
use crate::dispatch::TimerId;

/// The instants from `first` to `last` that are a whole number of periods from `anchor`.
pub(super) struct Timetable {
    anchor: i64,
    period: Period,
    first: i64,
    last: i64,
    /// Set for the next of them.
    pub timer: Option<TimerId>,
}

impl Timetable {
    fn new(schedule: &Value, now: i64) -> Option<Self> {
        let [repetitions, date, period] = schedule.as_list()? else { return None };
        let (repetitions, date) = (repetitions.as_i64(), date.as_i64());
        let (anchor, period) = (date.unwrap_or(now), Period::from_value(period).unwrap_or_default());
        // Only a repeating schedule is due at its date itself.
        let skipped = i64::from(repetitions.and(date).is_none());
        let last = match repetitions.unwrap_or(1) {
            ..-1 | 0 => i64::MIN,
            _ if !period.is_positive() => anchor,
            -1 => i64::MAX,
            count => period.times(count - 1 + skipped).after(anchor),
        };
        Some(Self { anchor, period, first: period.times(skipped).after(anchor), last, timer: None })
    }

    fn next_after(&self, now: i64) -> Option<i64> {
        let next = if now < self.first { self.first } else { self.period.next_boundary(self.anchor, now) };
        (now < next && next <= self.last).then_some(next)
    }
}

impl Run<'_> {
    #[inline]
    pub(super) fn start_filter(&mut self, id: StateId, filter: &PatternFilter) {
        let handle = self.cx.add_restless_filter(&filter.filter, Some(&self.states[id].so_far), self.port_of(id));
        self.states[id].memory = Memory::Filter(handle);
    }

    #[inline]
    pub(super) fn event_arrived(&mut self, id: StateId, event: Row) {
        if !self.states.is_live(id) {
            return;
        }
        let node = self.node(id);
        let PatternOperator::Filter(filter) = &node.operator else { unreachable!("only filters take events") };
        let tagged = match &filter.contained {
            Some(contained) => self.cx.evaluate(contained, Some(&event), self.states[id].so_far.values()),
            None => event.into(),
        };
        if filter.contained.is_some() && tagged.as_list().is_none_or(|events| events.is_empty() && !filter.takes_empty)
        {
            return;
        }
        let (parent, ended) = (self.states.parent(id), !self.is_under_every(id));
        // Ending first often leaves the row unshared, and then it need not be copied.
        let mut found = if ended { self.end(id) } else { self.states[id].so_far.clone() };
        if let Some(slot) = filter.tag {
            found.make_mut()[slot] = tagged;
        }
        self.offer(parent, Operand { state: id, node, ended }, found);
    }

    pub(super) fn start_interval(&mut self, id: StateId, period: &Scalar) {
        let now = self.cx.now();
        match self.cx.period(period, self.states[id].so_far.values()).map(|period| period.after(now)) {
            Some(due) if due > now => self.wait_until(id, due),
            Some(_) => self.timer_fired(id),
            None => self.failed(id),
        }
    }

    pub(super) fn start_crontab(&mut self, id: StateId, cron: &Cron) {
        if let Some(due) = cron::next_after(self.cx, cron, self.states[id].so_far.values(), self.cx.now()) {
            self.wait_until(id, due);
        }
    }

    fn wait_until(&mut self, id: StateId, due: i64) {
        self.states[id].memory = Memory::Timer(self.cx.schedule_recurring(due, self.port_of(id)));
    }

    pub(super) fn start_schedule(&mut self, id: StateId, schedule: &Scalar) {
        let now = self.cx.now();
        let Some(mut timetable) = Timetable::new(&self.cx.scalar(schedule, self.states[id].so_far.values()), now)
        else {
            self.cx.fail(Fault::new("a schedule has no value"));
            return self.failed(id);
        };
        match timetable.next_after(now) {
            Some(due) => {
                timetable.timer = Some(self.cx.schedule_recurring(due, self.port_of(id)));
                self.states[id].memory = Memory::Schedule(Box::new(timetable));
            }
            None => self.failed(id),
        }
    }

    pub(super) fn timer_fired(&mut self, id: StateId) {
        let (port, so_far) = (self.port_of(id), self.states[id].so_far.clone());
        let stays = self.is_under_every(id) || self.states.root == Some(id);
        match &mut self.states[id].memory {
            Memory::Within { .. } => self.failed(id),
            Memory::Schedule(timetable) if stays => {
                let next = timetable.next_after(self.cx.now());
                timetable.timer = next.map(|due| self.cx.schedule_recurring(due, port));
                self.matched(id, so_far, false);
                if next.is_none() && self.states.is_live(id) {
                    self.failed(id);
                }
            }
            _ => self.matched(id, so_far, true),
        }
    }

    #[inline]
    fn is_under_every(&self, id: StateId) -> bool {
        self.states.parent(id).is_some_and(|parent| matches!(self.states[parent].memory, Memory::Every { .. }))
    }
}
