//! Modules, and the statements in them.

use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_vm::RowType;

use super::{Binder, Bound, Draft, ensure};
use crate::catalog::{Definition, Kind, Namespace};
use crate::diagnostic::MISTAKES_MAX;
use crate::plan::{self, Body, SubquerySource};
use crate::syntax::ast::{self, StatementKind};
use crate::{Diagnostic, Purpose, Span};

/// A statement's body, and the type of its results.
pub(super) type Planned = (Body, Option<Rc<RowType>>);

/// The names that a module's statements have, each with how often it has been asked for again.
#[derive(Default)]
struct StatementNames(HashMap<Rc<str>, usize>);

impl StatementNames {
    /// `wanted`, or if that is taken, `wanted-1` and so on.
    fn unique(&mut self, wanted: &Rc<str>) -> Rc<str> {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let repeats = self.0.entry(wanted.clone()).or_default();
            *repeats += 1;
            name = format!("{wanted}-{repeats}").into();
        }
        self.0.insert(name.clone(), 0);
        name
    }
}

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
        let (mut names, mut mistakes) = (StatementNames::default(), 0);
        for (position, statement) in tree.statements.iter().enumerate() {
            self.statement = Draft { name: format!("stmt-{position}").into(), ..Draft::default() };
            let bound = self.statement(statement, &mut names);
            self.expressions_left = self.expressions_left.saturating_sub(self.statement.spent.expressions);
            let mut found = std::mem::take(&mut self.statement.diagnostics);
            match bound {
                Ok(statement) => self.module.statements.push(statement),
                Err(diagnostic) => found.push(diagnostic),
            }
            mistakes += found.len();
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
            if mistakes >= MISTAKES_MAX || (mistakes > 0 && self.expressions_left == 0) {
                break;
            }
        }
        self.module
    }

    fn statement(&mut self, tree: &ast::Statement<'a>, names: &mut StatementNames) -> Bound<plan::Statement> {
        let annotations = self.annotations(tree)?;
        self.statement.name = names.unique(&self.statement.name);
        self.declare(tree.declarations)?;
        if let Some(context) = tree.context {
            self.statement.context = Some(self.expect(Namespace::Context, context, "context")?);
        }
        let (body, results) = self.body(tree)?;
        self.check_context_use(tree)?;
        self.fit_patterns(tree)?;
        self.check_query_contexts(tree)?;
        self.check_index_hints(tree)?;
        let draft = std::mem::take(&mut self.statement);
        (self.statement.diagnostics, self.statement.spent) = (draft.diagnostics, draft.spent);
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
        let of_subquery = |subquery: &plan::Subquery| match subquery.source {
            SubquerySource::Store(store) => self.statement.uses[store.0].context.is_some(),
            SubquerySource::Input(_) => false,
        };
        ensure(
            named || !self.statement.subqueries.iter().any(of_subquery),
            span,
            "a subquery reads what belongs to a context only if the query names that context",
        )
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
}
