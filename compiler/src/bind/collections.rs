//! What can stand for a collection: a list, all of a subquery's results, a named window's rows, or one value alone.

use super::{Binder, Bound, Scope};
use crate::catalog::{Kind, Namespace};
use crate::ir::{Expr, Node};
use crate::syntax::ast::{self, Call, ExprKind, Link, RunOp};

impl<'a> Binder<'a> {
    /// The collection that an expression stands for: itself if it is one, or all of a subquery's results.
    pub(super) fn collection_of(&self, expr: &Expr) -> Option<Expr> {
        if let Some((_, all)) = self.statement.collections.iter().find(|(one, _)| one == expr) {
            return Some(all.clone());
        }
        if let Node::Let { var, value, body } = &*expr.node {
            let body = self.collection_of(body)?;
            return Some(Expr::new(body.ty.clone(), Node::Let { var: *var, value: value.clone(), body }));
        }
        expr.ty.item().map(|_| expr.clone())
    }

    /// As `collection_of`, but an event is also a collection of one.
    pub(super) fn items_of(&self, value: &Expr) -> Option<Expr> {
        self.collection_of(value).or_else(|| value.ty.row().map(|_| value.in_array()))
    }

    /// To an enumeration method among the `rest` of its chain, what one row of a window gives is a collection of one.
    pub(super) fn allow_as_collection(&mut self, value: &Expr, rest: &[Link<'a>]) {
        if matches!(rest, [Link::Call(_), ..]) && self.collection_of(value).is_none() {
            self.statement.collections.push((value.clone(), value.in_array()));
        }
    }

    /// `Window(conditions)` is short for a subquery, and so can use the window's indexes.
    pub(super) fn filtered_window(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        if !self.find(Namespace::Stream, call.name)?.is_some_and(|found| matches!(found.kind, Kind::Window(_))) {
            return Ok(None);
        }
        let (span, tree) = (call.span, |kind| ast::Expr { kind, span: call.name.span });
        let stream = ast::Stream {
            source: ast::Source::Filter(ast::Filter { name: call.name, conditions: &[], contained: &[] }),
            views: ast::Views::default(),
            alias: Some(call.name),
            unidirectional: false,
            join: None,
            span,
        };
        let conditions = tree(ExprKind::Run { op: RunOp::And, operands: call.arguments });
        let select = ast::Select {
            items: self.arena.slice(&[ast::SelectItem {
                expr: tree(ExprKind::Wildcard),
                annotation: None,
                alias: None,
            }]),
            from: self.arena.slice(&[stream]),
            filter: (!call.arguments.is_empty()).then(|| self.arena.alloc(conditions)),
            span,
            ..ast::Select::default()
        };
        let one = self.subquery(scope, &select)?;
        Ok(self.collection_of(&one).map(|rows| rows.unless_empty()))
    }
}
