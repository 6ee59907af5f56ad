//! The `from` clause: filters, contained events, views and joins.

use super::{Parsed, Parser, ROUND, SQUARE};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Contained, Expr, Filter, Join, JoinKind, Name, Source, Stream, Tagged, View, Views};

const OUTER_JOINS: [(&str, JoinKind); 3] =
    [("left", JoinKind::Left), ("right", JoinKind::Right), ("full", JoinKind::Full)];

impl<'a> Parser<'a> {
    /// Streams joined either all by commas or all by `join`.
    pub(super) fn streams(&mut self) -> Parsed<&'a [Stream<'a>]> {
        let listed = self.list(Self::stream)?;
        let mut streams = listed.to_vec();
        loop {
            let start = self.span();
            let Some(kind) = self.join_kind()? else { break };
            if listed.len() > 1 {
                return Err(mixed_joins(self.since(start)));
            }
            let stream = self.stream()?;
            let on = self.after("on", |parser| parser.repeated(Self::join_pair, |parser| parser.eat("and")))?;
            streams.push(Stream { join: Some(Join { kind, on: on.unwrap_or_default() }), ..stream });
        }
        if self.sees(0, ",") { Err(mixed_joins(self.span())) } else { Ok(self.arena.slice(&streams)) }
    }

    fn join_kind(&mut self) -> Parsed<Option<JoinKind>> {
        let kind = match self.choose(&OUTER_JOINS) {
            Some(kind) => self.expect("outer").map(|()| kind)?,
            None if self.eat("inner") || self.at("join") => JoinKind::Inner,
            None => return Ok(None),
        };
        self.expect("join")?;
        Ok(Some(kind))
    }

    fn join_pair(&mut self) -> Parsed<(Expr<'a>, Expr<'a>)> {
        let pair = self.chain().and_then(|left| self.expect("=").and_then(|()| Ok((left, self.chain()?))));
        pair.map_err(|mistake| match mistake.help {
            Some(_) => mistake,
            None => mistake.with_help("`on` takes equalities between properties; put other conditions in `where`"),
        })
    }

    pub(super) fn subquery_stream(&mut self) -> Parsed<&'a [Stream<'a>]> {
        let stream = self.stream()?;
        if matches!(stream.source, Source::Pattern { .. }) || stream.unidirectional {
            return Err(Diagnostic::new(stream.span, "a subquery reads an event type, a named window or a table"));
        }
        Ok(self.arena.slice(&[stream]))
    }

    fn stream(&mut self) -> Parsed<Stream<'a>> {
        let start = self.span();
        let (source, tag) = self.source()?;
        let mut views = self.views(|_| false)?;
        let alias = self.alias()?.or(tag);
        let unidirectional = self.eat("unidirectional");
        views.union = self.retains_union();
        Ok(Stream { source, views, alias, unidirectional, join: None, span: self.since(start) })
    }

    /// A stream without views, whose `source` began at `start` and has been read.
    pub(super) fn plain_stream(&mut self, start: Span, source: Source<'a>) -> Parsed<Stream<'a>> {
        let alias = self.alias()?;
        Ok(Stream {
            source,
            views: Views::default(),
            alias,
            unidirectional: false,
            join: None,
            span: self.since(start),
        })
    }

    /// A pattern, or a filter and the tag written before it.
    pub(super) fn source(&mut self) -> Parsed<(Source<'a>, Option<Name<'a>>)> {
        if self.eat("pattern") {
            let annotations = self.annotations()?;
            Ok((Source::Pattern { annotations, pattern: self.enclosed(SQUARE, Self::pattern_ref)? }, None))
        } else if self.sees_any(0, &["sql", "method"]) && self.sees(1, ":") {
            Err(Diagnostic::unsupported(self.span(), format!("`{}:` streams", self.text(0)))
                .with_help("load the rows into a table and join that, or call a registered Rust function"))
        } else {
            self.tagged_filter().map(|Tagged { filter, tag }| (Source::Filter(filter), tag))
        }
    }

    /// `[tag =] filter`
    pub(super) fn tagged_filter(&mut self) -> Parsed<Tagged<'a>> {
        let tag = if self.sees(1, "=") { Some(self.identifier()?) } else { None };
        self.advance(usize::from(tag.is_some()));
        Ok(Tagged { tag, filter: self.filter()? })
    }

    /// `filter [[as] tag]`
    pub(super) fn aliased_filter(&mut self) -> Parsed<Tagged<'a>> {
        let Tagged { filter, tag } = self.tagged_filter()?;
        Ok(Tagged { filter, tag: self.alias()?.or(tag) })
    }

    pub(super) fn filter(&mut self) -> Parsed<Filter<'a>> {
        Ok(Filter {
            name: self.dotted_name()?,
            conditions: if self.at("(") { self.bracketed_or_empty(Self::expression)? } else { &[] },
            contained: self.contained_levels()?,
        })
    }

    pub(super) fn contained_levels(&mut self) -> Parsed<&'a [Contained<'a>]> {
        self.each(|parser| parser.at("["), |parser| parser.enclosed(SQUARE, Self::contained))
    }

    fn contained(&mut self) -> Parsed<Contained<'a>> {
        Ok(Contained {
            items: self.after("select", |parser| parser.list_until("from", Self::select_item))?.unwrap_or_default(),
            expr: self.expression()?,
            ty: self
                .after("@", |parser| parser.expect("type").and_then(|()| parser.enclosed(ROUND, Self::dotted_name)))?,
            alias: self.after("as", Self::identifier)?,
            filter: self.where_clause()?,
        })
    }

    /// `ends_views` recognises a bracket that opens something other than the arguments of the last view.
    pub(super) fn views(&mut self, ends_views: fn(&Self) -> bool) -> Parsed<Views<'a>> {
        let chain = self.each(|parser| parser.at("#") || parser.at("."), |parser| parser.view(ends_views))?;
        Ok(Views { chain, union: false })
    }

    fn view(&mut self, ends_views: fn(&Self) -> bool) -> Parsed<View<'a>> {
        let start = self.span();
        let qualified = self.sees(0, ".") || self.sees(2, ":");
        self.advance(1);
        let namespace = qualified.then(|| self.namespace()).transpose()?;
        let name = if self.sees(0, "merge") { self.take_name() } else { self.identifier()? };
        let arguments = if self.at("(") && !ends_views(self) { self.bracketed_or_empty(Self::argument)? } else { &[] };
        Ok(View { namespace, name, arguments, span: self.since(start) })
    }

    /// The `win:` of a view, or the `timer:` of a pattern.
    pub(super) fn namespace(&mut self) -> Parsed<Name<'a>> {
        let namespace = self.identifier()?;
        self.expect(":")?;
        Ok(namespace)
    }

    pub(super) fn retains_union(&mut self) -> bool {
        self.choose(&[("retain-union", true), ("retain-intersection", false)]).unwrap_or(false)
    }
}

fn mixed_joins(span: Span) -> Diagnostic {
    Diagnostic::new(span, "commas and `join` cannot be mixed in one `from` clause")
        .with_help("write `inner join` in place of each comma")
}
