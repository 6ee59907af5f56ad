//! Operators and literals.

use tickweir_vm::bytecode::Test;
use tickweir_vm::intrinsics::{enumeration, operators, structure};
use tickweir_vm::{Column, RowType, Type};

use super::functions::unless_empty;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Arithmetic, Bitwise, Expr, Node, arithmetic_type};
use crate::plan::Request;
use crate::syntax::ast::{self, BinaryOp, ExprKind, Literal, Name, RunOp, Set, TimeUnit};
use crate::{Diagnostic, Span};

/// The most expressions in one statement, once declared expressions are expanded.
const STATEMENT_SIZE_MAX: usize = 1_000_000;
/// From this length on, a list of constants is searched by hash.
const HASHED_LIST_MIN: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Quantifier {
    In,
    Any,
    All,
}

impl<'a> Binder<'a> {
    pub(super) fn expr(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let span = tree.span;
        self.statement.size += 1;
        if self.statement.size > STATEMENT_SIZE_MAX {
            return refuse(span, format!("a statement has at most {STATEMENT_SIZE_MAX} expressions"));
        }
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
                let (ty, items) =
                    Expr::unify(&items).filter(|(ty, _)| *ty != Type::Null).unwrap_or_else(|| as_objects(&items));
                Ok(Expr::list(items, Type::array_of(ty)))
            }
            ExprKind::NewStruct(members) => self.new_struct(scope, members),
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
        // A column of many takes all of a subquery's results, or one row alone.
        let many = || self.collection_of(value).or_else(|| value.ty.row().map(|_| one_as_many(value)));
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

    /// A time period, or a number of seconds, as the value of a [`Period`](tickweir_vm::Period).
    pub(super) fn period(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let parts = if let ExprKind::Period(parts) = tree.kind { parts } else { &[(*tree, TimeUnit::Second)][..] };
        let (mut months, mut millis) = (constant(Literal::Long(0)), constant(Literal::Double(0.0)));
        for (amount, unit) in parts {
            let (total, amount, scale) = match unit {
                TimeUnit::Year => (&mut months, self.integer(scope, amount)?, 12),
                TimeUnit::Month => (&mut months, self.integer(scope, amount)?, 1),
                TimeUnit::Week => (&mut millis, self.real(scope, amount)?, 604_800_000),
                TimeUnit::Day => (&mut millis, self.real(scope, amount)?, 86_400_000),
                TimeUnit::Hour => (&mut millis, self.real(scope, amount)?, 3_600_000),
                TimeUnit::Minute => (&mut millis, self.real(scope, amount)?, 60_000),
                TimeUnit::Second => (&mut millis, self.real(scope, amount)?, 1000),
                TimeUnit::Millisecond => (&mut millis, self.real(scope, amount)?, 1),
                TimeUnit::Microsecond => {
                    let micros = self.real(scope, amount)?;
                    (&mut millis, Expr::call(operators::whole_millis(), vec![micros], Type::Double), 1)
                }
            };
            let part = self.binary(BinaryOp::Multiply, amount, constant(Literal::Int(scale)), tree.span)?;
            *total = self.binary(BinaryOp::Add, total.clone(), part, tree.span)?;
        }
        Ok(Expr::call(operators::period(), vec![months, millis], Type::Object))
    }

    /// A period's length as a `long`, with months measured from now.
    pub(super) fn period_millis(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let period = self.period(scope, tree)?;
        if !matches!(tree.kind, ExprKind::Period([(_, TimeUnit::Year | TimeUnit::Month), ..])) {
            return Ok(period.retyped(Type::Long));
        }
        let now = self.ask(Request::Clock, Vec::new(), Type::Long);
        Ok(Expr::call(operators::period_length(), vec![period, now], Type::Long))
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

    /// Equality under which null is null.
    fn is(&mut self, left: Expr, right: Expr, span: Span) -> Bound<Expr> {
        if left.ty == Type::Null || right.ty == Type::Null {
            return Ok(if left.ty == Type::Null { right } else { left }.is_null());
        }
        self.sharing(left, |this, left| {
            this.sharing(right, |_, right| {
                Ok(compare(Test::Equal, left, right, span)?.or_else(Expr::and(vec![left.is_null(), right.is_null()])))
            })
        })
    }

    fn quantified(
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
            return self.sharing(unless_empty(many.clone()), |_, many| {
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
    fn between(&mut self, operands: Vec<Expr>, included: [bool; 2], negated: bool, span: Span) -> Bound<Expr> {
        if operands.iter().any(|operand| operand.ty == Type::Null) {
            return Ok(Expr::truth(false));
        }
        let [value, first, second] = [0, 1, 2].map(|position| operands[position].clone());
        let [above, below] = [[Test::Greater, Test::GreaterOrEqual], [Test::Less, Test::LessOrEqual]];
        self.sharing(value, |this, value| {
            this.sharing(first, |this, first| {
                this.sharing(second, |_, second| {
                    let (_, bounds) = Expr::unify(&[first.clone(), second.clone()])
                        .ok_or_else(|| mismatch(span, &first.ty, &second.ty))?;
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
            })
        })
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

    fn new_struct(&mut self, scope: &Scope, members: &[(Name<'a>, Option<ast::Expr<'a>>)]) -> Bound<Expr> {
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
        Ok(Expr::record(&RowType::anonymous(columns), fields))
    }

    fn parameter(&mut self, name: Option<Name<'a>>, ty: Option<&ast::TypeName<'a>>, span: Span) -> Bound<Expr> {
        let ty = ty.map_or(Ok(Type::Object), |ty| self.type_named(ty))?;
        let known = &mut self.module.parameters;
        let positional = |name: &str| name.parse::<usize>().is_ok();
        ensure(
            known.iter().all(|(other, _)| positional(other) == name.is_none()),
            span,
            "parameters are either all named or all `?`",
        )?;
        let name = name.map_or_else(|| (known.len() + 1).to_string(), |name| name.text.to_owned());
        let position = known.iter().position(|(other, _)| **other == *name).unwrap_or_else(|| {
            known.push((name.into(), ty.clone()));
            known.len() - 1
        });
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

fn as_objects(all: &[Expr]) -> (Type, Vec<Expr>) {
    (Type::Object, all.iter().map(|each| each.convert(&Type::Object)).collect())
}

/// An array of one value, or null if that is.
pub(super) fn one_as_many(row: &Expr) -> Expr {
    Expr::call(structure::make_list(), vec![row.clone()], Type::array_of(row.ty.clone()))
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

/// Whether `test` holds of `value` and any, or all, of the items of a list or the keys of a map.
pub(super) fn among(test: Test, all: bool, value: &Expr, many: &Expr, span: Span) -> Bound<Expr> {
    if let Some(item) =
        many.ty.item().filter(|item| **item != Type::Object && arithmetic_type(item, &value.ty).is_none())
    {
        compare(test, value, &Expr::null(item.clone()), span)?;
    }
    Ok(Expr::call_with_nulls(operators::quantify(test, all), vec![value.clone(), many.clone()], Type::Bool))
}

fn mismatch(span: Span, left: &Type, right: &Type) -> Diagnostic {
    Diagnostic::new(span, format!("this operator does not take values of type {left} and {right}"))
}
