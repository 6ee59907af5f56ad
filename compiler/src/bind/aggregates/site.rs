//! A call of an aggregate taken apart, along with where it stands.

use std::ops::RangeInclusive;

use tickweir_vm::accumulators::Leaving;

use super::Aggregates;
use crate::bind::grouping::GroupKey;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, Call, ExprKind, Link, TypeName};
use crate::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Select,
    Subquery,
    IntoTable,
    /// The declaration of a table's column, where types stand in place of values.
    Column,
}

pub(super) struct Site<'a> {
    /// In lower case.
    pub name: String,
    pub span: Span,
    pub distinct: bool,
    /// Those without a name.
    pub arguments: Vec<ast::Expr<'a>>,
    pub filter: Option<ast::Expr<'a>>,
    pub group_by: Option<&'a [ast::Expr<'a>]>,
    pub place: Place,
    /// What the arguments see. It allows no aggregates.
    pub scope: Scope,
    pub leaving: Leaving,
    /// The keys of the statement's own `group by`.
    pub keys: Vec<GroupKey>,
}

pub(super) fn positional<'a>(call: &Call<'a>) -> impl Iterator<Item = &'a ast::Expr<'a>> {
    call.arguments.iter().filter(|argument| !matches!(argument.kind, ExprKind::Named { .. }))
}

impl<'a> Site<'a> {
    pub fn in_select(scope: &Scope, call: &Call<'a>, aggregates: &Aggregates) -> Bound<Self> {
        let place = match scope.outer {
            _ if aggregates.into_table => Place::IntoTable,
            Some(_) => Place::Subquery,
            None => Place::Select,
        };
        Ok(Self { keys: aggregates.keys.clone(), ..Self::new(scope, call, place, aggregates.leaving)? })
    }

    pub fn new(scope: &Scope, call: &Call<'a>, place: Place, leaving: Leaving) -> Bound<Self> {
        let (mut filter, mut group_by) = (None, None);
        for argument in call.arguments {
            let ExprKind::Named { name, values } = argument.kind else { continue };
            ensure(place != Place::Column, name.span, "the declaration of a column takes no named parameter")?;
            let repeated = match values {
                _ if name.is("group_by") => group_by.replace(values).is_some(),
                [condition] if name.is("filter") => filter.replace(*condition).is_some(),
                _ if name.is("filter") => return refuse(argument.span, "a filter is one condition"),
                _ => return refuse(name.span, "the named parameters of an aggregate are `filter` and `group_by`"),
            };
            ensure(!repeated, name.span, "this parameter is given twice")?;
        }
        Ok(Self {
            name: call.name.text.to_lowercase(),
            span: call.span,
            distinct: call.distinct,
            arguments: positional(call).copied().collect(),
            filter,
            group_by,
            place,
            scope: scope.without_aggregates(),
            leaving,
            keys: Vec::new(),
        })
    }

    pub fn refuse<T>(&self, what: &str) -> Bound<T> {
        refuse(self.span, format!("`{}` {what}", self.name))
    }

    /// Refuses unless `holds`. `what` follows the aggregate's name.
    pub fn ensure(&self, holds: bool, what: &str) -> Bound<()> {
        if holds { Ok(()) } else { self.refuse(what) }
    }

    pub fn takes(&self, count: RangeInclusive<usize>, what: &str) -> Bound<()> {
        self.ensure(count.contains(&self.arguments.len()), &format!("takes {what}"))
    }

    /// For the aggregates in which Esper allows `distinct`, but gives it no effect.
    pub fn without_distinct(&self) -> Bound<()> {
        if self.distinct {
            Err(Diagnostic::unsupported(self.span, format!("`distinct` in `{}`", self.name)))
        } else {
            Ok(())
        }
    }

    /// The event that `*` stands for.
    pub fn only_event(&self) -> Bound<Expr> {
        match self.scope.all_streams().collect::<Vec<_>>()[..] {
            [only] => Ok(only.row.clone()),
            [] if self.place == Place::Column => self.refuse("needs the type of its events, as in `@type(Trade)`"),
            [] => self.refuse("needs a stream"),
            _ => self.refuse("sees several streams here, so it must name one, as in `trade.*`"),
        }
    }
}

impl<'a> Binder<'a> {
    /// What an argument gives for each row. In a declaration, a type gives its null.
    pub(super) fn aggregate_input(&mut self, site: &Site<'a>, tree: &ast::Expr<'a>) -> Bound<Expr> {
        match tree.kind {
            ExprKind::Wildcard => site.only_event(),
            ExprKind::Chain { head: None, links }
                if site.place == Place::Column && links.iter().all(|link| matches!(link, Link::Name(_))) =>
            {
                let name = self.arena.name(&self.text(tree.span).replace([' ', '`'], ""), tree.span);
                Ok(Expr::null(self.type_named(&TypeName { name, parameters: &[], dimensions: 0, primitive: false })?))
            }
            _ => self.expr(&site.scope, tree),
        }
    }
}
