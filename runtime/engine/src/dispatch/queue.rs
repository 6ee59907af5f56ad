//! What waits until the current event has been processed: inserted events, and changes that consumers must hear of.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::rc::{Rc, Weak};

use tickweir_vm::Row;

use super::Core;
use crate::StatementFault;
use crate::input::Delta;
use crate::instance::{Cx, Instance, Port, Signal};

/// The longest chain of events, each inserted because of the one before, that may follow from one call.
const DEPTH_MAX: u32 = 1_000_000;
/// A cycle that multiplies is caught sooner, by how many events wait at this depth or beyond.
const DEEP: u32 = 16;
const DEEP_EVENTS_MAX: usize = 1_000_000;

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Ahead,
    /// Higher precedence goes first.
    Behind {
        precedence: i64,
    },
}

#[derive(Default)]
pub(super) struct Queue {
    /// Highest precedence first.
    events: VecDeque<Queued>,
    notices: Vec<Notice>,
    /// Of the event being processed.
    depth: u32,
    /// The statements that have inserted deep in a chain.
    suspects: BTreeSet<Rc<str>>,
}

struct Queued {
    row: Row,
    precedence: i64,
    depth: u32,
}

struct Notice {
    instance: Rc<Instance>,
    port: Port,
    delta: Rc<Delta>,
}

/// The instances that follow a named window or a variable.
#[derive(Default)]
pub(crate) struct Consumers(RefCell<std::collections::BTreeMap<u64, (Weak<Instance>, Port)>>);

impl Consumers {
    /// Returns the number by which to remove it.
    pub fn add(&self, cx: Cx<'_>, port: Port) -> u64 {
        let serial = cx.core.next_serial();
        self.0.borrow_mut().insert(serial, (cx.site.me.clone(), port));
        serial
    }

    pub fn remove(&self, serial: u64) {
        self.0.borrow_mut().remove(&serial);
    }

    pub fn tell(&self, core: &Core, delta: impl FnOnce() -> Delta) {
        let consumers = self.0.borrow();
        if !consumers.is_empty() {
            let delta = Rc::new(delta());
            let notice = |(instance, port): &(Weak<Instance>, Port)| {
                Some(Notice { instance: instance.upgrade()?, port: *port, delta: delta.clone() })
            };
            core.queue.borrow_mut().notices.extend(consumers.values().filter_map(notice));
            core.has_notices.set(true);
            core.attention.set(true);
        }
    }
}

impl Cx<'_> {
    /// Queues an event.
    #[inline(always)]
    pub fn route(self, row: Row, lane: Lane) {
        let mut queue = self.core.queue.borrow_mut();
        let precedence = if let Lane::Behind { precedence } = lane { precedence.min(i64::MAX - 1) } else { i64::MAX };
        let depth = queue.depth + 1;
        if depth <= DEEP && queue.events.back().is_none_or(|last| last.precedence >= precedence) {
            queue.events.push_back(Queued { row, precedence, depth });
        } else {
            queue.insert(row, precedence, &self.plan().name);
        }
        self.core.attention.set(true);
    }
}

impl Queue {
    #[inline(never)]
    fn insert(&mut self, row: Row, precedence: i64, statement: &Rc<str>) {
        let event = Queued { row, precedence, depth: self.depth + 1 };
        if event.depth > DEEP {
            self.suspects.insert(statement.clone());
        }
        self.events.insert(self.events.partition_point(|waiting| waiting.precedence >= event.precedence), event);
    }
}

impl Core {
    #[inline(always)]
    pub(super) fn next_queued(&self) -> Option<Row> {
        let mut queue = self.queue.borrow_mut();
        let Some(Queued { row, depth, .. }) = queue.events.pop_front() else {
            queue.depth = 0;
            if !queue.suspects.is_empty() {
                queue.suspects.clear();
            }
            return None;
        };
        queue.depth = depth;
        if depth > DEEP && (depth > DEPTH_MAX || queue.events.len() > DEEP_EVENTS_MAX) {
            drop(queue);
            self.stop_cycle();
            return None;
        }
        Some(row)
    }

    #[cold]
    fn stop_cycle(&self) {
        let suspects: Vec<_> = self.queue.take().suspects.iter().map(|name| format!("`{name}`")).collect();
        let message = format!("a cycle of inserts through {} does not end, and was stopped", suspects.join(", "));
        self.report(StatementFault {
            statement: suspects.first().map_or("", |name| name.trim_matches('`')).to_owned(),
            message,
        });
    }

    pub fn abandon_queue(&self) {
        self.queue.take();
    }

    /// Each consumer gets one turn, with the changes of each window as one.
    #[inline(never)]
    pub(super) fn tell_consumers(&self) {
        let mut rounds = 0;
        while !self.queue.borrow().notices.is_empty() {
            let mut notices = std::mem::take(&mut self.queue.borrow_mut().notices);
            rounds += 1;
            if rounds > DEPTH_MAX {
                self.queue
                    .borrow_mut()
                    .suspects
                    .extend(notices.iter().map(|notice| notice.instance.site.deployed.plan.name.clone()));
                return self.stop_cycle();
            }
            notices.sort_by_key(|notice| {
                (
                    notice.instance.site.order(),
                    notice.instance.site.phase(notice.port, &self.settings),
                    notice.port.input,
                )
            });
            for turn in notices.chunk_by(|a, b| Rc::ptr_eq(&a.instance, &b.instance)) {
                for same_port in turn.chunk_by(|a, b| a.port == b.port) {
                    let merged =
                        (same_port.len() > 1).then(|| Delta::merged(same_port.iter().map(|notice| &*notice.delta)));
                    let Notice { instance, port, delta } = &same_port[0];
                    instance.deliver(self, *port, Signal::Changes(merged.as_ref().unwrap_or(delta)), false);
                }
                turn[0].instance.settle(self);
            }
        }
    }
}
