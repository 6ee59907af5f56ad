//! Decides whether a pattern is a [`Funnel`], and plans it so if it is.

use tickweir_vm::Period;

use super::Draft;
use crate::bind::Binder;
use crate::bind::input::Terms;
use crate::ir::{Expr, Placement};
use crate::plan::{Funnel, PatternNode, PatternOperator, Scalar, Stage, StageEvents};

/// A step after `->`, by the nodes of its parts.
struct Outline {
    filter: Option<u32>,
    period: Option<i64>,
    passes_with_time: bool,
}

impl Binder<'_> {
    pub(super) fn funnel(&mut self, draft: &Draft) -> Option<Funnel> {
        // A stage takes events that no match waits for, which `@Drop` would keep from other statements.
        let directives = &self.statement.directives;
        (self.compiler.settings.optimise && !directives.audited && !directives.drops).then_some(())?;
        let (nodes, root) = (&draft.nodes[..], draft.nodes.len() as u32 - 1);
        let steps = match &nodes[root as usize] {
            PatternNode { operator: PatternOperator::FollowedBy(limits), operands, .. } if limits.is_empty() => {
                operands
            }
            _ => &[root][..],
        };
        let PatternNode { operator: PatternOperator::Every(None), operands, .. } = &nodes[steps[0] as usize] else {
            return None;
        };
        let entrance = plain_filter(nodes, operands[0])?;
        let outlines = steps[1..].iter().map(|step| outline(nodes, *step)).collect::<Option<Vec<_>>>()?;
        // One timer for many matches cannot tell which of them fell due before their partition ended.
        let ends_apart = self.statement.context.is_some() && outlines.iter().any(|step| step.passes_with_time);
        let placement = draft.tags.placement();
        let is_filed = |filter: u32| self.can_be_filed(&draft.terms[&filter], &placement);
        (!ends_apart && outlines.iter().filter_map(|step| step.filter).all(is_filed)).then_some(())?;

        self.note(|| format!("a funnel of {} stages, unless many other filters take their events", outlines.len()));
        let stage = |Outline { filter, period, passes_with_time }| {
            let events = filter.map(|filter| self.stage_events(draft, filter, &placement));
            Stage { events, period, passes_with_time }
        };
        Some(Funnel { entrance, stages: outlines.into_iter().map(stage).collect() })
    }

    /// Whether it does not matter when the conditions are tried, and each match has one key.
    fn can_be_filed(&self, terms: &Terms, placement: &Placement) -> bool {
        let (_, correlated) = terms.apart(placement);
        terms.conditions.iter().all(Expr::is_pure) && self.split(terms.var(), &correlated, |_| true).alternatives() == 1
    }

    fn stage_events(&mut self, draft: &Draft, node: u32, placement: &Placement) -> StageEvents {
        let (terms, PatternOperator::Filter(step)) = (&draft.terms[&node], &draft.nodes[node as usize].operator) else {
            unreachable!("only filters have terms")
        };
        let (conditions, correlated) = terms.apart(placement);
        let split = self.split(terms.var(), &correlated, |_| true);
        StageEvents {
            filter: self.filter_of(&Terms { conditions, ..terms.clone() }, &[]),
            lookup: self.lookup(split, &terms.row, placement),
            tag: step.tag,
        }
    }
}

impl Terms {
    /// The conditions that can be tried before any match waits for the event, and the others.
    fn apart(&self, tags: &Placement) -> (Vec<Expr>, Vec<Expr>) {
        let stands_alone = |term: &Expr| !term.can_fault() && !tags.iter().any(|(tag, _)| term.uses(*tag));
        self.conditions.iter().flat_map(Expr::conjuncts).partition(stands_alone)
    }
}

fn plain_filter(nodes: &[PatternNode], node: u32) -> Option<u32> {
    let PatternOperator::Filter(filter) = &nodes[node as usize].operator else { return None };
    (filter.contained.is_none() && filter.consume_level == 0).then_some(node)
}

fn fixed_millis(period: &Scalar) -> Option<i64> {
    let Scalar::Constant(period) = period else { return None };
    Period::from_value(period).filter(|period| period.months == 0 && period.millis > 0).map(|period| period.millis)
}

/// A filter, perhaps under `timer:within`; or `timer:interval`, perhaps `and not` a filter.
fn outline(nodes: &[PatternNode], step: u32) -> Option<Outline> {
    let parts = |node: u32| (&nodes[node as usize].operator, &*nodes[node as usize].operands);
    let on_event =
        |filter, period| Some(Outline { filter: Some(plain_filter(nodes, filter)?), period, passes_with_time: false });
    let on_time =
        |period, filter| Some(Outline { filter, period: Some(fixed_millis(period)?), passes_with_time: true });
    match parts(step) {
        (PatternOperator::Within { period, matches_max: None }, &[filter]) => {
            on_event(filter, Some(fixed_millis(period)?))
        }
        (PatternOperator::Interval(period), _) => on_time(period, None),
        (PatternOperator::And, &[first, second]) => match [parts(first), parts(second)] {
            [(PatternOperator::Interval(period), _), (PatternOperator::Not, &[filter])]
            | [(PatternOperator::Not, &[filter]), (PatternOperator::Interval(period), _)] => {
                on_time(period, Some(plain_filter(nodes, filter)?))
            }
            _ => None,
        },
        _ => on_event(step, None),
    }
}
