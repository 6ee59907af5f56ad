//! A statement's partitions, side by side as if they were its groups. They are those of a keyed context, or the windows
//! of a `#groupwin`.
//!
//! A partition then costs the statement only its aggregates and its window, with no instance and no filter of its own.

use std::rc::Rc;

use tickweir_compiler::plan::{Key, Pruned, PrunedWindow};
use tickweir_vm::{Frame, Row, State, Value};

use super::ring::Ring;
use super::{listen, rolling};
use crate::collections::Probe;
use crate::context::{self, PartitionKeys};
use crate::dispatch::{FilterHandle, as_sent};
use crate::instance::{Cx, Operator};

/// A partition's number is that of its key.
pub(crate) struct Partitioned {
    plan: Rc<Pruned>,
    key: Key,
    keys: PartitionKeys,
    state: State,
    /// Empty without a window.
    rings: Vec<Ring>,
    /// How many partitions there is room for.
    room: u32,
    /// An event that it was given as its partition opened, and is still to come in its own turn.
    taken_early: Option<Row>,
    filter: FilterHandle,
}

impl Partitioned {
    pub fn new(plan: &Rc<Pruned>, key: &Key) -> Self {
        let (keys, rings, room, taken_early, filter) = Default::default();
        let (plan, key, state) = (plan.clone(), key.clone(), State::new(&plan.layout));
        Self { plan, key, keys, state, rings, room, taken_early, filter }
    }

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, row: &Row) {
        if self.taken_early.is_some() && self.was_taken_early(row) {
            return;
        }
        let Ok(known) = cx.find(&self.key, row, &self.keys.borrow()) else { return };
        let Some(group) = known.or_else(|| self.add_key(cx, row)) else { return };
        if group >= self.room {
            self.make_room(group);
        }
        self.state.prefetch_queues(group as usize);
        let (plan, keys) = (&*self.plan, self.keys.borrow());
        let (kernel, saved) = match self.rings.get_mut(group as usize).zip(plan.replace.as_ref()) {
            Some((ring, replace)) => rolling::next_step(ring, &plan.enter, replace),
            None => (&plan.enter, &mut [][..]),
        };
        let (other, state) = (keys.key(group), Some(&mut self.state));
        let frame = Frame { row: Some(row), other, saved, state, group, ..cx.frame() };
        cx.report(cx.outbox().run_alone(cx, plan, kernel, frame));
    }

    /// A context adds its own keys.
    #[cold]
    fn add_key(&self, cx: Cx<'_>, row: &Row) -> Option<u32> {
        (!self.plan.follows_context()).then_some(())?;
        cx.with_key(&self.key, row, &[], |key| self.keys.borrow_mut().insert(key, cx.core.next_serial()))
    }

    #[cold]
    fn was_taken_early(&mut self, row: &Row) -> bool {
        self.taken_early.take().is_some_and(|early| early.identity() == as_sent(row).identity())
    }

    pub fn took_early(&mut self, event: &Row) {
        self.taken_early = Some(as_sent(event).clone());
    }

    #[cold]
    fn make_room(&mut self, partition: u32) {
        self.room = self.room.max(partition + 1);
        self.state.reserve(self.room as usize);
        if self.plan.window != PrunedWindow::None {
            self.rings.resize_with(self.room as usize, || Ring::new(&self.plan));
        }
    }

    /// Leaves an ended partition's number ready for the next.
    pub fn forget(&mut self, partition: u32) {
        if partition < self.room {
            self.state.reset(partition as usize);
            self.rings.get_mut(partition as usize).map(|ring| std::mem::replace(ring, Ring::new(&self.plan)));
        }
    }

    /// The current results of the partition with this key and serial, if it is still live.
    pub fn rows_in(&mut self, cx: Cx<'_>, key: &[Value], serial: u64) -> Option<Vec<Row>> {
        let keys = self.keys.borrow();
        let partition = keys.find(Probe::Values(key)).filter(|partition| keys[*partition] == serial)?;
        drop(keys);
        Some(self.rows_of(cx, [partition]))
    }

    fn rows_of(&mut self, cx: Cx<'_>, partitions: impl IntoIterator<Item = u32>) -> Vec<Row> {
        let mut outbox = cx.outbox();
        for partition in partitions {
            self.make_room(partition);
            let (keys, ring) = (self.keys.borrow(), self.rings.get_mut(partition as usize));
            rolling::select_held(cx, &self.plan, &mut outbox, (&mut self.state, partition), keys.key(partition), ring);
        }
        outbox.take(&self.plan)
    }
}

impl Operator for Partitioned {
    fn start(&mut self, cx: Cx<'_>) {
        if self.plan.follows_context() {
            self.keys = context::partition_keys(cx);
        }
        self.filter = listen(cx, &self.plan);
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let mut by_age: Vec<_> = self.keys.borrow().iter().map(|(partition, serial)| (*serial, partition)).collect();
        by_age.sort_unstable();
        self.rows_of(cx, by_age.into_iter().map(|(_, partition)| partition))
    }
}
