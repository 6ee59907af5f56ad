//! `on` statements, and the updates and deletes that share their syntax.

use super::{Parsed, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{
    Assignment, Change, ExprKind, Filter, Link, Merge, MergeAction, MergeClause, MergeInsert, OnAction, Select, Source,
    StatementKind, Stream,
};

impl<'a> Parser<'a> {
    /// What follows `on`.
    pub(super) fn triggered(&mut self) -> Parsed<StatementKind<'a>> {
        let start = self.span();
        let (source, tag) = self.source()?;
        let stream = self.plain_stream(start, source)?;
        let trigger = self.arena.alloc(Stream { alias: stream.alias.or(tag), ..stream });
        let action = if self.at("select") || self.at("insert") {
            self.select_or_split(trigger)?
        } else if self.eat("delete") {
            OnAction::Delete(self.delete()?)
        } else if self.eat("update") {
            OnAction::Update(self.update()?)
        } else if self.eat("merge") {
            OnAction::Merge(self.merge()?)
        } else if self.at("set") {
            OnAction::Set(self.assignments()?)
        } else {
            return Err(self.expected("`select`, `insert`, `delete`, `update`, `merge` or `set`"));
        };
        Ok(StatementKind::On { trigger, action })
    }

    fn select_or_split(&mut self, trigger: &Stream<'a>) -> Parsed<OnAction<'a>> {
        let start = self.span();
        let insert_into = self.after("insert", Self::insert_into)?;
        self.expect("select")?;
        let delete = self.after("and", |parser| parser.expect("delete"))?.is_some() || self.eat("delete");
        let mut select =
            Select { insert_into, distinct: self.eat("distinct"), items: self.select_items()?, ..Select::default() };
        if insert_into.is_some() && !delete && !self.at("from") {
            select.filter = self.where_clause()?;
            return self.split(trigger, Select { span: self.since(start), ..select });
        }
        self.expect("from")?;
        let name = self.identifier()?;
        let window = self.plain_stream(name.span, Source::Filter(Filter { name, conditions: &[], contained: &[] }))?;
        let select = Select {
            from: self.arena.slice(&[window]),
            filter: self.where_clause()?,
            group_by: self.group_by()?,
            having: self.having()?,
            order_by: self.order_by()?,
            limit: self.limit()?,
            span: self.since(start),
            ..select
        };
        Ok(OnAction::Select { select: self.arena.alloc(select), delete })
    }

    fn split(&mut self, trigger: &Stream<'a>, first: Select<'a>) -> Parsed<OnAction<'a>> {
        let mut branches = vec![first];
        while self.at("insert") {
            branches.push(self.branch(trigger)?);
        }
        if self.sees_any(0, &["group", "having", "order", "limit"]) {
            let message = format!("`{}` needs a `from` clause that names a window or a table", self.text(0));
            return Err(Diagnostic::new(self.span(), message));
        }
        let all = self.after("output", |parser| {
            parser.choose(&[("first", false), ("all", true)]).ok_or_else(|| parser.expected("`first` or `all`"))
        })?;
        Ok(OnAction::Split { branches: self.arena.slice(&branches), all: all.unwrap_or(false) })
    }

    fn branch(&mut self, trigger: &Stream<'a>) -> Parsed<Select<'a>> {
        let start = self.span();
        let insert_into = self.after("insert", Self::insert_into)?;
        self.expect("select")?;
        Ok(Select {
            insert_into,
            items: self.select_items()?,
            from: self.after("from", |parser| parser.contained_in(trigger))?.unwrap_or_default(),
            filter: self.where_clause()?,
            span: self.since(start),
            ..Select::default()
        })
    }

    /// `[items] as item`. The filter borrows the name of the trigger's type, which is empty for a pattern.
    fn contained_in(&mut self, trigger: &Stream<'a>) -> Parsed<&'a [Stream<'a>]> {
        let start = self.span();
        let contained = self.contained_levels()?;
        if contained.is_empty() {
            return Err(self.expected("`[` and a property of the triggering event"));
        }
        let name = match trigger.source {
            Source::Filter(filter) => filter.name,
            Source::Pattern { .. } => self.arena.name("", start),
        };
        let stream = self.plain_stream(start, Source::Filter(Filter { name, conditions: &[], contained }))?;
        Ok(self.arena.slice(&[stream]))
    }

    /// What follows `delete`.
    pub(super) fn delete(&mut self) -> Parsed<&'a Change<'a>> {
        self.expect("from")?;
        self.change(|_| Ok(&[]))
    }

    /// What follows `update` or `update istream`.
    pub(super) fn update(&mut self) -> Parsed<&'a Change<'a>> {
        self.change(Self::assignments)
    }

    fn change(&mut self, assignments: fn(&mut Self) -> Parsed<&'a [Assignment<'a>]>) -> Parsed<&'a Change<'a>> {
        Ok(self.arena.alloc(Change {
            target: self.dotted_name()?,
            alias: self.alias()?,
            assignments: assignments(self)?,
            filter: self.where_clause()?,
        }))
    }

    /// `set a = 1, f(b)`
    pub(super) fn assignments(&mut self) -> Parsed<&'a [Assignment<'a>]> {
        self.expect("set")?;
        self.list(Self::assignment)
    }

    fn assignment(&mut self) -> Parsed<Assignment<'a>> {
        let left = self.chain()?;
        if !self.at("=") && matches!(left.kind, ExprKind::Chain { links: [.., Link::Call(_)], .. }) {
            return Ok(Assignment { target: None, value: left });
        }
        self.expect("=")?;
        Ok(Assignment { target: Some(left), value: self.expression()? })
    }

    fn merge(&mut self) -> Parsed<&'a Merge<'a>> {
        self.eat("into");
        let mut merge =
            Merge { target: self.identifier()?, alias: self.alias()?, filter: None, clauses: &[], insert: None };
        if self.at("insert") {
            merge.insert = Some(self.merge_insert(false)?);
        } else {
            merge.filter = self.where_clause()?;
            merge.clauses = self.repeated(Self::merge_clause, |parser| parser.at("when"))?;
        }
        Ok(self.arena.alloc(merge))
    }

    fn merge_clause(&mut self) -> Parsed<MergeClause<'a>> {
        let start = self.span();
        self.expect("when")?;
        let matched = !self.eat("not");
        self.expect("matched")?;
        Ok(MergeClause {
            matched,
            condition: self.after("and", Self::expression_ref)?,
            actions: self.repeated(|parser| parser.merge_action(matched), |parser| parser.at("then"))?,
            span: self.since(start),
        })
    }

    fn merge_action(&mut self, matched: bool) -> Parsed<MergeAction<'a>> {
        self.expect("then")?;
        if self.at("insert") {
            self.merge_insert(true).map(MergeAction::Insert)
        } else if !matched {
            Err(self.expected("`insert`, since no row has matched"))
        } else if self.eat("update") {
            Ok(MergeAction::Update { assignments: self.assignments()?, filter: self.where_clause()? })
        } else if self.eat("delete") {
            Ok(MergeAction::Delete { filter: self.where_clause()? })
        } else {
            Err(self.expected("`insert`, `update` or `delete`"))
        }
    }

    /// Only an insert `in_clause` may have a target, a precedence and a condition.
    fn merge_insert(&mut self, in_clause: bool) -> Parsed<MergeInsert<'a>> {
        let start = self.span();
        self.expect("insert")?;
        let target = if in_clause { self.after("into", Self::dotted_name)? } else { None };
        let columns = self.insert_columns()?;
        let precedence = if in_clause { self.event_precedence()? } else { None };
        self.expect("select")?;
        let items = self.select_items()?;
        let filter = if in_clause { self.where_clause()? } else { None };
        Ok(MergeInsert { target, columns, precedence, items, filter, span: self.since(start) })
    }
}
