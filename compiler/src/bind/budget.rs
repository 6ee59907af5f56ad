//! Limits on what a statement comes to once it is written out.
//!
//! Expressions share their parts, but every later pass walks them as trees. So the text's own size says little:
//! `f(f(f(x)))` doubles with each call if `f` reads its parameter twice.

use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_vm::Extent;

use super::{Binder, Bound, refuse};
use crate::Span;
use crate::ir::{Expr, Node};

const STATEMENT_EXPRESSIONS_MAX: usize = 1_000_000;
/// Beyond what one statement may have, a module may have this many for each byte of its text.
const EXPRESSIONS_A_BYTE: usize = 4;
/// The passes recurse this deep.
const DEPTH_MAX: usize = 2_500;
/// The most variables, parameters, subqueries and the like that one statement reads.
const REQUESTS_MAX: usize = 10_000;

pub(super) fn for_module(source: &str) -> usize {
    STATEMENT_EXPRESSIONS_MAX + EXPRESSIONS_A_BYTE * source.len()
}

/// What one statement has used.
#[derive(Default)]
pub(super) struct Spent {
    pub expressions: usize,
    /// How many expressions are being bound, one within the other.
    depth: usize,
    /// By address, with the node, so that no other takes its address.
    extents: HashMap<*const Node, (Rc<Node>, Extent)>,
}

impl Spent {
    fn extent(&mut self, expr: &Expr) -> Extent {
        if let Some((_, known)) = self.extents.get(&Rc::as_ptr(&expr.node)) {
            return *known;
        }
        let extent = match expr.as_constant() {
            Some(value) => value.extent(STATEMENT_EXPRESSIONS_MAX),
            None => Extent::around(expr.operands().into_iter().map(|operand| self.extent(operand))),
        };
        self.extents.insert(Rc::as_ptr(&expr.node), (expr.node.clone(), extent));
        extent
    }
}

impl Binder<'_> {
    /// Counts the work of `bind`, or the size of its result if that is more.
    pub(super) fn within_budget(&mut self, span: Span, bind: impl FnOnce(&mut Self) -> Bound<Expr>) -> Bound<Expr> {
        let before = self.statement.spent.expressions;
        self.statement.spent.expressions += 1;
        self.check_budget(self.statement.spent.depth, span)?;
        self.statement.spent.depth += 1;
        let bound = bind(self);
        self.statement.spent.depth -= 1;
        let (expr, spent) = (bound?, &mut self.statement.spent);
        let Extent { parts, depth } = spent.extent(&expr);
        spent.expressions = spent.expressions.max(before.saturating_add(parts));
        self.check_budget(depth, span).map(|()| expr)
    }

    /// Refuses what is too large to be built on, before the expression that it is part of is finished.
    pub(super) fn check_size(&mut self, part: &Expr, span: Span) -> Bound<()> {
        let (Extent { parts, depth }, spent) = (self.statement.spent.extent(part), &mut self.statement.spent);
        spent.expressions = spent.expressions.max(parts);
        self.check_budget(depth, span)
    }

    /// All that has been bound will be compiled this many times, as it is for each level of a rollup.
    pub(super) fn count_copies(&mut self, copies: usize, span: Span) -> Bound<()> {
        self.statement.spent.expressions *= copies;
        self.check_budget(0, span)
    }

    fn check_budget(&self, depth: usize, span: Span) -> Bound<()> {
        let expressions = self.statement.spent.expressions;
        let excess = if depth > DEPTH_MAX {
            format!("written out, an expression is at most {DEPTH_MAX} levels deep")
        } else if expressions > STATEMENT_EXPRESSIONS_MAX {
            format!("written out, a statement has at most {STATEMENT_EXPRESSIONS_MAX} expressions")
        } else if expressions > self.expressions_left {
            format!("written out, a module of this length has at most {} expressions", for_module(self.source))
        } else if self.statement.requests.len() > REQUESTS_MAX {
            format!("a statement reads at most {REQUESTS_MAX} variables, parameters, tables and subqueries")
        } else {
            return Ok(());
        };
        refuse(span, excess)
    }
}
