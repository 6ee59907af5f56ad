//! What the default mode, `all` and `last` keep between two outputs, for each shape of statement.

use tickweir_compiler::plan::{Output, OutputMode, Results};

use super::Claim;
use crate::input::Delta;
use crate::select::outcomes::{Outcome, Outcomes};
use crate::select::processor::{Pass, Place};
use crate::select::results::Side;

/// Both methods may add to `out`, which is given after `finish`.
pub(super) trait Holder {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, out: &mut Outcomes);

    fn finish(&mut self, _pass: &mut Pass<'_>, _out: &mut Outcomes) {}
}

pub(super) fn holder(results: &Results, output: &Output) -> Box<dyn Holder> {
    let (batched, changes) = (output.batched, Changes::default());
    let rolled_up = results.levels.len() > 1;
    match (output.mode, results.per_group, results.is_grouped()) {
        (OutputMode::Last, false, false) => Box::new(LastRow),
        (OutputMode::Last, false, true) => Box::new(LastRowOfGroups(changes)),
        (OutputMode::Last, true, false) => Box::new(GroupValues { changes, all: true, retries: true }),
        (OutputMode::Last, true, true) => Box::new(GroupValues { changes, all: false, retries: rolled_up && !batched }),
        (OutputMode::All, true, true) => Box::new(GroupValues { changes, all: true, retries: !rolled_up && !batched }),
        (OutputMode::All, false, true) => Box::new(AllRowsOfGroups { changes, batched }),
        _ => Box::new(EveryResult { idle: true }),
    }
}

/// The groups that have changed since the last output, in the order in which they first did.
#[derive(Default)]
struct Changes(Vec<Change>);

struct Change {
    place: Place,
    entering: Option<Outcome>,
    leaving: Option<Outcome>,
}

impl Changes {
    /// The group's entry, and whether it is new.
    #[inline]
    fn of(&mut self, pass: &mut Pass<'_>, place: Place) -> (&mut Change, bool) {
        let claim = &mut pass.group(place).claim;
        if let Claim::Changed(position) = claim {
            return (&mut self.0[*position as usize], false);
        }
        *claim = Claim::Changed(self.0.len() as u32);
        (self.0.push_mut(Change { place, entering: None, leaving: None }), true)
    }

    /// Visits the changes, the finest level first, and lets their groups go if they are empty.
    fn drain(&mut self, pass: &mut Pass<'_>, mut visit: impl FnMut(&mut Pass<'_>, Change)) {
        self.0.sort_by_key(|change| change.place.level);
        for change in self.0.drain(..) {
            pass.state.levels[change.place.level].touch(change.place.group).claim = Claim::None;
            visit(pass, change);
        }
        pass.release();
    }

    /// Visits every group that was ever seen, with its change if it has one.
    fn drain_all(&mut self, pass: &mut Pass<'_>, mut visit: impl FnMut(&mut Pass<'_>, Place, Option<&mut Change>)) {
        let is_one_row = pass.plan.is_one_row();
        for groups in &mut pass.state.levels {
            groups.touch_where(|group| is_one_row || !matches!(group.claim, Claim::None));
        }
        pass.each_touched(|pass, place| match std::mem::replace(&mut pass.group(place).claim, Claim::Listed) {
            Claim::Changed(position) => visit(pass, place, Some(&mut self.0[position as usize])),
            _ => visit(pass, place, None),
        });
        pass.release();
        self.0.clear();
    }
}

/// Each delta's results, as they would be without output control.
struct EveryResult {
    idle: bool,
}

impl Holder for EveryResult {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, out: &mut Outcomes) {
        self.idle = false;
        pass.process(delta, out);
    }

    fn finish(&mut self, pass: &mut Pass<'_>, out: &mut Outcomes) {
        // The one row of an overall aggregate is given even if nothing has happened.
        if std::mem::replace(&mut self.idle, true) && pass.plan.is_one_row() {
            pass.process(&Delta::default(), out);
        }
    }
}

/// The last result on each side.
struct LastRow;

impl Holder for LastRow {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, out: &mut Outcomes) {
        pass.process(delta, out);
        for side in [&mut out.entering, &mut out.leaving] {
            side.drain(..side.len().saturating_sub(1));
        }
    }
}

/// Each group's last result on each side.
struct LastRowOfGroups(Changes);

impl Holder for LastRowOfGroups {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, _: &mut Outcomes) {
        pass.locate(delta);
        pass.aggregate(delta);
        for side in [Side::Entering, Side::Leaving] {
            pass.each_row_outcome(delta, side, |pass, place, outcome| {
                if outcome.is_some() {
                    let (change, _) = self.0.of(pass, place);
                    *if side == Side::Entering { &mut change.entering } else { &mut change.leaving } = outcome;
                }
            });
        }
        pass.release();
    }

    fn finish(&mut self, pass: &mut Pass<'_>, out: &mut Outcomes) {
        self.0.drain(pass, |_, change| {
            out.entering.extend(change.entering);
            out.leaving.extend(change.leaving);
        });
    }
}

/// A group's value at the end of the interval enters, and its value at the start leaves.
struct GroupValues {
    changes: Changes,
    /// Groups that have not changed are given too.
    all: bool,
    /// If `having` refuses the value at the start, the first later one that it accepts leaves instead.
    retries: bool,
}

impl Holder for GroupValues {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, _: &mut Outcomes) {
        pass.locate(delta);
        pass.each_touched(|pass, place| {
            let (change, is_new) = self.changes.of(pass, place);
            if pass.plan.leaving && (is_new || (self.retries && change.leaving.is_none())) {
                change.leaving = pass.of_group(place, Side::Leaving);
            }
        });
        pass.aggregate(delta);
        pass.release();
    }

    fn finish(&mut self, pass: &mut Pass<'_>, out: &mut Outcomes) {
        if !self.all {
            return self.changes.drain(pass, |pass, change| {
                out.entering.extend(pass.of_group(change.place, Side::Entering));
                out.leaving.extend(change.leaving);
            });
        }
        self.changes.drain_all(pass, |pass, place, change| {
            out.entering.extend(pass.of_group(place, Side::Entering));
            match change {
                Some(change) => out.leaving.extend(change.leaving.take()),
                None if pass.plan.leaving => out.leaving.extend(pass.of_group(place, Side::Leaving)),
                None => {}
            }
        });
    }
}

/// Every row's result, and for each group that has none, one for its latest row.
struct AllRowsOfGroups {
    /// The groups that have a result.
    changes: Changes,
    /// Otherwise a group that rows leave also gets a result for its latest row there and then.
    batched: bool,
}

impl Holder for AllRowsOfGroups {
    fn take(&mut self, pass: &mut Pass<'_>, delta: &Delta, out: &mut Outcomes) {
        pass.locate(delta);
        pass.aggregate(delta);
        pass.each_row_outcome(delta, Side::Leaving, |_, _, outcome| out.leaving.extend(outcome));
        pass.each_row_outcome(delta, Side::Entering, |pass, place, outcome| {
            self.changes.of(pass, place);
            out.entering.extend(outcome);
        });
        for position in (0..delta.leaving.len()).filter(|_| !self.batched) {
            let home = pass.homes_of(Side::Leaving, position).first().map(|group| Place { level: 0, group: *group });
            if let Some(place) = home.filter(|place| std::mem::take(&mut pass.group(*place).changed)) {
                self.changes.of(pass, place);
                out.entering.extend(pass.of_group(place, Side::Entering));
            }
        }
        pass.release();
    }

    fn finish(&mut self, pass: &mut Pass<'_>, out: &mut Outcomes) {
        self.changes.drain_all(pass, |pass, place, change| {
            if change.is_none() {
                out.entering.extend(pass.of_group(place, Side::Entering));
            }
        });
    }
}
