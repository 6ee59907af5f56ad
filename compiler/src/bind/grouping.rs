//! `group by`, with rollups, cubes and grouping sets.

use std::hash::Hash;

use hashbrown::HashSet;
use tickweir_vm::Type;

use super::{Binder, Bound, Scope, ensure, position_or_push, refuse};
use crate::Span;
use crate::ir::{Expr, Node, Var};
use crate::syntax::ast::{self, Call, Grouping};

/// The most groupings that one rollup, cube or list of sets may give.
const LEVELS_MAX: usize = 4096;
const KEYS_MAX: usize = 256;

#[derive(Clone)]
pub(super) struct GroupKey {
    pub text: String,
    pub value: Expr,
    /// Under a rollup, stands for 1 in the levels that leave this key out, and for 0 in the others.
    pub absent: Option<Var>,
}

/// The positions of the keys in each level.
type Levels = Vec<Vec<usize>>;

impl<'a> Binder<'a> {
    /// The distinct keys, and the levels made of them. Without a `group by` there is one level, with no keys.
    pub(super) fn group_by(
        &mut self,
        scope: &Scope,
        items: &[Grouping<'a>],
        span: Span,
    ) -> Bound<(Vec<GroupKey>, Levels)> {
        let scope = scope.without_aggregates().without_subqueries("a `group by`");
        let (mut keys, mut levels) = (Vec::new(), vec![Vec::new()]);
        for item in items {
            let choices = self.grouping(&scope, item, &mut keys, span)?;
            check_levels(levels.len() * choices.len(), span)?;
            levels = levels
                .iter()
                .flat_map(|level| choices.iter().map(move |choice| [level.as_slice(), choice].concat()))
                .collect();
        }
        for level in &mut levels {
            level.sort_unstable();
            level.dedup();
        }
        ensure(!has_repeats(&levels), span, "this `group by` gives one grouping twice")?;
        let varies = keys.is_empty() || keys.iter().any(|key: &GroupKey| key.value.as_constant().is_none());
        ensure(varies, span, "a `group by` needs a property")?;
        if items.iter().any(|item| !matches!(item, Grouping::Expr(_) | Grouping::Combined(_))) {
            ensure(!keys.is_empty(), span, "the overall grouping cannot be the only one")?;
            keys.iter_mut().for_each(|key| key.absent = Some(self.new_var()));
        }
        Ok((keys, levels))
    }

    fn grouping(&mut self, scope: &Scope, item: &Grouping<'a>, keys: &mut Vec<GroupKey>, span: Span) -> Bound<Levels> {
        let trees = match item {
            Grouping::Expr(key) => return Ok(vec![vec![self.group_key(scope, key, keys)?]]),
            Grouping::Combined(all) => {
                let level = all.iter().map(|key| self.group_key(scope, key, keys)).collect::<Bound<Vec<_>>>()?;
                ensure(!has_repeats(&level), span, "a grouping names one key twice")?;
                return Ok(vec![level]);
            }
            Grouping::Rollup(parts) | Grouping::Cube(parts) | Grouping::Sets(parts) => parts,
        };
        let mut parts = Vec::new();
        for tree in *trees {
            parts.extend(self.grouping(scope, tree, keys, span)?);
            check_levels(parts.len(), span)?;
        }
        if let Grouping::Sets(_) = item {
            return Ok(parts);
        }
        ensure(parts.iter().all(|part| !part.is_empty()), span, "`()` has no meaning in a rollup or a cube")?;
        if let Grouping::Rollup(_) = item {
            return Ok((0..=parts.len()).rev().map(|length| parts[..length].concat()).collect());
        }
        check_levels(2_usize.saturating_pow(parts.len() as u32), span)?;
        let subset = |mask: usize| {
            parts
                .iter()
                .rev()
                .enumerate()
                .filter(|(bit, _)| mask >> bit & 1 == 1)
                .flat_map(|(_, part)| part.clone())
                .collect()
        };
        Ok((0..1 << parts.len()).rev().map(subset).collect())
    }

    fn group_key(&mut self, scope: &Scope, tree: &ast::Expr<'a>, keys: &mut Vec<GroupKey>) -> Bound<usize> {
        let (text, value) = (self.source[tree.span.range()].to_owned(), self.expr(scope, tree)?);
        ensure(value.ty != Type::Null, tree.span, "rows cannot be grouped by `null`")?;
        let same = |a: &GroupKey, b: &GroupKey| a.text == b.text || a.value == b.value;
        let position = position_or_push(keys, GroupKey { text, value, absent: None }, same);
        ensure(position < KEYS_MAX, tree.span, &format!("a `group by` has at most {KEYS_MAX} keys"))?;
        Ok(position)
    }

    /// `grouping(key)` and `grouping_id(keys)`: a bit for each key that the result's level leaves out.
    pub(super) fn grouping_function(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        if !(call.name.is("grouping_id") || call.name.is("grouping")) {
            return Ok(None);
        }
        ensure(
            call.arguments.len() == 1 || (call.name.is("grouping_id") && !call.arguments.is_empty()),
            call.span,
            "expected a key of the `group by`",
        )?;
        let mut id = Expr::constant(0, Type::Int);
        let mut seen = Vec::new();
        for argument in call.arguments {
            let value = self.expr(scope, argument)?;
            let keys = scope.aggregates.as_ref().map(|aggregates| aggregates.borrow().keys.clone()).unwrap_or_default();
            let Some(absent) =
                keys.iter().find(|key| key.value == value).and_then(|key| key.absent).filter(|var| !seen.contains(var))
            else {
                return refuse(argument.span, "expected, once, a key of a rollup, cube or grouping set");
            };
            seen.push(absent);
            let doubled = self.binary(ast::BinaryOp::Multiply, id, Expr::constant(2, Type::Int), call.span)?;
            id = self.binary(ast::BinaryOp::Add, doubled, Expr::var(absent, Type::Int), call.span)?;
        }
        Ok(Some(id))
    }
}

fn check_levels(count: usize, span: Span) -> Bound<()> {
    ensure(count <= LEVELS_MAX, span, &format!("a `group by` has at most {LEVELS_MAX} groupings"))
}

fn has_repeats<T: Eq + Hash>(items: &[T]) -> bool {
    HashSet::<&T>::from_iter(items).len() < items.len()
}

/// `expr` as the results of one level see it: the keys that the level leaves out are null, and so are the properties
/// that only those read.
pub(super) fn at_level(expr: &Expr, keys: &[GroupKey], level: &[usize]) -> Expr {
    let reads = |key: &GroupKey, property: &Expr| key.value.any(&mut |part| part.node == property.node);
    expr.rewrite(&mut |part| {
        let mut rolled_up = keys.iter().enumerate().filter_map(|(position, key)| Some((position, key, key.absent?)));
        let of_key = rolled_up.find_map(|(position, key, absent)| match level.contains(&position) {
            present if *part.node == Node::Var(absent) => Some(Expr::constant(i32::from(!present), Type::Int)),
            present if part.node == key.value.node => {
                Some(if present { part.clone() } else { Expr::null(part.ty.clone()) })
            }
            _ => None,
        });
        let is_left_out = || {
            matches!(&*part.node, Node::Field(row, _) if matches!(*row.node, Node::Var(_)))
                && keys.iter().any(|key| reads(key, part))
                && !level.iter().any(|position| reads(&keys[*position], part))
        };
        of_key.or_else(|| is_left_out().then(|| Expr::null(part.ty.clone())))
    })
}
