//! Contained events: `Order[items]` as an expression that lists the rows within a row.

use std::rc::Rc;

use tickweir_vm::intrinsics::structure;
use tickweir_vm::{Kernel, RowType, Type};

use super::kernels::in_row;
use super::scope::Stream;
use super::{Binder, Bound, Scope, refuse};
use crate::ir::{Expr, Placement};
use crate::lower::Step;
use crate::syntax::NESTING_MAX;
use crate::syntax::ast::{self, ExprKind};

impl<'a> Binder<'a> {
    /// The kernel, if the filter has contained events, and the type of the rows that result. It also sees `outer`,
    /// whose variables `placement` finds in the frame's `other`.
    pub(super) fn contained(
        &mut self,
        filter: &ast::Filter<'a>,
        alias: Option<&str>,
        ty: Rc<RowType>,
        outer: &Scope,
        placement: &Placement,
    ) -> Bound<(Option<Kernel>, Rc<RowType>)> {
        if filter.contained.is_empty() {
            return Ok((None, ty));
        }
        if let Some(excess) = filter.contained.get(NESTING_MAX) {
            return refuse(excess.expr.span, format!("events are contained at most {NESTING_MAX} levels deep"));
        }
        let var = self.new_var();
        let scope =
            outer.inner(vec![Stream::new(alias, Expr::var(var, Type::Row(ty)))]).without_subqueries("contained events");
        let rows = self.descend(&scope, filter.contained, Vec::new())?;
        let ty = rows.ty.item().and_then(Type::row).cloned().expect("`descend` lists rows");
        Ok((Some(self.kernel("contained events", Step::outputs([rows]), &[&in_row(var), placement].concat())), ty))
    }

    /// `selected` holds the columns that the outer levels have chosen.
    fn descend(&mut self, scope: &Scope, levels: &[ast::Contained<'a>], selected: Vec<(Rc<str>, Expr)>) -> Bound<Expr> {
        let [level, deeper @ ..] = levels else { unreachable!("the last level does not descend") };
        let rows = self.rows_within(scope, level)?;
        let nested = self.map(&rows, |this, row, _| {
            let alias = level.alias.map(|alias| alias.text);
            let inner = scope.inner(vec![Stream::new(alias, row.clone())]);
            let mut selected = selected;
            for item in level.items {
                match (item.expr.kind, item.alias) {
                    (ExprKind::Wildcard, _) => selected.extend(row.fields()),
                    (ExprKind::StreamWildcard(name), None) => {
                        selected.extend(this.stream_or_nested_row(&inner, name)?.fields())
                    }
                    _ => selected.push((this.column_name(item), this.expr(&inner, &item.expr)?)),
                }
            }
            let found = match (deeper, selected.is_empty()) {
                ([], true) => row.clone(),
                ([], false) => this.record_of(selected, level.expr.span)?,
                _ => this.descend(&inner, deeper, selected)?,
            };
            let mut conditions = vec![row.is_null().not()];
            conditions.extend(this.optional_condition(&inner, level.filter)?);
            Ok(Expr::and(conditions).choose(found.clone(), Expr::null(found.ty)))
        })?;
        let found = nested.ty.item().expect("`map` gives a collection");
        let ty = if deeper.is_empty() { nested.ty.clone() } else { found.clone() };
        Ok(Expr::call(structure::flatten(), vec![nested], ty))
    }

    fn rows_within(&mut self, scope: &Scope, level: &ast::Contained<'a>) -> Bound<Expr> {
        let value = self.expr(scope, &level.expr)?;
        let many = self
            .collection_of(&value)
            .unwrap_or_else(|| Expr::list(vec![value.clone()], Type::array_of(value.ty.clone())));
        let item = many.ty.item().cloned().unwrap_or(Type::Object);
        match level.ty {
            None if item.row().is_some() => Ok(many),
            None => refuse(
                level.expr.span,
                format!("this is of type {}, which holds no events; name their type with `@type`", value.ty),
            ),
            Some(name) => {
                let ty = self.event_type(name)?;
                match (&item, &ty.columns[..]) {
                    (Type::Row(_) | Type::Map | Type::Object, _) => {
                        Ok(many.convert(&Type::collection_of(Type::Row(ty))))
                    }
                    (_, [only]) => self.map(&many, |this, item, _| {
                        Ok(Expr::record(
                            &ty,
                            vec![this.assigned(&item, &only.ty, level.expr.span, "the type's column")?],
                        ))
                    }),
                    _ => refuse(name.span, format!("values of type {item} make events only of a type with one column")),
                }
            }
        }
    }
}
