//! The general `select`: a source of rows, the results of each delta, output control, and delivery.

mod delivery;
mod groups;
mod results;

use std::rc::Rc;

use tickweir_compiler::plan::{Query, Source};
use tickweir_vm::{Row, RowType};

use self::results::Outcomes;
pub(crate) use self::results::{Processor, results_over};
use crate::input::Delta;
use crate::instance::{Cx, Operator};
use crate::join::Joiner;

pub(crate) struct Select {
    plan: Rc<Query>,
    joiner: Option<Box<Joiner>>,
    processor: Processor,
    outcomes: Outcomes,
    /// The results of this turn, which listeners get as one batch.
    batch: Delta,
    /// The last row, under `@IterableUnbound`.
    last: Option<Row>,
}

impl Select {
    pub fn new(plan: &Rc<Query>) -> Self {
        let joiner = if let Source::Join(join) = &plan.source { Some(Box::new(Joiner::new(join))) } else { None };
        Self {
            plan: plan.clone(),
            joiner,
            processor: Processor::new(&plan.results),
            outcomes: Outcomes::default(),
            batch: Delta::default(),
            last: None,
        }
    }

    fn process(&mut self, cx: Cx<'_>, delta: &Delta) {
        self.processor.process(cx, &self.plan.results, delta, &mut self.outcomes);
        self.outcomes.finish_into(cx, &self.plan.results, &mut self.batch);
    }

    /// The rows that the source holds now.
    fn source_rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        match (&self.plan.source, &mut self.joiner) {
            (Source::Nothing, _) => vec![Row::new(&RowType::anonymous(Vec::new()))],
            (Source::Input(input), _) => {
                self.last.iter().cloned().chain(cx.site.inputs()[input.0 as usize].rows(cx)).collect()
            }
            (Source::Store(store, lookup), _) => cx.store(*store).found(cx, lookup, &[]),
            (Source::Join(join), joiner) => joiner.iter_mut().flat_map(|joiner| joiner.all(cx, join)).collect(),
        }
    }
}

impl Operator for Select {
    fn start(&mut self, cx: Cx<'_>) {
        if let (Source::Join(join), Some(joiner)) = (&self.plan.source, &mut self.joiner) {
            joiner.start(cx, join);
        }
    }

    fn update(&mut self, cx: Cx<'_>, stream: usize, delta: &Delta) {
        if let Some(joiner) = &mut self.joiner {
            return joiner.receive(stream, delta);
        }
        if self.plan.iterable_unbound && self.plan.results.aggregation.as_ref().is_none_or(|it| !it.windowed) {
            self.last = delta.entering.last().cloned().or(self.last.take());
        }
        self.process(cx, delta);
    }

    fn settle(&mut self, cx: Cx<'_>) {
        let plan = self.plan.clone();
        if let (Source::Join(join), Some(mut joiner)) = (&plan.source, self.joiner.take()) {
            joiner.settle(cx, join, |tuples| {
                if join.is_unidirectional() && plan.results.aggregation.is_some() {
                    self.processor = Processor::new(&plan.results);
                }
                self.process(cx, tuples);
            });
            self.joiner = Some(joiner);
        }
        if !self.batch.is_empty() {
            cx.deliver(&plan.delivery, &self.batch);
            self.batch.clear();
        }
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let rows = self.source_rows(cx);
        match &self.plan.source {
            Source::Nothing | Source::Store(..) => results_over(cx, &self.plan.results, rows, &[]),
            Source::Join(join) if !join.is_pushed() => results_over(cx, &self.plan.results, rows, &[]),
            _ => self.processor.current(cx, &self.plan.results, Some(&rows), &[]),
        }
    }
}
