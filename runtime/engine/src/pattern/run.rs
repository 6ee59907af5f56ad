//! The four things that happen to a state: it starts, it matches, it fails, it ends.
//!
//! A state that is over is removed before its parent hears of it. Starting an operand or passing on a match can end any
//! state, so whoever goes on afterwards first checks that it is still live.

use tickweir_compiler::plan::{Pattern, PatternNode, PatternOperator};
use tickweir_vm::{Fault, Row};

use super::states::{Memory, StateId, States};
use crate::instance::{Cx, Port};

/// The most live states of one pattern.
pub(super) const STATES_MAX: usize = 50_000_000;
/// How deeply starts may nest. Beyond the pattern's own depth, only steps that are true at once add to it.
const START_DEPTH_MAX: usize = 400;

#[cold]
pub(super) fn too_many_states() -> Fault {
    Fault::new(format!("a pattern has reached its limit of {STATES_MAX} live states, and loses matches"))
}

/// One turn of a matcher.
pub(super) struct Run<'a> {
    pub cx: Cx<'a>,
    pub plan: &'a Pattern,
    port: Port,
    pub states: &'a mut States,
    pub found: &'a mut Vec<Row>,
    start_depth: usize,
    /// How often a repeat's body has matched just by starting.
    pub idle_repeats: usize,
}

/// What an operator is told of the operand that matched or failed.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub state: StateId,
    pub node: &'a PatternNode,
    pub ended: bool,
}

impl<'a> Run<'a> {
    #[inline]
    pub fn new(cx: Cx<'a>, plan: &'a Pattern, port: Port, states: &'a mut States, found: &'a mut Vec<Row>) -> Self {
        Self { cx, plan, port, states, found, start_depth: 0, idle_repeats: 0 }
    }

    #[inline]
    pub fn node(&self, id: StateId) -> &'a PatternNode {
        &self.plan.nodes[self.states[id].node as usize]
    }

    #[inline]
    pub fn port_of(&self, id: StateId) -> Port {
        self.port.with_token(id.token())
    }

    pub fn start_root(&mut self, so_far: Row) {
        self.start(None, self.plan.nodes.len() as u32 - 1, so_far);
    }

    pub fn end_root(&mut self) {
        if let Some(root) = self.states.root {
            self.end(root);
        }
    }

    /// Starts an operand from the match that its operator started from. The result may have ended already.
    #[inline]
    pub fn start_operand(&mut self, id: StateId, position: usize) -> Option<StateId> {
        self.states.is_live(id).then_some(())?;
        self.start(Some(id), self.node(id).operands[position], self.states[id].so_far.clone())
    }

    pub fn start_operands(&mut self, id: StateId) {
        for position in 0..self.node(id).operands.len() {
            self.start_operand(id, position);
        }
    }

    pub fn start(&mut self, parent: Option<StateId>, node: u32, so_far: Row) -> Option<StateId> {
        if self.states.len() >= STATES_MAX || self.start_depth >= START_DEPTH_MAX {
            self.report_limit();
            return None;
        }
        let id = self.states.insert(parent, node, so_far);
        self.start_depth += 1;
        let node = self.node(id);
        match &node.operator {
            PatternOperator::Filter(filter) => self.start_filter(id, filter),
            PatternOperator::Interval(period) => self.start_interval(id, period),
            PatternOperator::At(cron) => self.start_crontab(id, cron),
            PatternOperator::Schedule(schedule) => self.start_schedule(id, schedule),
            PatternOperator::Every(distinct) => self.start_every(id, distinct.is_some()),
            PatternOperator::FollowedBy(limits) => self.start_sequence(id, limits),
            PatternOperator::And => self.start_and(id),
            PatternOperator::Or => {
                self.states[id].memory = Memory::Or { undecided: node.operands.len() };
                self.start_operands(id);
            }
            PatternOperator::Not => {
                self.start_operands(id);
                if self.states.is_live(id) {
                    self.matched(id, self.states[id].so_far.clone(), false);
                }
            }
            PatternOperator::Within { period, matches_max } => self.start_within(id, period, matches_max.as_ref()),
            PatternOperator::While(_) => self.start_operands(id),
            PatternOperator::Repeat(repeat) => self.start_repeat(id, repeat),
        }
        self.start_depth -= 1;
        Some(id)
    }

    #[cold]
    fn report_limit(&self) {
        self.cx.fail(if self.start_depth >= START_DEPTH_MAX {
            Fault::new(format!("more than {START_DEPTH_MAX} parts of a pattern start each other at once"))
        } else {
            too_many_states()
        });
    }

    /// Passes on a match. `ended` says that the state will have no other.
    pub fn matched(&mut self, id: StateId, found: Row, ended: bool) {
        let (parent, operand) = (self.states.parent(id), Operand { state: id, node: self.node(id), ended });
        if ended {
            self.end(id);
        }
        self.offer(parent, operand, found);
    }

    /// Gives an operand's match to its operator.
    pub fn offer(&mut self, parent: Option<StateId>, operand: Operand<'a>, found: Row) {
        let Some(id) = parent else { return self.found.push(found) };
        match &self.node(id).operator {
            PatternOperator::Every(distinct) => self.every_matched(id, distinct.as_ref(), operand, found),
            PatternOperator::FollowedBy(limits) => self.step_matched(id, limits, operand, found),
            PatternOperator::And => self.conjunct_matched(id, operand, found),
            PatternOperator::Or => self.matched(id, found, operand.ended),
            PatternOperator::Not if operand.ended => self.failed(id),
            PatternOperator::Not => {}
            PatternOperator::Within { matches_max, .. } => {
                self.within_matched(id, matches_max.is_some(), operand, found)
            }
            PatternOperator::While(condition) => self.while_matched(id, condition, operand, found),
            PatternOperator::Repeat(repeat) => self.repeat_matched(id, repeat, operand, found),
            _ => unreachable!("an atom has no operands"),
        }
    }

    /// Ends a state that can no longer match, and tells its operator.
    pub fn failed(&mut self, id: StateId) {
        let (parent, operand) = (self.states.parent(id), Operand { state: id, node: self.node(id), ended: true });
        self.end(id);
        let Some(id) = parent else { return };
        match (&self.node(id).operator, &mut self.states[id].memory) {
            (PatternOperator::Every(_), _) => self.every_failed(id, operand),
            (PatternOperator::FollowedBy(_), _) => self.step_failed(id, operand),
            (PatternOperator::Not, _) => {}
            (_, Memory::Or { undecided }) if *undecided > 1 => *undecided -= 1,
            _ => self.failed(id),
        }
    }

    /// Removes a state and all below it, and gives back the match that it started from.
    pub fn end(&mut self, id: StateId) -> Row {
        while let Some(child) = self.first_child(id) {
            self.end(child);
        }
        let state = self.states.remove(id);
        match state.memory {
            Memory::Filter(handle) => self.cx.remove_filter(handle),
            Memory::Timer(timer) | Memory::Within { timer, .. } => self.cx.cancel(timer),
            Memory::Schedule(timetable) => timetable.timer.into_iter().for_each(|timer| self.cx.cancel(timer)),
            Memory::And(mut kept) => {
                kept.iter_mut().for_each(|matches| matches.clear());
                self.states.spare_conjuncts.push(kept);
            }
            Memory::Repeat(mut repetition) => {
                repetition.clear();
                self.states.spare_repetitions.push(repetition);
            }
            Memory::Nothing | Memory::Every { .. } | Memory::Counts(_) | Memory::Or { .. } => {}
        }
        state.so_far
    }

    #[inline]
    fn first_child(&self, id: StateId) -> Option<StateId> {
        self.states.children(id).next()
    }
}
