//! `prev`, its kin, and `prior`: an expression on an earlier row of its stream.

use tickweir_vm::Type;

use super::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Node};
use crate::plan::{Previous, Request, View};
use crate::syntax::ast::{Call, ExprKind};

impl<'a> Binder<'a> {
    pub(super) fn history(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let kind = match name.as_str() {
            "prev" => Some(Previous::FromNewest),
            "prevtail" => Some(Previous::FromOldest),
            "prevwindow" => Some(Previous::All),
            "prevcount" => Some(Previous::Count),
            "prior" => None,
            _ => return Ok(None),
        };
        if let Some(value) = self.recognize_previous(scope, call)? {
            return Ok(Some(value));
        }
        ensure(scope.history, call.span, &format!("`{name}` is not allowed here"))?;
        let (index, value) = match (call.arguments, kind) {
            ([value], Some(_)) => (None, value),
            ([value, index], Some(Previous::FromNewest | Previous::FromOldest))
                if matches!(index.kind, ExprKind::Literal(_)) =>
            {
                (Some(index), value)
            }
            ([index, value], None | Some(Previous::FromNewest | Previous::FromOldest)) => (Some(index), value),
            _ => return refuse(call.span, format!("`{name}` takes a property, after an index if it needs one")),
        };
        let index = match index {
            Some(tree) => {
                let index = self.expr(scope, tree)?;
                let fits = if kind.is_some() { index.ty.is_numeric() } else { index.ty.is_integer() };
                ensure(fits, tree.span, &format!("the index of `{name}` cannot be of type {}", index.ty))?;
                index
            }
            None => Expr::constant(i64::from(kind == Some(Previous::FromNewest)), Type::Long),
        };
        let value = self.expr(scope, value)?;
        let read = scope.streams.iter().find_map(|stream| match *stream.row.node {
            Node::Var(var) if value.uses(var) => Some((stream, var, stream.input?)),
            _ => None,
        });
        let Some((stream, var, input)) = read else {
            return refuse(call.span, format!("`{name}` needs a property of a stream"));
        };
        let on_row = |row: Expr| value.substitute(&[(var, row)]);
        let row_type = stream.row.ty.clone();
        let (request, arguments) = match kind {
            Some(kind) => {
                let view = self.statement.inputs[input.0 as usize].view.as_ref();
                let needs = format!("`{name}` needs its stream to have one data window, of a kind that keeps an order");
                ensure(view.is_some_and(View::has_positions), call.span, &needs)?;
                (Request::Previous(input, kind), vec![stream.row.clone(), index])
            }
            None => {
                let back = self
                    .constant(&index, call.span, "the index of `prior`")?
                    .as_i64()
                    .and_then(|back| usize::try_from(back).ok());
                let Some(back) = back else { return refuse(call.span, "the index of `prior` cannot be negative") };
                let depth = &mut self.statement.inputs[input.0 as usize].prior;
                *depth = back.max(*depth);
                if back == 0 {
                    return Ok(Some(value));
                }
                (Request::Prior(input, back), vec![stream.row.clone()])
            }
        };
        Ok(Some(match kind {
            Some(Previous::Count) => self.ask(request, arguments, Type::Long),
            Some(Previous::All) => {
                let rows = self.ask(request, arguments, Type::array_of(row_type));
                self.map(&rows, |_, row, _| Ok(on_row(row)))?.retyped(Type::array_of(value.ty.clone()))
            }
            _ => {
                let row = self.ask(request, arguments, row_type);
                self.sharing(row, |_, row| Ok(row.is_null().choose(Expr::null(value.ty.clone()), on_row(row.clone()))))?
            }
        }))
    }
}
