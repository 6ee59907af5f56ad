//! Patterns at run time.
//!
//! Each started operator has a state, and the states form a tree whose leaves wait for an event or a timer. A leaf that
//! is woken tells its parent of a match or a failure, and each operator decides what to start, end and pass on.
//! Leaves wait in the engine's filter index and timers, so an event touches only the states that it can advance.

mod atoms;
mod conjunction;
mod every;
mod funnel;
mod guards;
mod overlaps;
mod repeat;
mod run;
mod sequence;
mod states;

use std::rc::Rc;

use tickweir_compiler::plan::{Pattern, PatternOperator};
use tickweir_vm::Row;

pub(crate) use self::funnel::Funnel;
use self::run::Run;
use self::states::{StateId, States};
use crate::instance::{Cx, Port, Signal};

pub(crate) struct Matcher {
    plan: Rc<Pattern>,
    port: Port,
    states: States,
    /// The filters that this turn's event has passed.
    woken: Vec<Woken>,
    /// This turn's matches.
    found: Vec<Row>,
}

struct Woken {
    state: StateId,
    consume_level: u32,
    rank: usize,
    event: Row,
}

impl Matcher {
    /// Its filters and timers use `port` with tokens below 2^63. `tags` holds values for the first tags, if it has any.
    pub fn start(cx: Cx<'_>, plan: &Rc<Pattern>, port: Port, tags: Option<Row>) -> Self {
        let (states, woken, found) = Default::default();
        let mut matcher = Self { plan: plan.clone(), port, states, woken, found };
        let so_far = Row::from_values(&plan.ty, tags.iter().flat_map(Row::values).cloned());
        matcher.run(cx).start_root(so_far);
        if !matcher.found.is_empty() {
            cx.settle_later();
        }
        matcher
    }

    /// Calls [`Cx::settle_later`] if there may be matches.
    #[inline]
    pub fn signal(&mut self, cx: Cx<'_>, token: u64, signal: Signal<'_>) {
        let state = StateId::from_token(token);
        if !self.states.is_live(state) {
            return;
        }
        match (signal, &self.plan.nodes[self.states[state].node as usize].operator) {
            (Signal::Event(event), PatternOperator::Filter(filter)) => {
                let (consume_level, rank) = (filter.consume_level, filter.rank);
                self.woken.push(Woken { state, consume_level, rank, event: event.clone() });
            }
            (Signal::Timer, _) => self.run(cx).timer_fired(state),
            _ => {}
        }
        cx.settle_later();
    }

    pub fn stop(&mut self, cx: Cx<'_>) {
        self.run(cx).end_root();
        self.woken.clear();
        self.found.clear();
    }

    /// The matches of this turn, which the caller takes.
    pub fn end_turn(&mut self, cx: Cx<'_>) -> &mut Vec<Row> {
        self.take_event(cx);
        if self.plan.discards_partials && !self.found.is_empty() {
            self.run(cx).discard_partials();
        }
        if self.plan.suppresses_overlaps {
            overlaps::suppress(&mut self.found);
        }
        &mut self.found
    }

    #[inline]
    fn take_event(&mut self, cx: Cx<'_>) {
        let Self { plan, port, states, woken, found } = self;
        if woken.len() > 1 {
            let highest = woken.iter().map(|filter| filter.consume_level).max();
            woken.retain(|filter| Some(filter.consume_level) == highest);
            if !woken.is_sorted_by_key(|filter| filter.rank) {
                woken.sort_by_key(|filter| filter.rank);
            }
        }
        let mut run = Run::new(cx, plan, *port, states, found);
        woken.drain(..).for_each(|filter| run.event_arrived(filter.state, filter.event));
    }

    fn run<'a>(&'a mut self, cx: Cx<'a>) -> Run<'a> {
        Run::new(cx, &self.plan, self.port, &mut self.states, &mut self.found)
    }
}
