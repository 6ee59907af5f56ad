//! `create window`.

use std::rc::Rc;

use tickweir_vm::{Column, RowType, Type};

use super::stored_row;
use crate::bind::input::Terms;
use crate::bind::kernels::in_row;
use crate::bind::module::Planned;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::Kind;
use crate::ir::Expr;
use crate::plan::{self, Body, Origin, Reader, WindowCopy};
use crate::syntax::ast::{self, Name, WindowShape};

impl<'a> Binder<'a> {
    pub(in crate::bind) fn create_window(&mut self, tree: &ast::CreateWindow<'a>) -> Bound<Planned> {
        let span = tree.name.span;
        let (ty, model) = self.window_type(tree)?;
        let views = self.views(&tree.views, ty.clone(), None, true)?;
        ensure(views.windowed && views.ty == ty, span, "a named window needs a data window, and takes no other view")?;
        let shape = plan::WindowShape { ty: ty.clone(), model, batches: views.batches };
        let definition = self.define(tree.name, Kind::Window(shape))?;
        let row = Expr::var(self.new_var(), Type::Row(ty.clone()));
        let terms = Terms { context_keys: self.context_keys(&row)?, row, conditions: Vec::new() };
        let origin = Origin::Filter(self.filter_of(&terms, &[]));
        self.statement.inputs.push(plan::Input {
            origin,
            contained: None,
            view: views.view,
            shortcut: None,
            prior: 0,
            reader: Reader::Stream(0),
        });
        let copy = match (tree.insert, tree.shape) {
            (None, _) => None,
            (Some(filter), WindowShape::ModelledOn { model, .. }) => Some(self.window_copy(model, filter)?),
            (Some(_), _) => return refuse(span, "`insert` copies from the named window that this one is modelled on"),
        };
        Ok((Body::Window { window: self.use_of(&definition, span)?, copy }, Some(ty)))
    }

    /// The window's type, and its model if it has all of that one's columns.
    fn window_type(&mut self, tree: &ast::CreateWindow<'a>) -> Bound<(Rc<RowType>, Option<Rc<RowType>>)> {
        let (columns, model) = match tree.shape {
            WindowShape::Columns(columns) => (self.columns(columns)?, None),
            WindowShape::ModelledOn { items, model } => {
                let model = self.event_type(model)?;
                let row = Expr::var(self.new_var(), Type::Row(model.clone()));
                let scope =
                    Scope::of(vec![Stream::new(None, row.clone())]).without_subqueries("the columns of a named window");
                let selection = self.selection(&scope, items, &row, tree.name.span)?;
                let shape = if items.is_empty() { row } else { self.result(&selection)? };
                let columns = shape.fields().into_iter().map(|(name, value)| Column::new(&name, value.ty)).collect();
                (columns, Some(model).filter(|_| items.is_empty() || selection.base.is_some()))
            }
        };
        let mut ty = self.row_type(tree.name.text, columns, tree.name.span)?;
        if let Some(model) = &model {
            (ty.start_timestamp, ty.end_timestamp, ty.variant) =
                (model.start_timestamp, model.end_timestamp, model.variant);
        }
        Ok((Rc::new(ty), model))
    }

    fn window_copy(&mut self, model: Name<'a>, filter: Option<&ast::Expr<'a>>) -> Bound<WindowCopy> {
        let (definition, var) = (self.store_named(model)?, self.new_var());
        ensure(matches!(definition.kind, Kind::Window(_)), model.span, "`insert` copies only from a named window")?;
        let scope =
            Scope::of(vec![Stream::new(None, stored_row(&definition, var))]).without_subqueries("`insert where`");
        let filter = self.optional_condition(&scope, filter)?;
        Ok(WindowCopy {
            from: self.use_of(&definition, model.span)?,
            filter: self.condition_kernel("where", filter, &in_row(var)),
        })
    }
}
