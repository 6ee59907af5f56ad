//! Points and rectangles. The tests are plain comparisons, so indexes can answer them.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Test;

use crate::bind::expr::compare;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, BinaryOp, Call, ExprKind, Link};

impl<'a> Binder<'a> {
    /// `point(x, y).inside(rectangle(…))` or `rectangle(…).intersects(rectangle(…))`.
    pub(super) fn spatial_test(&mut self, scope: &Scope, shape: &Call<'a>, rest: &[Link<'a>]) -> Bound<Option<Expr>> {
        let is_point = shape.name.is("point");
        let (true, [Link::Call(test), ..]) = (is_point || shape.name.is("rectangle"), rest) else { return Ok(None) };
        let (method, count) = if is_point { ("inside", 2) } else { ("intersects", 4) };
        let area = if let [only] = test.arguments { only.as_call() } else { None };
        let Some(area) = area.filter(|area| test.name.is(method) && area.name.is("rectangle")) else {
            return refuse(test.span, format!("expected `{method}(rectangle(x, y, width, height))`"));
        };
        let operands = [self.coordinates(scope, shape, count)?, self.coordinates(scope, area, 4)?].concat();
        let span = test.span;
        let along_both_axes = |this: &mut Self, operands: &[Expr]| {
            let operands: Vec<_> = operands.iter().map(|operand| operand.convert(&Type::Double)).collect();
            let (shape, area) = operands.split_at(count);
            let mut terms = Vec::new();
            for axis in 0..2 {
                let mut far =
                    |edges: &[Expr]| this.binary(BinaryOp::Add, edges[axis].clone(), edges[axis + 2].clone(), span);
                let (reach, below) =
                    if is_point { (shape[axis].clone(), Test::Less) } else { (far(shape)?, Test::LessOrEqual) };
                terms.push(compare(Test::GreaterOrEqual, &reach, &area[axis], span)?);
                terms.push(compare(below, &shape[axis], &far(area)?, span)?);
            }
            // Any null makes the test null. Where that is as good as false, indexes may see the terms.
            if this.is_required(span) {
                return Ok(Expr::and(terms));
            }
            let any_null = Expr::or(operands.iter().map(Expr::is_null).collect());
            Ok(any_null.choose(Expr::null(Type::Bool), Expr::and(terms)))
        };
        self.sharing_all(&operands, along_both_axes).map(Some)
    }

    fn coordinates(&mut self, scope: &Scope, shape: &Call<'a>, count: usize) -> Bound<Vec<Expr>> {
        let mut numbers = Vec::new();
        for tree in shape.arguments {
            match tree.kind {
                ExprKind::Named { name, values: [index] } if name.is("filterindex") => {
                    self.check_index(shape, index)?
                }
                _ => numbers.push(self.expr(scope, tree)?),
            }
        }
        let fits = numbers.len() == count && numbers.iter().all(|number| number.ty.is_numeric());
        ensure(fits, shape.span, &format!("`{}` takes {count} numbers", shape.name.text))?;
        Ok(numbers)
    }

    /// The index must suit the shape. Its bounds are advice that is not needed, since filters are indexed anyway.
    fn check_index(&mut self, shape: &Call<'a>, index: &ast::Expr<'a>) -> Bound<()> {
        let kind = if shape.name.is("point") { "pointregionquadtree" } else { "mxcifquadtree" };
        let declared = index.as_name().map(|name| self.declaration(name)).transpose()?.flatten();
        let call = declared.and_then(|declared| declared.body.as_call());
        let suits = call.is_some_and(|call| call.name.is(kind) && (4..=6).contains(&call.arguments.len()));
        ensure(
            suits,
            index.span,
            &format!("expected the name of an expression that is a `{kind}(x, y, width, height)`"),
        )
    }
}
