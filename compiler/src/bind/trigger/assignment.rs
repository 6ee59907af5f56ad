//! `set a = …, b[i] = …`, for the columns of a row and for variables.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::intrinsics::structure;

use super::Acting;
use crate::bind::scope::Stream;
use crate::bind::store::stored_row;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Kind, Namespace};
use crate::ir::{AggregatePlace, Expr, Node};
use crate::lower::Step;
use crate::plan::{Request, Update, UseId};
use crate::syntax::ast::{self, Assignment, ExprKind, Link, Name};

type NamedValues = Vec<(Rc<str>, Expr)>;

/// The `set` of an update.
pub(super) struct Assigned {
    /// They compute every value, and change no column.
    pub steps: Vec<Step>,
    /// Each with its slot.
    pub values: Vec<(usize, Expr)>,
}

impl<'a> Binder<'a> {
    pub(super) fn update(&mut self, acting: &Acting, assigned: &Assigned) -> Update {
        let (slots, values): (Vec<_>, Vec<_>) = assigned.values.iter().cloned().unzip();
        let steps = assigned.steps.iter().cloned().chain(Step::outputs(values));
        Update { kernel: self.kernel("update", steps, &acting.placement()), slots }
    }

    /// Each assignment sees those before it, but for `update istream`, whose all see the row as it was.
    pub(super) fn assign_columns(
        &mut self,
        acting: &Acting,
        assignments: &[Assignment<'a>],
        filter: Option<Expr>,
    ) -> Bound<Assigned> {
        let ty = acting.target.row.ty.row().expect("a store has rows").clone();
        let initial = Stream {
            qualified: true,
            ..Stream::new(Some("initial"), stored_row(&acting.definition, acting.in_other[1].0))
        };
        let mut fields: Vec<_> = acting.target.row.fields().into_iter().map(|(_, value)| value).collect();
        let (mut steps, mut effects): (Vec<_>, Vec<_>) = (filter.into_iter().map(Step::Require).collect(), Vec::new());
        let mut slots = Vec::new();
        let sequential = acting.trigger.is_some() || self.purpose == crate::Purpose::Query;
        for Assignment { target, value } in assignments {
            let row = if slots.is_empty() || !sequential {
                acting.target.row.clone()
            } else {
                Expr::record(&ty, fields.clone())
            };
            let streams =
                [Stream { row, ..acting.target.clone() }].into_iter().chain(sequential.then(|| initial.clone()));
            let scope = acting.trigger_scope().inner(streams.collect());
            let Some(target) = target else {
                effects.extend(self.reset(&scope, value)?);
                continue;
            };
            let (name, index) = assignment_target(target, acting.target.alias.as_deref(), &ty.name)?;
            let Some(slot) = ty.slot(name.text) else {
                let unknown = crate::Diagnostic::new(name.span, format!("`{}` has no column `{}`", ty.name, name.text));
                return Err(unknown.suggesting(name.text, ty.columns.iter().map(|column| &column.name)));
            };
            ensure(
                !matches!(*fields[slot].node, Node::Aggregate { .. }),
                name.span,
                "an aggregate cannot be assigned",
            )?;
            let (var, assigned) = (self.new_var(), self.assignment(&scope, &fields[slot], index, value, name)?);
            fields[slot] = Expr::var(var, assigned.ty.clone());
            acting.reads_initial.update(|reads| reads || assigned.uses(acting.in_other[1].0));
            steps.push(Step::Let(var, assigned));
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        steps.extend(effects);
        Ok(Assigned { steps, values: slots.into_iter().map(|slot| (slot, fields[slot].clone())).collect() })
    }

    /// `column.reset()`, or `alias.reset()` for all of a table's aggregates.
    fn reset(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Vec<Step>> {
        let owner = match tree.kind {
            ExprKind::Chain { head: None, links: [owner @ .., Link::Call(call)] }
                if call.name.is("reset") && !owner.is_empty() && call.arguments.is_empty() =>
            {
                self.chain(scope, None, owner, tree.span)?
            }
            _ => {
                return Ok(vec![Step::Evaluate(self.expr(scope, tree).and_then(|call| {
                    if call.is_pure() { refuse(tree.span, "expected an assignment") } else { Ok(call) }
                })?)]);
            }
        };
        let candidates = owner.fields().into_iter().map(|(_, field)| field).chain([owner.clone()]);
        let clear = |part: Expr| match &*part.node {
            Node::Aggregate { place: AggregatePlace::Cell(cell), .. } => {
                Some(Step::Evaluate(Expr::call_volatile(structure::clear_cell(), vec![cell.clone()], Type::Null)))
            }
            _ => None,
        };
        let steps: Vec<_> = candidates.filter_map(clear).collect();
        ensure(!steps.is_empty(), tree.span, "only a table's aggregates can be reset")?;
        Ok(steps)
    }

    /// What `current` becomes when it, or its item at `index`, is assigned.
    fn assignment(
        &mut self,
        scope: &Scope,
        current: &Expr,
        index: Option<&ast::Expr<'a>>,
        tree: &ast::Expr<'a>,
        name: Name<'a>,
    ) -> Bound<Expr> {
        let (value, what) = (self.expr(scope, tree)?, format!("`{}`", name.text));
        match (index, &current.ty) {
            (None, ty) => self.assigned(&value, ty, tree.span, &what),
            (Some(index), Type::Array(item)) => {
                let arguments =
                    vec![current.clone(), self.integer(scope, index)?, self.assigned(&value, item, tree.span, &what)?];
                Ok(Expr::call_with_nulls(structure::with_item(), arguments, current.ty.clone()))
            }
            (Some(index), Type::Map) => {
                let arguments = vec![current.clone(), self.expr(scope, index)?, value];
                Ok(Expr::call_with_nulls(structure::with_member(), arguments, Type::Map))
            }
            (Some(index), _) => refuse(index.span, format!("{what} is not an array")),
        }
    }

    /// What the event `current` becomes when one of its properties is assigned. A null stays null.
    fn member_assignment(
        &mut self,
        scope: &Scope,
        current: &Expr,
        member: Name<'a>,
        tree: &ast::Expr<'a>,
    ) -> Bound<Expr> {
        let Some((ty, slot)) = current.ty.row().and_then(|ty| Some((ty, ty.slot(member.text)?))) else {
            return refuse(member.span, format!("a value of type {} has no property `{}`", current.ty, member.text));
        };
        let mut fields: Vec<_> = current.fields().into_iter().map(|(_, field)| field).collect();
        fields[slot] = self.assignment(scope, &fields[slot], None, tree, member)?;
        Ok(current.is_null().choose(current.clone(), Expr::record(ty, fields)))
    }

    /// Steps that assign variables once every new value is known, and the name and value of all that is assigned whole.
    pub(in crate::bind) fn assign_variables(
        &mut self,
        scope: &Scope,
        assignments: &[Assignment<'a>],
    ) -> Bound<(Vec<Step>, NamedValues)> {
        // For each variable: its use, how it is read, and its latest value.
        let mut assigned: Vec<(UseId, Expr, Expr)> = Vec::new();
        let (mut steps, mut columns) = (Vec::new(), NamedValues::new());
        for Assignment { target, value } in assignments {
            let Some(target) = target else { return refuse(value.span, "expected an assignment to a variable") };
            let (name, index, member) = match target.kind {
                ExprKind::Chain { head: None, links: [Link::Name(name), Link::Name(member)] } => {
                    (*name, None, Some(*member))
                }
                _ => assignment_target(target, None, "").map(|(name, index)| (name, index, None))?,
            };
            let definition = self.expect(Namespace::Variable, name, "variable")?;
            ensure(matches!(definition.kind, Kind::Variable(_)), name.span, "a constant cannot be assigned")?;
            let (variable, read) =
                (self.use_of(&definition, name.span)?, self.variable(name)?.expect("it was just found"));
            let latest = |part: &Expr| {
                assigned.iter().find(|(_, read, _)| read.node == part.node).map(|(.., latest)| latest.clone())
            };
            let value = match member {
                Some(member) => self.member_assignment(scope, &read, member, value)?,
                None => self.assignment(scope, &read, index, value, name)?,
            };
            let (var, value) = (self.new_var(), value.rewrite(&mut { latest }));
            steps.push(Step::Let(var, value));
            let column = match member.and_then(|member| Some((member, read.ty.row()?.slot(member.text)?))) {
                Some((member, slot)) => (format!("{}.{}", name.text, member.text).into(), read.field(slot)),
                None => (name.text.into(), read.clone()),
            };
            if index.is_none() && !columns.contains(&column) {
                columns.push(column);
            }
            assigned.retain(|(known, ..)| *known != variable);
            assigned.push((variable, read.clone(), Expr::var(var, read.ty)));
        }
        for (variable, _, latest) in &assigned {
            steps.push(Step::Evaluate(self.ask(Request::Assign(*variable), vec![latest.clone()], Type::Null)));
        }
        Ok((steps, columns))
    }
}

/// The name that is assigned, without its stream, and the index or key after it.
fn assignment_target<'a>(
    target: &ast::Expr<'a>,
    alias: Option<&str>,
    type_name: &str,
) -> Bound<(Name<'a>, Option<&'a ast::Expr<'a>>)> {
    let ExprKind::Chain { head: None, links } = target.kind else {
        return refuse(target.span, "this cannot be assigned");
    };
    let links = match links {
        [Link::Name(stream), rest @ ..]
            if matches!(rest.first(), Some(Link::Name(_) | Link::Call(_)))
                && (Some(stream.text) == alias || stream.text == type_name) =>
        {
            rest
        }
        _ => links,
    };
    match links {
        [Link::Name(name)] => Ok((*name, None)),
        [Link::Name(name), Link::Index([index])] | [Link::Call(ast::Call { name, arguments: [index], .. })] => {
            Ok((*name, Some(index)))
        }
        _ => refuse(target.span, "only a column or variable, or one item of it, can be assigned"),
    }
}
