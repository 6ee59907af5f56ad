//! `[n]`, `[low:high]` and `until`, which gather the matches of their body into lists.

use tickweir_compiler::plan::{Repeat, Scalar};
use tickweir_vm::{Fault, Row, Value};

use super::run::{Operand, Run};
use super::states::{Memory, StateId};

/// How often in one turn the bodies of repeats may match just by starting.
const IDLE_REPEATS_MAX: usize = 1_000_000;
const BODY: usize = 0;
const UNTIL: usize = 1;

#[derive(Default)]
pub(super) struct Repetition {
    low: Option<i64>,
    high: Option<i64>,
    count: i64,
    /// The body's matches, if it has tags.
    pub matches: Vec<Row>,
    /// Whether the body is being started, and whether it has meanwhile asked to be started again.
    starting: bool,
    again: bool,
}

impl Repetition {
    pub fn clear(&mut self) {
        self.matches.clear();
        *self = Self { matches: std::mem::take(&mut self.matches), ..Self::default() };
    }

    /// `found` with a list for each of the body's tags. A tag that never matched is null.
    fn gathered(&self, mut found: Row, tags: &[usize]) -> Row {
        for slot in tags {
            let events = self.matches.iter().flat_map(|each| events_in(&each.values()[*slot]));
            let events: Vec<Value> = events.cloned().collect();
            found.make_mut()[*slot] = (!events.is_empty()).then_some(events).into();
        }
        found
    }
}

/// The events in a tag's column.
pub(super) fn events_in(tagged: &Value) -> &[Value] {
    if tagged.is_null() { &[] } else { tagged.as_list().unwrap_or(std::slice::from_ref(tagged)) }
}

impl Run<'_> {
    pub(super) fn start_repeat(&mut self, id: StateId, repeat: &Repeat) {
        let bound = |bound: &Option<Scalar>| self.cx.scalar(bound.as_ref()?, self.states[id].so_far.values()).as_i64();
        let (low, high) = match (bound(&repeat.low), bound(&repeat.high)) {
            (Some(first), Some(second)) => (Some(first.min(second)), Some(first.max(second))),
            bounds => bounds,
        };
        let mut repetition = self.states.spare_repetitions.pop().unwrap_or_default();
        (repetition.low, repetition.high) = (low, high);
        self.states[id].memory = Memory::Repeat(repetition);
        if self.node(id).operands.len() > UNTIL {
            self.start_operand(id, UNTIL);
        }
        self.start_body(id);
    }

    pub(super) fn repeat_matched(&mut self, id: StateId, repeat: &Repeat, operand: Operand<'_>, found: Row) {
        let Some(repetition) = self.repetition(id) else { return };
        if operand.node.position == BODY {
            repetition.count += 1;
            repetition.matches.extend((!repeat.tags.is_empty()).then(|| found.clone()));
            let count = Some(repetition.count);
            if repetition.low != count || repetition.high != count {
                let wants_more = repetition.high.is_none() || repetition.high > count;
                match (wants_more, operand.ended) {
                    (true, true) => self.start_body(id),
                    (false, false) => drop(self.end(operand.state)),
                    _ => {}
                }
                return;
            }
        } else if repetition.low > Some(repetition.count) {
            return self.failed(id);
        }
        let found = repetition.gathered(found, &repeat.tags);
        self.matched(id, found, true);
    }

    /// A body that matches just by starting is restarted by this loop, so the stack does not grow.
    fn start_body(&mut self, id: StateId) {
        let Some(repetition) = self.repetition(id) else { return };
        if std::mem::replace(&mut repetition.starting, true) {
            repetition.again = true;
            return;
        }
        while self.idle_repeats < IDLE_REPEATS_MAX {
            self.start_operand(id, BODY);
            let Some(repetition) = self.repetition(id) else { return };
            if !std::mem::take(&mut repetition.again) {
                repetition.starting = false;
                return;
            }
            self.idle_repeats += 1;
        }
        self.cx.fail(Fault::new(format!("a pattern repeated {IDLE_REPEATS_MAX} times with no event and no wait")));
        self.failed(id);
    }

    /// `None` if the state has ended.
    fn repetition(&mut self, id: StateId) -> Option<&mut Repetition> {
        self.states.is_live(id).then_some(())?;
        if let Memory::Repeat(repetition) = &mut self.states[id].memory { Some(repetition) } else { None }
    }
}
