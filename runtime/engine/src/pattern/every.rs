//! `every` and `every-distinct`, which start their operand anew whenever it matches or fails.

use std::collections::VecDeque;

use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};
use tickweir_compiler::plan::{EveryDistinct, PatternOperator};
use tickweir_vm::{Frame, Row, Value};

use super::run::{Operand, Run};
use super::states::{Memory, StateId};

type Key = SmallVec<[Value; 2]>;

/// Each state of the operand has its own keys, and hands them down to the one that its match starts.
pub(super) type SeenByOperand = HashMap<StateId, Seen>;

#[derive(Clone, Default)]
pub(super) struct Seen {
    keys: HashSet<Key>,
    /// When each key is forgotten, in the order in which they came.
    expiries: VecDeque<(i64, Key)>,
}

impl Seen {
    /// Whether the key is new.
    fn admit(&mut self, key: Key, now: i64, expiry: Option<i64>) -> bool {
        while let Some((_, expired)) = self.expiries.front().filter(|(time, _)| *time <= now) {
            self.keys.remove(expired);
            self.expiries.pop_front();
        }
        if self.keys.contains(&key) {
            return false;
        }
        self.expiries.extend(expiry.map(|time| (time, key.clone())));
        self.keys.insert(key)
    }
}

impl Run<'_> {
    pub(super) fn start_every(&mut self, id: StateId, distinct: bool) {
        let seen = distinct.then(Box::default);
        self.states[id].memory = Memory::Every { starting: false, decided_at_once: false, seen };
        self.restart(id);
    }

    #[inline]
    pub(super) fn every_matched(
        &mut self,
        id: StateId,
        distinct: Option<&EveryDistinct>,
        operand: Operand<'_>,
        found: Row,
    ) {
        if self.is_decided_at_once(id) {
            return;
        }
        let is_new = distinct.is_none_or(|distinct| self.is_new(id, distinct, operand.state, &found));
        if !matches!(operand.node.operator, PatternOperator::Filter(_) | PatternOperator::Schedule(_)) {
            let successor = self.restart(id);
            if let Some(seen) = self.seen(id) {
                let inherited =
                    if operand.ended { seen.remove(&operand.state) } else { seen.get(&operand.state).cloned() };
                seen.extend(successor.zip(inherited));
            }
        }
        if is_new {
            self.matched(id, found, false);
        }
    }

    pub(super) fn every_failed(&mut self, id: StateId, operand: Operand<'_>) {
        if self.is_decided_at_once(id) {
            return;
        }
        self.seen(id).map(|seen| seen.remove(&operand.state));
        // A schedule that has run out stays so.
        if matches!(operand.node.operator, PatternOperator::Schedule(_)) {
            self.failed(id);
        } else {
            self.restart(id);
        }
    }

    /// An operand that matches or fails just by starting would restart for ever, so it is dropped.
    fn restart(&mut self, id: StateId) -> Option<StateId> {
        self.set_starting(id, true);
        let operand = self.start_operand(id, 0);
        let decided_at_once = self.set_starting(id, false);
        let operand = operand.filter(|operand| self.states.is_live(*operand))?;
        if decided_at_once {
            self.end(operand);
        }
        (!decided_at_once).then_some(operand)
    }

    /// Says whether the operand was decided since the last call.
    fn set_starting(&mut self, id: StateId, value: bool) -> bool {
        let Memory::Every { starting, decided_at_once, .. } = &mut self.states[id].memory else { return false };
        *starting = value;
        std::mem::take(decided_at_once)
    }

    /// Notes it, if the operand that has just matched or failed is still starting.
    #[inline]
    fn is_decided_at_once(&mut self, id: StateId) -> bool {
        let Memory::Every { starting, decided_at_once, .. } = &mut self.states[id].memory else { return false };
        *decided_at_once = *starting;
        *starting
    }

    fn seen(&mut self, id: StateId) -> Option<&mut SeenByOperand> {
        if let Memory::Every { seen, .. } = &mut self.states[id].memory { seen.as_deref_mut() } else { None }
    }

    fn is_new(&mut self, id: StateId, distinct: &EveryDistinct, operand: StateId, found: &Row) -> bool {
        let (cx, other) = (self.cx, found.values());
        let mut key: Key = smallvec![Value::NULL; distinct.width];
        let expiry = distinct.expiry.as_ref().and_then(|period| cx.period(period, other));
        let expiry = expiry.map(|period| period.after(cx.now()));
        cx.run(&distinct.key, &mut Frame { other, out: &mut key, ..cx.frame() })
            && self.seen(id).is_some_and(|seen| seen.entry(operand).or_default().admit(key, cx.now(), expiry))
    }
}
