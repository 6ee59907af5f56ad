//! `create context`, level by level.

mod boundary;
mod hash;
mod segmented;
mod statements;

use std::rc::Rc;

use tickweir_vm::{Column, RowType, Type};

use super::module::Planned;
use super::{Binder, Bound, ensure, refuse};
use crate::Span;
use crate::catalog::{Definition, Kind, Visibility};
use crate::plan::{self, Body, Boundary, ContextKind, ContextLevel, ContextShape, PatternTags, Segment};
use crate::syntax::ast::{self, Name};

/// A context's expressions are copied into its statements, so its variables are numbered apart from theirs.
const FIRST_VAR: u32 = 1 << 30;

const PREALLOCATED_MAX: usize = 1 << 20;

/// The context being bound.
struct Draft {
    nested: bool,
    levels: Vec<ContextLevel>,
    segments: Vec<Segment>,
    /// The properties of the level being bound, so far.
    columns: Vec<Column>,
    /// How many of those are not tags.
    built_in: usize,
}

impl Draft {
    fn add_built_in(&mut self, name: &str, ty: Type) {
        self.columns.push(Column::new(name, ty));
        self.built_in = self.columns.len();
    }

    fn tags(&self) -> &[Column] {
        &self.columns[self.built_in..]
    }

    /// Gives the tag's slot. It hides a built-in property of its name.
    fn add_tag(&mut self, name: &str, ty: Type, span: Span) -> Bound<usize> {
        if self.tags().iter().any(|tag| &*tag.name == name) {
            return refuse(span, format!("the context already has a tag called `{name}`"));
        }
        self.columns.iter_mut().filter(|column| &*column.name == name).for_each(|column| column.name = "".into());
        self.columns.push(Column::new(name, ty));
        Ok(self.columns.len() - 1)
    }

    /// What statements would read if the context ended here.
    fn properties(&self) -> Rc<RowType> {
        if !self.nested {
            return self.levels.first().map_or_else(|| self.level_properties(), |only| only.properties.clone());
        }
        let levels = self.levels.iter().map(|level| Column::new(&level.name, Type::Row(level.properties.clone())));
        let current = (!self.columns.is_empty()).then(|| Column::new("", Type::Row(self.level_properties())));
        RowType::anonymous(common_properties().into_iter().chain(levels).chain(current).collect())
    }

    fn level_properties(&self) -> Rc<RowType> {
        RowType::anonymous(self.columns.clone())
    }
}

fn common_properties() -> [Column; plan::COMMON_PROPERTIES] {
    [Column::new("name", Type::String), Column::new("id", Type::Int)]
}

/// As in Esper, an initiating pattern without a name is `@inclusive` unasked, if statements start as soon as it matches.
fn include_initiating_tags(levels: &mut [ContextLevel]) {
    for level in levels.iter_mut().rev() {
        let ContextKind::Temporal { overlapping, now } = level.kind else { break };
        if let Some(Boundary::Pattern { tags: PatternTags::Spread(_), inclusive, .. }) = &mut level.start {
            *inclusive |= overlapping;
        }
        if !now {
            break;
        }
    }
}

fn opened_at_once(level: &ContextLevel) -> usize {
    match &level.kind {
        ContextKind::Hashed { preallocated } => *preallocated as usize,
        ContextKind::Categories(labels) => labels.len(),
        ContextKind::Keyed { .. } | ContextKind::Temporal { .. } => 1,
    }
}

fn is_plainly_keyed(level: &ContextLevel) -> bool {
    matches!(level.kind, ContextKind::Keyed { initiated: false })
        && matches!(level.end, None | Some(Boundary::After(_) | Boundary::Cron(_)))
}

impl<'a> Binder<'a> {
    pub(super) fn create_context(&mut self, name: Name<'a>, tree: &ast::Context<'a>) -> Bound<Planned> {
        ensure(self.statement.context.is_none(), name.span, "a context cannot be created within another; nest them")?;
        self.statement.vars = FIRST_VAR;
        let levels = if let ast::Context::Nested(levels) = tree { levels } else { &[(name, *tree)][..] };
        let (nested, segments, columns) = (levels.len() > 1, Vec::new(), Vec::new());
        let mut draft = Draft { nested, levels: Vec::new(), segments, columns, built_in: 0 };
        for (level, tree) in levels {
            let repeated = draft.levels.iter().any(|outer| &*outer.name == level.text) || (nested && *level == name);
            ensure(!repeated, level.span, "the context already has a level of this name")?;
            let level = self.context_level(&mut draft, *level, tree)?;
            draft.levels.push(level);
            if draft.levels.iter().map(opened_at_once).fold(1, usize::saturating_mul) > PREALLOCATED_MAX {
                return refuse(name.span, format!("at most {PREALLOCATED_MAX} partitions can be preallocated"));
            }
        }
        include_initiating_tags(&mut draft.levels);
        self.statement.context = None;
        ensure(self.statement.subqueries.is_empty(), name.span, "a context's declaration cannot have subqueries")?;
        let shape = self.context_shape(&draft, false);
        let (properties, is_plainly_keyed) = (shape.properties.clone(), shape.is_plainly_keyed);
        let definition = self.define(name, Kind::Context(shape))?;
        Ok((
            Body::Context(Rc::new(plan::Context { definition, properties, levels: draft.levels, is_plainly_keyed })),
            None,
        ))
    }

    fn context_level(&mut self, draft: &mut Draft, name: Name<'a>, tree: &ast::Context<'a>) -> Bound<ContextLevel> {
        common_properties().into_iter().for_each(|column| draft.add_built_in(&column.name, column.ty));
        self.bind_within(draft);
        let (kind, start, end) = match *tree {
            ast::Context::Keyed { items, initiated, terminated } => {
                let start = self.keyed_level(draft, items, initiated)?;
                (ContextKind::Keyed { initiated: !initiated.is_empty() }, Some(start), terminated)
            }
            ast::Context::Hashed { items, granularity, preallocate } => {
                let (kind, start) = self.hashed_level(draft, items, granularity, preallocate)?;
                (kind, start, None)
            }
            ast::Context::Category { groups, filter } => (self.category_level(draft, groups, &filter)?, None, None),
            ast::Context::Temporal { overlapping, distinct, now, start, end } => {
                draft.add_built_in("startTime", Type::Long);
                draft.add_built_in("endTime", Type::Long);
                let start = start.map(|start| self.temporal_start(draft, &start, distinct, now, name.span));
                (ContextKind::Temporal { overlapping, now }, start.transpose()?, end)
            }
            ast::Context::Nested(_) => return refuse(name.span, "a level of a nested context cannot itself be nested"),
        };
        let start_tags = draft.built_in..draft.columns.len();
        self.bind_within(draft);
        let end = end.map(|end| self.boundary(draft, &end, name.span)).transpose()?;
        let (properties, guards) = (draft.level_properties(), self.guards(draft));
        draft.columns.clear();
        Ok(ContextLevel { name: name.text.into(), properties, kind, start, end, start_tags, guards })
    }

    /// Has the filters that are bound from now on take only the events of a partition of the levels so far.
    fn bind_within(&mut self, draft: &Draft) {
        let kind = Kind::Context(self.context_shape(draft, true));
        let so_far = Definition { name: "".into(), module: None, visibility: Visibility::Private, context: None, kind };
        self.statement.context = Some(Rc::new(so_far));
    }

    fn context_shape(&self, draft: &Draft, unfinished: bool) -> ContextShape {
        ContextShape {
            properties: draft.properties(),
            nested: draft.nested,
            is_plainly_keyed: matches!(&draft.levels[..], [only] if !draft.nested && is_plainly_keyed(only)),
            priority: self.statement.directives.priority,
            segments: draft.segments.clone(),
            has_end_tags: draft.levels.last().is_some_and(|it| it.start_tags.end < it.properties.columns.len()),
            unfinished,
            requests: self.statement.requests.clone(),
            uses: self.statement.uses.clone(),
        }
    }
}
