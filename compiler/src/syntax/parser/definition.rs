//! The `create` statements, apart from the body of a context.

use super::statement::jvm_code;
use super::{Parsed, Parser, ROUND};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    Column, CreateIndex, CreateSchema, CreateWindow, ExprKind, IndexColumn, Name, SelectItem, StatementKind,
    TableColumn, TableColumnKind, TypeName, WindowShape,
};

const REPRESENTATIONS: [&str; 6] = ["variant", "map", "objectarray", "json", "avro", "xml"];

impl<'a> Parser<'a> {
    /// What follows `create`.
    pub(super) fn definition(&mut self) -> Parsed<StatementKind<'a>> {
        let representation = self.eat_name(&REPRESENTATIONS);
        if representation.is_some() || self.at("schema") {
            self.schema(representation)
        } else if self.eat("window") {
            self.window()
        } else if self.eat("table") {
            let name = self.defined_name()?;
            Ok(StatementKind::CreateTable { name, columns: self.bracketed(Self::table_column)? })
        } else if self.at("index") || self.at("unique") {
            self.index()
        } else if self.at("variable") || self.at("constant") || self.at("const") {
            self.variable()
        } else if self.eat("context") {
            let name = self.defined_name()?;
            Ok(StatementKind::CreateContext { name, context: self.arena.alloc(self.context()?) })
        } else if self.at("expression") {
            self.declaration().map(StatementKind::CreateExpression)
        } else if self.at("inlined_class") {
            Err(jvm_code(self.span(), "inlined Java classes"))
        } else if self.at("dataflow") {
            Err(Diagnostic::unsupported(self.span(), "dataflows")
                .with_help("connect statements with `insert into`, and feed them from the engine's sources"))
        } else {
            Err(self.expected("`schema`, `window`, `table`, `index`, `variable`, `context` or `expression`"))
        }
    }

    /// `name [as]`
    pub(super) fn defined_name(&mut self) -> Parsed<Name<'a>> {
        let name = self.identifier()?;
        self.eat("as");
        Ok(name)
    }

    fn schema(&mut self, representation: Option<Name<'a>>) -> Parsed<StatementKind<'a>> {
        self.expect("schema")?;
        let mut schema = CreateSchema {
            representation,
            name: self.defined_name()?,
            columns: &[],
            members: &[],
            inherits: &[],
            copy_from: &[],
            start_timestamp: None,
            end_timestamp: None,
        };
        if self.at("(") {
            schema.columns = self.enclosed_long_list(ROUND, Self::column)?;
        } else {
            schema.members = self.list(|parser| parser.eat_name(&["*"]).map_or_else(|| parser.dotted_name(), Ok))?;
        }
        while let Some(keyword) = self.eat_name(&["inherits", "copyfrom", "starttimestamp", "endtimestamp"]) {
            if keyword.is("inherits") || keyword.is("copyfrom") {
                let types = if keyword.is("inherits") { &mut schema.inherits } else { &mut schema.copy_from };
                if !std::mem::replace(types, self.list(Self::dotted_name)?).is_empty() {
                    return Err(repeated(keyword));
                }
            } else {
                let is_start = keyword.is("starttimestamp");
                let property = if is_start { &mut schema.start_timestamp } else { &mut schema.end_timestamp };
                if property.replace(self.identifier()?).is_some() {
                    return Err(repeated(keyword));
                }
            }
        }
        Ok(StatementKind::CreateSchema(self.arena.alloc(schema)))
    }

    fn column(&mut self) -> Parsed<Column<'a>> {
        let name = self.dotted_name()?;
        let ty = match self.eat_name(&["null"]) {
            Some(name) => TypeName { name, parameters: &[], dimensions: 0, primitive: false },
            None => self.type_name()?,
        };
        Ok(Column { name, ty })
    }

    /// Whether `(name type` is here, which no list of arguments begins with.
    fn sees_columns(&self) -> bool {
        let mut last = 1;
        while self.sees(last + 1, ".") {
            last += 2;
        }
        self.sees(0, "(")
            && self.sees_property_name(last)
            && (self.sees_identifier(last + 1) || self.sees(last + 1, "null"))
    }

    fn window(&mut self) -> Parsed<StatementKind<'a>> {
        let name = self.identifier()?;
        let mut views = self.views(Self::sees_columns)?;
        views.union = self.retains_union();
        self.eat("as");
        let shape = if self.at("(") {
            WindowShape::Columns(self.bracketed(Self::column)?)
        } else {
            let items = self.after("select", |parser| parser.list_until("from", Self::window_item))?;
            WindowShape::ModelledOn { items: items.unwrap_or_default(), model: self.dotted_name()? }
        };
        let insert = self.after("insert", Self::where_clause)?;
        Ok(StatementKind::CreateWindow(self.arena.alloc(CreateWindow { name, views, shape, insert })))
    }

    fn window_item(&mut self) -> Parsed<SelectItem<'a>> {
        let item = self.select_item()?;
        match item.expr.kind {
            ExprKind::Wildcard | ExprKind::Chain { head: None, .. } => Ok(item),
            ExprKind::Literal(_) if item.alias.is_some() => Ok(item),
            _ => Err(Diagnostic::new(item.expr.span, "expected `*`, a property, or a constant with an alias")),
        }
    }

    fn table_column(&mut self) -> Parsed<TableColumn<'a>> {
        let name = self.identifier()?;
        let kind = if self.sees(1, "(") {
            TableColumnKind::Aggregate(self.expression_ref()?)
        } else {
            TableColumnKind::Plain(self.type_name()?)
        };
        let primary_key = self.after("primary", |parser| parser.expect("key"))?.is_some();
        Ok(TableColumn { name, kind, primary_key, annotations: self.annotations()? })
    }

    fn index(&mut self) -> Parsed<StatementKind<'a>> {
        let unique = self.eat("unique");
        self.expect("index")?;
        let name = self.identifier()?;
        self.expect("on")?;
        let index = CreateIndex { unique, name, on: self.identifier()?, columns: self.bracketed(Self::index_column)? };
        Ok(StatementKind::CreateIndex(self.arena.alloc(index)))
    }

    fn index_column(&mut self) -> Parsed<IndexColumn<'a>> {
        let keys =
            if self.sees_tuple() { self.bracketed(Self::expression)? } else { self.arena.slice(&[self.expression()?]) };
        let kind = self.sees_identifier(0).then(|| self.take_name());
        let parameters = if kind.is_some() && self.at("(") { self.bracketed_or_empty(Self::expression)? } else { &[] };
        Ok(IndexColumn { keys, kind, parameters })
    }

    fn variable(&mut self) -> Parsed<StatementKind<'a>> {
        let constant = self.eat_any(&["constant", "const"]);
        self.expect("variable")?;
        Ok(StatementKind::CreateVariable {
            constant,
            ty: self.type_name()?,
            name: self.identifier()?,
            initial: self.after("=", Self::expression_ref)?,
        })
    }
}

fn repeated(keyword: Name) -> Diagnostic {
    Diagnostic::new(keyword.span, format!("`{}` is given twice", keyword.text))
}
