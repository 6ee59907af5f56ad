//! Built-in functions, methods, and the everyday Java that rule sets contain.

mod cast;
mod dates;
mod enumeration;
mod intervals;
mod java;
mod matching;
mod scalar;
mod spatial;

use std::ops::RangeInclusive;

use super::chain::Resolved;
use super::{Binder, Bound, Scope, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, Call, ExprKind, Link};

/// The functions of this module, then those that history and grouping bind.
const NAMES: &str = "cast coalesce current_timestamp event_identity_equals exists instanceof istream point rectangle \
    typeof prev prevcount prevtail prevwindow prior grouping grouping_id";

impl<'a> Binder<'a> {
    /// A built-in function that is no aggregate, if there is one of this name. `rest` is the links after the call.
    pub(super) fn function(&mut self, scope: &Scope, call: &Call<'a>, rest: &[Link<'a>]) -> Bound<Resolved> {
        if let Some(test) = self.spatial_test(scope, call, rest)? {
            return Ok(Some((test, 2)));
        }
        Ok(self.scalar_function(scope, call)?.map(|value| (value, 1)))
    }

    /// The names of all functions and aggregates, for suggestions.
    pub(super) fn function_names(&self) -> Vec<String> {
        let extensions = &self.compiler.extensions;
        let registered = extensions.functions.keys().chain(extensions.aggregates.keys()).cloned();
        NAMES.split_whitespace().chain(super::aggregates::names()).map(String::from).chain(registered).collect()
    }

    /// A method of `owner`, if it has one of this name. The count includes the call; `rest` is the links after it.
    pub(super) fn method(
        &mut self,
        scope: &Scope,
        owner: &Expr,
        call: &Call<'a>,
        rest: &[Link<'a>],
    ) -> Bound<Resolved> {
        if let Some(value) = self.enumeration(scope, owner, call)? {
            return Ok(Some((value, 1)));
        }
        if let resolved @ Some(_) = self.date_method(scope, owner, call, rest)? {
            return Ok(resolved);
        }
        Ok(self.java_method(scope, owner, call)?.map(|value| (value, 1)))
    }

    /// `like`, `regexp`, `cast`, `instanceof`, and `new` with a class or an array.
    pub(super) fn special_form(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let unless = |negated: bool, test: Expr| if negated { test.not() } else { test };
        match tree.kind {
            ExprKind::Like { negated, value, pattern, escape } => {
                Ok(unless(negated, self.like(scope, value, pattern, escape)?))
            }
            ExprKind::Regexp { negated, value, pattern } => Ok(unless(negated, self.regexp(scope, value, pattern)?)),
            ExprKind::Cast { value, ty, options } => self.cast(scope, value, &ty, options, tree.span),
            ExprKind::InstanceOf { value, types } => self.instance_of(scope, value, types),
            ExprKind::NewObject { ty, arguments } => self.new_object(scope, ty.name, arguments, tree.span),
            ExprKind::NewArray { ty, lengths, items } => self.new_array(scope, &ty, lengths, items),
            _ => unreachable!("`expr` binds the other forms"),
        }
    }
}

fn expect_arguments(call: &Call<'_>, allowed: RangeInclusive<usize>) -> Bound<()> {
    let count = match (*allowed.start(), *allowed.end()) {
        _ if allowed.contains(&call.arguments.len()) && !call.distinct => return Ok(()),
        _ if call.distinct => return refuse(call.span, "only aggregates take `distinct`"),
        (0, 0) => "no arguments".to_owned(),
        (1, 1) => "one argument".to_owned(),
        (least, usize::MAX) => format!("at least {least} arguments"),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    refuse(call.span, format!("`{}` takes {count}", call.name.text))
}
