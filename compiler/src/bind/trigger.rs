//! `on …` statements, `update istream`, and the queries that change a named window or table.

use std::cell::Cell;
use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;
use tickweir_vm::{RowType, Type};

use super::assignment::Assigned;
use super::input::{Rows, in_slots};
use super::kernels::in_row;
use super::module::Planned;
use super::projection::{Selection, outputs, rename};
use super::results::Sources;
use super::scope::Stream;
use super::store::stored_row;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::Span;
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{Expr, Var};
use crate::lower::Step;
use crate::plan::{
    Action, Body, Branch, Clause, Effect, InPlace, Input, InputId, Lookup, Reader, Target, Trigger, UpdateIstream,
};
use crate::syntax::ast::{self, MergeAction, Name, OnAction};

/// The rows that a statement acts on, and what sets it off.
pub(super) struct Acting {
    pub definition: Rc<Definition>,
    pub var: Var,
    pub target: Stream,
    pub trigger: Option<Stream>,
    /// The trigger, then the target as it was at first.
    pub in_other: Vec<(Var, Expr)>,
    pub reads_initial: Cell<bool>,
}

impl Acting {
    fn scope(&self) -> Scope {
        Scope::of([self.target.clone()].into_iter().chain(self.trigger.clone()).collect())
    }

    pub fn trigger_scope(&self) -> Scope {
        Scope::of(self.trigger.iter().cloned().collect())
    }

    pub fn placement(&self) -> Vec<(Var, Expr)> {
        [&in_row(self.var)[..], &self.in_other].concat()
    }
}

/// The parts of an [`Action::Merge`].
#[derive(Default)]
struct Merging {
    lookup: Option<Lookup>,
    matched: Vec<Clause>,
    unmatched: Vec<Clause>,
    deleted_as_new: bool,
    /// The update that is all that happens to a row which meets these conditions.
    usual_update: Option<(Vec<Expr>, Assigned)>,
}

fn nothing() -> Expr {
    Expr::record(&RowType::anonymous(Vec::new()), Vec::new())
}

impl<'a> Binder<'a> {
    pub(super) fn on(&mut self, tree: &ast::Stream<'a>, action: &OnAction<'a>) -> Bound<Planned> {
        let from = self.from(tree, Reader::Stream(0))?;
        ensure(matches!(from.rows, Rows::Pushed(_)), tree.span, "a table cannot set off a statement")?;
        let trigger = Some((from.var, from.stream.clone()));
        match action {
            OnAction::Select { select, delete } => self.on_select(trigger, select, *delete),
            OnAction::Delete(change) | OnAction::Update(change) => self.change(trigger, change),
            OnAction::Merge(merge) => self.merge(trigger, merge),
            OnAction::Set(assignments) => {
                let placement = in_slots(Area::Other, [from.var]);
                let (steps, variables) = self.assign_variables(&Scope::of(vec![from.stream]), assignments)?;
                let (shape, read) = outputs(&self.record_of(variables, tree.span)?);
                let action = Action::Set {
                    assign: self.kernel("set", steps, &placement),
                    read: self.kernel("read", read, &[]),
                    ty: shape.ty.clone(),
                };
                Ok((self.triggered(action, None, None), Some(shape.ty)))
            }
            OnAction::Split { branches, all } => {
                let branches =
                    branches.iter().map(|branch| self.branch(from.var, &from.stream, branch)).collect::<Bound<_>>()?;
                Ok((
                    self.triggered(Action::Split { branches, all: *all }, None, None),
                    from.stream.row.ty.row().cloned(),
                ))
            }
        }
    }

    /// `changing` is given if the results are rows of what is changed.
    fn triggered(&mut self, action: Action, changing: Option<&Acting>, in_place: Option<InPlace>) -> Body {
        let is_trigger = |input: &Input| input.reader == Reader::Stream(0) && input.is_plain_filter();
        let input = self.statement.inputs.iter().position(is_trigger);
        let deletes = matches!(action, Action::Merge { deleted_as_new: true, .. });
        Body::Trigger(Rc::new(Trigger {
            filter: input.map(|input| self.take_filter(InputId(input as u32))),
            action,
            in_place,
            publish: changing.and_then(|acting| self.publisher(&acting.definition)),
            reads_initial: changing.is_some_and(|acting| acting.reads_initial.get()),
            silent: deletes && self.statement.directives.hint("silent_delete").is_some(),
        }))
    }

    fn acting(
        &mut self,
        definition: Rc<Definition>,
        alias: Option<Name<'a>>,
        trigger: Option<(Var, Stream)>,
    ) -> Acting {
        let var = self.new_var();
        let target = Stream::new(alias.map(|alias| alias.text), stored_row(&definition, var));
        let (trigger_var, trigger) = trigger.unzip();
        let in_other = in_slots(Area::Other, [trigger_var.unwrap_or_else(|| self.new_var()), self.new_var()]);
        Acting { definition, var, target, trigger, in_other, reads_initial: false.into() }
    }

    fn matching(&mut self, acting: &Acting, filter: Option<Expr>) -> Lookup {
        let split = self.split(acting.var, filter.as_slice(), |_| true);
        self.lookup(split, &acting.target.row, &acting.in_other)
    }

    fn on_select(&mut self, trigger: Option<(Var, Stream)>, select: &ast::Select<'a>, delete: bool) -> Bound<Planned> {
        let [ast::Stream { source: ast::Source::Filter(filter), alias, .. }] = select.from else {
            return refuse(select.span, "expected a named window or table");
        };
        let definition = self.store_named(filter.name)?;
        let (store, acting) = (self.use_of(&definition, filter.name.span)?, self.acting(definition, *alias, trigger));
        let scope = acting.scope();
        let named = |(position, stream): (usize, &Stream)| {
            (stream.alias.clone().unwrap_or_else(|| format!("stream_{position}").into()), stream.row.clone())
        };
        let everything = self.record_of(scope.streams.iter().enumerate().map(named).collect(), select.span)?;
        let mut sources = Sources::new(scope, everything, acting.placement(), Leaving::AnyOrder);
        let mut clauses = self.clauses(select, &sources)?;
        sources.leaving = Leaving::Never;
        let lookup = self.matching(&acting, clauses.filter.take());
        let delivery = self.delivery(select, clauses.insert.take(), &clauses.result)?;
        let action = Action::Select {
            store,
            lookup,
            results: self.results(select, &sources, &clauses)?.into(),
            delivery,
            delete,
        };
        Ok((self.triggered(action, None, None), clauses.result.ty.row().cloned()))
    }

    pub(super) fn change_query(&mut self, change: &ast::Change<'a>) -> Bound<Planned> {
        self.change(None, change)
    }

    /// A delete or an update is a merge with one clause.
    fn change(&mut self, trigger: Option<(Var, Stream)>, change: &ast::Change<'a>) -> Bound<Planned> {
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

    fn merging(&mut self, acting: &Acting, span: Span, merging: Merging) -> Bound<Planned> {
        let Merging { lookup, matched, unmatched, deleted_as_new, usual_update } = merging;
        let store = self.use_of(&acting.definition, span)?;
        let in_place = usual_update.and_then(|(conditions, set)| self.in_place(acting, store, &conditions, &set));
        let action = Action::Merge { store, lookup, matched, unmatched, deleted_as_new };
        Ok((self.triggered(action, Some(acting), in_place), acting.definition.row_type().cloned()))
    }

    fn merge(&mut self, trigger: Option<(Var, Stream)>, tree: &ast::Merge<'a>) -> Bound<Planned> {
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
        let mut keys = table.primary_key.iter().chain(self.indexes_on(store).flat_map(|index| &index.unique));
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

    pub(super) fn insert_select_query(
        &mut self,
        into: &ast::InsertInto<'a>,
        select: &ast::Select<'a>,
    ) -> Bound<Planned> {
        let only_values =
            select.from.is_empty() && select.filter.is_none() && select.having.is_none() && select.group_by.is_empty();
        ensure(
            only_values && select.order_by.is_empty() && select.limit.is_none(),
            select.span,
            "a query that inserts has only a select list",
        )?;
        let mut selection = self.selection(&Scope::default(), select.items, &nothing(), select.span)?;
        ensure(selection.base.is_none(), select.span, "a query that inserts has no stream for `*` to select")?;
        if select.items.iter().all(|item| item.alias.is_none()) {
            selection.columns.iter_mut().for_each(|(name, ..)| *name = "".into());
        }
        self.inserting(into, vec![selection])
    }

    pub(super) fn insert_query(&mut self, into: &ast::InsertInto<'a>, rows: &[&[ast::Expr<'a>]]) -> Bound<Planned> {
        let mut selections = Vec::new();
        for row in rows {
            let columns = row.iter().map(|value| Ok((Rc::from(""), self.expr(&Scope::default(), value)?, value.span)));
            selections.push(Selection { base: None, columns: columns.collect::<Bound<_>>()?, span: into.target.span });
        }
        self.inserting(into, selections)
    }

    /// Values that do not name the target's columns fill them in order.
    fn inserting(&mut self, into: &ast::InsertInto<'a>, selections: Vec<Selection>) -> Bound<Planned> {
        ensure(into.precedence.is_none(), into.target.span, "a row that a query inserts has no precedence")?;
        let definition = self.store_named(into.target)?;
        let ty = definition.row_type().expect("a store has rows").clone();
        let acting = self.acting(definition, None, None);
        let mut effects = Vec::new();
        for mut selection in selections {
            rename(&mut selection, into.columns, into.target.span)?;
            if into.columns.is_empty() && selection.columns.iter().all(|(name, ..)| name.is_empty()) {
                selection
                    .columns
                    .iter_mut()
                    .zip(&ty.columns)
                    .for_each(|((name, ..), column)| *name = column.name.clone());
            }
            let (shape, steps) = outputs(&self.fit(&selection, &acting.definition)?);
            effects.push(Effect::Insert { select: self.kernel("insert", steps, &[]), shape, elsewhere: None });
        }
        let unmatched = vec![Clause { condition: None, effects }];
        self.merging(&acting, into.target.span, Merging { unmatched, ..Merging::default() })
    }

    fn branch(&mut self, trigger: Var, stream: &Stream, tree: &ast::Select<'a>) -> Bound<Branch> {
        let in_other = in_slots(Area::Other, [trigger]);
        let (var, mut contained) = (self.new_var(), None);
        let mut scope = Scope::of(vec![Stream { row: Expr::var(var, stream.row.ty.clone()), ..stream.clone() }]);
        if let [ast::Stream { source: ast::Source::Filter(filter), alias, .. }] = tree.from {
            let ty = stream.row.ty.row().expect("a stream has rows").clone();
            let (kernel, ty) = self.contained(filter, stream.alias.as_deref(), ty, &Scope::default(), &[])?;
            contained = kernel;
            scope = Scope::of(vec![stream.clone()])
                .inner(vec![Stream::new(alias.map(|alias| alias.text), Expr::var(var, Type::Row(ty)))]);
        }
        let Some(into) = &tree.insert_into else { return refuse(tree.span, "each branch begins with `insert into`") };
        let plain = tree.group_by.is_empty()
            && tree.having.is_none()
            && tree.order_by.is_empty()
            && tree.limit.is_none()
            && !tree.distinct;
        ensure(
            plain && !super::results::wants_leaving(tree),
            tree.span,
            "a branch has only a select list and a `where`",
        )?;
        let selection = self.selection(&scope, tree.items, &scope.streams[0].row, tree.span)?;
        let filter = self.optional_condition(&scope, tree.filter)?;
        let (result, mut insert) = self.insertion(into, selection)?;
        if insert.target == Target::Stream {
            insert.target = Target::Ahead;
        }
        let (shape, steps) = outputs(&result);
        let select = self.kernel(
            "where, select",
            filter.into_iter().map(Step::Require).chain(steps),
            &[&in_row(var)[..], &in_other].concat(),
        );
        Ok(Branch { contained, select, shape, insert })
    }

    pub(super) fn update_istream(&mut self, change: &ast::Change<'a>) -> Bound<Planned> {
        let definition = self.expect(Namespace::Stream, change.target, "event type")?;
        ensure(!matches!(definition.kind, Kind::Table(_)), change.target.span, "a table has no stream to update")?;
        let (ty, acting) = (self.event_type(change.target)?, self.acting(definition, change.alias, None));
        ensure(!ty.variant, change.target.span, "the events of a variant stream cannot be updated")?;
        let filter = self.optional_condition(&acting.scope(), change.filter)?;
        let assigned = self.assign_columns(&acting, change.assignments, filter)?;
        let update = self.update(&acting, &assigned);
        Ok((Body::UpdateIstream(Box::new(UpdateIstream { ty: ty.clone(), update })), Some(ty)))
    }
}
