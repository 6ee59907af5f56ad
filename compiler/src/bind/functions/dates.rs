//! Date-time methods, on longs, dates, and events that have a timestamp.

use tickweir_vm::Type;
use tickweir_vm::intrinsics::calendar::{self, Field, Rounding};
use tickweir_vm::intrinsics::date_format;

use super::cast::cast_to;
use super::expect_arguments;
use super::intervals::Interval;
use super::matching::call_with_pattern;
use crate::Span;
use crate::bind::chain::Resolved;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, Call, ExprKind, Link};

const DEFAULT_PATTERN: &str = "M/d/yy, h:mm a";

impl<'a> Binder<'a> {
    pub(super) fn date_method(
        &mut self,
        scope: &Scope,
        owner: &Expr,
        call: &Call<'a>,
        rest: &[Link<'a>],
    ) -> Bound<Resolved> {
        // On an event, `get` reads a property.
        let reads_property = owner.ty.row().is_some() && call.name.text == "get";
        let Some(original) = Interval::of(owner).filter(|_| !reads_property) else { return Ok(None) };
        // A run of changes is taken at once, since an event keeps its duration through them.
        let (mut start, mut used) = (original.start.clone(), 0);
        let later_calls = rest.iter().map_while(|link| if let Link::Call(call) = link { Some(call) } else { None });
        for call in std::iter::once(call).chain(later_calls) {
            if let Some(changed) = self.change_date(scope, &start, call)? {
                (start, used) = (changed, used + 1);
                continue;
            }
            let interval = if used == 0 { original } else { original.moved_to(&start) };
            let result = match self.interval_test(scope, &interval, call)? {
                None => self.read_date(scope, &start, call)?,
                test => test,
            };
            if let Some(result) = result {
                return Ok(Some((result, used + 1)));
            }
            break;
        }
        Ok((used > 0).then_some((start, used)))
    }

    fn change_date(&mut self, scope: &Scope, instant: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let count = match &*name {
            "plus" | "minus" | "withmax" | "withmin" | "roundceiling" | "roundfloor" | "roundhalf" => 1,
            "set" => 2,
            "withdate" => 3,
            "withtime" => 4,
            _ => return Ok(None),
        };
        expect_arguments(call, count..=count)?;
        let first = &call.arguments[0];
        let (function, numbers) = match &*name {
            "plus" | "minus" => {
                let shift = calendar::shift(if name == "plus" { 1 } else { -1 });
                let amount = self.period_or_millis(scope, first)?;
                return Ok(Some(Expr::call_with_nulls(shift, vec![instant.clone(), amount], instant.ty.clone())));
            }
            "set" => (calendar::set(vec![self.field(scope, first)?]), &call.arguments[1..]),
            "withdate" => (calendar::set_date(), call.arguments),
            "withtime" => {
                (calendar::set(vec![Field::Hour, Field::Minute, Field::Second, Field::Millisecond]), call.arguments)
            }
            "withmax" | "withmin" => (calendar::set_extreme(self.field(scope, first)?, name == "withmax"), &[][..]),
            _ => {
                let field = self.field(scope, first)?;
                ensure(field != Field::Week, first.span, "a date cannot be rounded to a week")?;
                let rounding = match &*name {
                    "roundfloor" => Rounding::Floor,
                    "roundhalf" => Rounding::Half,
                    _ => Rounding::Ceiling,
                };
                (calendar::round(field, rounding), &[][..])
            }
        };
        let numbers = numbers.iter().map(|number| self.integer(scope, number));
        let operands = std::iter::once(Ok(instant.clone())).chain(numbers).collect::<Bound<_>>()?;
        Ok(Some(Expr::call_with_nulls(function, operands, instant.ty.clone())))
    }

    fn read_date(&mut self, scope: &Scope, instant: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let get = |field| Expr::call(calendar::get(field), vec![instant.clone()], Type::Int);
        let value = match &*call.name.text.to_lowercase() {
            "get" => {
                expect_arguments(call, 1..=1)?;
                return Ok(Some(get(self.field(scope, &call.arguments[0])?)));
            }
            "format" => {
                expect_arguments(call, 0..=1)?;
                let pattern = match call.arguments {
                    [pattern] => self.date_pattern(scope, pattern)?,
                    _ => Expr::constant(DEFAULT_PATTERN, Type::String),
                };
                let operands = vec![instant.clone(), pattern];
                return call_with_pattern(date_format::format(), operands, Type::String, call.span).map(Some);
            }
            "todate" | "tocalendar" => instant.retyped(Type::Date),
            "tomillisec" => instant.retyped(Type::Long),
            "gettime" | "gettimeinmillis" if instant.ty == Type::Date => instant.retyped(Type::Long),
            "getmillisofsecond" => get(Field::Millisecond),
            "getsecondofminute" => get(Field::Second),
            "getminuteofhour" => get(Field::Minute),
            "gethourofday" => get(Field::Hour),
            "getdayofweek" => get(Field::DayOfWeek),
            "getdayofmonth" => get(Field::Day),
            "getdayofyear" => get(Field::DayOfYear),
            "getweekyear" => get(Field::Week),
            "getmonthofyear" => get(Field::Month),
            "getyear" => get(Field::Year),
            "getera" => get(Field::Era),
            _ => return Ok(None),
        };
        expect_arguments(call, 0..=0)?;
        Ok(Some(value))
    }

    /// Here a plain number counts milliseconds, not seconds.
    pub(super) fn period_or_millis(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        if matches!(tree.kind, ExprKind::Period(_)) {
            return self.period(scope, tree);
        }
        let millis = self.expr(scope, tree)?;
        ensure(millis.ty.is_numeric(), tree.span, "expected a time period, or a number of milliseconds")?;
        Ok(cast_to(millis, Type::Long))
    }

    fn field(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Field> {
        let name = self.typed(scope, tree, &Type::String)?;
        let name = self.constant(&name, tree.span, "the name of a field")?.to_string().trim().to_lowercase();
        Ok(match name.strip_suffix('s').unwrap_or(&name) {
            "msec" | "millisecond" => Field::Millisecond,
            "sec" | "second" => Field::Second,
            "min" | "minute" => Field::Minute,
            "hour" => Field::Hour,
            "day" => Field::Day,
            "week" => Field::Week,
            "month" => Field::Month,
            "year" => Field::Year,
            _ => {
                return refuse(tree.span, "expected 'msec', 'sec', 'minute', 'hour', 'day', 'week', 'month' or 'year'");
            }
        })
    }

    /// A string, by itself or in `new SimpleDateFormat(…)`.
    fn date_pattern(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let pattern = match tree.kind {
            ExprKind::NewObject { ty, arguments: [pattern] }
                if ty.name.text.trim_start_matches("java.text.") == "SimpleDateFormat" =>
            {
                pattern
            }
            _ => tree,
        };
        self.typed(scope, pattern, &Type::String)
    }

    /// `cast(text, ty, dateformat: pattern)`.
    pub(super) fn parse_date(
        &mut self,
        scope: &Scope,
        text: Expr,
        ty: Type,
        pattern: &ast::Expr<'a>,
        span: Span,
    ) -> Bound<Expr> {
        let fits = text.ty == Type::String && matches!(ty, Type::Long | Type::Date);
        ensure(fits, span, "`dateformat` is for casting a string to a long or a date")?;
        let pattern = self.date_pattern(scope, pattern)?;
        if pattern
            .as_constant()
            .and_then(|name| name.as_str())
            .is_some_and(|name| name.trim().eq_ignore_ascii_case("iso"))
        {
            return Ok(Expr::call(date_format::parse_iso(), vec![text], ty));
        }
        call_with_pattern(date_format::parse(), vec![text, pattern], ty, span)
    }
}
