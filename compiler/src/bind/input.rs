//! The streams of a `from` clause, and filters.

use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;
use tickweir_vm::{RowType, Type};

use super::access::describe;
use super::kernels::in_row;
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::{Expr, Node, Placement, Var};
use crate::plan::{self, InputId, Origin, Reader, Request, SubquerySource, UseId};
use crate::syntax::ast::{self, Source};
use crate::{Purpose, Span};

/// A stream of a `from` clause, bound.
pub(super) struct From {
    pub var: Var,
    pub stream: Stream,
    pub rows: Rows,
    pub leaving: Leaving,
    /// Whether it has rows to show at any time, as a join needs.
    pub retains: bool,
    pub span: Span,
}

pub(super) enum Rows {
    Pushed(InputId),
    /// Read on demand; they must also meet these conditions.
    Stored(UseId, Vec<Expr>),
}

/// A filter before it is split for the index.
#[derive(Clone)]
pub(super) struct Terms {
    /// A variable.
    pub row: Expr,
    pub conditions: Vec<Expr>,
    /// Each is an expression on the row, and the value that it must have.
    pub context_keys: Vec<(Expr, Expr)>,
}

impl Terms {
    pub fn var(&self) -> Var {
        let Node::Var(var) = *self.row.node else { unreachable!("a filter's subject is a stream") };
        var
    }

    /// A part that must be true is a condition, which may read variables and the partition.
    pub fn context_tests_and_keys(&self) -> (Vec<Expr>, Vec<(Expr, Expr)>) {
        let (tests, keys): (Vec<_>, Vec<_>) =
            self.context_keys.iter().cloned().partition(|(_, value)| *value == Expr::truth(true));
        (tests.into_iter().map(|(test, _)| test).collect(), keys)
    }
}

impl<'a> Binder<'a> {
    /// Binds a stream up to and including its views.
    pub(super) fn from(&mut self, tree: &ast::Stream<'a>, reader: Reader) -> Bound<From> {
        let alias = tree.alias.map(|alias| alias.text);
        let var = self.new_var();
        let (origin, contained, ty) = match &tree.source {
            Source::Pattern { annotations, pattern } => {
                ensure(
                    self.purpose != Purpose::Query,
                    tree.span,
                    "a query reads named windows and tables, not patterns",
                )?;
                let (pattern, ty) = self.pattern_stream(annotations, pattern)?;
                (Origin::Pattern(Rc::new(pattern)), None, ty)
            }
            Source::Filter(filter) => {
                let definition = self.expect(Namespace::Stream, filter.name, "event type")?;
                if matches!(definition.kind, Kind::Table(_)) || self.purpose == Purpose::Query {
                    return self.stored_stream(tree, filter, &definition, var);
                }
                let (origin, ty) = self.origin(filter, &definition, alias)?;
                let (contained, ty) = self.contained(filter, alias, ty, &Scope::default(), &[])?;
                (origin, contained, ty)
            }
        };
        let from_window = matches!(origin, Origin::Window { .. });
        let views = self.views(&tree.views, ty, alias, from_window)?;
        let input = InputId(self.statement.inputs.len() as u32);
        ensure(
            !(from_window && views.windowed),
            tree.span,
            "a named window's consumer cannot have a data window of its own",
        )?;
        let retains = (from_window && contained.is_none()) || views.view.is_some();
        self.statement.inputs.push(plan::Input {
            origin,
            contained,
            view: views.view,
            shortcut: None,
            prior: 0,
            reader,
        });
        let stream = Stream {
            input: Some(input),
            windowed: views.windowed,
            ..Stream::new(alias, Expr::var(var, Type::Row(views.ty)))
        };
        Ok(From { var, stream, rows: Rows::Pushed(input), leaving: views.leaving, retains, span: tree.span })
    }

    fn origin(
        &mut self,
        filter: &ast::Filter<'a>,
        definition: &Rc<Definition>,
        alias: Option<&str>,
    ) -> Bound<(Origin, Rc<RowType>)> {
        let Kind::Window(shape) = &definition.kind else {
            let terms = self.terms(filter, alias, &Scope::default())?;
            let filter = self.filter_of(&terms, &[]);
            self.statement.last_filter = Some(terms);
            let ty = filter.ty.clone();
            return Ok((Origin::Filter(filter), ty));
        };
        let var = self.new_var();
        let scope = Scope::of(vec![Stream::new(alias, Expr::var(var, Type::Row(shape.ty.clone())))]);
        let conditions = self.conditions(&scope, filter.conditions)?;
        let condition = self.condition_kernel("filter", conditions, &in_row(var));
        Ok((Origin::Window { window: self.use_of(definition, filter.name.span)?, condition }, shape.ty.clone()))
    }

    fn stored_stream(
        &mut self,
        tree: &ast::Stream<'a>,
        filter: &ast::Filter<'a>,
        definition: &Rc<Definition>,
        var: Var,
    ) -> Bound<From> {
        let stored = matches!(definition.kind, Kind::Table(_) | Kind::Window(_));
        ensure(stored, filter.name.span, "a query reads named windows and tables, not event types")?;
        ensure(tree.views.chain.is_empty(), tree.span, &format!("this {} cannot have views here", definition.noun()))?;
        if let Some(contained) = filter.contained.first() {
            let span = contained.expr.span;
            ensure(matches!(definition.kind, Kind::Window(_)), span, "a table has no contained events")?;
            return Err(crate::Diagnostic::unsupported(span, "contained events in a query"));
        }
        let alias = tree.alias.or((self.purpose == Purpose::Query).then_some(filter.name));
        let stream = Stream::new(alias.map(|alias| alias.text), super::store::stored_row(definition, var));
        let conditions = self.conditions(&Scope::of(vec![stream.clone()]), filter.conditions)?;
        let rows = Rows::Stored(self.use_of(definition, filter.name.span)?, conditions);
        Ok(From { var, stream, rows, leaving: Leaving::AnyOrder, retains: true, span: tree.span })
    }

    /// Removes an input that [is a plain filter](plan::Input::is_plain_filter), for an operator to hold by itself.
    pub(super) fn take_filter(&mut self, id: InputId) -> plan::Filter {
        let Origin::Filter(filter) = self.statement.inputs.remove(id.0 as usize).origin else {
            unreachable!("the caller saw a filter")
        };
        let of_subqueries = self.statement.subqueries.iter_mut().filter_map(|subquery| match &mut subquery.source {
            SubquerySource::Input(input) => Some(input),
            SubquerySource::Store(_) => None,
        });
        let of_requests = self.statement.requests.iter_mut().filter_map(|request| match request {
            Request::UniqueRow(input) | Request::Previous(input, _) | Request::Prior(input, _) => Some(input),
            _ => None,
        });
        of_subqueries.chain(of_requests).filter(|later| later.0 > id.0).for_each(|later| later.0 -= 1);
        filter
    }

    fn conditions(&mut self, scope: &Scope, trees: &[ast::Expr<'a>]) -> Bound<Vec<Expr>> {
        trees.iter().map(|tree| self.requirement(scope, tree)).collect()
    }

    /// The filter's type and conditions, without its contained events. The conditions also see `outer`, whose variables
    /// `placement` finds in the frame's `other`.
    pub(super) fn filter(
        &mut self,
        tree: &ast::Filter<'a>,
        alias: Option<&str>,
        outer: &Scope,
        placement: &Placement,
    ) -> Bound<plan::Filter> {
        self.terms(tree, alias, outer).map(|terms| self.filter_of(&terms, placement))
    }

    pub(super) fn terms(&mut self, tree: &ast::Filter<'a>, alias: Option<&str>, outer: &Scope) -> Bound<Terms> {
        let definition = self.expect(Namespace::Stream, tree.name, "event type")?;
        ensure(!matches!(definition.kind, Kind::Table(_)), tree.name.span, "a table sends no events")?;
        let (var, ty) = (self.new_var(), self.event_type(tree.name)?);
        let row = Expr::var(var, Type::Row(ty));
        let conditions = self.conditions(&outer.inner(vec![Stream::new(alias, row.clone())]), tree.conditions)?;
        Ok(Terms { context_keys: self.context_keys(&row)?, row, conditions })
    }

    pub(super) fn filter_of(&mut self, terms: &Terms, placement: &Placement) -> plan::Filter {
        let (row, var, (tests, context_keys)) = (&terms.row, terms.var(), terms.context_tests_and_keys());
        let ty = row.ty.row().expect("a stream has rows");
        let mut split = self.split(var, &terms.conditions, Expr::is_pure);
        split.residual.extend(tests);
        let context_key_count = context_keys.len();
        split.prefix(context_keys);
        self.note(|| format!("filter {}: {}", ty.name, describe(&split, row)));
        let access = self.access(&split, placement);
        let asks = split.residual.iter().any(Expr::asks);
        let residual = self.condition_kernel("filter", split.residual, &[&in_row(var), placement].concat());
        plan::Filter { ty: ty.clone(), access, context_keys: context_key_count, residual, asks }
    }
}

/// Puts each variable in the slot of `area` at its own position.
pub(super) fn in_slots(area: Area, vars: impl IntoIterator<Item = Var>) -> Vec<(Var, Expr)> {
    vars.into_iter().enumerate().map(|(slot, var)| (var, Expr::slot(area, slot, Type::Object))).collect()
}
