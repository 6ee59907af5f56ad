//! The comparisons with more than two operands, or with their own rules for null: `is`, `in`, `any`, `all`, `between`.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Test;
use tickweir_vm::intrinsics::operators;

use super::expr::{compare, mismatch};
use super::{Binder, Bound, Scope, ensure};
use crate::Span;
use crate::ir::{Expr, arithmetic_type};
use crate::syntax::ast::{self, Set};

/// From this length on, a list of constants is searched by hash.
const HASHED_LIST_MIN: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    In,
    Any,
    All,
}

impl<'a> Binder<'a> {
    /// Equality under which null is null.
    pub(super) fn is(&mut self, left: Expr, right: Expr, span: Span) -> Bound<Expr> {
        if left.ty == Type::Null || right.ty == Type::Null {
            return Ok(if left.ty == Type::Null { right } else { left }.is_null());
        }
        self.sharing(left, |this, left| {
            this.sharing(right, |_, right| {
                Ok(compare(Test::Equal, left, right, span)?.or_else(Expr::and(vec![left.is_null(), right.is_null()])))
            })
        })
    }

    pub(super) fn quantified(
        &mut self,
        scope: &Scope,
        test: Test,
        quantifier: Quantifier,
        value: &ast::Expr<'a>,
        set: Set<'a>,
        span: Span,
    ) -> Bound<Expr> {
        let (value, all) = (self.expr(scope, value)?, quantifier == Quantifier::All);
        ensure(
            value.ty.item().is_none() && value.ty != Type::Map,
            span,
            "the left side cannot be an array, collection or map",
        )?;
        let mut members = match set {
            Set::List(members) => self.exprs(scope, members)?,
            Set::Subquery(select) => return self.quantified_subquery(scope, test, all, value, select),
        };
        // `any` and `all` are null, though `in` is false, where there is nothing to compare with.
        if let [many] = &members[..]
            && many.ty.item().is_some()
            && quantifier != Quantifier::In
            && many.as_constant().is_none()
        {
            return self.sharing(many.unless_empty(), |_, many| {
                Ok(many.is_null().choose(Expr::null(Type::Bool), among(test, all, &value, many, span)?))
            });
        }
        // The items of a constant array count as if they were listed.
        members = members
            .into_iter()
            .flat_map(|member| match member.as_constant().and_then(|list| list.as_list()).zip(member.ty.item()) {
                Some((items, ty)) if !items.is_empty() => {
                    items.iter().map(|item| Expr::constant(item.clone(), ty.clone())).collect()
                }
                _ => vec![member],
            })
            .collect();
        if (test, all) == (Test::Equal, false)
            && members.len() >= HASHED_LIST_MIN
            && let Some((_, operands)) = Expr::unify(&[std::slice::from_ref(&value), &members].concat())
            && let Some(constants) =
                operands[1..].iter().map(|member| member.as_constant().cloned()).collect::<Option<Vec<_>>>()
        {
            return Ok(Expr::call(operators::member_of(constants), vec![operands[0].clone()], Type::Bool));
        }
        // `< any` and its kin pass over nulls in a list, as they do in an array.
        if !all
            && !matches!(test, Test::Equal | Test::NotEqual)
            && let Some((ty, items)) = Expr::unify(&members).filter(|(ty, _)| ty.is_numeric() || *ty == Type::String)
        {
            return among(test, all, &value, &Expr::list(items, Type::array_of(ty)), span);
        }
        self.sharing(value, |_, value| {
            let tests = members.iter().map(|member| match &member.ty {
                Type::Array(_) | Type::Collection(_) | Type::Map => among(test, all, value, member, span),
                Type::Null => Ok(Expr::null(Type::Bool)),
                _ => compare(test, value, member, span),
            });
            Ok(if all { Expr::and(tests.collect::<Bound<_>>()?) } else { Expr::or(tests.collect::<Bound<_>>()?) })
        })
    }

    /// The bounds may come in either order. A null is neither within nor outside a range, and a range with a null
    /// bound has nothing in it.
    pub(super) fn between(
        &mut self,
        operands: Vec<Expr>,
        included: [bool; 2],
        negated: bool,
        span: Span,
    ) -> Bound<Expr> {
        if operands.iter().any(|operand| operand.ty == Type::Null) {
            return Ok(Expr::truth(false));
        }
        let [above, below] = [[Test::Greater, Test::GreaterOrEqual], [Test::Less, Test::LessOrEqual]];
        self.sharing_all(&operands, |_, operands| {
            let [value, first, second] = operands else { unreachable!("`between` has three operands") };
            let (_, bounds) =
                Expr::unify(&[first.clone(), second.clone()]).ok_or_else(|| mismatch(span, &first.ty, &second.ty))?;
            let ascending = compare(Test::LessOrEqual, first, second, span)?;
            let known = |bound: Expr| ascending.is_null().choose(Expr::null(bound.ty.clone()), bound);
            let low = known(ascending.choose(bounds[0].clone(), bounds[1].clone()));
            let high = known(ascending.choose(bounds[1].clone(), bounds[0].clone()));
            let within = Expr::and(vec![
                compare(above[usize::from(included[0])], value, &low, span)?,
                compare(below[usize::from(included[1])], value, &high, span)?,
            ]);
            let within = within.or_else(Expr::truth(false));
            Ok(if negated { Expr::and(vec![value.is_null().not(), within.not()]) } else { within })
        })
    }
}

/// Whether `test` holds of `value` and any, or all, of the items of a list or the keys of a map.
pub(super) fn among(test: Test, all: bool, value: &Expr, many: &Expr, span: Span) -> Bound<Expr> {
    if let Some(item) =
        many.ty.item().filter(|item| **item != Type::Object && arithmetic_type(item, &value.ty).is_none())
    {
        compare(test, value, &Expr::null(item.clone()), span)?;
    }
    Ok(Expr::call_with_nulls(operators::quantify(test, all), vec![value.clone(), many.clone()], Type::Bool))
}
