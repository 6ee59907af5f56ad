//! `on …` statements and `update istream`.

mod assignment;
mod in_place;
mod insert;
mod merge;
mod split;

use std::cell::Cell;
use std::rc::Rc;

use tickweir_vm::RowType;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;

use crate::bind::input::{Rows, in_slots};
use crate::bind::kernels::in_row;
use crate::bind::module::Planned;
use crate::bind::projection::outputs;
use crate::bind::results::Sources;
use crate::bind::scope::Stream;
use crate::bind::store::stored_row;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{Expr, Var};
use crate::plan::{Action, Body, InPlace, Input, InputId, Lookup, Reader, Trigger, UpdateIstream};
use crate::syntax::ast::{self, Name, OnAction};

/// The rows that a statement acts on, and what sets it off.
struct Acting {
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

fn nothing() -> Expr {
    Expr::record(&RowType::anonymous(Vec::new()), Vec::new())
}

impl<'a> Binder<'a> {
    pub(in crate::bind) fn on(&mut self, tree: &ast::Stream<'a>, action: &OnAction<'a>) -> Bound<Planned> {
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
        let everything = self.record_of_streams(&scope, select.span)?;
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

    pub(in crate::bind) fn update_istream(&mut self, change: &ast::Change<'a>) -> Bound<Planned> {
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
