//! The parameters of `timer:schedule`, whether named one by one or written as ISO 8601 text.

use tickweir_vm::intrinsics::date_format::iso_instant;
use tickweir_vm::{Fault, Function, Period, Type, Value};

use crate::Span;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, ExprKind};

const PARAMETERS: [&str; 4] = ["iso", "repetitions", "date", "period"];
/// The number of repetitions that never runs out.
const ENDLESS: i64 = -1;

impl<'a> Binder<'a> {
    /// A list of the number of repetitions, the date and the period.
    pub(super) fn schedule(&mut self, scope: &Scope, arguments: &[ast::Expr<'a>], span: Span) -> Bound<Expr> {
        let [iso, repetitions, date, period] = by_name(arguments)?;
        if let Some(iso) = iso {
            ensure(arguments.len() == 1, span, "`iso` says everything, so it takes no other parameter beside it")?;
            let text = self.expr(scope, iso)?;
            ensure(text.ty == Type::String, iso.span, "an ISO 8601 schedule is a string")?;
            return self.parsed(text, "schedule", parse_schedule, iso.span);
        }
        ensure(date.or(period).is_some(), span, "a schedule needs `iso`, `date` or `period`")?;
        let repetitions = repetitions.map(|tree| self.integer(scope, tree)).transpose()?;
        let date = date.map(|tree| self.schedule_date(scope, tree)).transpose()?;
        if let Some(period) = period {
            ensure(matches!(period.kind, ExprKind::Period(_)), period.span, "expected a time period, with its unit")?;
        }
        let period = period.map(|tree| self.period(scope, tree)).transpose()?;
        let given = [&repetitions, &date, &period].map(Option::is_some);
        // The call is strict, so a part that is null makes the whole schedule null.
        let assemble = Function::new("schedule", move |parts| {
            let mut parts = parts.iter().cloned();
            Ok(given.iter().map(|given| Value::from(given.then(|| parts.next()))).collect())
        });
        Ok(Expr::call(assemble, [repetitions, date, period].into_iter().flatten().collect(), Type::Object))
    }

    fn schedule_date(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let date = self.expr(scope, tree)?;
        match date.ty {
            Type::String => self.parsed(date, "date", |text| parse_date(text).map(Value::from), tree.span),
            Type::Date | Type::Long | Type::Int | Type::WideInt => Ok(date.convert(&Type::Long)),
            _ => refuse(tree.span, format!("expected a date or its ISO 8601 text, but this is of type {}", date.ty)),
        }
    }

    /// Text that is constant is checked now.
    fn parsed(&self, text: Expr, noun: &'static str, parse: fn(&str) -> Option<Value>, span: Span) -> Bound<Expr> {
        let function = Function::new(noun, move |arguments| {
            let text = arguments[0].as_str().unwrap_or_default();
            parse(text.trim()).ok_or_else(|| Fault::new(format!("`{text}` is not an ISO 8601 {noun}")))
        });
        let parsed = Expr::call(function, vec![text], Type::Object);
        if parsed.is_closed() {
            self.constant(&parsed, span, noun)?;
        }
        Ok(parsed)
    }
}

/// The value of each of [`PARAMETERS`].
fn by_name<'t, 'a>(arguments: &'t [ast::Expr<'a>]) -> Bound<[Option<&'t ast::Expr<'a>>; 4]> {
    let mut found = [None; 4];
    for argument in arguments {
        let ExprKind::Named { name, values: [value] } = &argument.kind else {
            return refuse(argument.span, "expected a name and one value, such as `period: 1 day`");
        };
        let Some(position) = PARAMETERS.iter().position(|known| name.is(known)) else {
            return refuse(name.span, "the parameters of a schedule are `iso`, `repetitions`, `date` and `period`");
        };
        ensure(found[position].replace(value).is_none(), name.span, "this parameter is given twice")?;
    }
    Ok(found)
}

/// `[R[n]/][date/]period`, or a date alone.
fn parse_schedule(text: &str) -> Option<Value> {
    let parts: Vec<_> = text.split('/').collect();
    let (repetitions, rest) = match parts[0].strip_prefix('R') {
        Some("") => (Some(ENDLESS), &parts[1..]),
        Some(count) => (Some(count.parse().ok()?), &parts[1..]),
        None => (None, &parts[..]),
    };
    let (date, period) = match rest {
        [period] if period.starts_with('P') => (None, Some(parse_period(period)?)),
        [date] if repetitions.is_none() => (Some(parse_date(date)?), None),
        [date, period] => (Some(parse_date(date)?), Some(parse_period(period)?)),
        _ => return None,
    };
    Some(vec![repetitions.into(), date.into(), period.into()].into())
}

fn parse_date(text: &str) -> Option<i64> {
    Some(iso_instant(text)?.as_millisecond())
}

fn parse_period(text: &str) -> Option<Period> {
    let span: jiff::Span = text.parse().ok().filter(|_| text.starts_with('P'))?;
    let hours = (i64::from(span.get_weeks()) * 7 + i64::from(span.get_days())) * 24 + i64::from(span.get_hours());
    let millis = ((hours * 60 + span.get_minutes()) * 60 + span.get_seconds()) * 1000 + span.get_milliseconds();
    let months = i64::from(span.get_years()) * 12 + i64::from(span.get_months());
    Some(Period { months, millis }).filter(|period| period.is_positive())
}
