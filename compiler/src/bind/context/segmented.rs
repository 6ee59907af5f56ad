//! Levels that share out events by key, by hash or by category.

use tickweir_vm::Type;
use tickweir_vm::bytecode::{Area, Test};

use super::Draft;
use super::boundary::Subject;
use crate::bind::kernels::in_row;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Node};
use crate::lower::Step;
use crate::plan::{Boundary, BoundaryEvent, COMMON_PROPERTIES, ContextKind, Guard, Segment};
use crate::syntax::ast::{self, Name};
use crate::{Diagnostic, Span};

impl Segment {
    /// What its events must meet besides their keys. `first` is the first property of the level's kind.
    pub(super) fn condition(&self, first: &Expr) -> Option<Expr> {
        if !self.categorised {
            return self.conditions.first().cloned();
        }
        let arm = |(position, condition): (i64, &Expr)| {
            Some((Expr::compare(Test::Equal, first, &Expr::constant(position, Type::Long))?, condition.clone()))
        };
        let arms = (0..).zip(&self.conditions).map(arm).collect::<Option<_>>()?;
        Some(Expr::new(Type::Bool, Node::Case { arms, otherwise: Expr::truth(false) }))
    }
}

impl Draft {
    fn current_segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.level == self.levels.len())
    }

    fn add_segment(&mut self, segment: Segment, span: Span) -> Bound<()> {
        let related = |other: &&Segment| other.ty.is_a(&segment.ty) || segment.ty.is_a(&other.ty);
        if let Some(other) = self.current_segments().find(related) {
            return refuse(span, format!("the context already shares out these events, as `{}`", other.ty.name));
        }
        let types = |segment: &Segment| segment.keys.iter().map(|key| key.ty.clone()).collect::<Vec<_>>();
        let alike = self.current_segments().all(|other| types(other) == types(&segment));
        ensure(alike, span, "each event type must have as many keys as the first, and of the same types")?;
        self.segments.push(segment);
        Ok(())
    }
}

impl<'a> Binder<'a> {
    /// Gives the level's start.
    pub(super) fn keyed_level(
        &mut self,
        draft: &mut Draft,
        items: &[ast::KeyedItem<'a>],
        initiated: &[ast::Tagged<'a>],
    ) -> Bound<Boundary> {
        for item in items {
            let subject = self.context_subject(&item.source.filter, item.source.tag)?;
            let keys = self.exprs(&subject.scope, item.keys)?;
            for (key, tree) in keys.iter().zip(item.keys) {
                let is_property = key.uses(subject.var) && !key.asks();
                ensure(is_property, tree.span, "a partition's key is a property of the event")?;
            }
            let segment = self.segment(draft, &subject, &item.source.filter, keys)?;
            draft.add_segment(segment, item.source.filter.name.span)?;
        }
        let keys = draft.current_segments().next().map(|first| first.keys.clone()).unwrap_or_default();
        (1..).zip(keys).for_each(|(number, key)| draft.add_built_in(&format!("key{number}"), key.ty));
        if initiated.is_empty() {
            return self.segment_starts(draft, items.iter().map(|item| &item.source));
        }
        if let Some(tag) = items.iter().find_map(|item| item.source.tag) {
            return refuse(tag.span, "with `initiated by`, name the events there");
        }
        self.segment_starts(draft, initiated)
    }

    pub(super) fn hashed_level(
        &mut self,
        draft: &mut Draft,
        items: &[ast::KeyedItem<'a>],
        granularity: &ast::Expr<'a>,
        preallocate: bool,
    ) -> Bound<(ContextKind, Option<Boundary>)> {
        let span = granularity.span;
        let buckets = self.integer(&Scope::default(), granularity)?;
        let buckets = self.constant(&buckets, span, "the granularity")?.as_i64().unwrap_or(0);
        ensure((1..=i32::MAX.into()).contains(&buckets), span, "the granularity is a positive int")?;
        draft.add_built_in("bucket", Type::Long);
        for item in items {
            let subject = self.context_subject(&item.source.filter, item.source.tag)?;
            let bucket = self.bucket(&subject, &item.keys[0], buckets)?;
            if bucket.asks() {
                return Err(Diagnostic::unsupported(item.keys[0].span, "a hash of anything but the event"));
            }
            let segment = self.segment(draft, &subject, &item.source.filter, vec![bucket])?;
            draft.add_segment(segment, item.source.filter.name.span)?;
        }
        Ok(match preallocate {
            true => (ContextKind::Hashed { preallocated: buckets.try_into().unwrap_or(u32::MAX) }, None),
            false => {
                let start = self.segment_starts(draft, items.iter().map(|item| &item.source))?;
                (ContextKind::Hashed { preallocated: 0 }, Some(start))
            }
        })
    }

    pub(super) fn category_level(
        &mut self,
        draft: &mut Draft,
        groups: &[(ast::Expr<'a>, Name<'a>)],
        filter: &ast::Filter<'a>,
    ) -> Bound<ContextKind> {
        draft.add_built_in("position", Type::Long);
        draft.add_built_in("label", Type::String);
        let subject = self.context_subject(filter, None)?;
        let common = self.segment(draft, &subject, filter, Vec::new())?;
        let mut conditions = Vec::new();
        for (condition, _) in groups {
            let condition = self.condition(&subject.scope, condition)?;
            conditions.push(Expr::and([&common.conditions[..], &[condition]].concat()));
        }
        draft.add_segment(Segment { conditions, categorised: true, ..common }, filter.name.span)?;
        Ok(ContextKind::Categories(groups.iter().map(|(_, label)| label.text.into()).collect()))
    }

    fn segment(
        &mut self,
        draft: &Draft,
        subject: &Subject,
        filter: &ast::Filter<'a>,
        keys: Vec<Expr>,
    ) -> Bound<Segment> {
        let terms = filter.conditions.iter().map(|tree| self.condition(&subject.scope, tree));
        let terms = terms.collect::<Bound<Vec<_>>>()?;
        let conditions = (!terms.is_empty()).then(|| Expr::and(terms)).into_iter().collect();
        let (level, ty) = (draft.levels.len(), self.event_type(filter.name)?);
        Ok(Segment { level, ty, subject: subject.var, keys, conditions, categorised: false })
    }

    /// Each of these events opens the partition of its key.
    fn segment_starts<'t>(
        &mut self,
        draft: &mut Draft,
        sources: impl IntoIterator<Item = &'t ast::Tagged<'a>>,
    ) -> Bound<Boundary>
    where
        'a: 't,
    {
        let mut events = Vec::new();
        for source in sources {
            let event = self.start_event(draft, source)?;
            let Some(segment) = draft.current_segments().find(|segment| event.filter.ty.is_a(&segment.ty)) else {
                return refuse(source.filter.name.span, "this type has no key; list it after `partition by`");
            };
            let subject = self.context_subject(&source.filter, None)?;
            let keys: Vec<_> = segment.keys.iter().map(|key| segment.applied(key, &subject.row)).collect();
            events.push(BoundaryEvent { key: Some(self.key("partition key", &keys, &in_row(subject.var))), ..event });
        }
        Ok(Boundary::Events(events))
    }

    pub(super) fn guards(&mut self, draft: &Draft) -> Vec<Guard> {
        let first = Expr::slot(Area::Other, COMMON_PROPERTIES, Type::Long);
        let guard = |segment: &Segment| {
            let steps = [Step::Require(segment.condition(&first)?)];
            Some(Guard { ty: segment.ty.clone(), condition: self.kernel("guard", steps, &in_row(segment.subject)) })
        };
        draft.current_segments().filter_map(guard).collect()
    }
}
