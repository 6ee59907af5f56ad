//! The general `select`: a source of rows, the results of each delta, output control, and delivery.

mod delivery;
mod groups;
mod homes;
mod ledger;
mod outcomes;
mod output;
mod processor;
mod results;

use std::rc::Rc;

use tickweir_compiler::plan::{Query, Source};
use tickweir_vm::{Row, RowType};

use self::outcomes::Outcomes;
use self::output::{Due, Throttle};
pub(crate) use self::processor::{Processor, result_of_row, results_over};
use crate::input::Delta;
use crate::instance::{Cx, Operator, Signal};
use crate::join::Joiner;

pub(crate) struct Select {
    plan: Rc<Query>,
    joiner: Option<Box<Joiner>>,
    stages: Stages,
    /// The deltas of this turn so far, if an `order by` is to see them as one.
    gathered: Delta,
    has_gathered: bool,
    /// The rows that entered last, under `@IterableUnbound`.
    last: Vec<Row>,
}

/// All that follows the source.
struct Stages {
    processor: Processor,
    throttle: Option<Box<Throttle>>,
    outcomes: Outcomes,
    /// The results of this turn, which listeners get as one batch.
    batch: Delta,
    /// Whether listeners get the batch even if it is empty.
    forced: bool,
}

impl Stages {
    #[inline]
    fn take(&mut self, cx: Cx<'_>, plan: &Query, delta: &Delta) -> Due {
        let mut pass = self.processor.pass(cx, &plan.results, &[]);
        match &mut self.throttle {
            Some(throttle) => throttle.take(pass, delta, &mut self.outcomes),
            // The select list of an `into table` is seldom there for its results.
            None if plan.results.into_table.is_some() && plan.delivery.insert.is_none() && !cx.has_listeners() => {
                pass.absorb(delta);
                Due::Nothing
            }
            None => {
                pass.process(delta, &mut self.outcomes);
                // A window posts an empty delta only to force an update, which no `where` lets through.
                let forced = delta.is_empty() && plan.results.filter.is_none();
                Due::Outcomes { forced: forced && matches!(plan.source, Source::Input(_)) }
            }
        }
    }
}

impl Select {
    pub fn new(plan: &Rc<Query>) -> Self {
        let joiner = if let Source::Join(join) = &plan.source {
            Some(Box::new(Joiner::new(join, plan.reads_leaving_rows())))
        } else {
            None
        };
        let stages = Stages {
            processor: Processor::new(&plan.results),
            throttle: plan.output.as_ref().map(|output| Box::new(Throttle::new(plan, output))),
            outcomes: Outcomes::default(),
            batch: Delta::default(),
            forced: false,
        };
        Self { plan: plan.clone(), joiner, stages, gathered: Delta::default(), has_gathered: false, last: Vec::new() }
    }

    /// Adds to this turn's batch what is due.
    #[inline]
    fn give(&mut self, cx: Cx<'_>, due: Due) {
        match due {
            Due::Nothing => {}
            Due::Outcomes { forced } => {
                self.stages.forced |= forced;
                self.stages.outcomes.finish_into(cx, &self.plan.results, &mut self.stages.batch);
            }
            Due::Snapshot { forced } => {
                self.stages.forced |= forced;
                let rows = self.rows(cx);
                self.stages.batch.entering.extend(rows);
            }
        }
        if let Some(throttle) = &mut self.stages.throttle {
            throttle.conclude(cx);
        }
    }

    /// Lets output control act on something other than rows.
    fn prompt(&mut self, cx: Cx<'_>, is_due: impl FnOnce(&mut Throttle) -> bool) {
        let Stages { processor, throttle: Some(throttle), outcomes, .. } = &mut self.stages else { return };
        let pass = processor.pass(cx, &self.plan.results, &[]);
        let due = if is_due(throttle) { throttle.flush(pass, outcomes, true) } else { Due::Nothing };
        self.give(cx, due);
    }

    #[inline]
    fn deliver(&mut self, cx: Cx<'_>) {
        let forced = std::mem::take(&mut self.stages.forced);
        if !self.stages.batch.is_empty() || forced {
            cx.hand_over(&self.plan.delivery, &self.stages.batch, forced);
            self.stages.batch.clear();
        }
    }

    /// Whether its stream has one batch window, and not one for each group.
    fn reads_batches(&self, cx: Cx<'_>) -> bool {
        let Source::Input(input) = self.plan.source else { return false };
        cx.plan().inputs[input.0 as usize].view.as_ref().is_some_and(|view| view.batches() && view.is_in_order())
    }

    /// The rows that the source holds now.
    fn source_rows(&self, cx: Cx<'_>) -> Vec<Row> {
        match &self.plan.source {
            Source::Nothing => vec![Row::new(&RowType::anonymous(Vec::new()))],
            Source::Input(input) => {
                self.last.iter().cloned().chain(cx.site.inputs()[input.0 as usize].rows(cx)).collect()
            }
            Source::Store(store, lookup) => cx.store(*store).found(cx, lookup, &[]),
            Source::Join(join) => self.joiner.iter().flat_map(|joiner| joiner.all(cx, join)).collect(),
        }
    }
}

impl Operator for Select {
    fn start(&mut self, cx: Cx<'_>) {
        if let (Source::Join(join), Some(joiner)) = (&self.plan.source, &mut self.joiner) {
            joiner.start(cx, join);
        }
        if let Some(throttle) = &mut self.stages.throttle {
            throttle.start(cx);
        }
        // Without a `from` clause, a partition has one row from the start.
        if matches!(self.plan.source, Source::Nothing) && cx.site.partition.is_some() {
            self.update(cx, 0, &Delta { entering: self.source_rows(cx), leaving: Vec::new() });
            cx.settle_later();
        }
    }

    fn signal(&mut self, cx: Cx<'_>, _: u64, signal: Signal<'_>) {
        self.prompt(cx, |throttle| throttle.signal(cx, signal));
        cx.settle_later();
    }

    fn update(&mut self, cx: Cx<'_>, stream: usize, delta: &Delta) {
        if let Some(joiner) = &mut self.joiner {
            return joiner.receive(stream, delta);
        }
        if self.plan.iterable_unbound && !delta.entering.is_empty() {
            self.last.clone_from(&delta.entering);
        }
        if !self.plan.results.order.is_empty() && self.plan.output.is_none() {
            self.has_gathered = true;
            return self.gathered.append(delta);
        }
        let due = match self.stages.take(cx, &self.plan, delta) {
            // The window has let go of the batch that made the snapshot due, and shows only the rows that wait.
            Due::Snapshot { forced } if self.reads_batches(cx) => {
                let rows = self.stages.processor.current(cx, &self.plan.results, Some(&delta.entering), &[]);
                self.stages.batch.entering.extend(rows);
                self.stages.forced |= forced;
                Due::Nothing
            }
            due => due,
        };
        self.give(cx, due);
    }

    fn settle(&mut self, cx: Cx<'_>) {
        if let (Source::Join(join), Some(joiner)) = (&self.plan.source, &mut self.joiner) {
            if let Some(held) = joiner.preload(cx, join) {
                self.stages.processor.absorb(cx, &self.plan.results, &held, &[]);
            }
            let mut due = Due::Nothing;
            joiner.settle(cx, join, |tuples| due = self.stages.take(cx, &self.plan, tuples));
            self.give(cx, due);
        } else if std::mem::take(&mut self.has_gathered) {
            let due = self.stages.take(cx, &self.plan, &self.gathered);
            self.gathered.clear();
            self.give(cx, due);
        }
        self.deliver(cx);
    }

    fn terminate(&mut self, cx: Cx<'_>) {
        self.prompt(cx, |throttle| throttle.terminate(cx));
        self.deliver(cx);
    }

    fn stop(&mut self, cx: Cx<'_>) {
        if let Some(throttle) = &mut self.stages.throttle {
            throttle.stop(cx);
        }
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        if !self.plan.iterable {
            return Vec::new();
        }
        let rows = self.source_rows(cx);
        if self.plan.source.is_pushed() {
            self.stages.processor.current(cx, &self.plan.results, Some(&rows), &[])
        } else {
            results_over(cx, &self.plan.results, rows, &[])
        }
    }
}
