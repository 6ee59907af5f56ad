//! Decides whether a statement's partitions, or the windows of its `#groupwin`, can be held as if they were groups.

use tickweir_vm::bytecode::Area;

use crate::bind::Binder;
use crate::bind::input::Terms;
use crate::bind::kernels::in_row;
use crate::bind::results::{Clauses, Sources};
use crate::catalog::Kind;
use crate::ir::{Expr, Node};
use crate::plan::{COMMON_PROPERTIES, Filter, Key, Request, View};

/// The view within a `#groupwin` whose key is the `group by`.
pub(super) fn window_of_each_group<'v>(
    view: Option<&'v View>,
    sources: &Sources,
    clauses: &Clauses,
) -> Option<&'v View> {
    let Some(View::Grouped(grouped)) = view else { return None };
    let (Key::Columns(columns), None) = (&grouped.key, &grouped.reclaim) else { return None };
    let keys = clauses.keys.iter().map(|key| key.value.column_of(sources.own[0]));
    (!columns.is_empty() && keys.eq(columns.iter().copied().map(Some))).then_some(&grouped.each)
}

impl Binder<'_> {
    /// The filter for the events of all partitions, and their key. The clauses then read that key from `other`.
    pub(super) fn all_partitions(&mut self, clauses: &mut Clauses) -> Option<(Filter, Key)> {
        let draft = &self.statement;
        let Kind::Context(shape) = &draft.context.as_ref()?.kind else { return None };
        let stands_alone = draft.inputs.len() == 1
            && draft.subqueries.is_empty()
            && clauses.aggregates.iter().all(|aggregate| !aggregate.function.spans_groups)
            && draft.uses.iter().all(|definition| definition.context.is_none());
        let follows_context = shape.priority == draft.directives.priority && !draft.directives.drops;
        (shape.is_plainly_keyed && stands_alone && follows_context).then_some(())?;

        let terms = draft.last_filter.clone()?;
        let (tests, keys) = terms.context_tests_and_keys();
        let is_context = |expr: &Expr| self.request_of(expr) == Some(&Request::Context);
        let mut from_other = |part: &Expr| match &*part.node {
            Node::Field(properties, slot) if is_context(properties) => {
                let position = (*slot as usize).checked_sub(COMMON_PROPERTIES).filter(|key| *key < keys.len())?;
                Some(Expr::slot(Area::Other, position, part.ty.clone()))
            }
            _ => None,
        };
        let inputs = clauses.aggregates.iter().flat_map(|aggregate| aggregate.inputs.iter().chain(&aggregate.filter));
        let fixed = terms.conditions.iter().chain(&tests).chain(inputs).cloned();
        let exprs: Vec<_> = clauses.selection().map(|expr| expr.rewrite(&mut from_other)).chain(fixed).collect();
        (!exprs.iter().any(|expr| expr.any(&mut |part| is_context(part)))).then_some(())?;
        clauses.rewrite_selection(&mut from_other);

        self.note(|| "one instance for all partitions".to_owned());
        let unkeyed =
            Terms { context_keys: tests.into_iter().map(|test| (test, Expr::truth(true))).collect(), ..terms.clone() };
        let parts: Vec<_> = keys.into_iter().map(|(part, _)| part).collect();
        Some((self.filter_of(&unkeyed, &[]), self.key("partition key", &parts, &in_row(terms.var()))))
    }
}
