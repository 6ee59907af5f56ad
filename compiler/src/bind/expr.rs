//! Operators and literals.

use std::rc::Rc;

use tickweir_vm::bytecode::Test;
use tickweir_vm::intrinsics::{enumeration, operators};
use tickweir_vm::{Column, Type};

use super::comparison::Quantifier;
use super::{Binder, Bound, Scope, ensure, position_or_push, refuse};
use crate::ir::{Arithmetic, Bitwise, Expr, Node};
use crate::plan::Request;
use crate::syntax::LIST_ITEMS_MAX;
use crate::syntax::ast::{self, BinaryOp, ExprKind, Literal, Name, RunOp};
use crate::{Diagnostic, Span};

/// The most substitution parameters in a module.
const PARAMETERS_MAX: usize = 10_000;

impl<'a> Binder<'a> {
    pub(super) fn expr(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        self.within_budget(tree.span, |this| this.expr_of_any_size(scope, tree))
    }

    fn expr_of_any_size(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let span = tree.span;
        if let Some(key) = scope.group_key_spelled(self.source.get(span.range()).unwrap_or_default()) {
            return Ok(key);
        }
        match tree.kind {
            ExprKind::Literal(literal) => Ok(constant(literal)),
            ExprKind::Chain { head, links } => self.chain(scope, head, links, span),
            ExprKind::Not(operand) => Ok(self.condition(scope, operand)?.not()),
            ExprKind::Negate(operand) => {
                let operand = self.expr(scope, operand)?;
                self.binary(BinaryOp::Multiply, constant(Literal::Int(-1)), operand, span)
            }
            ExprKind::Binary { op, left, right } => {
                let (left, right) = (self.expr(scope, left)?, self.expr(scope, right)?);
                self.binary(op, left, right, span)
            }
            ExprKind::Run { op: RunOp::Concat, operands } => {
                let parts =
                    operands.iter().map(|operand| self.typed(scope, operand, &Type::String)).collect::<Bound<_>>()?;
                Ok(Expr::call(operators::concatenate(), parts, Type::String))
            }
            ExprKind::Run { op, operands } => {
                let terms = operands.iter().map(|operand| self.condition(scope, operand)).collect::<Bound<_>>()?;
                Ok(if op == RunOp::And { Expr::and(terms) } else { Expr::or(terms) })
            }
            ExprKind::Quantified { op, all, value, set } => {
                let test = test_of(op).ok_or_else(|| Diagnostic::new(span, "`any` and `all` follow a comparison"))?;
                self.quantified(scope, test, if all { Quantifier::All } else { Quantifier::Any }, value, set, span)
            }
            ExprKind::In { negated, value, set } => {
                let found = self.quantified(scope, Test::Equal, Quantifier::In, value, set, span)?;
                Ok(if negated { found.not() } else { found })
            }
            ExprKind::Between { negated, value, low, high, low_included, high_included, .. } => {
                let operands = self.exprs(scope, [value, low, high])?;
                self.between(operands, [low_included, high_included], negated, span)
            }
            ExprKind::Case { subject, arms, otherwise } => self.case(scope, subject, arms, otherwise, span),
            ExprKind::Subquery(select) => self.subquery(scope, select),
            ExprKind::Exists(select) => self.exists(scope, select),
            ExprKind::Array(items) => {
                let items = self.exprs(scope, items)?;
                let fits = items.len() <= LIST_ITEMS_MAX || items.iter().all(|item| item.as_constant().is_some());
                ensure(fits, span, &format!("an array has at most {LIST_ITEMS_MAX} items, unless all are constants"))?;
                let (ty, items) =
                    Expr::unify(&items).filter(|(ty, _)| *ty != Type::Null).unwrap_or_else(|| as_objects(&items));
                Ok(Expr::list(items, Type::array_of(ty)))
            }
            ExprKind::NewStruct(members) => self.new_struct(scope, members, span),
            ExprKind::Period(_) => {
                let millis = self.period_millis(scope, tree)?;
                self.binary(BinaryOp::Divide, millis.convert(&Type::Double), constant(Literal::Int(1000)), span)
            }
            ExprKind::Parameter { name, ty } => self.parameter(name, ty.as_ref(), span),
            ExprKind::Like { .. }
            | ExprKind::Regexp { .. }
            | ExprKind::Cast { .. }
            | ExprKind::InstanceOf { .. }
            | ExprKind::NewObject { .. }
            | ExprKind::NewArray { .. } => self.special_form(scope, tree),
            ExprKind::Wildcard => match &scope.streams[..] {
                [only] => Ok(only.row.clone()),
                _ => refuse(span, "`*` needs exactly one stream here"),
            },
            ExprKind::StreamWildcard(name) => self.stream_or_nested_row(scope, name),
            ExprKind::Lambda { .. } => refuse(span, "only enumeration methods take a lambda"),
            ExprKind::Named { name, .. } => refuse(span, format!("there is no parameter called `{}` here", name.text)),
            ExprKind::Sorted { .. } => refuse(span, "`asc` and `desc` have no meaning here"),
            ExprKind::Cron(_) => refuse(span, "this has meaning only in a crontab"),
        }
    }

    pub(super) fn exprs<'t>(
        &mut self,
        scope: &Scope,
        trees: impl IntoIterator<Item = &'t ast::Expr<'a>>,
    ) -> Bound<Vec<Expr>>
    where
        'a: 't,
    {
        trees.into_iter().map(|tree| self.expr(scope, tree)).collect()
    }

    /// An expression of exactly this type.
    pub(super) fn typed(&mut self, scope: &Scope, tree: &ast::Expr<'a>, ty: &Type) -> Bound<Expr> {
        let expr = self.expr(scope, tree)?;
        if expr.ty == *ty {
            Ok(expr)
        } else {
            refuse(tree.span, format!("expected a {ty}, but this is of type {}", expr.ty))
        }
    }

    pub(super) fn condition(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        self.typed(scope, tree, &Type::Bool)
    }

    /// A condition that must be true, and to which null and false are therefore alike.
    pub(super) fn requirement(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        self.statement.required_tests.extend(required_tests(tree));
        self.condition(scope, tree)
    }

    /// Whether the subquery or the call at `span` is a test that a `requirement` needs to be true.
    pub(super) fn is_required(&self, span: Span) -> bool {
        // The spans within a declared expression may be those of another text.
        self.statement.expanding.is_empty() && self.statement.required_tests.contains(&span)
    }

    pub(super) fn optional_condition(&mut self, scope: &Scope, tree: Option<&ast::Expr<'a>>) -> Bound<Option<Expr>> {
        tree.map(|tree| self.requirement(scope, tree)).transpose()
    }

    /// A whole number, as a `long`.
    pub(super) fn integer(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let expr = self.expr(scope, tree)?;
        ensure(expr.ty.is_integer(), tree.span, &format!("expected a whole number, but this is of type {}", expr.ty))?;
        Ok(expr.convert(&Type::Long))
    }

    /// Any number, as a `double`.
    pub(super) fn real(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let expr = self.expr(scope, tree)?;
        ensure(expr.ty.is_numeric(), tree.span, &format!("expected a number, but this is of type {}", expr.ty))?;
        Ok(expr.convert(&Type::Double))
    }

    /// `value` for a column or variable, which messages call `target`.
    pub(super) fn assigned(&mut self, value: &Expr, ty: &Type, span: Span, target: &str) -> Bound<Expr> {
        let assigned = self.passed(value, ty, span, target)?;
        Ok(if value.ty.is_open() && ty.is_open() { assigned.within_limits() } else { assigned })
    }

    /// As `assigned`, for a parameter, which does not keep the value.
    pub(super) fn passed(&mut self, value: &Expr, ty: &Type, span: Span, target: &str) -> Bound<Expr> {
        // A column of many takes all of a subquery's results, or one row alone.
        let many = || self.items_of(value);
        // A column of one row takes the first of many.
        let first = || {
            let item = value.ty.item().filter(|item| item.row().is_some() && ty.row().is_some())?;
            Some(Expr::call(enumeration::first(false), vec![value.clone()], item.clone()))
        };
        let assigned = value.assign(ty).or_else(|| many()?.assign(ty)).or_else(|| first()?.assign(ty));
        assigned.ok_or_else(|| {
            Diagnostic::new(span, format!("{target} is of type {ty}, and cannot take a value of type {}", value.ty))
        })
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr, span: Span) -> Bound<Expr> {
        let whole = self.compiler.settings.integer_division;
        let arithmetic = |op| Expr::arithmetic(op, &left, &right, whole);
        let bitwise = |op| {
            let is_word = left.ty.is_integer() || left.ty == Type::Bool;
            let ty =
                crate::ir::common_type(&left.ty, &right.ty).filter(|_| is_word && left.ty.kind() == right.ty.kind())?;
            Some(Expr::new(ty, Node::Bitwise(op, left.clone(), right.clone())).folded())
        };
        let result = match op {
            BinaryOp::Add => arithmetic(Arithmetic::Add),
            BinaryOp::Subtract => arithmetic(Arithmetic::Subtract),
            BinaryOp::Multiply => arithmetic(Arithmetic::Multiply),
            BinaryOp::Divide => arithmetic(Arithmetic::Divide),
            BinaryOp::Remainder => arithmetic(Arithmetic::Remainder),
            BinaryOp::BitAnd => bitwise(Bitwise::And),
            BinaryOp::BitOr => bitwise(Bitwise::Or),
            BinaryOp::BitXor => bitwise(Bitwise::Xor),
            BinaryOp::Is => return self.is(left, right, span),
            BinaryOp::IsNot => return Ok(self.is(left, right, span)?.not()),
            _ => test_of(op).and_then(|test| Expr::compare(test, &left, &right)),
        };
        result.ok_or_else(|| mismatch(span, &left.ty, &right.ty))
    }

    fn case(
        &mut self,
        scope: &Scope,
        subject: Option<&ast::Expr<'a>>,
        arms: &[(ast::Expr<'a>, ast::Expr<'a>)],
        otherwise: Option<&ast::Expr<'a>>,
        span: Span,
    ) -> Bound<Expr> {
        let mut results = self.exprs(scope, arms.iter().map(|(_, result)| result))?;
        results.push(otherwise.map_or(Ok(Expr::null(Type::Null)), |otherwise| self.expr(scope, otherwise))?);
        let is_event =
            |result: &Expr| result.ty == Type::Null || result.ty.row().is_some_and(|row| !row.name.is_empty());
        let (ty, mut results) = Expr::unify(&results)
            .or_else(|| results.iter().all(is_event).then(|| as_objects(&results)))
            .ok_or_else(|| Diagnostic::new(span, "the results of this `case` have no type in common"))?;
        ensure(ty != Type::Null, span, "every result of this `case` is null")?;
        let is_struct = ty.row().is_some_and(|row| row.name.is_empty()) && otherwise.is_none();
        let mut otherwise = results.pop().expect("it was pushed above");
        // Among results made with `new`, a missing `else` gives members that are null.
        if let Some(row) = ty.row().filter(|_| is_struct) {
            otherwise = Expr::record(row, row.columns.iter().map(|column| Expr::null(column.ty.clone())).collect());
        }
        let assemble = |conditions: Vec<Expr>| {
            Expr::new(ty, Node::Case { arms: conditions.into_iter().zip(results).collect(), otherwise }).folded()
        };
        let Some(subject) = subject else {
            return Ok(assemble(
                arms.iter().map(|(condition, _)| self.condition(scope, condition)).collect::<Bound<_>>()?,
            ));
        };
        let subject = self.expr(scope, subject)?;
        self.sharing(subject, |this, subject| {
            let matches = |(candidate, _): &(ast::Expr<'a>, _)| {
                let value = this.expr(scope, candidate)?;
                this.is(subject.clone(), value, candidate.span)
            };
            Ok(assemble(arms.iter().map(matches).collect::<Bound<_>>()?))
        })
    }

    fn new_struct(&mut self, scope: &Scope, members: &[(Name<'a>, Option<ast::Expr<'a>>)], span: Span) -> Bound<Expr> {
        let (mut columns, mut fields) = (Vec::<Column>::new(), Vec::new());
        for (name, value) in members {
            ensure(
                columns.iter().all(|column| &*column.name != name.text),
                name.span,
                "this name is given to two members",
            )?;
            let field = match value {
                Some(value) => self.expr(scope, value)?,
                None => self.chain(scope, None, &[ast::Link::Name(*name)], name.span)?,
            };
            columns.push(Column::new(name.text, field.ty.clone()));
            fields.push(field);
        }
        Ok(Expr::record(&Rc::new(self.row_type("", columns, span)?), fields))
    }

    fn parameter(&mut self, name: Option<Name<'a>>, ty: Option<&ast::TypeName<'a>>, span: Span) -> Bound<Expr> {
        let ty = ty.map_or(Ok(Type::Object), |ty| self.type_named(ty))?;
        let known = &mut self.module.parameters;
        let positional = |name: &str| name.parse::<usize>().is_ok();
        ensure(
            known.first().is_none_or(|(other, _)| positional(other) == name.is_none()),
            span,
            "parameters are either all named or all `?`",
        )?;
        let name = name.map_or_else(|| (known.len() + 1).to_string(), |name| name.text.to_owned());
        let position = position_or_push(known, (name.into(), ty.clone()), |(a, _), (b, _)| a == b);
        ensure(position < PARAMETERS_MAX, span, &format!("a module has at most {PARAMETERS_MAX} parameters"))?;
        ensure(known[position].1 == ty, span, "this parameter has another type elsewhere")?;
        Ok(self.ask(Request::Parameter(position), Vec::new(), ty))
    }
}

pub(super) fn constant(literal: Literal<'_>) -> Expr {
    match literal {
        Literal::Null => Expr::null(Type::Null),
        Literal::Bool(truth) => Expr::truth(truth),
        Literal::Int(value) => Expr::constant(value, Type::Int),
        Literal::Long(value) => Expr::constant(value, Type::Long),
        Literal::Float(value) => Expr::constant(value, Type::Float),
        Literal::Double(value) => Expr::constant(value, Type::Double),
        Literal::String(text) => Expr::constant(text, Type::String),
    }
}

/// The subqueries of the `in` tests, and the last calls of the chains, that must all be true for `condition` to be.
fn required_tests(condition: &ast::Expr<'_>) -> Vec<Span> {
    match condition.kind {
        ExprKind::Run { op: RunOp::And, operands } => operands.iter().flat_map(required_tests).collect(),
        ExprKind::In { negated: false, set: ast::Set::Subquery(select), .. } => vec![select.span],
        ExprKind::Chain { links: [.., ast::Link::Call(call)], .. } => vec![call.span],
        _ => Vec::new(),
    }
}

fn as_objects(all: &[Expr]) -> (Type, Vec<Expr>) {
    (Type::Object, all.iter().map(|each| each.convert(&Type::Object)).collect())
}

fn test_of(op: BinaryOp) -> Option<Test> {
    Some(match op {
        BinaryOp::Equal => Test::Equal,
        BinaryOp::NotEqual => Test::NotEqual,
        BinaryOp::Less => Test::Less,
        BinaryOp::LessOrEqual => Test::LessOrEqual,
        BinaryOp::Greater => Test::Greater,
        BinaryOp::GreaterOrEqual => Test::GreaterOrEqual,
        _ => return None,
    })
}

pub(super) fn compare(test: Test, left: &Expr, right: &Expr, span: Span) -> Bound<Expr> {
    Expr::compare(test, left, right).ok_or_else(|| mismatch(span, &left.ty, &right.ty))
}

pub(super) fn mismatch(span: Span, left: &Type, right: &Type) -> Diagnostic {
    Diagnostic::new(span, format!("this operator does not take values of type {left} and {right}"))
}
