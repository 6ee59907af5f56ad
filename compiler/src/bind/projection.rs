//! Select lists, and fitting them to what they are inserted into.

use std::rc::Rc;

use tickweir_vm::{Column, RowType, Type};

use super::kernels::in_row;
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Definition, Kind, Namespace};
use crate::diagnostic::MISTAKES_MAX;
use crate::ir::{Expr, Node};
use crate::lower::Step;
use crate::plan::{Insert, Request, Shape, Target};
use crate::syntax::ast::{self, ExprKind, Name, SelectItem};
use crate::{Diagnostic, Span};

/// A bound select list.
pub(super) struct Selection {
    /// The row whose every column is selected, as by `*`.
    pub base: Option<Expr>,
    /// The other columns.
    pub columns: Vec<(Rc<str>, Expr, Span)>,
    pub span: Span,
}

impl Selection {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.base.iter().chain(self.columns.iter().map(|(_, value, _)| value))
    }

    pub fn all_columns(&self) -> Vec<(Rc<str>, Expr)> {
        let of_base = self.base.iter().flat_map(Expr::fields);
        of_base.chain(self.columns.iter().map(|(name, value, _)| (name.clone(), value.clone()))).collect()
    }
}

/// What a kernel must write for a result: the fields of a record, or else a row that exists already.
pub(super) fn outputs(result: &Expr) -> (Shape, Vec<Step>) {
    let ty = result.ty.row().expect("a result is a row").clone();
    match &*result.node {
        Node::Record { of: None, fields } => (Shape { ty, whole: false }, Step::outputs(fields.clone()).collect()),
        _ => (
            Shape { ty, whole: true },
            [Step::Require(result.is_null().not())].into_iter().chain(Step::outputs([result.clone()])).collect(),
        ),
    }
}

impl<'a> Binder<'a> {
    /// `everything` is what `*` selects.
    pub(super) fn selection(
        &mut self,
        scope: &Scope,
        items: &[SelectItem<'a>],
        everything: &Expr,
        span: Span,
    ) -> Bound<Selection> {
        let mut selection = Selection { base: None, columns: Vec::new(), span };
        let mut failures = Vec::new();
        for item in items {
            failures.extend(self.select_item(scope, item, everything, &mut selection).err());
            if failures.len() == MISTAKES_MAX {
                break;
            }
        }
        let last_failure = failures.pop();
        self.statement.diagnostics.append(&mut failures);
        last_failure.map_or(Ok(selection), Err)
    }

    fn select_item(
        &mut self,
        scope: &Scope,
        item: &SelectItem<'a>,
        everything: &Expr,
        selection: &mut Selection,
    ) -> Bound<()> {
        let span = item.expr.span;
        let base = match (item.expr.kind, item.alias) {
            (ExprKind::Wildcard, _) => everything.clone(),
            (ExprKind::StreamWildcard(name), None) => self.stream_or_nested_row(scope, name)?,
            _ if let Some(call) = item.expr.as_call().filter(|call| call.name.is("transpose")) => {
                let [row] = call.arguments else { return refuse(span, "`transpose` takes one argument") };
                let row = self.expr(scope, row)?;
                ensure(matches!(row.ty, Type::Row(_) | Type::Map), span, "only an event or a map can be transposed")?;
                row
            }
            _ => {
                let mut value = self.expr(scope, &item.expr)?;
                if let Some(annotation) = item.annotation {
                    ensure(
                        annotation.is("eventbean"),
                        annotation.span,
                        "the only annotation of a column is `@eventbean`",
                    )?;
                    value = self
                        .collection_of(&value)
                        .filter(|all| all.ty.item().is_some_and(|item| item.row().is_some()))
                        .unwrap_or(value);
                }
                let name = self.column_name(item);
                let value = if self.is_table_row(&value) { value.or_blank() } else { value };
                selection.columns.push((name, value, span));
                return Ok(());
            }
        };
        let Some(earlier) = selection.base.replace(base.clone()).filter(|earlier| *earlier != base) else {
            return Ok(());
        };
        // Beside one stream's columns, the `*` of a join still selects each stream as a column.
        let is_join = |row: &Expr| row == everything && matches!(*row.node, Node::Record { of: None, .. });
        ensure(
            is_join(&earlier) != is_join(&base),
            span,
            "only one stream's columns can be selected with `*`; name the others with `as`",
        )?;
        selection.base = Some(if is_join(&base) { earlier } else { base });
        selection.columns.extend(everything.fields().into_iter().map(|(name, stream)| (name, stream, span)));
        Ok(())
    }

    /// As in Esper, a table's row that is missing is selected as a row of nulls.
    fn is_table_row(&self, value: &Expr) -> bool {
        let stored = if let Node::Record { of: Some(stored), .. } = &*value.node { stored } else { value };
        matches!(self.request_of(stored), Some(Request::TableRow(_)))
    }

    pub(super) fn column_name(&self, item: &SelectItem<'a>) -> Rc<str> {
        let number = |span: Span| {
            self.statement.subquery_spans.iter().position(|known| *known == span).map_or(1, |index| index + 1)
        };
        item.alias.map_or_else(|| crate::syntax::column_name(&item.expr, &number).into(), |alias| alias.text.into())
    }

    /// A row of a new anonymous type.
    pub(super) fn record_of(&self, columns: Vec<(Rc<str>, Expr)>, span: Span) -> Bound<Expr> {
        let mut seen = hashbrown::HashSet::new();
        if let Some((name, _)) = columns.iter().find(|(name, _)| !seen.insert(name.clone())) {
            return refuse(span, format!("two columns are called `{name}`"));
        }
        let layout = columns.iter().map(|(name, value)| Column::new(name, value.ty.clone())).collect();
        Ok(Expr::record(
            &Rc::new(self.row_type("", layout, span)?),
            columns.into_iter().map(|(_, value)| value).collect(),
        ))
    }

    /// The result of a select list that is not inserted anywhere.
    pub(super) fn result(&self, selection: &Selection) -> Bound<Expr> {
        match &selection.base {
            Some(base) if base.ty.row().is_none() => {
                refuse(selection.span, "a map can be transposed only into a known type")
            }
            Some(base) if selection.columns.is_empty() => Ok(base.clone()),
            _ => self.record_of(selection.all_columns(), selection.span),
        }
    }

    /// The result as a row of the target, which is defined here if it is new.
    pub(super) fn insertion(&mut self, into: &ast::InsertInto<'a>, mut selection: Selection) -> Bound<(Expr, Insert)> {
        rename(&mut selection, into.columns, into.target.span)?;
        let definition = match self.find(Namespace::Stream, into.target)? {
            Some(definition) => definition,
            None => self.define_stream(into.target, &selection)?,
        };
        let result = self.fit(&selection, &definition)?;
        let target = match definition.kind {
            Kind::Table(_) => Target::Table(self.use_of(&definition, into.target.span)?),
            Kind::Window(_) => Target::Ahead,
            _ => Target::Stream,
        };
        let precedence = match into.precedence {
            Some(tree) => {
                ensure(!matches!(target, Target::Table(_)), tree.span, "rows of a table have no precedence")?;
                let var = self.new_var();
                let level = self.expr(&Scope::of(vec![Stream::new(None, Expr::var(var, result.ty.clone()))]), tree)?;
                ensure(matches!(level.ty, Type::Int | Type::WideInt), tree.span, "a precedence is of type int")?;
                Some(self.kernel("precedence", Step::outputs([level]), &in_row(var)))
            }
            None => None,
        };
        self.note(|| format!("insert into {}", into.target.text));
        Ok((result, Insert { selector: into.selector, target, precedence }))
    }

    fn define_stream(&mut self, name: Name<'a>, selection: &Selection) -> Bound<Rc<Definition>> {
        self.result(selection)?;
        let columns = selection.all_columns().into_iter().map(|(name, value)| Column::new(&name, value.ty));
        let mut ty = self.row_type(name.text, columns.collect(), name.span)?;
        if let Some(base) = selection.base.as_ref().and_then(|base| base.ty.row()) {
            (ty.start_timestamp, ty.end_timestamp) = (base.start_timestamp, base.end_timestamp);
            ty.variant = base.variant && selection.columns.is_empty();
        }
        self.define(name, Kind::Type(Rc::new(ty)))
    }

    /// Columns match by name, and those that are not selected are null.
    pub(super) fn fit(&mut self, selection: &Selection, definition: &Definition) -> Bound<Expr> {
        let target = definition.row_type().expect("all that is in the namespace of streams has rows");
        if target.variant {
            return self.fit_variant(selection, definition, target);
        }
        if matches!(&selection.columns[..], [(_, only, _)] if only.ty == Type::Null && target.columns.is_empty()) {
            return Ok(Expr::record(target, Vec::new()));
        }
        let whole = match (&selection.base, &selection.columns[..]) {
            (Some(base), []) => Some(base),
            // A lone event, selected under a name that the target lacks, is the row itself.
            (None, [(name, value, _)]) if value.ty.row().is_some() && target.slot(name).is_none() => Some(value),
            _ => None,
        };
        let mut columns = selection.columns.clone();
        let mut base = selection.base.as_ref();
        match whole {
            Some(row) if row.ty == Type::Map || row.ty.row().is_some_and(|ty| ty.is_a(target)) => {
                let row = if row.ty == Type::Map { row.within_limits() } else { row.clone() };
                return Ok(row.convert(&Type::Row(target.clone())));
            }
            Some(row) => (base, columns) = (Some(row), Vec::new()),
            None => {}
        }
        let mut fields: Vec<_> = target.columns.iter().map(|column| Expr::null(column.ty.clone())).collect();
        // Of a whole row, the target takes the columns that it has. A table must have them all.
        let is_taken = |name: &str| target.slot(name).is_some() || matches!(definition.kind, Kind::Table(_));
        let taken = base.iter().flat_map(|base| base.fields()).filter(|(name, _)| is_taken(name));
        columns.splice(..0, taken.map(|(name, value)| (name, value, selection.span)));
        let has_columns = base.is_some_and(|base| !base.fields().is_empty()) && !target.columns.is_empty();
        ensure(
            !(columns.is_empty() && has_columns),
            selection.span,
            &format!("`{}` has none of these columns", target.name),
        )?;
        for (name, value, span) in columns {
            let Some(slot) = target.slot(&name) else {
                let unknown = Diagnostic::new(span, format!("`{}` has no column `{name}`", target.name));
                return Err(unknown.suggesting(&name, target.columns.iter().map(|column| &column.name)));
            };
            if let Kind::Table(table) = &definition.kind {
                ensure(
                    table.aggregates[slot].is_none(),
                    span,
                    &format!("`{name}` is an aggregate, which only `into table` changes"),
                )?;
            }
            fields[slot] = self.assigned(&value, &target.columns[slot].ty, span, &format!("`{name}`"))?;
        }
        let of = base
            .filter(|base| !matches!(*base.node, Node::Var(_) | Node::Record { of: None, .. }) && whole.is_some())
            .cloned();
        Ok(Expr::new(Type::Row(target.clone()), Node::Record { of, fields }))
    }

    fn fit_variant(&mut self, selection: &Selection, definition: &Definition, target: &Rc<RowType>) -> Bound<Expr> {
        let row = self.result(selection)?;
        if let Kind::Variant { members, .. } = &definition.kind {
            let is_member =
                row.ty.row().is_some_and(|ty| **ty == **target || members.iter().any(|member| ty.is_a(member)));
            ensure(
                members.is_empty() || is_member,
                selection.span,
                &format!("`{}` is not among the types of `{}`", row.ty, target.name),
            )?;
        }
        Ok(row.convert(&Type::Row(target.clone())))
    }
}

/// `insert into T(a, b)` names the columns by position.
pub(super) fn rename(selection: &mut Selection, names: &[Name<'_>], span: Span) -> Bound<()> {
    if names.is_empty() {
        return Ok(());
    }
    ensure(selection.base.is_none(), span, "`*` cannot be selected into a list of columns")?;
    ensure(names.len() == selection.columns.len(), span, "the number of columns differs from the number of values")?;
    for (position, (name, column)) in names.iter().zip(&mut selection.columns).enumerate() {
        ensure(!names[..position].contains(name), name.span, "this column is listed twice")?;
        column.0 = name.text.into();
    }
    Ok(())
}
