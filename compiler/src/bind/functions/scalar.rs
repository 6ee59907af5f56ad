//! The functions that EPL itself defines.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Test;
use tickweir_vm::intrinsics::{cast, structure};

use super::expect_arguments;
use crate::Diagnostic;
use crate::bind::chain::CHAIN_LENGTH_MAX;
use crate::bind::expr::compare;
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::ir::{Expr, Node};
use crate::plan::Request;
use crate::syntax::ast::{Call, ExprKind, Link};

impl<'a> Binder<'a> {
    pub(super) fn scalar_function(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        let mut arguments = |allowed| {
            expect_arguments(call, allowed)?;
            self.exprs(scope, call.arguments)
        };
        Ok(Some(match call.name.text.to_lowercase().as_str() {
            "current_timestamp" => {
                arguments(0..=0)?;
                self.ask(Request::Clock, Vec::new(), Type::Long)
            }
            "istream" => {
                arguments(0..=0)?;
                self.ask(Request::Entering, Vec::new(), Type::Bool)
            }
            "coalesce" => {
                let (ty, candidates) = Expr::unify(&arguments(2..=usize::MAX)?)
                    .ok_or_else(|| Diagnostic::new(call.span, "the arguments of `coalesce` have no type in common"))?;
                Expr::new(ty, Node::Coalesce(candidates)).folded()
            }
            name @ ("min" | "max") => {
                let operands = arguments(2..=CHAIN_LENGTH_MAX)?;
                self.extreme(if name == "max" { Test::Greater } else { Test::Less }, &operands, call)?
            }
            "typeof" => type_of(arguments(1..=1)?.remove(0)),
            "exists" => {
                let property = arguments(1..=1)?.remove(0);
                let is_property = matches!(call.arguments[0].kind, ExprKind::Chain { head: None, links }
                    if matches!(links[0], Link::Name(_)) || !property.is_closed());
                ensure(is_property, call.span, "`exists` takes a property or a subquery")?;
                exists(&property)
            }
            "event_identity_equals" => {
                let events = arguments(2..=2)?;
                let related = events[0].ty.row().zip(events[1].ty.row()).is_some_and(|(a, b)| a.is_a(b) || b.is_a(a));
                ensure(related, call.span, "`event_identity_equals` takes two events of one type")?;
                Expr::call(cast::identical(), events, Type::Bool)
            }
            _ => return Ok(None),
        }))
    }

    /// The first number that no later one `beats`. It is null if any is.
    fn extreme(&mut self, beats: Test, operands: &[Expr], call: &Call<'a>) -> Bound<Expr> {
        let numbers = Expr::unify(operands).filter(|_| operands.iter().all(|operand| operand.ty.is_numeric()));
        let (ty, mut numbers) =
            numbers.ok_or_else(|| Diagnostic::new(call.span, format!("`{}` takes numbers", call.name.text)))?;
        let first = numbers.remove(0);
        numbers.into_iter().try_fold(first, |best, next| {
            self.sharing_all(&[best, next], |_, pair| {
                let wins = compare(beats, &pair[1], &pair[0], call.span)?;
                let arms = vec![(wins.clone(), pair[1].clone()), (wins.not(), pair[0].clone())];
                Ok(Expr::new(ty.clone(), Node::Case { arms, otherwise: Expr::null(ty.clone()) }).folded())
            })
        })
    }
}

fn type_of(value: Expr) -> Expr {
    match value.ty {
        Type::Array(_) | Type::Date => {
            let name = Expr::constant(cast::class_name(&value.ty), Type::String);
            value.is_null().choose(Expr::null(Type::String), name)
        }
        _ => Expr::call(cast::type_of(), vec![value], Type::String),
    }
}

/// A declared property exists wherever its owner does, even if it is null. Any other is looked for.
fn exists(property: &Expr) -> Expr {
    match &*property.node {
        Node::Widen(inner) => exists(inner),
        Node::Field(owner, _) if !matches!(*owner.node, Node::Var(_)) => owner.is_null().not(),
        Node::Call { function, arguments, .. } if structure::is_lookup(function) => {
            Expr::call_with_nulls(structure::has_member(), arguments.clone(), Type::Bool)
        }
        _ => Expr::truth(true),
    }
}
