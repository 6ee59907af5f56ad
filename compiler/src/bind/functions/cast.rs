//! The forms that name a type: `cast`, `instanceof` and new arrays.

use tickweir_vm::intrinsics::{cast, structure};
use tickweir_vm::{Type, Value};

use crate::Span;
use crate::bind::schema::without_java_package;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, ExprKind, TypeName};

const NUMBERS: [Type; 8] =
    [Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double, Type::BigInt, Type::Decimal];

impl<'a> Binder<'a> {
    pub(super) fn cast(
        &mut self,
        scope: &Scope,
        value: &ast::Expr<'a>,
        target: &TypeName<'a>,
        options: &[ast::Expr<'a>],
        span: Span,
    ) -> Bound<Expr> {
        let (value, ty) = (self.expr(scope, value)?, self.type_named(target)?);
        let result = match options {
            [] if is_number(target) => self.sharing(value, |_, value| {
                let is_number = Expr::call(cast::instance_of(NUMBERS.into()), vec![value.clone()], Type::Bool);
                Ok(is_number.choose(value.convert(&ty), Expr::null(ty)))
            })?,
            [] => cast_to(value, ty),
            [ast::Expr { kind: ExprKind::Named { name, values: [pattern] }, .. }] if name.is("dateformat") => {
                self.parse_date(scope, value, ty, pattern, span)?
            }
            [other, ..] => return refuse(other.span, "the only option of `cast` is one `dateformat`"),
        };
        // A constant that cannot be cast is a mistake in the rule.
        match crate::lower::evaluate(&result) {
            Some(Err(fault)) => refuse(span, fault.message()),
            _ => Ok(result),
        }
    }

    pub(super) fn instance_of(&mut self, scope: &Scope, value: &ast::Expr<'a>, names: &[TypeName<'a>]) -> Bound<Expr> {
        ensure(!names.is_empty(), value.span, "`instanceof` takes at least one type")?;
        let mut types = Vec::new();
        for name in names {
            types.extend(if is_number(name) { NUMBERS.into() } else { vec![self.type_named(name)?] });
        }
        Ok(Expr::call_with_nulls(cast::instance_of(types), vec![self.expr(scope, value)?], Type::Bool))
    }

    pub(super) fn new_array(
        &mut self,
        scope: &Scope,
        name: &TypeName<'a>,
        lengths: &[ast::Expr<'a>],
        items: Option<&ast::Expr<'a>>,
    ) -> Bound<Expr> {
        let ty = self.type_named(name)?;
        if let Some(items) = items {
            return self.initialiser(scope, items, &ty);
        }
        let lengths = lengths.iter().map(|length| self.integer(scope, length)).collect::<Bound<Vec<_>>>()?;
        // Arrays of `int` begin as zeros, and those of `Integer` as nulls.
        let innermost = lengths.iter().try_fold(&ty, |ty, _| ty.item());
        let primitive = innermost.and_then(Type::kind).filter(|_| !name.name.text.contains(char::is_uppercase));
        let filler = primitive.map(|kind| Value::number(kind, 0)).into();
        Ok(Expr::call(structure::filled_list(filler), lengths, ty))
    }

    fn initialiser(&mut self, scope: &Scope, tree: &ast::Expr<'a>, ty: &Type) -> Bound<Expr> {
        if let (ExprKind::Array(items), Some(item)) = (tree.kind, ty.item()) {
            let items = items.iter().map(|tree| self.initialiser(scope, tree, item)).collect::<Bound<_>>()?;
            return Ok(Expr::list(items, ty.clone()));
        }
        let value = self.expr(scope, tree)?;
        self.assigned(&value, ty, tree.span, "an item of this array")
    }
}

/// `Number` has no type of its own here.
fn is_number(name: &TypeName<'_>) -> bool {
    without_java_package(name.name.text) == "Number" && name.dimensions == 0
}

pub(super) fn cast_to(value: Expr, ty: Type) -> Expr {
    match (&value.ty, &ty) {
        (Type::String, _) if ty.is_numeric() || ty == Type::Bool => {
            Expr::call(cast::parse(ty.clone()), vec![value], ty)
        }
        (from, to)
            if from.item().is_none()
                && *from != Type::String
                && let Some(widened) = value.assign(to) =>
        {
            widened
        }
        (from, to) if from == to => value,
        _ => Expr::call(cast::cast(ty.clone()), vec![value], ty),
    }
}

pub(super) fn to_text(value: Expr) -> Expr {
    cast_to(value, Type::String)
}
