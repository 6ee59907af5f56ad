//! The observers and guards of the `timer` namespace.

use super::Tags;
use crate::bind::{Binder, Bound, refuse};
use crate::plan::{PatternOperator, Scalar};
use crate::syntax::ast::{self, PatternCall};
use crate::{Diagnostic, Span};

impl<'a> Binder<'a> {
    pub(super) fn observer(&mut self, tags: &Tags, call: &PatternCall<'a>, span: Span) -> Bound<PatternOperator> {
        let (scope, placement) = (tags.scope("a timer"), tags.placement());
        if is_timer(call, "interval") {
            let [period] = call.arguments else { return refuse(span, "`timer:interval` takes one time period") };
            self.timer_period(tags, period).map(PatternOperator::Interval)
        } else if is_timer(call, "at") {
            self.cron(&scope, &placement, call.arguments, span).map(PatternOperator::At)
        } else if is_timer(call, "schedule") {
            let schedule = self.schedule(&scope, call.arguments, span)?;
            Ok(PatternOperator::Schedule(self.scalar("schedule", schedule, &placement)))
        } else {
            Err(unknown(call, "observer").with_help("there are `timer:interval`, `timer:at` and `timer:schedule`"))
        }
    }

    pub(super) fn guard(&mut self, tags: &Tags, call: &PatternCall<'a>) -> Bound<PatternOperator> {
        let (period, matches_max) = match call.arguments {
            [period] if is_timer(call, "within") => (period, None),
            [period, count] if is_timer(call, "withinmax") => {
                let count = self.integer(&tags.scope("a timer"), count)?;
                (period, Some(self.scalar("guard", count, &tags.placement())))
            }
            _ if is_timer(call, "within") => return refuse(call.name.span, "`timer:within` takes one time period"),
            _ if is_timer(call, "withinmax") => {
                return refuse(call.name.span, "`timer:withinmax` takes a time period and a number of matches");
            }
            _ => return Err(unknown(call, "guard").with_help("there are `timer:within` and `timer:withinmax`")),
        };
        Ok(PatternOperator::Within { period: self.timer_period(tags, period)?, matches_max })
    }

    fn timer_period(&mut self, tags: &Tags, tree: &ast::Expr<'a>) -> Bound<Scalar> {
        let period = self.period(&tags.scope("a timer"), tree)?;
        Ok(self.scalar("timer", period, &tags.placement()))
    }
}

fn is_timer(call: &PatternCall<'_>, name: &str) -> bool {
    call.namespace.is("timer") && call.name.is(name)
}

fn unknown(call: &PatternCall<'_>, noun: &str) -> Diagnostic {
    Diagnostic::new(call.name.span, format!("unknown {noun} `{}:{}`", call.namespace.text, call.name.text))
}
