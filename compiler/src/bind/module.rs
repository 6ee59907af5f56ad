//! Modules, and the statements in them.

use std::rc::Rc;

use hashbrown::HashSet;
use tickweir_vm::{RowType, Type};

use super::{Binder, Bound, Draft, Scope, ensure, refuse};
use crate::catalog::{Definition, Kind, Namespace};
use crate::ir::Expr;
use crate::plan::{self, Body, Scalar, SubquerySource};
use crate::syntax::ast::{self, Name, StatementKind};
use crate::{Diagnostic, Purpose, Span};

/// A statement's body, and the type of its results.
pub(super) type Planned = (Body, Option<Rc<RowType>>);

impl<'a> Binder<'a> {
    /// Past `first_failure`, or a statement that failed to define a name, unknown names are not reported.
    pub fn module(
        mut self,
        tree: &ast::Module<'a>,
        mut first_failure: u32,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> plan::Module {
        self.module.name = tree.name.map(|name| name.text.into());
        self.preferred_modules = tree.uses;
        diagnostics.extend(tree.imports.iter().filter(|import| !import.text.starts_with("java.")).map(|import| {
            Diagnostic::unsupported(import.span, "importing Java classes").with_help("register a Rust function instead")
        }));
        if self.purpose == Purpose::Query && tree.statements.len() != 1 && diagnostics.is_empty() {
            diagnostics.push(Diagnostic::new(Span::default(), "a query is exactly one statement"));
        }
        let mut names = HashSet::new();
        for (position, statement) in tree.statements.iter().enumerate() {
            self.statement = Draft { name: format!("stmt-{position}").into(), ..Draft::default() };
            let bound = self.statement(statement, &mut names);
            let mut found = std::mem::take(&mut self.statement.diagnostics);
            match bound {
                Ok(statement) => self.module.statements.push(statement),
                Err(diagnostic) => found.push(diagnostic),
            }
            let follows_failure = statement.span.start > first_failure;
            if !found.is_empty()
                && !matches!(statement.kind, StatementKind::Select(ast::Select { insert_into: None, .. }))
            {
                first_failure = first_failure.min(statement.span.start);
            }
            found.retain(|diagnostic| {
                !(follows_failure && diagnostic.message.starts_with("unknown ") && diagnostic.help.is_none())
            });
            diagnostics.append(&mut found);
        }
        self.module
    }

    fn statement(&mut self, tree: &ast::Statement<'a>, names: &mut HashSet<Rc<str>>) -> Bound<plan::Statement> {
        let annotations = self.annotations(tree)?;
        let chosen = self.statement.name.clone();
        for repeat in 1.. {
            if names.insert(self.statement.name.clone()) {
                break;
            }
            self.statement.name = format!("{chosen}-{repeat}").into();
        }
        self.declare(tree.declarations)?;
        if let Some(context) = tree.context {
            self.statement.context = Some(self.expect(Namespace::Context, context, "context")?);
        }
        let (body, results) = self.body(tree)?;
        self.check_context_use(tree)?;
        self.fit_patterns(tree)?;
        self.check_query_contexts(tree)?;
        let diagnostics = std::mem::take(&mut self.statement.diagnostics);
        let draft = std::mem::replace(&mut self.statement, Draft { diagnostics, ..Draft::default() });
        Ok(plan::Statement {
            name: draft.name,
            text: self.source[tree.span.range()].into(),
            annotations,
            context: draft.context,
            params: draft.params.into(),
            requests: draft.requests,
            uses: draft.uses,
            inputs: draft.inputs,
            subqueries: draft.subqueries,
            body,
            results,
            explanation: draft.explanation,
        })
    }

    /// A query runs once in each partition, so all that it reads must be partitioned alike.
    fn check_query_contexts(&self, tree: &ast::Statement<'a>) -> Bound<()> {
        let is_store = |used: &&Rc<Definition>| matches!(used.kind, Kind::Window(_) | Kind::Table(_));
        let stores: Vec<_> = self.statement.uses.iter().filter(is_store).collect();
        if self.purpose != Purpose::Query || stores.is_empty() {
            return Ok(());
        }
        let partitioned = stores.iter().filter(|store| store.context.is_some()).count();
        let (named, span) = (tree.context.is_some(), tree.span);
        ensure(!named || partitioned > 0, span, "this query reads nothing that belongs to its context")?;
        let joins = matches!(tree.kind, StatementKind::Select(select) if select.from.len() > 1);
        ensure(!joins || partitioned == 0, span, "a query cannot join what belongs to a context")?;
        let of_subquery = |subquery: &plan::Subquery| matches!(subquery.source, SubquerySource::Store(store) if self.statement.uses[store.0].context.is_some());
        ensure(
            named || !self.statement.subqueries.iter().any(of_subquery),
            span,
            "a subquery reads what belongs to a context only if the query names that context",
        )
    }

    fn declare(&mut self, declarations: &'a [ast::Declaration<'a>]) -> Bound<()> {
        for (position, declaration) in declarations.iter().enumerate() {
            let repeated = declarations[..position].iter().any(|earlier| earlier.name == declaration.name);
            ensure(!repeated, declaration.name.span, "this expression is declared twice")?;
        }
        self.statement.declarations = declarations;
        Ok(())
    }

    fn body(&mut self, tree: &ast::Statement<'a>) -> Bound<Planned> {
        use StatementKind::*;
        let only_as_query = matches!(tree.kind, Delete(_) | Update(_) | InsertValues { .. });
        if self.purpose == Purpose::Query {
            ensure(
                only_as_query || matches!(tree.kind, Select(_)),
                tree.span,
                "a query selects, inserts, updates or deletes",
            )?;
        } else {
            ensure(
                !only_as_query,
                tree.span,
                "this runs only as a fire-and-forget query; use `on … delete` or its kin",
            )?;
        }
        match tree.kind {
            Select(select) => self.select_statement(select),
            CreateSchema(schema) => self.create_schema(schema),
            CreateWindow(window) => self.create_window(window),
            CreateTable { name, columns } => self.create_table(name, columns),
            CreateIndex(index) => self.create_index(index),
            CreateVariable { constant, ty, name, initial } => self.create_variable(constant, &ty, name, initial),
            CreateContext { name, context } => self.create_context(name, context),
            CreateExpression(declaration) => {
                self.define(declaration.name, Kind::Expression(self.source[declaration.span.range()].into()))?;
                Ok((Body::Inert, None))
            }
            On { trigger, action } => self.on(trigger, &action),
            UpdateIstream(change) => self.update_istream(change),
            Delete(change) | Update(change) => self.change_query(change),
            InsertValues { into, rows } => self.insert_query(&into, rows),
        }
    }

    fn create_variable(
        &mut self,
        constant: bool,
        ty: &ast::TypeName<'a>,
        name: Name<'a>,
        initial: Option<&ast::Expr<'a>>,
    ) -> Bound<Planned> {
        let ty = self.type_named(ty)?;
        let holds_events = matches!(&ty, Type::Array(item) if item.row().is_some());
        ensure(!holds_events, name.span, "a variable cannot be an array of events")?;
        if self.find(Namespace::Stream, name)?.is_some_and(|namesake| matches!(namesake.kind, Kind::Table(_))) {
            return refuse(name.span, format!("`{}` is already the name of a table", name.text));
        }
        let value = match initial {
            Some(initial) => {
                let value = self.expr(&Scope::bare("a variable's first value"), initial)?;
                self.initial_value(value, &ty, initial.span)?
            }
            None => Expr::null(ty.clone()),
        };
        let results = Some(RowType::anonymous(vec![tickweir_vm::Column::new(name.text, ty.clone())]));
        let initial = self.scalar("first value", value, &[]);
        let kind = match &initial {
            Scalar::Constant(value) if constant => Kind::Constant(ty, Some(value.clone())),
            _ if constant => Kind::Constant(ty, None),
            _ => Kind::Variable(ty),
        };
        let definition = self.define(name, kind)?;
        Ok((Body::Variable { variable: self.use_of(&definition, name.span)?, initial }, results))
    }

    /// A variable also takes a string that spells its value.
    fn initial_value(&mut self, value: Expr, ty: &Type, span: Span) -> Bound<Expr> {
        let spelled =
            value.as_constant().and_then(|constant| constant.as_str()).map(str::trim).and_then(|text| match ty {
                Type::Bool => text.to_lowercase().parse::<bool>().ok().map(tickweir_vm::Value::from),
                _ if ty.is_integer() => ty.coerce(&text.parse::<i64>().ok()?.into()).ok(),
                _ if ty.is_floating() => ty.coerce(&text.parse::<f64>().ok()?.into()).ok(),
                _ => None,
            });
        match spelled {
            Some(value) => Ok(Expr::constant(value, ty.clone())),
            None => self.assigned(&value, ty, span, "the variable"),
        }
    }
}
