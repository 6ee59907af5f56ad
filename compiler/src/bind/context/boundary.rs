//! What opens and closes partitions: events, patterns, crontabs and periods.

use std::rc::Rc;

use tickweir_vm::bytecode::Area;
use tickweir_vm::{Period, Type};

use super::Draft;
use crate::bind::kernels::in_row;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Kind, Namespace};
use crate::ir::{Expr, Placement, Var};
use crate::plan::{Boundary, BoundaryEvent, PatternTags, Scalar};
use crate::syntax::ast::{self, Name};
use crate::{Diagnostic, Span};

const CRON_FIELDS_MAX: usize = 7;
const PLACE: &str = "a context's declaration";

/// An event of a type that a context names, for expressions on it alone.
pub(super) struct Subject {
    pub var: Var,
    pub row: Expr,
    pub scope: Scope,
}

impl<'a> Binder<'a> {
    pub(super) fn context_subject(&mut self, filter: &ast::Filter<'a>, tag: Option<Name<'a>>) -> Bound<Subject> {
        self.check_context_source(filter)?;
        let var = self.new_var();
        let row = Expr::var(var, Type::Row(self.event_type(filter.name)?));
        let scope = Scope::of(vec![Stream::new(tag.map(|tag| tag.text), row.clone())]).without_subqueries(PLACE);
        Ok(Subject { var, row, scope })
    }

    fn check_context_source(&mut self, filter: &ast::Filter<'a>) -> Bound<()> {
        let definition = self.expect(Namespace::Stream, filter.name, "event type")?;
        if matches!(definition.kind, Kind::Window(_) | Kind::Table(_)) {
            return refuse(filter.name.span, format!("a context follows event types, not a {}", definition.noun()));
        }
        match filter.contained.first() {
            Some(contained) => Err(Diagnostic::unsupported(contained.expr.span, "contained events in a context")),
            None => Ok(()),
        }
    }

    pub(super) fn temporal_start(
        &mut self,
        draft: &mut Draft,
        tree: &ast::Boundary<'a>,
        distinct: &[ast::Expr<'a>],
        now: bool,
        span: Span,
    ) -> Bound<Boundary> {
        let ast::Boundary::Filter(source) = tree else {
            ensure(distinct.is_empty(), span, "`distinct` needs a context that is initiated by an event")?;
            return self.boundary(draft, tree, span);
        };
        ensure(!now, span, "`@now and` goes with a pattern, a crontab or a period, not with an event")?;
        let mut event = self.start_event(draft, source)?;
        if !distinct.is_empty() {
            ensure(source.tag.is_some(), source.filter.name.span, "with `distinct`, name the event with `as`")?;
            let subject = self.context_subject(&source.filter, source.tag)?;
            let parts = self.exprs(&subject.scope, distinct)?;
            event.key = Some(self.key("distinct", &parts, &in_row(subject.var)));
        }
        Ok(Boundary::Events(vec![event]))
    }

    /// It sees the tags that the level has so far, and adds its own.
    pub(super) fn boundary(&mut self, draft: &mut Draft, tree: &ast::Boundary<'a>, span: Span) -> Bound<Boundary> {
        let (scope, placement) = self.tag_scope(draft);
        Ok(match *tree {
            ast::Boundary::Filter(source) => {
                Boundary::Events(vec![self.boundary_event(draft, &source, &scope, &placement)?])
            }
            ast::Boundary::Pattern { pattern, inclusive, tag } => {
                self.pattern_boundary(draft, pattern, inclusive, tag)?
            }
            ast::Boundary::Cron(crontabs) => {
                let fits = crontabs.iter().all(|fields| fields.len() <= CRON_FIELDS_MAX);
                ensure(fits, span, "a context's crontab ends at the seconds and the time zone")?;
                let crontabs = crontabs.iter().map(|fields| self.cron(&scope, &placement, fields, span));
                Boundary::Cron(crontabs.collect::<Bound<_>>()?)
            }
            ast::Boundary::After(tree) => {
                let period = self.period(&scope, tree)?;
                let period = self.scalar("period", period, &placement);
                let negative = |value| Period::from_value(value).is_some_and(|period| period.after(0) < 0);
                let refused = matches!(&period, Scalar::Constant(value) if negative(value));
                ensure(!refused, tree.span, "this period is negative")?;
                Boundary::After(period)
            }
        })
    }

    pub(super) fn start_event(&mut self, draft: &mut Draft, source: &ast::Tagged<'a>) -> Bound<BoundaryEvent> {
        self.boundary_event(draft, source, &Scope::bare(PLACE), &[])
    }

    fn boundary_event(
        &mut self,
        draft: &mut Draft,
        source: &ast::Tagged<'a>,
        scope: &Scope,
        placement: &Placement,
    ) -> Bound<BoundaryEvent> {
        self.check_context_source(&source.filter)?;
        let filter = self.filter(&source.filter, source.tag.map(|tag| tag.text), scope, placement)?;
        let tag = source.tag.map(|tag| draft.add_tag(tag.text, Type::Row(filter.ty.clone()), tag.span)).transpose()?;
        Ok(BoundaryEvent { filter, key: None, tag })
    }

    fn pattern_boundary(
        &mut self,
        draft: &mut Draft,
        tree: &ast::Pattern<'a>,
        inclusive: bool,
        name: Option<Name<'a>>,
    ) -> Bound<Boundary> {
        let earlier: Vec<_> = draft.tags().iter().map(|tag| (tag.name.clone(), tag.ty.clone())).collect();
        let (pattern, ty) = self.pattern(tree, &earlier)?;
        let tags = match name {
            Some(name) => PatternTags::Whole(draft.add_tag(name.text, Type::Row(ty), name.span)?),
            None => {
                for tag in &ty.columns[earlier.len()..] {
                    draft.add_tag(&tag.name, tag.ty.clone(), tree.span)?;
                }
                PatternTags::Spread(draft.built_in)
            }
        };
        Ok(Boundary::Pattern { pattern: Rc::new(pattern), tags, inclusive })
    }

    /// The level's tags so far, which are read from its properties in `other`.
    fn tag_scope(&mut self, draft: &Draft) -> (Scope, Vec<(Var, Expr)>) {
        let (mut scope, mut placement) = (Scope::bare(PLACE), Vec::new());
        for (slot, tag) in (draft.built_in..).zip(draft.tags()) {
            let var = self.new_var();
            let value = Expr::var(var, tag.ty.clone());
            match tag.ty {
                Type::Row(_) => scope.streams.push(Stream { qualified: true, ..Stream::new(Some(&tag.name), value) }),
                _ => scope.locals.push((tag.name.clone(), value)),
            }
            placement.push((var, Expr::slot(Area::Other, slot, Type::Object)));
        }
        (scope, placement)
    }
}
