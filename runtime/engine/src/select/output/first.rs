//! `output first` under a `group by`, where each group keeps its own pace and no timer runs.

use tickweir_compiler::plan::{Every, Output, Schedule};
use tickweir_vm::Row;

use super::Claim;
use super::pacer::Tally;
use crate::cron;
use crate::input::Delta;
use crate::instance::Cx;
use crate::select::outcomes::{Outcome, Outcomes};
use crate::select::processor::{Pass, Place};
use crate::select::results::Side;

/// Fewer gates than this are not worth sweeping.
const SWEPT_GATES_MIN: usize = 1024;

#[derive(Default)]
pub(super) struct FirstOfGroups {
    opened: Vec<Opened>,
    gates: usize,
    /// How many gates the last sweep left.
    gates_kept: usize,
}

/// A group that the current delta gives a result for.
struct Opened {
    place: Place,
    /// The last row to open its gate.
    row: Row,
    before: Option<Outcome>,
}

/// Lets a group's first row through, and then none until the schedule allows.
#[derive(Default)]
pub(in crate::select) struct Gate {
    tally: Tally,
    has_opened: bool,
    /// Its position in [`FirstOfGroups::opened`].
    opened_as: Option<usize>,
    next_in_crontab: Option<i64>,
}

impl Gate {
    fn opens(&mut self, cx: Cx<'_>, output: &Output, side: Side) -> bool {
        self.tally.add(usize::from(side == Side::Entering), usize::from(side == Side::Leaving));
        let opens = match &output.schedule {
            Some(Schedule::When(when)) => {
                self.tally.run(cx, when.condition.as_ref()) && self.tally.run(cx, when.then.as_ref())
            }
            _ if !self.has_opened => true,
            Some(Schedule::Every(Every::Events(rate))) => self.tally.reaches(cx, rate),
            _ => self.has_lapsed(cx, output),
        };
        if opens {
            self.has_opened = true;
            self.tally.restart(cx.now());
            if let Some(Schedule::At(crontab)) = &output.schedule {
                self.next_in_crontab = cron::next_after(cx, crontab, &[], cx.now());
            }
        }
        opens
    }

    /// Whether time has made it as good as new.
    fn has_lapsed(&self, cx: Cx<'_>, output: &Output) -> bool {
        let reopens = match &output.schedule {
            Some(Schedule::Every(Every::Period(period))) => {
                cx.period(period, &[]).map(|period| period.after(self.tally.last_output))
            }
            _ => self.next_in_crontab,
        };
        reopens.is_some_and(|time| time <= cx.now())
    }
}

impl FirstOfGroups {
    /// Until the statement `is_open`, only the aggregates change.
    pub fn take(&mut self, pass: &mut Pass<'_>, output: &Output, delta: &Delta, is_open: bool, out: &mut Outcomes) {
        if !is_open {
            return pass.absorb(delta);
        }
        // With a `having`, only the rows that it accepts reach the gates, so the aggregates must change first.
        let after_having = output.has_having;
        pass.locate(delta);
        if after_having {
            pass.aggregate(delta);
        }
        for side in [Side::Entering, Side::Leaving] {
            let known = self.opened.len();
            for (position, row) in side.of(delta).iter().enumerate() {
                for level in 0..pass.homes_of(side, position).len() {
                    let place = Place { level, group: pass.homes_of(side, position)[level] };
                    if !after_having || pass.of_row(place, Some(row), side).is_some() {
                        self.offer_to_gate(pass, output, place, row, side);
                    }
                }
            }
            let plan = pass.plan;
            for opened in self.opened[known..].iter_mut().filter(|_| plan.leaving && plan.per_group) {
                opened.before = pass.of_group(opened.place, Side::Leaving);
            }
            if !after_having {
                pass.apply(delta, side);
            }
        }
        self.opened.sort_by_key(|opened| opened.place.level);
        for Opened { place, row, before } in self.opened.drain(..) {
            if let Claim::Gated(gate) = &mut pass.group(place).claim {
                gate.opened_as = None;
            }
            out.entering.extend(pass.of_row(place, Some(&row), Side::Entering));
            out.leaving.extend(before);
        }
        pass.release();
        if self.gates >= SWEPT_GATES_MIN.max(2 * self.gates_kept) {
            self.sweep(pass, output);
        }
    }

    fn offer_to_gate(&mut self, pass: &mut Pass<'_>, output: &Output, place: Place, row: &Row, side: Side) {
        let cx = pass.cx;
        let claim = &mut pass.group(place).claim;
        if let Claim::None = claim {
            let mut gate = Box::<Gate>::default();
            gate.tally.restart(cx.now());
            (*claim, self.gates) = (Claim::Gated(gate), self.gates + 1);
        }
        if let Claim::Gated(gate) = claim
            && gate.opens(cx, output, side)
        {
            match gate.opened_as {
                Some(position) => self.opened[position].row = row.clone(),
                None => {
                    gate.opened_as = Some(self.opened.len());
                    self.opened.push(Opened { place, row: row.clone(), before: None });
                }
            }
        }
    }

    /// Drops the gates that have lapsed, so that keys which never return do not pile up.
    fn sweep(&mut self, pass: &mut Pass<'_>, output: &Output) {
        let cx = pass.cx;
        self.gates = 0;
        pass.state.levels.iter_mut().for_each(|groups| groups.touch_where(|_| true));
        pass.each_touched(|pass, place| match &mut pass.group(place).claim {
            Claim::Gated(gate) if !gate.has_lapsed(cx, output) => self.gates += 1,
            claim => *claim = Claim::None,
        });
        pass.release();
        self.gates_kept = self.gates;
    }
}
