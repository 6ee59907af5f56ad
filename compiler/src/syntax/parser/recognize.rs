//! `match_recognize` and its row patterns.

use super::{Parsed, Parser, ROUND};
use crate::syntax::ast::{Expr, Name, Recognize, RowPattern, SelectItem, Skip};

/// Whether each quantifier makes its body optional, and whether it repeats it.
const QUANTIFIERS: [(&str, (bool, bool)); 3] = [("?", (true, false)), ("*", (true, true)), ("+", (false, true))];

impl<'a> Parser<'a> {
    pub(super) fn recognize(&mut self) -> Parsed<Option<&'a Recognize<'a>>> {
        let start = self.span();
        if !self.eat("match_recognize") {
            return Ok(None);
        }
        self.expect("(")?;
        let partition_by = self.by_list("partition", Self::expression)?;
        self.expect("measures")?;
        let measures = self.list(Self::measure)?;
        let all_matches = self.after("all", |parser| parser.expect("matches"))?.is_some();
        let skip = self.after("after", Self::match_skip)?.unwrap_or_default();
        self.expect("pattern")?;
        let pattern = self.enclosed(ROUND, Self::row_pattern)?;
        let interval = self.after("interval", Self::period)?.map(|period| self.arena.alloc(period));
        let or_terminated = interval.is_some() && self.after("or", |parser| parser.expect("terminated"))?.is_some();
        let definitions = self.after("define", |parser| parser.list(Self::row_definition))?.unwrap_or_default();
        self.expect(")")?;
        Ok(Some(self.arena.alloc(Recognize {
            partition_by,
            measures,
            all_matches,
            skip,
            pattern,
            interval,
            or_terminated,
            definitions,
            span: self.since(start),
        })))
    }

    fn measure(&mut self) -> Parsed<SelectItem<'a>> {
        Ok(SelectItem { expr: self.expression()?, annotation: None, alias: self.after("as", Self::identifier)? })
    }

    fn match_skip(&mut self) -> Parsed<Skip> {
        self.expect_all(&["match", "skip"])?;
        let skip = if self.eat("past") {
            self.expect("last").map(|()| Skip::PastLastRow)
        } else if self.eat("to") {
            self.choose(&[("next", Skip::ToNextRow), ("current", Skip::ToCurrentRow)])
                .ok_or_else(|| self.expected("`next` or `current`"))
        } else {
            Err(self.expected("`past` or `to`"))
        }?;
        self.expect("row").map(|()| skip)
    }

    fn row_definition(&mut self) -> Parsed<(Name<'a>, Expr<'a>)> {
        let variable = self.identifier()?;
        self.expect("as")?;
        Ok((variable, self.expression()?))
    }

    fn row_pattern(&mut self) -> Parsed<RowPattern<'a>> {
        let alternatives = self.nested(|parser| parser.repeated(Self::row_sequence, |parser| parser.eat("|")))?;
        Ok(if let [only] = alternatives { *only } else { RowPattern::Alternatives(alternatives) })
    }

    fn row_sequence(&mut self) -> Parsed<RowPattern<'a>> {
        let terms = self.repeated(Self::row_term, |parser| {
            parser.sees_identifier(0) || parser.at("(") || parser.at("match_recognize_permute")
        })?;
        Ok(if let [only] = terms { *only } else { RowPattern::Sequence(terms) })
    }

    fn row_term(&mut self) -> Parsed<RowPattern<'a>> {
        let mut term = if self.at("(") {
            self.enclosed(ROUND, Self::row_pattern)
        } else if self.eat("match_recognize_permute") {
            self.bracketed(Self::row_pattern).map(RowPattern::Permute)
        } else {
            self.identifier().map(RowPattern::Variable)
        }?;
        if let Some((optional, repeats)) = self.choose(&QUANTIFIERS) {
            term = RowPattern::Quantified { body: self.arena.alloc(term), optional, repeats, reluctant: self.eat("?") };
        }
        if self.eat("{") {
            let (low, high) = self.count_range(",", "}")?;
            term = RowPattern::Counted { body: self.arena.alloc(term), low, high };
        }
        Ok(term)
    }
}
