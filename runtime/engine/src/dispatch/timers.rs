//! Timers, listed by the instant at which they are due.

use std::collections::BTreeMap;
use std::rc::Rc;

use slab::Slab;

use crate::collections::{List, Lists};
use crate::instance::{Instance, Port};

/// Stays harmless after its timer has fired or been cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TimerId {
    number: u32,
    generation: u32,
}

struct Timer {
    instance: Rc<Instance>,
    port: Port,
    generation: u32,
    instant: u32,
}

pub(crate) struct Due {
    pub id: TimerId,
    pub time: i64,
    pub instance: Rc<Instance>,
    pub port: Port,
}

#[derive(Default)]
pub(crate) struct Timers {
    timers: Slab<Timer>,
    links: Lists,
    /// Each instant that has timers: its time, and their list.
    instants: Slab<(i64, List)>,
    by_time: BTreeMap<i64, u32>,
    /// The instant last added to. Timers of one length that start together end together.
    recent: u32,
    generation: u32,
}

impl Timers {
    #[inline]
    pub fn add(&mut self, time: i64, instance: Rc<Instance>, port: Port) -> TimerId {
        if self.instants.get(self.recent as usize).is_none_or(|(recent, _)| *recent != time) {
            self.recent =
                *self.by_time.entry(time).or_insert_with(|| self.instants.insert((time, List::default())) as u32);
        }
        self.generation = self.generation.wrapping_add(1);
        let number =
            self.timers.insert(Timer { instance, port, generation: self.generation, instant: self.recent }) as u32;
        self.links.push(&mut self.instants[self.recent as usize].1, number);
        TimerId { number, generation: self.generation }
    }

    /// Whether the timer was still set.
    #[inline]
    pub fn cancel(&mut self, id: TimerId) -> bool {
        if self.timers.get(id.number as usize).is_none_or(|timer| timer.generation != id.generation) {
            return false;
        }
        let instant = self.timers.remove(id.number as usize).instant as usize;
        let (time, list) = &mut self.instants[instant];
        self.links.remove(list, id.number);
        if list.is_empty() {
            self.by_time.remove(time);
            self.instants.remove(instant);
        }
        true
    }

    pub fn len(&self) -> usize {
        self.timers.len()
    }

    #[inline]
    pub fn next_due(&self) -> Option<i64> {
        self.by_time.first_key_value().map(|(time, _)| *time)
    }

    /// In order of time, then of creation. They stay set, so that one may still cancel another.
    pub fn collect_due(&self, now: i64, due: &mut Vec<Due>) {
        for number in
            self.by_time.range(..=now).flat_map(|(_, instant)| self.links.iter(self.instants[*instant as usize].1))
        {
            let timer = &self.timers[number as usize];
            let (id, time) =
                (TimerId { number, generation: timer.generation }, self.instants[timer.instant as usize].0);
            due.push(Due { id, time, instance: timer.instance.clone(), port: timer.port });
        }
    }
}
