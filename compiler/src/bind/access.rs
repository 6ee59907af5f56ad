//! Splits a condition into the part that an index can answer and the rest. Filters and lookups share this.

use tickweir_vm::Type;
use tickweir_vm::bytecode::{Area, Test};

use super::Binder;
use super::kernels::in_row;
use crate::ir::{Expr, Node, Placement, Var};
use crate::lower::Step;
use crate::plan::{Access, IndexShape, Lookup, OtherPlace};

/// A condition on the rows of `subject`, taken apart.
pub(super) struct Split {
    subject: Var,
    /// A part of the row's key, and the values that it may have. At most one part has several.
    keys: Vec<(Expr, Vec<Expr>)>,
    ranges: Vec<Range>,
    pub residual: Vec<Expr>,
}

struct Range {
    part: Expr,
    low: Option<Expr>,
    high: Option<Expr>,
}

impl Split {
    /// `is_known` says whether a value can be computed before the index is consulted.
    pub fn new(subject: Var, conditions: &[Expr], is_known: impl Fn(&Expr) -> bool) -> Split {
        let mut split = Split { subject, keys: Vec::new(), ranges: Vec::new(), residual: Vec::new() };
        let is_known = |value: &Expr| !value.uses(subject) && is_known(value);
        for condition in conditions.iter().flat_map(Expr::conjuncts).flat_map(|term| where_true(&term)) {
            if !split.add_key(&condition, &is_known) {
                split.add_bound(&condition, &is_known);
                split.residual.push(condition);
            }
        }
        split.keys.sort_by_key(|(part, _)| part.column_of(subject));
        split.choose_ranges();
        split
    }

    /// Puts keys before those that the condition gave.
    pub fn prefix(&mut self, keys: Vec<(Expr, Expr)>) {
        self.keys.splice(..0, keys.into_iter().map(|(part, value)| (part, vec![value])));
    }

    /// The one value that a column must have.
    pub fn value_of(&self, column: u32) -> Option<Expr> {
        let (_, values) = self.keys.iter().find(|(part, _)| part.column_of(self.subject) == Some(column))?;
        if let [only] = &values[..] { Some(only.clone()) } else { None }
    }

    /// Whether an index on these columns could be searched.
    pub fn fits(&self, hashed: &[u32], ordered: &[u32]) -> bool {
        let is_column = |part: &Expr, column: &u32| part.column_of(self.subject) == Some(*column);
        hashed.len() + ordered.len() > 0
            && hashed.iter().all(|column| self.keys.iter().any(|(part, _)| is_column(part, column)))
            && ordered.iter().all(|column| self.ranges.iter().any(|range| is_column(&range.part, column)))
    }

    /// How many values the key may have.
    pub fn alternatives(&self) -> usize {
        self.keys.iter().map(|(_, values)| values.len()).max().unwrap_or(1)
    }

    /// Higher for an index that is likely to find fewer rows.
    pub fn selectivity(&self) -> usize {
        2 * self.keys.len() + usize::from(!self.ranges.is_empty())
    }

    fn add_key(&mut self, condition: &Expr, is_known: &impl Fn(&Expr) -> bool) -> bool {
        let oriented = |term: &Expr| match term.as_equality() {
            Some((a, b)) => [(a, b), (b, a)]
                .into_iter()
                .find(|(part, value)| is_fileable(part, self.subject) && is_known(value))
                .map(|(a, b)| (a.clone(), b.clone())),
            None => None,
        };
        let terms =
            if let Node::Or(terms) = &*condition.node { terms.as_slice() } else { std::slice::from_ref(condition) };
        let Some(pairs) = terms.iter().map(oriented).collect::<Option<Vec<_>>>() else { return false };
        let Some((part, _)) = pairs.first().cloned() else { return false };
        let fits = |(known, values): &(Expr, Vec<Expr>)| *known != part && (values.len() == 1 || pairs.len() == 1);
        // All the values are computed at once, so one that faults would hide the rows that an earlier one finds.
        let mut may_fault =
            |step: &Expr| step.can_fault() && matches!(*step.node, Node::Call { .. } | Node::Arithmetic(..));
        let usable = pairs.iter().all(|(other, _)| *other == part)
            && self.keys.iter().all(fits)
            && !pairs[1..].iter().any(|(_, value)| value.any(&mut may_fault));
        if usable {
            self.keys.push((part, pairs.into_iter().map(|(_, value)| value).collect()));
        }
        usable
    }

    fn add_bound(&mut self, condition: &Expr, is_known: &impl Fn(&Expr) -> bool) {
        let Some((test, lhs, rhs)) = condition.as_inequality() else { return };
        for (test, part, bound) in [(test, lhs, rhs), (test.mirrored(), rhs, lhs)] {
            if is_fileable(part, self.subject) && is_known(bound) {
                let part = as_coordinate(part);
                let position = self.ranges.iter().position(|range| range.part == part).unwrap_or_else(|| {
                    self.ranges.push(Range { part, low: None, high: None });
                    self.ranges.len() - 1
                });
                let Range { low, high, .. } = &mut self.ranges[position];
                if matches!(test, Test::Less | Test::LessOrEqual) { high } else { low }.get_or_insert(bound.clone());
            }
        }
    }

    /// Keeps the ranges of a point in a box or of two rectangles that meet, or else the narrowest one.
    fn choose_ranges(&mut self) {
        let is_closed = |range: &Range| range.low.is_some() && range.high.is_some();
        self.ranges.sort_by_key(|range| !is_closed(range));
        self.ranges.truncate(match &self.ranges[..] {
            [first, second, ..] if self.keys.is_empty() && is_closed(first) && is_closed(second) => 2,
            [_, _, _, _] if self.keys.is_empty() => 4,
            _ => 1,
        });
    }
}

/// Whether an index that statements share can compute this from a row of `subject`.
pub(super) fn is_fileable(part: &Expr, subject: Var) -> bool {
    part.free_vars() == [subject]
        && part.substitute(&[(subject, Expr::null(Type::Null))]).is_closed()
        && !part.can_fault()
}

/// Bounds are compared as doubles, which keeps the order of any widening but to a float.
pub(super) fn as_coordinate(part: &Expr) -> Expr {
    match &*part.node {
        Node::Widen(narrow) if part.ty != Type::Float => narrow.clone(),
        _ => part.clone(),
    }
}

/// Whether it is cheap enough to be computed more than once.
fn is_small(value: &Expr) -> bool {
    let mut parts = 0;
    !value.any(&mut |part| {
        parts += 1;
        parts > 16 || matches!(*part.node, Node::Call { .. } | Node::Let { .. } | Node::Fold { .. })
    })
}

/// Terms that are all true just when `condition` is; whether they are otherwise false or null does not matter.
fn where_true(condition: &Expr) -> Vec<Expr> {
    match &*condition.node {
        Node::Coalesce(parts) if parts.len() == 2 && parts[1] == Expr::truth(false) => parts[0].conjuncts(),
        Node::Let { var, value, body } if value.is_pure() && body.free_vars().contains(var) && is_small(value) => {
            body.substitute(&[(*var, value.clone())]).conjuncts().iter().flat_map(where_true).collect()
        }
        Node::Const(value) if value.as_bool() == Some(true) => Vec::new(),
        _ => vec![condition.clone()],
    }
}

impl Binder<'_> {
    pub(super) fn split(&self, subject: Var, conditions: &[Expr], is_known: impl Fn(&Expr) -> bool) -> Split {
        Split::new(subject, conditions, |value| self.compiler.settings.optimise && is_known(value))
    }

    /// `placement` says where the values come from.
    pub(super) fn access(&mut self, split: &Split, placement: &Placement) -> Access {
        let alternatives = split.alternatives();
        let alternative =
            |number: usize| split.keys.iter().map(move |(_, values)| values[number.min(values.len() - 1)].clone());
        let bounds = split
            .ranges
            .iter()
            .flat_map(|range| [&range.low, &range.high])
            .map(|bound| bound.clone().unwrap_or(Expr::null(Type::Null)));
        let steps: Vec<_> = Step::outputs((0..alternatives).flat_map(alternative).chain(bounds)).collect();
        let parts: Vec<_> = split.keys.iter().map(|(part, _)| part.clone()).collect();
        Access {
            shape: self.index_shape(
                &parts,
                &split.ranges.iter().map(|range| range.part.clone()).collect::<Vec<_>>(),
                split.subject,
            ),
            alternatives,
            ready_key: if let [(_, values)] = &split.keys[..]
                && let [only] = &values[..]
            {
                place_of(&only.substitute(placement))
            } else {
                None
            },
            values: (!steps.is_empty()).then(|| self.kernel("index values", steps, placement)),
        }
    }

    pub(super) fn index_shape(&mut self, key: &[Expr], ranges: &[Expr], subject: Var) -> IndexShape {
        IndexShape { key: self.shared_key(key, subject), ranges: self.shared_key(ranges, subject) }
    }

    /// Finds rows of `subject`, given the streams that `placement` puts in `other`.
    pub(super) fn lookup(&mut self, split: Split, subject: &Expr, placement: &Placement) -> Lookup {
        self.note(|| format!("look up {}: {}", subject.ty, describe(&split, subject)));
        let access = self.access(&split, placement);
        let residual = self.condition_kernel("lookup", split.residual, &[&in_row(split.subject), placement].concat());
        Lookup { access, residual }
    }
}

fn place_of(value: &Expr) -> Option<OtherPlace> {
    match &*value.node {
        Node::Slot(Area::Other, slot) => Some(OtherPlace { slot: *slot, column: None }),
        Node::Field(row, column) if let Node::Slot(Area::Other, slot) = *row.node => {
            Some(OtherPlace { slot, column: Some(*column) })
        }
        _ => None,
    }
}

/// How the index is used, for explanations.
pub(super) fn describe(split: &Split, subject: &Expr) -> String {
    let name = |slot: Option<u32>| {
        subject.ty.row().zip(slot).map_or("an expression", |(row, slot)| &row.columns[slot as usize].name)
    };
    let keys: Vec<_> = split.keys.iter().map(|(part, _)| name(part.column_of(split.subject))).collect();
    let mut uses = Vec::new();
    uses.extend((!keys.is_empty()).then(|| format!("hash index on {}", keys.join(", "))));
    let ranges: Vec<_> = split.ranges.iter().map(|range| name(range.part.column_of(split.subject))).collect();
    let kind = if ranges.len() == 1 { "range" } else { "spatial" };
    uses.extend((!ranges.is_empty()).then(|| format!("{kind} index on {}", ranges.join(", "))));
    uses.extend((!split.residual.is_empty()).then(|| "a kernel for the rest".to_owned()));
    if uses.is_empty() { "every row".to_owned() } else { uses.join(", then ") }
}
