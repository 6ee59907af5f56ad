//! Merges, and the deletes and updates that are merges of one clause.

use std::rc::Rc;

use super::assignment::Assigned;
use super::{Acting, nothing};
use crate::Span;
use crate::bind::module::Planned;
use crate::bind::projection::{outputs, rename};
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::catalog::{Definition, Kind};
use crate::ir::{Expr, Var};
use crate::lower::Step;
use crate::plan::{Action, Clause, Effect, Lookup};
use crate::syntax::ast::{self, MergeAction};

/// The parts of an [`Action::Merge`].
#[derive(Default)]
pub(super) struct Merging {
    pub lookup: Option<Lookup>,
    pub matched: Vec<Clause>,
    pub unmatched: Vec<Clause>,
    pub deleted_as_new: bool,
    /// The update that is all that happens to a row which meets these conditions.
    pub usual_update: Option<(Vec<Expr>, Assigned)>,
}

impl<'a> Binder<'a> {
    pub(in crate::bind) fn change_query(&mut self, change: &ast::Change<'a>) -> Bound<Planned> {
        self.change(None, change)
    }

    /// A delete or an update is a merge with one clause.
    pub(super) fn change(&mut self, trigger: Option<(Var, Stream)>, change: &ast::Change<'a>) -> Bound<Planned> {
        let definition = self.store_named(change.target)?;
        let acting = self.acting(definition, change.alias, trigger);
        let filter = self.optional_condition(&acting.scope(), change.filter)?;
        let deletes = change.assignments.is_empty();
        let assigned = (!deletes).then(|| self.assign_columns(&acting, change.assignments, None)).transpose()?;
        let effect = assigned.as_ref().map_or(Effect::Delete(None), |it| Effect::Update(self.update(&acting, it)));
        let merging = Merging {
            lookup: Some(self.matching(&acting, filter.clone())),
            matched: vec![Clause { condition: None, effects: vec![effect] }],
            usual_update: assigned.map(|assigned| (Vec::from_iter(filter), assigned)),
            deleted_as_new: deletes,
            ..Merging::default()
        };
        self.merging(&acting, change.target.span, merging)
    }

    pub(super) fn merging(&mut self, acting: &Acting, span: Span, merging: Merging) -> Bound<Planned> {
        let Merging { lookup, matched, unmatched, deleted_as_new, usual_update } = merging;
        let store = self.use_of(&acting.definition, span)?;
        let in_place = usual_update.and_then(|(conditions, set)| self.in_place(acting, store, &conditions, &set));
        let action = Action::Merge { store, lookup, matched, unmatched, deleted_as_new };
        Ok((self.triggered(action, Some(acting), in_place), acting.definition.row_type().cloned()))
    }

    pub(super) fn merge(&mut self, trigger: Option<(Var, Stream)>, tree: &ast::Merge<'a>) -> Bound<Planned> {
        let definition = self.store_named(tree.target)?;
        let acting = self.acting(definition, tree.alias, trigger);
        let mut merging = Merging::default();
        for clause in tree.clauses {
            let scope = if clause.matched { acting.scope() } else { acting.trigger_scope() };
            let condition = self.optional_condition(&scope, clause.condition)?;
            let effects = clause.actions.iter().map(|action| self.effect(&acting, &scope, action, clause));
            let (effects, mut updates): (Vec<_>, Vec<_>) = effects.collect::<Bound<_>>()?;
            if clause.matched
                && merging.matched.is_empty()
                && let [only] = &mut updates[..]
            {
                merging.usual_update = only.take().map(|assigned| (Vec::from_iter(condition.clone()), assigned));
            }
            let bound = Clause { condition: self.condition_kernel("when", condition, &acting.placement()), effects };
            if clause.matched { &mut merging.matched } else { &mut merging.unmatched }.push(bound);
        }
        if let Some(insert) = &tree.insert {
            merging.unmatched.push(Clause {
                condition: None,
                effects: vec![self.merge_insert(&acting, &acting.trigger_scope(), insert)?],
            });
        }
        let filter = self.optional_condition(&acting.scope(), tree.filter)?;
        if let Some((conditions, _)) = &mut merging.usual_update {
            conditions.splice(..0, filter.clone());
        }
        merging.lookup = tree.insert.is_none().then(|| self.matching(&acting, filter));
        self.merging(&acting, tree.target.span, merging)
    }

    /// With its assignments, if it is an update.
    fn effect(
        &mut self,
        acting: &Acting,
        scope: &Scope,
        action: &MergeAction<'a>,
        clause: &ast::MergeClause<'a>,
    ) -> Bound<(Effect, Option<Assigned>)> {
        ensure(
            clause.matched || matches!(action, MergeAction::Insert(_)),
            clause.span,
            "without a match there is nothing to update or delete",
        )?;
        let effect = match action {
            // The trigger's properties hide those of the matched row.
            MergeAction::Insert(insert) if clause.matched => {
                let scope = Scope::of(vec![acting.target.clone()]).inner(acting.trigger.iter().cloned().collect());
                self.merge_insert(acting, &scope, insert)?
            }
            MergeAction::Insert(insert) => self.merge_insert(acting, scope, insert)?,
            MergeAction::Update { assignments, filter } => {
                let filter = self.optional_condition(scope, *filter)?;
                let assigned = self.assign_columns(acting, assignments, filter)?;
                let update = self.update(acting, &assigned);
                self.keep_unique_keys(&acting.definition, &update.slots, clause.span)?;
                return Ok((Effect::Update(update), Some(assigned)));
            }
            MergeAction::Delete { filter } => {
                let filter = self.optional_condition(scope, *filter)?;
                Effect::Delete(self.condition_kernel("where", filter, &acting.placement()))
            }
        };
        Ok((effect, None))
    }

    fn keep_unique_keys(&self, store: &Rc<Definition>, assigned: &[usize], span: Span) -> Bound<()> {
        let Kind::Table(table) = &store.kind else { return Ok(()) };
        let mut keys = table
            .primary_key
            .iter()
            .chain(self.indexes_on(store).filter(|index| index.unique).flat_map(|index| &index.hashed));
        ensure(!keys.any(|key| assigned.contains(&(*key as usize))), span, "a merge cannot update a table's unique key")
    }

    fn merge_insert(&mut self, acting: &Acting, scope: &Scope, tree: &ast::MergeInsert<'a>) -> Bound<Effect> {
        let everything = acting.trigger.as_ref().map_or_else(nothing, |trigger| trigger.row.clone());
        let mut selection = self.selection(scope, tree.items, &everything, tree.span)?;
        let filter = self.optional_condition(scope, tree.filter)?;
        let (result, elsewhere) = match tree.target.filter(|target| target.text != &*acting.definition.name) {
            Some(target) => {
                let into = ast::InsertInto {
                    selector: ast::Selector::Istream,
                    target,
                    columns: tree.columns,
                    precedence: tree.precedence,
                };
                self.insertion(&into, selection).map(|(result, insert)| (result, Some(insert)))?
            }
            None => {
                ensure(tree.precedence.is_none(), tree.span, "a row that is merged in has no precedence")?;
                rename(&mut selection, tree.columns, tree.span)?;
                (self.fit(&selection, &acting.definition)?, None)
            }
        };
        let (shape, steps) = outputs(&result);
        Ok(Effect::Insert {
            select: self.kernel("insert", filter.into_iter().map(Step::Require).chain(steps), &acting.placement()),
            shape,
            elsewhere,
        })
    }
}
