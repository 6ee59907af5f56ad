//! `create index`. Statements make the indexes that they need anyway; a declared one serves queries, or is unique.

use std::rc::Rc;

use tickweir_vm::Type;

use super::stored_row;
use crate::Diagnostic;
use crate::bind::access::{as_coordinate, is_fileable};
use crate::bind::module::Planned;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::{Definition, IndexedColumns, Kind, Namespace};
use crate::ir::{Expr, Var};
use crate::plan::{Body, Index};
use crate::syntax::ast::{self, BinaryOp, IndexColumn, Name};

impl<'a> Binder<'a> {
    pub(in crate::bind) fn create_index(&mut self, tree: &ast::CreateIndex<'a>) -> Bound<Planned> {
        let (definition, var, span) = (self.store_named(tree.on)?, self.new_var(), tree.name.span);
        let scope = Scope::of(vec![Stream::new(None, stored_row(&definition, var))]).without_subqueries("an index");
        let unkeyed = matches!(&definition.kind, Kind::Table(table) if table.primary_key.is_empty());
        ensure(!unkeyed, span, "a table without a primary key has one row, and takes no index")?;
        let spatial = tree
            .columns
            .iter()
            .find_map(|column| Some((column, column.kind.filter(|kind| !kind.is("hash") && !kind.is("btree"))?)));
        let (key, ranges) = match spatial {
            Some((column, kind)) => {
                ensure(
                    tree.columns.len() == 1 && !tree.unique,
                    span,
                    "a spatial index has no other column, and is not unique",
                )?;
                (Vec::new(), self.spatial_index(&scope, var, column, kind)?)
            }
            None => self.plain_index(&scope, var, tree)?,
        };
        let qualified = self.arena.name(&format!("{} on {}", tree.name.text, tree.on.text), span);
        let clash = self.compiler.catalog.named(Namespace::Index, qualified.text).next().is_some();
        ensure(!clash, span, "there is already an index of this name")?;
        let [hashed, ordered] =
            [&key, &ranges].map(|parts| parts.iter().filter_map(|part| part.column_of(var)).collect::<Vec<_>>());
        let indexed =
            IndexedColumns { store: definition.clone(), columns: spelled(tree), hashed, ordered, unique: tree.unique };
        let is_same = |other: &IndexedColumns| other.columns == indexed.columns && other.unique == indexed.unique;
        ensure(!self.indexes_on(&definition).any(is_same), span, "these columns already have an index")?;
        self.define(qualified, Kind::Index(indexed))?;
        let index = Rc::new(Index {
            name: tree.name.text.into(),
            shape: self.index_shape(&key, &ranges, var),
            unique: tree.unique,
        });
        Ok((Body::Index { store: self.use_of(&definition, tree.on.span)?, index }, None))
    }

    pub(in crate::bind) fn indexes_on<'s>(
        &'s self,
        store: &'s Rc<Definition>,
    ) -> impl Iterator<Item = &'s IndexedColumns> {
        let indexes = self.own.all(Namespace::Index).chain(self.compiler.catalog.all(Namespace::Index));
        indexes.filter_map(move |index| match &index.kind {
            Kind::Index(indexed) if Rc::ptr_eq(&indexed.store, store) => Some(indexed),
            _ => None,
        })
    }

    /// The hashed columns, and the first numeric `btree` column.
    fn plain_index(&mut self, scope: &Scope, var: Var, tree: &ast::CreateIndex<'a>) -> Bound<(Vec<Expr>, Vec<Expr>)> {
        let (mut hashed, mut ordered) = (Vec::new(), Vec::new());
        for column in tree.columns {
            let ([key], []) = (column.keys, column.parameters) else {
                return refuse(tree.name.span, "each part of a `hash` or `btree` index is one column");
            };
            let value = self.expr(scope, key)?;
            ensure(value.column_of(var).is_some(), key.span, "only a plain column can be indexed")?;
            ensure(value.ty != Type::Null, key.span, "a column that is always null cannot be indexed")?;
            ensure(!hashed.contains(&value) && !ordered.contains(&value), key.span, "this column is listed twice")?;
            if column.kind.is_some_and(|kind| kind.is("btree")) { &mut ordered } else { &mut hashed }.push(value);
        }
        ensure(!tree.unique || ordered.is_empty(), tree.name.span, "a unique index has no `btree` column")?;
        hashed.sort_by_key(|column| column.column_of(var));
        Ok((hashed, ordered.into_iter().filter(|column| column.ty.is_numeric()).take(1).collect()))
    }

    /// The coordinates of a point, or the edges of a rectangle. Both go in an R-tree, which finds its own region.
    fn spatial_index(&mut self, scope: &Scope, var: Var, column: &IndexColumn<'a>, kind: Name<'a>) -> Bound<Vec<Expr>> {
        let dimensions = match () {
            _ if kind.is("pointregionquadtree") => 2,
            _ if kind.is("mxcifquadtree") => 4,
            _ => return refuse(kind.span, "an index is `hash`, `btree`, `pointregionquadtree` or `mxcifquadtree`"),
        };
        ensure(column.keys.len() == dimensions, kind.span, &format!("`{}` indexes {dimensions} numbers", kind.text))?;
        ensure(
            (4..=6).contains(&column.parameters.len()),
            kind.span,
            "expected x, y, width and height, then perhaps a leaf's capacity and a depth",
        )?;
        for (position, parameter) in column.parameters.iter().enumerate() {
            let bare = Scope::bare("an index");
            let value = if position < 4 { self.real(&bare, parameter)? } else { self.integer(&bare, parameter)? };
            let positive = value.as_constant().and_then(|size| size.as_f64()).is_none_or(|size| size > 0.0);
            ensure(position < 2 || positive, parameter.span, "this must be more than zero")?;
        }
        let mut parts = column.keys.iter().map(|key| self.real(scope, key)).collect::<Bound<Vec<_>>>()?;
        if let [x, y, width, height] = &parts[..] {
            let mut far =
                |near: &Expr, extent: &Expr| self.binary(BinaryOp::Add, near.clone(), extent.clone(), kind.span);
            parts = vec![x.clone(), far(x, width)?, y.clone(), far(y, height)?];
        }
        if !parts.iter().all(|part| part.ty == Type::Double && is_fileable(part, var)) {
            return Err(Diagnostic::unsupported(
                kind.span,
                "a spatial index on anything but arithmetic of the row's own numbers",
            ));
        }
        Ok(parts.iter().map(as_coordinate).collect())
    }
}

fn spelled(tree: &ast::CreateIndex<'_>) -> Vec<String> {
    let spell = |column: &IndexColumn<'_>| {
        let parts: Vec<_> = column.keys.iter().chain(column.parameters).map(ToString::to_string).collect();
        format!("{} {}", parts.join(", "), column.kind.map_or("hash", |kind| kind.text).to_lowercase())
    };
    tree.columns.iter().map(spell).collect()
}
