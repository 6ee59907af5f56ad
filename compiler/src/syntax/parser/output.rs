//! The `output` clause.

use super::{Parsed, Parser};
use crate::syntax::ast::{Every, Expr, Output, OutputMode, OutputTrigger, When};

const MODES: [(&str, OutputMode); 4] = [
    ("all", OutputMode::All),
    ("first", OutputMode::First),
    ("last", OutputMode::Last),
    ("snapshot", OutputMode::Snapshot),
];

impl<'a> Parser<'a> {
    pub(super) fn output(&mut self) -> Parsed<Option<&'a Output<'a>>> {
        let start = self.span();
        if !self.eat("output") {
            return Ok(None);
        }
        let after = self.after("after", Self::every)?;
        let mode = self.choose(&MODES).unwrap_or(OutputMode::Default);
        let trigger = self.output_trigger()?;
        let terminates = if trigger.is_some() { self.eat("and") } else { self.at("when") };
        let terminated = terminates.then(|| self.when_terminated()).transpose()?;
        Ok(Some(self.arena.alloc(Output { after, mode, trigger, terminated, span: self.since(start) })))
    }

    fn output_trigger(&mut self) -> Parsed<Option<OutputTrigger<'a>>> {
        Ok(Some(if self.eat("every") {
            OutputTrigger::Every(self.every()?)
        } else if self.eat("at") {
            OutputTrigger::At(self.crontab()?)
        } else if !self.sees(1, "terminated") && self.eat("when") {
            let condition = self.expression_ref()?;
            OutputTrigger::When(self.then_set(Some(condition))?)
        } else {
            return Ok(None);
        }))
    }

    fn every(&mut self) -> Parsed<Every<'a>> {
        let amount = self.amount()?;
        if self.eat("events") {
            Ok(Every::Events(self.arena.alloc(amount)))
        } else if self.at_time_unit() {
            Ok(Every::Period(self.arena.alloc(self.period_from(amount)?)))
        } else {
            Err(self.expected("`events` or a unit of time such as `sec`"))
        }
    }

    fn when_terminated(&mut self) -> Parsed<When<'a>> {
        self.expect_all(&["when", "terminated"])?;
        let condition = self.after("and", Self::expression_ref)?;
        self.then_set(condition)
    }

    fn then_set(&mut self, condition: Option<&'a Expr<'a>>) -> Parsed<When<'a>> {
        Ok(When { condition, then: self.after("then", Self::assignments)?.unwrap_or_default() })
    }
}
