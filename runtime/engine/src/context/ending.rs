//! Whether the event that ends a partition still counts in it.
//!
//! EPL leaves that to `@Priority`. Among equals we follow what Esper does, which depends on the shape of the filters.

use std::rc::Rc;

use tickweir_compiler::plan::{Body, Boundary, Context, ContextKind, Filter, Origin, Statement};

use crate::deployment::Deployed;
use crate::instance::{Cx, Instance};

/// A statement of the context.
pub(super) struct Member {
    pub statement: Rc<Deployed>,
    /// Whether it takes an ending event before the partition ends, although its turn comes after the controller's.
    pub goes_first: bool,
    /// Its one instance, if that holds all the partitions.
    pub holder: Option<Rc<Instance>>,
}

impl Member {
    pub fn new(cx: Cx<'_>, context: &Context, statement: &Rc<Deployed>) -> Self {
        let equal = statement.plan.annotations.priority == cx.plan().annotations.priority;
        let holds_all = matches!(&statement.plan.body, Body::Pruned(plan) if plan.follows_context());
        let holder = holds_all.then(|| Instance::start(cx.core, statement, None));
        Self { statement: statement.clone(), goes_first: equal && goes_first(context, &statement.plan), holder }
    }

    pub fn instance(&self, partition: u64) -> Option<Rc<Instance>> {
        self.statement.instances.borrow().get(&partition).cloned()
    }
}

fn goes_first(context: &Context, statement: &Statement) -> bool {
    let [level] = &context.levels[..] else { return true };
    let ends: Vec<_> = level.end.iter().flat_map(Boundary::filters).collect();
    if repeats_a_type(&ends) {
        return true;
    }
    let mut own: Vec<_> = statement.inputs.iter().flat_map(|input| input.origin.filters()).collect();
    own.extend(match &statement.body {
        Body::Pruned(pruned) => pruned.source.as_ref(),
        Body::Trigger(trigger) => trigger.filter.as_ref(),
        _ => None,
    });
    if repeats_a_type(&own) || statement.inputs.iter().any(|input| matches!(input.origin, Origin::Pattern(_))) {
        return false;
    }
    own.retain(|filter| ends.iter().any(|end| related(filter, end)));
    let (narrow, end_is_narrow) = (own.into_iter().any(has_conditions), ends.into_iter().any(has_conditions));
    match level.kind {
        ContextKind::Keyed { initiated: true } if !level.guards.is_empty() => !end_is_narrow,
        ContextKind::Keyed { .. } => narrow || !end_is_narrow,
        _ => narrow && !end_is_narrow,
    }
}

fn has_conditions(filter: &Filter) -> bool {
    filter.residual.is_some() || filter.access.shape.key.key.width() > filter.context_keys
}

fn related(a: &Filter, b: &Filter) -> bool {
    a.ty.is_a(&b.ty) || b.ty.is_a(&a.ty)
}

fn repeats_a_type(filters: &[&Filter]) -> bool {
    filters.iter().enumerate().any(|(at, filter)| filters[..at].iter().any(|earlier| related(filter, earlier)))
}
