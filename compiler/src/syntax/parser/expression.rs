//! Operators, by precedence climbing.

use super::{Parsed, Parser};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::LIST_ITEMS_MAX;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, RunOp, Set};
use crate::syntax::precedence::Precedence;

#[derive(Clone, Copy, PartialEq)]
enum Infix {
    Run(RunOp),
    Binary(BinaryOp),
    Test(Test),
}

/// The operators that `not` may stand before.
#[derive(Clone, Copy, PartialEq)]
enum Test {
    In,
    Between,
    Like,
    Regexp,
}

const TESTS: [(&str, Test); 4] =
    [("in", Test::In), ("between", Test::Between), ("like", Test::Like), ("regexp", Test::Regexp)];

impl Infix {
    fn precedence(self) -> Precedence {
        match self {
            Infix::Run(op) => op.precedence(),
            Infix::Binary(op) => op.precedence(),
            Infix::Test(_) => Precedence::Relation,
        }
    }

    /// Comparisons do not chain, and the bitwise operators have no order among themselves.
    fn may_follow(self, previous: Infix) -> bool {
        match self.precedence() {
            precedence if precedence != previous.precedence() => true,
            Precedence::Equality | Precedence::Relation => false,
            Precedence::Bitwise => self == previous,
            _ => true,
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        self.operators_above(Precedence::Loosest)
    }

    pub(super) fn expression_ref(&mut self) -> Parsed<&'a Expr<'a>> {
        self.expression().map(|expr| self.arena.alloc(expr))
    }

    /// The expression that runs from `start` to the last token taken.
    pub(super) fn expr(&self, start: Span, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: self.since(start) }
    }

    /// An expression whose operators all bind tighter than `floor`.
    fn operators_above(&mut self, floor: Precedence) -> Parsed<Expr<'a>> {
        let depth_beside = std::mem::take(&mut self.operator_depth);
        let expr = self.nested(|parser| parser.climb(floor));
        self.operator_depth = self.operator_depth.max(depth_beside);
        expr
    }

    fn operand_above(&mut self, floor: Precedence) -> Parsed<&'a Expr<'a>> {
        self.operators_above(floor).map(|expr| self.arena.alloc(expr))
    }

    fn climb(&mut self, floor: Precedence) -> Parsed<Expr<'a>> {
        let start = self.span();
        let mut left = if floor <= Precedence::Not && self.at("not") { self.negation() } else { self.operand() }?;
        let mut previous = None;
        while let Some(infix) = self.infix().filter(|infix| infix.precedence() > floor) {
            if previous.is_some_and(|previous| !infix.may_follow(previous)) {
                return Err(self.needs_brackets());
            }
            previous = Some(infix);
            let left_operand = self.arena.alloc(left);
            let kind = match infix {
                Infix::Run(op) => self.run(op, left_operand),
                Infix::Binary(op) => self.binary(op, left_operand),
                Infix::Test(test) => self.test(test, left_operand),
            }?;
            left = self.expr(start, kind);
            self.deepen()?;
        }
        Ok(left)
    }

    fn needs_brackets(&self) -> Diagnostic {
        Diagnostic::new(self.span(), format!("`{}` cannot follow the operator before it", self.text(0)))
            .with_help("use brackets to say which applies first, or join two comparisons with `and`")
    }

    fn negation(&mut self) -> Parsed<Expr<'a>> {
        let start = self.span();
        self.advance(1);
        let operand = self.operand_above(Precedence::Not)?;
        Ok(self.expr(start, ExprKind::Not(operand)))
    }

    /// The operator at the cursor, which stays where it is.
    fn infix(&mut self) -> Option<Infix> {
        let op = match self.text(0) {
            "+" => BinaryOp::Add,
            "-" => BinaryOp::Subtract,
            "*" => BinaryOp::Multiply,
            "/" => BinaryOp::Divide,
            "%" => BinaryOp::Remainder,
            "&" => BinaryOp::BitAnd,
            "|" => BinaryOp::BitOr,
            "^" => BinaryOp::BitXor,
            "=" => BinaryOp::Equal,
            "!=" | "<>" => BinaryOp::NotEqual,
            "<" => BinaryOp::Less,
            "<=" => BinaryOp::LessOrEqual,
            ">" => BinaryOp::Greater,
            ">=" => BinaryOp::GreaterOrEqual,
            "||" => return Some(Infix::Run(RunOp::Concat)),
            _ => return self.word_infix(),
        };
        Some(Infix::Binary(op))
    }

    fn word_infix(&mut self) -> Option<Infix> {
        // `and when terminated` belongs to an output clause.
        if self.at("and") && !self.sees(1, "when") {
            Some(Infix::Run(RunOp::And))
        } else if self.at("or") {
            Some(Infix::Run(RunOp::Or))
        } else if self.at("is") {
            Some(Infix::Binary(if self.sees(1, "not") { BinaryOp::IsNot } else { BinaryOp::Is }))
        } else {
            let negated = self.at("not");
            let found = TESTS.iter().find(|(word, _)| if negated { self.sees(1, word) } else { self.at(word) });
            found.map(|&(_, test)| Infix::Test(test))
        }
    }

    fn run(&mut self, op: RunOp, first: &Expr<'a>) -> Parsed<ExprKind<'a>> {
        let (mut operands, most) = (vec![*first], if op == RunOp::Concat { LIST_ITEMS_MAX } else { usize::MAX });
        while self.infix() == Some(Infix::Run(op)) {
            self.advance(1);
            self.check_room(&operands, most)?;
            operands.push(self.operators_above(op.precedence())?);
        }
        Ok(ExprKind::Run { op, operands: self.arena.slice(&operands) })
    }

    fn binary(&mut self, op: BinaryOp, left: &'a Expr<'a>) -> Parsed<ExprKind<'a>> {
        self.advance(if op == BinaryOp::IsNot { 2 } else { 1 });
        if matches!(op.precedence(), Precedence::Equality | Precedence::Relation)
            && let Some(all) = self.choose(&[("all", true), ("any", false), ("some", false)])
        {
            let set = if self.sees_subquery() {
                Set::Subquery(self.subquery()?)
            } else {
                Set::List(self.bracketed(Self::expression)?)
            };
            return Ok(ExprKind::Quantified { op, all, value: left, set });
        }
        Ok(ExprKind::Binary { op, left, right: self.operand_above(op.precedence())? })
    }

    fn test(&mut self, test: Test, value: &'a Expr<'a>) -> Parsed<ExprKind<'a>> {
        let negated = self.eat("not");
        self.advance(1);
        if test == Test::In {
            return self.membership(negated, value);
        }
        let right = self.operand_above(Precedence::Relation)?;
        Ok(match test {
            Test::Between => {
                self.expect("and")?;
                let (low, high) = (right, self.operand_above(Precedence::Relation)?);
                ExprKind::Between {
                    negated,
                    value,
                    low,
                    high,
                    low_included: true,
                    high_included: true,
                    brackets: false,
                }
            }
            Test::Like => {
                let escape = self.after("escape", Self::string)?.map(|escape| self.arena.alloc(escape));
                ExprKind::Like { negated, value, pattern: right, escape }
            }
            _ => ExprKind::Regexp { negated, value, pattern: right },
        })
    }

    /// What follows `in`: a subquery, a list or a range. Lists take either shape of bracket, as ranges do.
    fn membership(&mut self, negated: bool, value: &'a Expr<'a>) -> Parsed<ExprKind<'a>> {
        if self.sees_subquery() {
            return Ok(ExprKind::In { negated, value, set: Set::Subquery(self.subquery()?) });
        }
        let low_included = self.choose(&[("(", false), ("[", true)]).ok_or_else(|| self.expected("`(` or `[`"))?;
        let items = self.long_list(Self::expression)?;
        let high = if items.len() == 1 { self.after(":", Self::expression_ref)? } else { None };
        let high_included = self.choose(&[(")", false), ("]", true)]).ok_or_else(|| self.expected("`)` or `]`"))?;
        Ok(match high {
            Some(high) => {
                ExprKind::Between { negated, value, low: &items[0], high, low_included, high_included, brackets: true }
            }
            None => ExprKind::In { negated, value, set: Set::List(items) },
        })
    }
}
