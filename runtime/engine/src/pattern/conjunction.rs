//! `and`: a match of one operand combines with every earlier match of each of the others.

use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::PatternOperator;
use tickweir_vm::{Fault, Row};

use super::run::{Operand, Run, STATES_MAX};
use super::states::{Memory, StateId};

/// The earlier matches of one operand.
type Kept = SmallVec<[Row; 2]>;
/// Those of each operand.
pub(super) type Conjuncts = SmallVec<[Kept; 2]>;

impl Run<'_> {
    pub(super) fn start_and(&mut self, id: StateId) {
        let mut kept = self.states.spare_conjuncts.pop().unwrap_or_default();
        kept.resize_with(self.node(id).operands.len(), Kept::new);
        self.states[id].memory = Memory::And(kept);
        self.start_operands(id);
    }

    pub(super) fn conjunct_matched(&mut self, id: StateId, operand: Operand<'_>, found: Row) {
        let position = operand.node.position;
        let can_match = |child: &StateId| !matches!(self.node(*child).operator, PatternOperator::Not);
        let others_can_match = self.states.children(id).filter(can_match).any(|child| child != operand.state);
        let ended = !self.states.children(id).any(|child| can_match(&child));

        let state = &mut self.states[id];
        let Memory::And(kept) = &mut state.memory else { unreachable!("an `and` keeps matches") };
        let others = || kept.iter().enumerate().filter(|(other, _)| *other != position).map(|(_, kept)| kept);
        if others().any(|matches| matches.is_empty()) {
            return kept[position].push(found);
        }
        if others().fold(1, |count, matches| matches.len().saturating_mul(count)) > STATES_MAX {
            self.cx.fail(Fault::new(format!("an `and` in a pattern has more than {STATES_MAX} matches at once")));
            return self.failed(id);
        }
        let keep = others_can_match.then(|| found.clone());
        let mut combined: Kept = smallvec![found];
        for matches in others() {
            let pairs = combined.iter().flat_map(|row| matches.iter().map(move |other| (row, other)));
            combined = pairs.map(|(row, other)| merged(row, other, &state.so_far)).collect();
        }
        kept[position].extend(keep);

        let count = combined.len();
        for (index, found) in combined.into_iter().enumerate() {
            if self.states.is_live(id) {
                self.matched(id, found, ended && index + 1 == count);
            }
        }
    }
}

/// `row` with the tags of `other`. Both grew from `so_far`.
fn merged(row: &Row, other: &Row, so_far: &Row) -> Row {
    let mut row = row.clone();
    if other.identity() != so_far.identity() {
        let tagged = row.make_mut().iter_mut().zip(other.values()).filter(|(_, value)| !value.is_null());
        tagged.for_each(|(slot, value)| *slot = value.clone());
    }
    row
}
