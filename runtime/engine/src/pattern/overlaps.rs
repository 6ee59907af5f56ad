//! `@SuppressOverlappingMatches` and `@DiscardPartialsOnMatch`. Matches overlap when they share a tagged event.

use hashbrown::HashSet;
use tickweir_compiler::plan::PatternOperator;
use tickweir_vm::{Row, Value};

use super::repeat::events_in;
use super::run::Run;
use super::states::{Memory, StateId};

/// Events, by identity.
type Events = HashSet<usize>;

fn events_of(found: &Row) -> impl Iterator<Item = usize> {
    found.values().iter().flat_map(events_in).filter_map(Value::as_row).map(|event| event.original().identity())
}

fn overlaps(found: &Row, used: &Events) -> bool {
    events_of(found).any(|event| used.contains(&event))
}

/// Drops each match that overlaps an earlier one which was kept.
pub(super) fn suppress(matches: &mut Vec<Row>) {
    if matches.len() < 2 {
        return;
    }
    let mut used = Events::new();
    matches.retain(|found| {
        let is_fresh = !overlaps(found, &used);
        if is_fresh {
            used.extend(events_of(found));
        }
        is_fresh
    });
}

impl Run<'_> {
    /// Fails each state that holds an event of this turn's matches.
    pub(super) fn discard_partials(&mut self) {
        let used = self.found.iter().flat_map(events_of).collect();
        if let Some(root) = self.states.root {
            self.discard_below(root, &used);
        }
    }

    fn discard_below(&mut self, id: StateId, used: &Events) {
        if !self.states.is_live(id) {
            return;
        }
        let state = &self.states[id];
        let spoiled = match (&self.node(id).operator, &state.memory) {
            (PatternOperator::Not, _) => return,
            (PatternOperator::Or | PatternOperator::FollowedBy(_), _) => false,
            (_, Memory::And(kept)) => kept.iter().flatten().any(|found| overlaps(found, used)),
            (_, Memory::Repeat(repetition)) if repetition.matches.iter().any(|found| overlaps(found, used)) => true,
            _ => overlaps(&state.so_far, used),
        };
        if spoiled {
            return self.failed(id);
        }
        for child in Vec::from_iter(self.states.children(id)) {
            self.discard_below(child, used);
        }
    }
}
