//! `every a -> b -> c`, without the tree of states: a partial match is one small record, in the stage that it waits at.
//!
//! Each stage has one filter in the engine's index, for what its events must meet in any case, and an index of its own
//! for what depends on the match so far. So starting and ending a partial match leaves the engine's index alone.

use std::rc::Rc;

use slab::Slab;
use tickweir_compiler::plan::{self, Pattern, StageEvents};
use tickweir_vm::Row;

use super::run::{STATES_MAX, too_many_states};
use crate::collections::{
    Interval, Intervals, KeyTable, List, Lists, Probe, coordinate_of, keys_of, stored_coordinate_of, with_shared_key,
};
use crate::dispatch::{FilterHandle, TimerId};
use crate::instance::{Cx, Port};

/// The key of a partial match that no event can reach.
const NO_KEY: u32 = u32::MAX;

/// A stage's token is its position, and that of the entrance comes after them.
pub(crate) struct Funnel {
    pattern: Rc<Pattern>,
    entrance: FilterHandle,
    stages: Stages,
}

struct Stages {
    port: Port,
    all: Box<[Stage]>,
    /// This turn's whole matches.
    found: Vec<Row>,
    candidates: Vec<u32>,
}

#[derive(Default)]
struct Stage {
    by_key: KeyTable<Intervals>,
    waiting: Slab<Waiting>,
    /// Oldest first, if the stage has a period. All wait equally long, so that is the order of their deadlines.
    queue: List,
    links: Lists,
    /// Due at the first deadline, or before.
    timer: Option<TimerId>,
    filter: FilterHandle,
}

struct Waiting {
    so_far: Row,
    bounds: Interval,
    deadline: i64,
    serial: u64,
    key: u32,
}

fn plan_of(pattern: &Pattern) -> &plan::Funnel {
    pattern.funnel.as_ref().expect("`Funnel::start` saw it")
}

impl Funnel {
    /// Declines a pattern of another shape. It also declines if many filters already take the events of a stage, since
    /// an event would then visit many statements that have nothing waiting for it.
    pub fn start(cx: Cx<'_>, pattern: &Rc<Pattern>, port: Port) -> Option<Self> {
        let plan = pattern.funnel.as_ref()?;
        let mut all: Box<[_]> = plan.stages.iter().map(|_| Stage::default()).collect();
        // Later stages take an event first, so that it cannot move one match on twice.
        for (position, (stage, plan)) in all.iter_mut().zip(&plan.stages).enumerate().rev() {
            if let Some(events) = &plan.events {
                stage.filter = cx.add_filter(&events.filter, port.with_token(position as u64));
            }
        }
        let crowded = all.iter().any(|stage| cx.is_crowded(&stage.filter));
        let entrance = cx.add_filter(&pattern.filter_at(plan.entrance).filter, port.with_token(all.len() as u64));
        let stages = Stages { port, all, found: Vec::new(), candidates: Vec::new() };
        let mut funnel = Self { pattern: pattern.clone(), entrance, stages };
        if crowded {
            funnel.stop(cx);
        }
        (!crowded).then_some(funnel)
    }

    pub fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.entrance));
        for stage in std::mem::take(&mut self.stages.all) {
            cx.remove_filter(stage.filter);
            stage.timer.inspect(|timer| cx.cancel(*timer));
        }
    }

    /// Calls [`Cx::settle_later`] if there are matches.
    #[inline(always)]
    pub fn offer(&mut self, cx: Cx<'_>, token: u64, event: &Row) {
        let (pattern, position) = (&*self.pattern, token as usize);
        match plan_of(pattern).stages.get(position).and_then(|stage| stage.events.as_ref()) {
            Some(events) => self.stages.offer(cx, pattern, position, events, event),
            None => self.stages.enter(cx, pattern, event),
        }
    }

    /// A stage's timer has fired.
    pub fn expire(&mut self, cx: Cx<'_>, token: u64) {
        self.stages.expire(cx, &self.pattern, token as usize);
    }

    /// The matches of this turn, which the caller takes.
    #[inline]
    pub fn found(&mut self) -> &mut Vec<Row> {
        &mut self.stages.found
    }
}

impl Stages {
    #[inline(never)]
    fn enter(&mut self, cx: Cx<'_>, pattern: &Pattern, event: &Row) {
        let tag = pattern.filter_at(plan_of(pattern).entrance).tag;
        self.pass_to(cx, pattern, 0, tagged(Row::new(&pattern.ty), tag, event));
    }

    #[inline(always)]
    fn offer(&mut self, cx: Cx<'_>, pattern: &Pattern, position: usize, events: &StageEvents, event: &Row) {
        let (by_key, shape) = (&self.all[position].by_key, &events.lookup.access.shape);
        let found = with_shared_key(
            &shape.key,
            event,
            #[inline(always)]
            |key| by_key.get(key),
        );
        let x = stored_coordinate_of(&shape.ranges, event);
        let Some(intervals) = found.filter(|intervals| !intervals.exclude(x)) else { return };
        let in_order = intervals.candidates(x, || coordinate_of(&shape.ranges, event), &mut self.candidates);
        if !in_order {
            self.candidates.sort_unstable_by_key(|number| self.all[position].waiting[*number as usize].serial);
        }
        self.try_candidates(cx, pattern, position, events, event);
    }

    #[inline(never)]
    fn try_candidates(&mut self, cx: Cx<'_>, pattern: &Pattern, position: usize, events: &StageEvents, event: &Row) {
        let plan = &plan_of(pattern).stages[position];
        for index in 0..self.candidates.len() {
            let (number, stage) = (self.candidates[index], &mut self.all[position]);
            if cx.passes(events.lookup.residual.as_ref(), event, stage.waiting[number as usize].so_far.values()) {
                let so_far = stage.remove(plan, number);
                if !plan.passes_with_time {
                    self.pass_to(cx, pattern, position + 1, tagged(so_far, events.tag, event));
                }
            }
        }
        self.candidates.clear();
    }

    #[inline(never)]
    fn expire(&mut self, cx: Cx<'_>, pattern: &Pattern, position: usize) {
        let plan = &plan_of(pattern).stages[position];
        while let Some((number, _)) = self.all[position].oldest().filter(|(_, deadline)| *deadline <= cx.now()) {
            let so_far = self.all[position].remove(plan, number);
            if plan.passes_with_time {
                self.pass_to(cx, pattern, position + 1, so_far);
            }
        }
        let stage = &mut self.all[position];
        stage.timer = stage.oldest().map(|(_, deadline)| cx.schedule(deadline, self.port.with_token(position as u64)));
    }

    /// Lets a match wait at a stage; past the last one, it is whole.
    #[inline(always)]
    fn pass_to(&mut self, cx: Cx<'_>, pattern: &Pattern, position: usize, so_far: Row) {
        match self.all.get_mut(position) {
            Some(stage) => {
                stage.add(cx, &plan_of(pattern).stages[position], self.port.with_token(position as u64), so_far)
            }
            None => {
                self.found.push(so_far);
                cx.settle_later();
            }
        }
    }
}

#[inline(always)]
fn tagged(mut so_far: Row, tag: Option<usize>, event: &Row) -> Row {
    if let Some(slot) = tag {
        so_far.make_mut()[slot] = event.clone().into();
    }
    so_far
}

impl Stage {
    fn add(&mut self, cx: Cx<'_>, plan: &plan::Stage, port: Port, so_far: Row) {
        if self.waiting.len() >= STATES_MAX {
            return cx.fail(too_many_states());
        }
        let number = self.waiting.vacant_key() as u32;
        let filed = plan.events.as_ref().and_then(|events| self.file(cx, events, &so_far, number));
        let deadline = plan.period.map(|period| cx.now().saturating_add(period));
        if let Some(deadline) = deadline {
            self.links.push(&mut self.queue, number);
            self.timer.get_or_insert_with(|| cx.schedule(deadline, port));
        } else if filed.is_none() {
            return;
        }
        let ((key, bounds), deadline) = (filed.unwrap_or((NO_KEY, Interval::NONE)), deadline.unwrap_or(i64::MAX));
        self.waiting.insert(Waiting { so_far, bounds, deadline, serial: cx.core.next_serial(), key });
    }

    /// Enters a match in the index, unless no event can meet its conditions.
    #[inline]
    fn file(&mut self, cx: Cx<'_>, events: &StageEvents, so_far: &Row, number: u32) -> Option<(u32, Interval)> {
        let access = &events.lookup.access;
        cx.with_access_values(access, so_far.values(), |values| {
            let (key, bounds) = (keys_of(access, values, 0).next()?, Interval::between(access.bounds(values))?);
            let (by_key, key) = (&mut self.by_key, Probe::Values(key));
            let key = by_key
                .find(key)
                .unwrap_or_else(|| by_key.insert_shedding(key, Intervals::default(), Intervals::is_empty));
            self.by_key[key].insert(bounds, number);
            Some((key, bounds))
        })?
    }

    #[inline]
    fn remove(&mut self, plan: &plan::Stage, number: u32) -> Row {
        let Waiting { so_far, bounds, key, .. } = self.waiting.remove(number as usize);
        if key != NO_KEY {
            self.by_key[key].remove(bounds, number);
        }
        if plan.period.is_some() {
            self.links.remove(&mut self.queue, number);
        }
        so_far
    }

    /// With its deadline.
    fn oldest(&self) -> Option<(u32, i64)> {
        self.queue.first().map(|number| (number, self.waiting[number as usize].deadline))
    }
}
