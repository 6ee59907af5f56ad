//! Selects, subqueries and their clauses, apart from `from`, `match_recognize` and `output`.

use super::{Parsed, Parser, ROUND};
use crate::syntax::ast::{
    Expr, ExprKind, Grouping, InsertInto, Limit, Name, Ordered, Select, SelectItem, Selector, StatementKind,
};

impl<'a> Parser<'a> {
    /// A statement that begins with `into table`, `insert` or `select`.
    pub(super) fn query(&mut self) -> Parsed<StatementKind<'a>> {
        let start = self.span();
        let into_table = self.after("into", |parser| parser.expect("table").and_then(|()| parser.identifier()))?;
        let insert_into = self.after("insert", Self::insert_into)?;
        if let (None, Some(into)) = (into_table, insert_into)
            && self.eat("values")
        {
            let rows = self.long_list(|parser| parser.bracketed(Self::expression))?;
            return Ok(StatementKind::InsertValues { into, rows });
        }
        self.expect("select")?;
        let select = Select {
            into_table,
            insert_into,
            // `istream()` is a function.
            selector: if self.sees(1, "(") && self.sees(2, ")") { Selector::Istream } else { self.selector() },
            distinct: self.eat("distinct"),
            items: self.clause(Self::select_items),
            from: self.clause(|parser| parser.after("from", Self::streams)).unwrap_or_default(),
            recognize: self.clause(Self::recognize),
            filter: self.clause(Self::where_clause),
            group_by: self.clause(Self::group_by),
            having: self.clause(Self::having),
            output: self.clause(Self::output),
            order_by: self.clause(Self::order_by),
            limit: self.clause(Self::limit),
            delivery: self.delivery()?,
            span: self.since(start),
        };
        Ok(StatementKind::Select(self.arena.alloc(select)))
    }

    pub(super) fn sees_subquery(&self) -> bool {
        self.sees(0, "(") && self.sees(1, "select")
    }

    /// The span leaves out the brackets.
    pub(super) fn subquery(&mut self) -> Parsed<&'a Select<'a>> {
        self.nested(|parser| parser.enclosed(ROUND, Self::inner_select))
    }

    fn inner_select(&mut self) -> Parsed<&'a Select<'a>> {
        let start = self.span();
        self.expect("select")?;
        Ok(self.arena.alloc(Select {
            distinct: self.eat("distinct"),
            items: self.list_until("from", Self::select_item)?,
            from: self.subquery_stream()?,
            filter: self.where_clause()?,
            group_by: self.group_by()?,
            having: self.having()?,
            span: self.since(start),
            ..Select::default()
        }))
    }

    fn selector(&mut self) -> Selector {
        self.choose(&[("istream", Selector::Istream), ("rstream", Selector::Rstream), ("irstream", Selector::Irstream)])
            .unwrap_or_default()
    }

    /// What follows `insert`.
    pub(super) fn insert_into(&mut self) -> Parsed<InsertInto<'a>> {
        let selector = self.selector();
        self.expect("into")?;
        Ok(InsertInto {
            selector,
            target: self.dotted_name()?,
            columns: self.insert_columns()?,
            precedence: self.event_precedence()?,
        })
    }

    pub(super) fn insert_columns(&mut self) -> Parsed<&'a [Name<'a>]> {
        if self.at("(") { self.bracketed_or_empty(Self::identifier) } else { Ok(&[]) }
    }

    pub(super) fn event_precedence(&mut self) -> Parsed<Option<&'a Expr<'a>>> {
        self.after("event-precedence", |parser| parser.enclosed(ROUND, Self::expression_ref))
    }

    pub(super) fn select_items(&mut self) -> Parsed<&'a [SelectItem<'a>]> {
        self.list(Self::select_item)
    }

    pub(super) fn select_item(&mut self) -> Parsed<SelectItem<'a>> {
        let expr = self.wildcard().map_or_else(|| self.expression(), Ok)?;
        let (annotation, alias) = match expr.kind {
            ExprKind::Wildcard => (None, None),
            ExprKind::StreamWildcard(_) => (None, self.after("as", Self::property_name)?),
            _ => (self.after("@", Self::identifier)?, self.column_alias()?),
        };
        Ok(SelectItem { expr, annotation, alias })
    }

    pub(super) fn where_clause(&mut self) -> Parsed<Option<&'a Expr<'a>>> {
        self.after("where", Self::expression_ref)
    }

    pub(super) fn having(&mut self) -> Parsed<Option<&'a Expr<'a>>> {
        self.after("having", Self::expression_ref)
    }

    /// `keyword by item, …`, if it is there.
    pub(super) fn by_list<T: Copy>(
        &mut self,
        keyword: &'static str,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        Ok(self.after(keyword, |parser| parser.expect("by").and_then(|()| parser.list(item)))?.unwrap_or_default())
    }

    pub(super) fn group_by(&mut self) -> Parsed<&'a [Grouping<'a>]> {
        self.by_list("group", |parser| {
            if parser.sees(1, "sets") && parser.eat("grouping") {
                parser.advance(1);
                parser.bracketed(|parser| parser.rollup_or(Self::grouping_set)).map(Grouping::Sets)
            } else {
                parser.rollup_or(|parser| parser.expression().map(Grouping::Expr))
            }
        })
    }

    /// A rollup or a cube, or else `other`.
    fn rollup_or(&mut self, other: fn(&mut Self) -> Parsed<Grouping<'a>>) -> Parsed<Grouping<'a>> {
        if self.eat("rollup") {
            self.bracketed(Self::grouping_set).map(Grouping::Rollup)
        } else if self.eat("cube") {
            self.bracketed(Self::grouping_set).map(Grouping::Cube)
        } else {
            other(self)
        }
    }

    fn grouping_set(&mut self) -> Parsed<Grouping<'a>> {
        if self.sees_tuple() {
            self.bracketed_or_empty(Self::expression).map(Grouping::Combined)
        } else {
            self.expression().map(Grouping::Expr)
        }
    }

    pub(super) fn order_by(&mut self) -> Parsed<&'a [Ordered<'a>]> {
        self.by_list("order", |parser| {
            Ok(Ordered { expr: parser.expression()?, descending: parser.descending().unwrap_or(false) })
        })
    }

    pub(super) fn limit(&mut self) -> Parsed<Option<Limit<'a>>> {
        let rows = |parser: &mut Self| parser.amount().map(|amount| parser.arena.alloc(amount));
        self.after("limit", |parser| {
            let first = rows(parser)?;
            Ok(match parser.after(",", rows)? {
                Some(count) => Limit { count, offset: Some(first) },
                None => Limit { count: first, offset: parser.after("offset", rows)? },
            })
        })
    }

    fn delivery(&mut self) -> Parsed<&'a [(Name<'a>, &'a [Expr<'a>])]> {
        if !self.eat("for") {
            return Ok(&[]);
        }
        let Some(name) = self.eat_name(&["grouped_delivery", "discrete_delivery"]) else {
            return Err(self.expected("`grouped_delivery` or `discrete_delivery`"));
        };
        let keys = if self.at("(") { self.bracketed_or_empty(Self::expression)? } else { &[] };
        Ok(self.arena.slice(&[(name, keys)]))
    }
}
