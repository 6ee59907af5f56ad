//! The body of `create context`.

use super::{Parsed, Parser, SQUARE};
use crate::syntax::ast::{Boundary, Context, Expr, KeyedItem, Name};

impl<'a> Parser<'a> {
    pub(super) fn context(&mut self) -> Parsed<Context<'a>> {
        if !self.at("context") {
            return self.single_context();
        }
        let levels = self.list(|parser| {
            parser.expect("context")?;
            Ok((parser.defined_name()?, parser.single_context()?))
        })?;
        if levels.len() < 2 {
            return Err(self.expected("`,` and a second context to nest in the first"));
        }
        Ok(Context::Nested(levels))
    }

    fn single_context(&mut self) -> Parsed<Context<'a>> {
        if self.eat_with_by("partition") {
            self.keyed()
        } else if self.eat_with_by("coalesce") {
            self.hashed()
        } else if self.at("group") {
            let groups = self.list_until("from", Self::category)?;
            Ok(Context::Category { groups, filter: self.filter()? })
        } else if self.eat("start") {
            self.non_overlapping()
        } else if self.eat_with_by("initiated") {
            self.overlapping()
        } else {
            Err(self.expected("`partition`, `coalesce`, `group`, `start` or `initiated`"))
        }
    }

    /// In a context, the `by` after a keyword may be left out.
    fn eat_with_by(&mut self, keyword: &'static str) -> bool {
        let found = self.eat(keyword);
        if found {
            self.eat("by");
        }
        found
    }

    /// Items between commas, short of a comma that leads to the next level of a nested context.
    fn level_list<T: Copy>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<&'a [T]> {
        self.repeated(item, |parser| !(parser.sees(1, "context") && parser.sees_identifier(2)) && parser.eat(","))
    }

    fn keyed(&mut self) -> Parsed<Context<'a>> {
        let items = self.level_list(|parser| {
            let keys = parser.repeated(Self::chain, |parser| parser.eat_any(&[",", "and"]))?;
            parser.expect("from")?;
            Ok(KeyedItem { keys, source: parser.aliased_filter()? })
        })?;
        let initiated = if self.eat_with_by("initiated") { self.level_list(Self::aliased_filter)? } else { &[] };
        Ok(Context::Keyed { items, initiated, terminated: self.terminated()? })
    }

    fn hashed(&mut self) -> Parsed<Context<'a>> {
        let items = self.list(|parser| {
            let keys = parser.arena.slice(&[parser.chain()?]);
            parser.expect("from")?;
            Ok(KeyedItem { keys, source: parser.tagged_filter()? })
        })?;
        self.expect("granularity")?;
        let granularity = self.arena.alloc(self.number()?);
        Ok(Context::Hashed { items, granularity, preallocate: self.eat("preallocate") })
    }

    fn category(&mut self) -> Parsed<(Expr<'a>, Name<'a>)> {
        self.expect("group")?;
        self.eat("by");
        let condition = self.expression()?;
        self.expect("as")?;
        Ok((condition, self.identifier()?))
    }

    fn non_overlapping(&mut self) -> Parsed<Context<'a>> {
        let now = self.after("@", |parser| parser.expect("now"))?.is_some();
        let start = if now { None } else { Some(self.boundary()?) };
        Ok(Context::Temporal { overlapping: false, distinct: &[], now, start, end: self.after("end", Self::boundary)? })
    }

    fn overlapping(&mut self) -> Parsed<Context<'a>> {
        let distinct = self.after("distinct", |parser| parser.bracketed(Self::expression))?.unwrap_or_default();
        let now = self.after("@", |parser| parser.expect_all(&["now", "and"]))?.is_some();
        let start = Some(self.boundary()?);
        Ok(Context::Temporal { overlapping: true, distinct, now, start, end: self.terminated()? })
    }

    fn terminated(&mut self) -> Parsed<Option<Boundary<'a>>> {
        self.eat_with_by("terminated").then(|| self.boundary()).transpose()
    }

    fn boundary(&mut self) -> Parsed<Boundary<'a>> {
        if self.eat("pattern") {
            Ok(Boundary::Pattern {
                pattern: self.enclosed(SQUARE, Self::pattern_ref)?,
                inclusive: self.after("@", |parser| parser.expect("inclusive"))?.is_some(),
                tag: self.alias()?,
            })
        } else if self.eat("after") {
            Ok(Boundary::After(self.arena.alloc(self.period()?)))
        } else if self.at("(") {
            self.level_list(Self::crontab).map(Boundary::Cron)
        } else {
            self.aliased_filter().map(Boundary::Filter)
        }
    }
}
