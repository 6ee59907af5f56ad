//! The order in which a pattern's filters take an event that passes several of them.
//!
//! It decides patterns such as `A(x > 1) and not A`. As observed in Esper, a filter comes after those that add tests
//! to its own, and otherwise tests count in the order in which they first start. The order depends on the text alone,
//! so it is the same with and without indexes.

use hashbrown::HashMap;
use tickweir_vm::RowType;

use crate::bind::position_or_push;
use crate::plan::{PatternNode, PatternOperator};
use crate::syntax::ast::{self, BinaryOp, ExprKind, RunOp};

#[derive(Default)]
pub(super) struct FilterOrder {
    /// Each filter's tests, by the position of its node.
    tests: HashMap<usize, Vec<Test>>,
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
    pub fn add(&mut self, node: usize, filter: &ast::Filter<'_>, ty: &RowType) {
        let mut tests = Vec::new();
        filter.conditions.iter().for_each(|condition| collect_tests(condition, ty, &mut tests));
        tests.sort_by_key(Test::precedence);
        tests.dedup();
        self.tests.insert(node, tests);
    }

    pub fn rank(&self, nodes: &mut [PatternNode]) {
        // Each distinct run of tests gets a number. A filter's path has those of its first test, first two, and so on.
        let (mut runs, mut paths) = (Vec::new(), Vec::new());
        let mut pending = vec![nodes.len() - 1];
        while let Some(position) = pending.pop() {
            let operands = nodes[position].operands.iter().map(|operand| *operand as usize);
            match &nodes[position].operator {
                PatternOperator::Filter(filter) => {
                    let tests = &self.tests[&position];
                    let path = (1..=tests.len()).map(|length| {
                        position_or_push(&mut runs, (filter.filter.ty.clone(), &tests[..length]), PartialEq::eq)
                    });
                    paths.push((Vec::from_iter(path.chain([usize::MAX])), position));
                }
                // What follows `until` starts before the body.
                PatternOperator::Repeat(_) => pending.extend(operands),
                _ => pending.extend(operands.rev()),
            }
        }
        paths.sort();
        for (path, position) in &paths {
            if let PatternOperator::Filter(filter) = &mut nodes[*position].operator {
                filter.rank = paths.partition_point(|(earlier, _)| earlier < path);
            }
        }
    }
}

fn collect_tests(condition: &ast::Expr<'_>, ty: &RowType, tests: &mut Vec<Test>) {
    let column = |operand: &ast::Expr<'_>| ty.slot(operand.as_name()?.text);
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
