//! When results are due: `every`, `at`, `when` and `when terminated`.

use tickweir_compiler::plan::{Every, Output, Scalar, Schedule, When};
use tickweir_vm::{Frame, Kernel, Period, Value};

use crate::cron;
use crate::dispatch::TimerId;
use crate::input::Delta;
use crate::instance::{Cx, Port, Signal};

#[derive(Default)]
pub(super) struct Pacer {
    tally: Tally,
    timer: Option<TimerId>,
    /// When the clock started. Intervals are counted from here.
    origin: Option<i64>,
    /// The period that the timer was set by.
    period: Period,
    /// Its numbers among the consumers of the variables that `when` reads.
    subscriptions: Vec<u64>,
    /// The assignments that follow the results now due.
    owed: Option<Kernel>,
    interval_ends: bool,
}

/// The rows since the last output, and in all.
#[derive(Default)]
pub(super) struct Tally {
    entering: i64,
    leaving: i64,
    entering_total: i64,
    leaving_total: i64,
    pub last_output: i64,
    /// The last number of events that was not null.
    rate: Option<i64>,
}

impl Tally {
    pub fn add(&mut self, entering: usize, leaving: usize) {
        self.entering += entering as i64;
        self.leaving += leaving as i64;
        self.entering_total += entering as i64;
        self.leaving_total += leaving as i64;
    }

    pub fn restart(&mut self, now: i64) {
        (self.entering, self.leaving, self.last_output) = (0, 0, now);
    }

    /// Entering and leaving rows are counted apart.
    pub fn reaches(&mut self, cx: Cx<'_>, rate: &Scalar) -> bool {
        self.rate = cx.scalar(rate, &[]).as_i64().or(self.rate);
        self.rate.is_none_or(|rate| self.entering.max(self.leaving) >= rate)
    }

    /// Whether a kernel of a [`When`] passes, if there is one.
    pub fn run(&self, cx: Cx<'_>, kernel: Option<&Kernel>) -> bool {
        let properties: [_; When::PROPERTIES.len()] =
            [self.entering, self.leaving, self.entering_total, self.leaving_total, self.last_output].map(Value::from);
        kernel.is_none_or(|kernel| cx.run(kernel, &mut Frame { other: &properties, ..cx.frame() }))
    }
}

/// Each method that returns a `bool` says whether results are due.
impl Pacer {
    pub fn start(&mut self, cx: Cx<'_>, output: &Output, starts_clock: bool) {
        self.tally.restart(cx.now());
        self.subscribe(cx, output);
        if starts_clock {
            self.set_timer(cx, output);
        }
    }

    pub fn stop(&mut self, cx: Cx<'_>, output: &Output) {
        self.timer.take().inspect(|timer| cx.cancel(*timer));
        self.unsubscribe(cx, output);
    }

    pub fn count(&mut self, cx: Cx<'_>, output: &Output, delta: &Delta) -> bool {
        self.tally.add(delta.entering.len(), delta.leaving.len());
        self.interval_ends = match &output.schedule {
            None => false,
            Some(Schedule::Every(Every::Events(rate))) => self.tally.reaches(cx, rate),
            Some(Schedule::When(when)) => self.check(cx, when),
            Some(Schedule::Every(Every::Period(period @ Scalar::Computed(_)))) if self.origin.is_some() => {
                if cx.period(period, &[]).is_some_and(|period| period != self.period) {
                    self.set_timer(cx, output);
                }
                false
            }
            Some(Schedule::Every(Every::Period(_)) | Schedule::At(_)) => {
                if self.origin.is_none() {
                    self.set_timer(cx, output);
                }
                false
            }
        };
        self.interval_ends
    }

    pub fn signal(&mut self, cx: Cx<'_>, output: &Output, signal: Signal<'_>) -> bool {
        if let Signal::Timer = signal {
            self.interval_ends = true;
            self.set_timer(cx, output);
            return true;
        }
        // A variable has changed. The results come with the next step of the clock.
        if let (Some(Schedule::When(when)), None) = (&output.schedule, self.timer)
            && self.check(cx, when)
        {
            self.timer = Some(cx.schedule(cx.now(), Port::own(0)));
        }
        false
    }

    pub fn terminate(&mut self, cx: Cx<'_>, output: &Output) -> bool {
        let Some(when) = &output.terminated else { return false };
        self.owed = when.then.clone();
        self.tally.run(cx, when.condition.as_ref())
    }

    /// Follows each of the calls above, once the results that it made due have been computed.
    #[inline]
    pub fn conclude(&mut self, cx: Cx<'_>, output: &Output) {
        if let Some(assignments) = self.owed.take() {
            // Its own assignments must not set it off again.
            self.unsubscribe(cx, output);
            self.tally.run(cx, Some(&assignments));
            self.subscribe(cx, output);
        }
        if std::mem::take(&mut self.interval_ends) {
            self.tally.restart(cx.now());
        }
    }

    fn set_timer(&mut self, cx: Cx<'_>, output: &Output) {
        let origin = *self.origin.get_or_insert(cx.now());
        let next = match &output.schedule {
            Some(Schedule::Every(Every::Period(period))) => {
                self.period = cx.period(period, &[]).unwrap_or(self.period);
                self.period.is_positive().then(|| self.period.next_boundary(origin, cx.now()))
            }
            Some(Schedule::At(crontab)) => cron::next_after(cx, crontab, &[], cx.now()),
            _ => None,
        };
        self.timer.take().inspect(|timer| cx.cancel(*timer));
        self.timer = next.map(|time| cx.schedule_recurring(time, Port::own(0)));
    }

    fn check(&mut self, cx: Cx<'_>, when: &When) -> bool {
        let holds = self.tally.run(cx, when.condition.as_ref());
        self.owed = when.then.clone().filter(|_| holds);
        holds
    }

    fn subscribe(&mut self, cx: Cx<'_>, output: &Output) {
        let subscribe = |variable: &_| cx.variable(*variable).consumers.add(cx, Port::own(0));
        self.subscriptions.extend(output.watched().iter().map(subscribe));
    }

    fn unsubscribe(&mut self, cx: Cx<'_>, output: &Output) {
        for (variable, serial) in output.watched().iter().zip(self.subscriptions.drain(..)) {
            cx.variable(*variable).consumers.remove(serial);
        }
    }
}
