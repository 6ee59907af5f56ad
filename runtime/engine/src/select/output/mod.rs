//! Output control. A [`Pacer`] says when results are due, and a mode says which.

mod first;
mod held;
mod pacer;

use std::rc::Rc;

use tickweir_compiler::plan::{Every, Output, OutputMode, Query, Schedule, Selector};

use self::first::{FirstOfGroups, Gate};
use self::held::Holder;
use self::pacer::Pacer;
use super::outcomes::Outcomes;
use super::processor::Pass;
use super::results::Side;
use crate::input::{Delta, Updates};
use crate::instance::{Cx, Signal};

/// What a statement must give now. If it is `forced`, listeners are called even if there are no results.
#[must_use]
pub(super) enum Due {
    Nothing,
    /// Those that were handed to it.
    Outcomes {
        forced: bool,
    },
    Snapshot {
        forced: bool,
    },
}

/// What output control remembers of a group.
#[derive(Default)]
pub(super) enum Claim {
    #[default]
    None,
    /// It has changed since the last output; this is its position among those that have.
    Changed(u32),
    /// `output all` lists it every time.
    Listed,
    Gated(Box<Gate>),
}

impl Claim {
    pub fn awaits_output(&self) -> bool {
        matches!(self, Claim::Changed(_))
    }
}

pub(super) struct Throttle {
    query: Rc<Query>,
    mode: Mode,
    pacer: Pacer,
    quiet: Quiet,
    /// The rows of the current delta that pass `where`.
    admitted: Delta,
}

enum Mode {
    /// Under a bare `after`.
    Direct,
    /// The deltas wait as they are if results are deferred.
    Held(Box<dyn Holder>, Updates),
    First {
        given: bool,
    },
    FirstOfGroups(FirstOfGroups),
    Snapshot,
}

/// What is left of `after`.
enum Quiet {
    Until(i64),
    Rows(i64),
    Over,
}

impl Quiet {
    fn is_over(&mut self, now: i64, rows: usize) -> bool {
        match self {
            Quiet::Until(end) if now < *end => return false,
            Quiet::Rows(left) if rows as i64 <= *left => {
                *left -= rows as i64;
                return false;
            }
            _ => *self = Quiet::Over,
        }
        true
    }
}

fn output_of(query: &Query) -> &Output {
    query.output.as_ref().expect("a throttle is made for an `output` clause")
}

impl Throttle {
    pub fn new(query: &Rc<Query>, output: &Output) -> Self {
        let mode = match output.mode {
            _ if output.holds_nothing() => Mode::Direct,
            OutputMode::First if query.results.is_grouped() => Mode::FirstOfGroups(FirstOfGroups::default()),
            OutputMode::First => Mode::First { given: false },
            OutputMode::Snapshot => Mode::Snapshot,
            _ => Mode::Held(held::holder(&query.results, output), Updates::default()),
        };
        Self { query: query.clone(), mode, pacer: Pacer::default(), quiet: Quiet::Over, admitted: Delta::default() }
    }

    pub fn start(&mut self, cx: Cx<'_>) {
        let output = output_of(&self.query);
        self.quiet = match &output.after {
            Some(Every::Period(period)) => cx.period(period, &[]).map(|period| Quiet::Until(period.after(cx.now()))),
            Some(Every::Events(count)) => cx.scalar(count, &[]).as_i64().map(Quiet::Rows),
            None => None,
        }
        .unwrap_or(Quiet::Over);
        if !matches!(self.mode, Mode::FirstOfGroups(_)) {
            // The first row starts the clock, but none will ever come from a table.
            self.pacer.start(cx, output, !self.query.source.is_pushed());
        }
    }

    pub fn stop(&mut self, cx: Cx<'_>) {
        self.pacer.stop(cx, output_of(&self.query));
    }

    /// Whether it is time to `flush`.
    pub fn signal(&mut self, cx: Cx<'_>, signal: Signal<'_>) -> bool {
        self.pacer.signal(cx, output_of(&self.query), signal)
    }

    /// Whether it is time to `flush`.
    pub fn terminate(&mut self, cx: Cx<'_>) -> bool {
        self.pacer.terminate(cx, output_of(&self.query))
    }

    /// Follows `signal`, `terminate` and `take`, once what was due has been computed.
    pub fn conclude(&mut self, cx: Cx<'_>) {
        self.pacer.conclude(cx, output_of(&self.query));
    }

    pub fn take(&mut self, mut pass: Pass<'_>, delta: &Delta, out: &mut Outcomes) -> Due {
        if pass.plan.filter.is_none() {
            return self.take_admitted(pass, delta, out);
        }
        let mut admitted = std::mem::take(&mut self.admitted);
        // Where the processor remembers which rows entered, `where` is not asked again when they leave.
        let aggregation = pass.plan.aggregation.as_ref();
        let remembered = aggregation.is_some_and(|aggregation| aggregation.saved.is_some());
        admitted.entering.extend(delta.entering.iter().filter(|row| pass.admits(row)).cloned());
        admitted.leaving.extend(delta.leaving.iter().filter(|row| remembered || pass.admits(row)).cloned());
        pass.filtered = true;
        let due = if admitted.is_empty() { Due::Nothing } else { self.take_admitted(pass, &admitted, out) };
        admitted.clear();
        self.admitted = admitted;
        due
    }

    fn take_admitted(&mut self, mut pass: Pass<'_>, delta: &Delta, out: &mut Outcomes) -> Due {
        let (cx, output) = (pass.cx, output_of(&self.query));
        let mut is_open = |rows: usize| self.quiet.is_over(cx.now(), rows);
        let rows = delta.entering.len();
        let is_open = match &mut self.mode {
            Mode::Direct => {
                pass.process(delta, out);
                if !is_open(out.entering.len()) {
                    out.clear();
                    return Due::Nothing;
                }
                return Due::Outcomes { forced: delta.is_empty() };
            }
            Mode::FirstOfGroups(first) => {
                first.take(&mut pass, output, delta, is_open(rows), out);
                return Due::Outcomes { forced: false };
            }
            Mode::First { .. } if !is_open(rows) => {
                pass.absorb(delta);
                return Due::Nothing;
            }
            Mode::First { given } => {
                if *given {
                    pass.absorb(delta);
                } else {
                    pass.process(delta, out);
                    *given = is_seen(&self.query, out);
                }
                if *given && self.pacer.count(cx, output, delta) {
                    *given = false;
                }
                return Due::Outcomes { forced: false };
            }
            Mode::Snapshot => {
                pass.absorb(delta);
                is_open(rows)
            }
            Mode::Held(holder, waiting) => {
                let (is_open, is_plain) = (is_open(rows), pass.plan.aggregation.is_none());
                // As in Esper, `after` drops plain rows, but only delays the results of aggregates.
                match output.deferred {
                    _ if !is_open && is_plain && output.batched => {}
                    true if output.mode == OutputMode::Last && !output.has_having && is_plain => {
                        keep_last(waiting, delta)
                    }
                    true => waiting.post().append(delta),
                    false => holder.take(&mut pass, delta, out),
                }
                is_open
            }
        };
        if is_open && self.pacer.count(cx, output, delta) {
            let is_counted = matches!(output.schedule, Some(Schedule::Every(Every::Events(_))));
            return self.flush(pass, out, !is_counted);
        }
        Due::Nothing
    }

    /// Ends an interval. `out` has gathered results since the last one ended.
    pub fn flush(&mut self, mut pass: Pass<'_>, out: &mut Outcomes, forced: bool) -> Due {
        pass.filtered = true;
        let due = match &mut self.mode {
            Mode::Direct | Mode::FirstOfGroups(_) => Due::Nothing,
            Mode::First { given } => {
                *given = false;
                Due::Nothing
            }
            Mode::Snapshot => Due::Snapshot { forced },
            Mode::Held(holder, waiting) => {
                waiting.posted().iter().for_each(|delta| holder.take(&mut pass, delta, out));
                waiting.clear();
                holder.finish(&mut pass, out);
                Due::Outcomes { forced }
            }
        };
        if self.quiet.is_over(pass.cx.now(), 0) {
            return due;
        }
        out.clear();
        Due::Nothing
    }
}

/// Leaves `waiting` with one delta, of the last row on each side.
fn keep_last(waiting: &mut Updates, delta: &Delta) {
    let last =
        |side: Side| side.of(delta).last().or(waiting.posted().last().and_then(|it| side.of(it).last())).cloned();
    let (entering, leaving) = (last(Side::Entering), last(Side::Leaving));
    waiting.clear();
    let kept = waiting.post();
    kept.entering.extend(entering);
    kept.leaving.extend(leaving);
}

/// Whether the select list's stream selector lets any of these through.
fn is_seen(query: &Query, out: &Outcomes) -> bool {
    let selector = query.delivery.listeners;
    (selector != Selector::Rstream && !out.entering.is_empty())
        || (selector != Selector::Istream && !out.leaving.is_empty())
}
