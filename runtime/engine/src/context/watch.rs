//! Waiting for a boundary.

use tickweir_compiler::plan::{Boundary, BoundaryEvent};
use tickweir_vm::{Fault, Row};

use crate::cron;
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Port};
use crate::pattern::Matcher;

/// One of the two things that a node waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The start of a child of this node.
    Start(u32),
    End(u32),
}

impl Role {
    /// The start of the root's children, where an event that has reached a partition can open no other.
    pub const GATE: Role = Role::Start((1 << 30) - 1);

    #[inline]
    pub fn port(self, token: u64) -> Port {
        match self {
            Role::Start(node) => Port::of_part(2 * node, token),
            Role::End(node) => Port::of_part(2 * node + 1, token),
        }
    }

    pub fn of(port: Port) -> Role {
        match if port.part().is_multiple_of(2) { Role::Start(port.part() / 2) } else { Role::End(port.part() / 2) } {
            Role::GATE => Role::Start(super::tree::ROOT),
            role => role,
        }
    }

    pub fn node(self) -> u32 {
        let (Role::Start(node) | Role::End(node)) = self;
        node
    }
}

#[derive(Default)]
pub(super) enum Watch {
    #[default]
    Idle,
    /// A filter's token is its position.
    Events(Box<[FilterHandle]>),
    Pattern(Box<Matcher>),
    Timer(TimerId),
}

impl Watch {
    /// An end is given the partition's properties, and a pattern the `tags` of the partition's start.
    pub fn begin(cx: Cx<'_>, boundary: &Boundary, role: Role, properties: Option<&Row>, tags: Option<Row>) -> Self {
        match boundary {
            Boundary::Events(events) => {
                let handles = (0..)
                    .zip(events)
                    .map(|(at, event)| cx.add_restless_filter(&event.filter, properties, role.port(at)));
                Watch::Events(handles.collect())
            }
            Boundary::Pattern { pattern, .. } => {
                Watch::Pattern(Box::new(Matcher::start(cx, pattern, role.port(0), tags)))
            }
            Boundary::Cron(_) | Boundary::After(_) => Self::until(cx, due(cx, boundary, properties), role),
        }
    }

    /// For events that lead to no filter being added or removed.
    pub fn calmly(cx: Cx<'_>, events: &[BoundaryEvent], role: Role) -> Self {
        Watch::Events((0..).zip(events).map(|(at, event)| cx.add_filter(&event.filter, role.port(at))).collect())
    }

    pub fn until(cx: Cx<'_>, time: Option<i64>, role: Role) -> Self {
        time.map_or(Watch::Idle, |time| Watch::Timer(cx.schedule_recurring(time, role.port(0))))
    }

    pub fn stop(&mut self, cx: Cx<'_>) {
        match std::mem::take(self) {
            Watch::Idle => {}
            Watch::Events(handles) => handles.into_iter().for_each(|handle| cx.remove_filter(handle)),
            Watch::Pattern(mut matcher) => matcher.stop(cx),
            Watch::Timer(timer) => cx.cancel(timer),
        }
    }
}

/// When a boundary that goes by the clock is next reached.
pub(super) fn due(cx: Cx<'_>, boundary: &Boundary, properties: Option<&Row>) -> Option<i64> {
    let other = properties.map_or(&[][..], Row::values);
    match boundary {
        Boundary::Cron(crontabs) => {
            crontabs.iter().filter_map(|cron| cron::next_after(cx, cron, other, cx.now())).min()
        }
        Boundary::After(period) => {
            let time = cx.period(period, other)?.after(cx.now());
            if time < cx.now() {
                cx.fail(Fault::new("a context's period is negative"));
            }
            Some(time).filter(|time| *time >= cx.now())
        }
        Boundary::Events(_) | Boundary::Pattern { .. } => None,
    }
}
