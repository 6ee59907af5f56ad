//! Patterns.

mod funnel;
mod order;
mod schedule;
mod tags;
mod timers;

use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_vm::{RowType, Type};

use self::order::FilterOrder;
use self::tags::Tags;
use super::input::Terms;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::lower::Step;
use crate::plan::{
    EveryDistinct, Funnel, Origin, Pattern, PatternFilter, PatternNode, PatternOperator, Reader, Repeat, Scalar,
};
use crate::syntax::ast::{self, ExprKind, PatternKind, StatementKind};
use crate::{Diagnostic, Span};

/// A pattern being bound, from left to right.
#[derive(Default)]
struct Draft {
    nodes: Vec<PatternNode>,
    tags: Tags,
    order: FilterOrder,
    /// By the node of their filter.
    terms: HashMap<u32, Terms>,
    /// How many repeats are around the part being bound.
    repeats: usize,
}

impl Draft {
    fn finish(self, funnel: Option<Funnel>) -> (Pattern, Rc<RowType>) {
        let Draft { mut nodes, tags, order, .. } = self;
        order.rank(&mut nodes);
        let (ty, (discards_partials, suppresses_overlaps, batched)) = (tags.row_type(), Default::default());
        (Pattern { nodes, ty: ty.clone(), discards_partials, suppresses_overlaps, batched, funnel }, ty)
    }
}

impl<'a> Binder<'a> {
    /// A pattern in a `from` clause, and the type of its matches, which has a column for each tag.
    pub(super) fn pattern_stream(
        &mut self,
        annotations: &[ast::Annotation<'a>],
        tree: &ast::Pattern<'a>,
    ) -> Bound<(Pattern, Rc<RowType>)> {
        let draft = self.draft_pattern(tree, &[])?;
        // Discarding partial matches takes the tree of states.
        let funnel = if annotations.is_empty() { self.funnel(&draft) } else { None };
        let (mut pattern, ty) = draft.finish(funnel);
        for annotation in annotations {
            if annotation.name.is("DiscardPartialsOnMatch") {
                pattern.discards_partials = true;
            } else if annotation.name.is("SuppressOverlappingMatches") {
                pattern.suppresses_overlaps = true;
            } else {
                let unknown = format!("unknown annotation of a pattern `@{}`", annotation.name.text);
                return Err(Diagnostic::new(annotation.span, unknown)
                    .with_help("there are `@DiscardPartialsOnMatch` and `@SuppressOverlappingMatches`"));
            }
        }
        Ok((pattern, ty))
    }

    /// Tells the patterns of a statement that has been bound what the rest of it needs of them.
    pub(super) fn fit_patterns(&mut self, tree: &ast::Statement<'a>) -> Bound<()> {
        let single = match tree.kind {
            StatementKind::Select(select) if select.from.len() == 1 => Some(select),
            _ => None,
        };
        for input in &mut self.statement.inputs {
            let Origin::Pattern(pattern) = &mut input.origin else { continue };
            let pattern = Rc::get_mut(pattern).expect("only its input holds a pattern");
            pattern.batched = pattern.discards_partials || pattern.suppresses_overlaps;
            if matches!(input.reader, Reader::Stream(_)) {
                let message = "a pattern in a join or after `on` cannot discard partial or overlapping matches";
                ensure(single.is_some() || !pattern.batched, tree.span, message)?;
                pattern.batched |= single.is_some_and(|select| !select.order_by.is_empty());
            }
        }
        Ok(())
    }

    /// The pattern's expressions see `earlier_tags`, which are the first columns of its matches.
    pub(super) fn pattern(
        &mut self,
        tree: &ast::Pattern<'a>,
        earlier_tags: &[(Rc<str>, Type)],
    ) -> Bound<(Pattern, Rc<RowType>)> {
        Ok(self.draft_pattern(tree, earlier_tags)?.finish(None))
    }

    fn draft_pattern(&mut self, tree: &ast::Pattern<'a>, earlier_tags: &[(Rc<str>, Type)]) -> Bound<Draft> {
        let mut draft = Draft::default();
        for (name, ty) in earlier_tags {
            draft.tags.inherit(name, ty, self.new_var());
        }
        self.pattern_node(&mut draft, tree)?;
        Ok(draft)
    }

    fn pattern_node(&mut self, draft: &mut Draft, tree: &ast::Pattern<'a>) -> Bound<u32> {
        let mut operands = Vec::new();
        let mut bind = |this: &mut Self, draft: &mut Draft, trees: &[ast::Pattern<'a>]| {
            trees.iter().try_for_each(|tree| {
                let operand = this.pattern_node(draft, tree)?;
                draft.nodes[operand as usize].position = operands.len();
                operands.push(operand);
                Bound::Ok(())
            })
        };
        let mark = draft.tags.mark();
        let operator = match tree.kind {
            PatternKind::Filter { source, consume } => self.pattern_filter(draft, &source, consume)?,
            PatternKind::Observer(call) => self.observer(&draft.tags, &call, tree.span)?,
            PatternKind::Guard { body, guard } => {
                bind(self, draft, &[*body])?;
                self.guard(&draft.tags, &guard)?
            }
            PatternKind::While { body, condition } => {
                bind(self, draft, &[*body])?;
                let condition = self.condition(&draft.tags.scope("a guard"), condition)?;
                PatternOperator::While(self.scalar("guard", condition, &draft.tags.placement()))
            }
            PatternKind::Every(body) => bind(self, draft, &[*body]).map(|()| PatternOperator::Every(None))?,
            PatternKind::EveryDistinct { keys, body } => {
                bind(self, draft, &[*body])?;
                PatternOperator::Every(Some(self.every_distinct(&draft.tags, mark, keys, tree.span)?))
            }
            PatternKind::Not(body) => bind(self, draft, &[*body]).map(|()| PatternOperator::Not)?,
            PatternKind::And(all) => bind(self, draft, all).map(|()| PatternOperator::And)?,
            PatternKind::Or(all) => bind(self, draft, all).map(|()| PatternOperator::Or)?,
            PatternKind::FollowedBy { steps, limits } => {
                bind(self, draft, steps)?;
                self.followed_by(limits)?
            }
            PatternKind::Repeat { low, high, body, until } => {
                let [low, high] = self.repeat_bounds(&draft.tags, [low, high], until.is_some(), tree.span)?;
                draft.repeats += 1;
                bind(self, draft, &[*body])?;
                draft.repeats -= 1;
                let tags = draft.tags.gather_since(mark);
                bind(self, draft, until.copied().as_slice())?;
                PatternOperator::Repeat(Repeat { low, high, tags })
            }
        };
        draft.nodes.push(PatternNode { operator, operands: operands.into(), position: 0 });
        Ok(draft.nodes.len() as u32 - 1)
    }

    fn pattern_filter(
        &mut self,
        draft: &mut Draft,
        source: &ast::Tagged<'a>,
        consume: Option<u32>,
    ) -> Bound<PatternOperator> {
        let (scope, placement) = (draft.tags.filter_scope(), draft.tags.placement());
        let alias = source.tag.map(|tag| tag.text);
        let terms = self.terms(&source.filter, alias, &scope)?;
        let filter = self.filter_of(&terms, &placement);
        draft.terms.insert(draft.nodes.len() as u32, terms);
        let (contained, ty) = self.contained(&source.filter, alias, filter.ty.clone(), &scope, &placement)?;
        let ty = if contained.is_some() { Type::array_of(Type::Row(ty)) } else { Type::Row(ty) };
        let tag = source.tag.map(|tag| draft.tags.declare(tag, ty, draft.repeats > 0, self.new_var())).transpose()?;
        draft.order.add(draft.nodes.len(), &source.filter, &filter.ty);
        let consume_level = consume.unwrap_or(0);
        // As in Esper, only a plain array can be empty.
        let is_one_event =
            |name: &str| filter.ty.slot(name).is_some_and(|slot| filter.ty.columns[slot].ty.row().is_some());
        let takes_empty = match source.filter.contained {
            [only] => only.items.is_empty() && !is_one_event(&self.text(only.expr.span)),
            _ => false,
        };
        Ok(PatternOperator::Filter(PatternFilter { filter, contained, takes_empty, tag, consume_level, rank: 0 }))
    }

    /// The keys see only the tags of the operand, which were declared since `mark`.
    fn every_distinct(
        &mut self,
        tags: &Tags,
        mark: usize,
        arguments: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<EveryDistinct> {
        let (scope, placement) = (tags.scope_since(mark, "`every-distinct`"), tags.placement());
        let (mut keys, mut expiry) = (Vec::new(), None);
        for (position, argument) in arguments.iter().enumerate() {
            let value = self.expr(&scope, argument)?;
            if position + 1 == arguments.len() && (value.is_closed() || matches!(argument.kind, ExprKind::Period(_))) {
                let period = self.period(&scope, argument)?;
                expiry = Some(self.scalar("expiry", period, &placement));
            } else if !value.is_closed() {
                keys.push(value);
            }
        }
        ensure(!keys.is_empty(), span, "`every-distinct` needs a key that is not a constant")?;
        Ok(EveryDistinct {
            width: keys.len(),
            key: self.kernel("distinct key", Step::outputs(keys), &placement),
            expiry,
        })
    }

    fn followed_by(&mut self, limits: &[Option<ast::Expr<'a>>]) -> Bound<PatternOperator> {
        let scope = Scope::bare("the limit of `->`");
        let mut bound = vec![None];
        for limit in limits {
            let limit = limit.map(|limit| self.real(&scope, &limit)).transpose()?;
            bound.push(limit.map(|limit| self.scalar("limit", limit, &[])));
        }
        Ok(PatternOperator::FollowedBy(if limits.iter().any(Option::is_some) { bound } else { Vec::new() }))
    }

    fn repeat_bounds(
        &mut self,
        tags: &Tags,
        trees: [Option<&ast::Expr<'a>>; 2],
        has_until: bool,
        span: Span,
    ) -> Bound<[Option<Scalar>; 2]> {
        let scope = tags.scope("the bounds of a repeat");
        let [low, high] = trees.map(|tree| {
            tree.map(|tree| self.integer(&scope, tree).map(|bound| self.scalar("bound", bound, &tags.placement())))
        });
        let bounds = [low.transpose()?, high.transpose()?];
        let [low, high] = bounds.each_ref().map(|bound| match bound {
            Some(Scalar::Constant(value)) => value.as_i64(),
            _ => None,
        });
        let is_count = matches!(trees, [Some(low), Some(high)] if self.text(low.span) == self.text(high.span));
        if low.zip(high).is_some_and(|(low, high)| low > high) {
            return refuse(span, "the lower bound of this repeat is above its upper bound");
        }
        ensure(low.is_none_or(|low| low >= 0), span, "a bound of a repeat cannot be negative")?;
        ensure(high.is_none_or(|high| high > 0), span, "a repeat must allow at least one match")?;
        ensure(has_until || is_count || (low.is_some() && low == high), span, "a range of repeats needs an `until`")?;
        Ok(bounds)
    }
}
