//! The order in which a pattern's filters take an event that passes several of them.
//!
//! It decides patterns such as `A(x > 1) and not A`. As observed in Esper, a filter comes after those that add tests
//! to its own, and otherwise tests count in the order in which they first appear. The order depends on the text alone,
//! so it is the same with and without indexes.

use tickweir_vm::RowType;

use crate::plan::{PatternNode, PatternOperator};
use crate::syntax::ast::{self, BinaryOp, ExprKind, Link, RunOp};

#[derive(Default)]
pub(super) struct FilterOrder {
    /// The distinct runs of tests, each with its event type, in order of appearance.
    prefixes: Vec<(String, Vec<Test>)>,
    /// For each filter, the positions in `prefixes` of its first test, its first two, and so on, then a large
    /// number.
    paths: Vec<Vec<usize>>,
}

/// What a condition does with which column, whatever it compares it to.
#[derive(Clone, PartialEq)]
enum Test {
    Equal(usize),
    Among(usize),
    Between(usize),
    Compare(BinaryOp, usize),
    Other,
}

impl Test {
    /// A filter's tests count in this order, and then as they are written.
    fn precedence(&self) -> u8 {
        match self {
            Test::Equal(_) => 0,
            Test::Among(_) => 1,
            Test::Between(_) => 2,
            Test::Compare(..) => 3,
            Test::Other => 4,
        }
    }
}

impl FilterOrder {
    pub fn add(&mut self, filter: &ast::Filter<'_>, ty: &RowType) {
        let mut tests = Vec::new();
        filter.conditions.iter().for_each(|condition| collect_tests(condition, ty, &mut tests));
        tests.sort_by_key(Test::precedence);
        tests.dedup();
        let path = (1..=tests.len()).map(|length| {
            let prefix = (ty.name.to_string(), tests[..length].to_vec());
            self.prefixes.iter().position(|known| *known == prefix).unwrap_or_else(|| {
                self.prefixes.push(prefix);
                self.prefixes.len() - 1
            })
        });
        self.paths.push(path.chain([usize::MAX]).collect());
    }

    /// `nodes` has the filters in the order in which they were added.
    pub fn rank(&self, nodes: &mut [PatternNode]) {
        let mut sorted: Vec<_> = self.paths.iter().collect();
        sorted.sort();
        let filters = nodes.iter_mut().filter_map(|node| match &mut node.operator {
            PatternOperator::Filter(filter) => Some(filter),
            _ => None,
        });
        for (filter, path) in filters.zip(&self.paths) {
            filter.rank = sorted.partition_point(|earlier| *earlier < path);
        }
    }
}

fn collect_tests(condition: &ast::Expr<'_>, ty: &RowType, tests: &mut Vec<Test>) {
    let column = |operand: &ast::Expr<'_>| match operand.kind {
        ExprKind::Chain { head: None, links: [Link::Name(name)] } => ty.slot(name.text),
        _ => None,
    };
    let test = match condition.kind {
        ExprKind::Run { op: RunOp::And, operands } => {
            return operands.iter().for_each(|operand| collect_tests(operand, ty, tests));
        }
        ExprKind::Binary { op: BinaryOp::Equal, left, right } => column(left).xor(column(right)).map(Test::Equal),
        ExprKind::Binary { op, left, right } => column(left).xor(column(right)).map(|slot| Test::Compare(op, slot)),
        ExprKind::In { value, .. } => column(value).map(Test::Among),
        ExprKind::Between { value, .. } => column(value).map(Test::Between),
        _ => column(condition).map(Test::Equal),
    };
    tests.push(test.unwrap_or(Test::Other));
}
