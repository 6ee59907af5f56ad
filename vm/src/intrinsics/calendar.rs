//! The fields of an instant, in UTC. Months count from 0, and weeks begin on Sunday, as in Java's `Calendar`.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::{Fault, Function, Period, Value};

pub(super) const MINUTE: i64 = 60_000;
pub(super) const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    DayOfWeek,
    DayOfYear,
    Week,
    Month,
    Year,
    Era,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Floor,
    Half,
    /// Always the next boundary, even from a boundary, as in Esper.
    Ceiling,
}

impl Field {
    /// The length of one step of a field that is smaller than a month.
    fn millis(self) -> i64 {
        match self {
            Field::Millisecond => 1,
            Field::Second => 1000,
            Field::Minute => MINUTE,
            Field::Hour => HOUR,
            Field::Week => WEEK,
            _ => DAY,
        }
    }

    pub(super) fn of(self, instant: i64) -> Result<i64, Fault> {
        let within = |cycle: i64| instant.rem_euclid(cycle) / self.millis();
        Ok(match self {
            Field::Millisecond => within(1000),
            Field::Second => within(MINUTE),
            Field::Minute => within(HOUR),
            Field::Hour => within(DAY),
            Field::Day => date(instant)?.day().into(),
            Field::DayOfWeek => days_since_sunday(instant) + 1,
            Field::DayOfYear => date(instant)?.day_of_year().into(),
            // The first week is the one that has the first of January in it.
            Field::Week => (Field::DayOfYear.of(saturday_of(instant))? - 1) / 7 + 1,
            Field::Month => i64::from(date(instant)?.month()) - 1,
            Field::Year => date(instant)?.year().into(),
            Field::Era => (date(instant)?.year() > 0).into(),
        })
    }

    /// A value out of the field's range carries into the larger fields.
    fn set(self, instant: i64, value: i64) -> Result<i64, Fault> {
        match self {
            Field::Year => with_date(instant, [Some(value), None, None]),
            Field::Month => with_date(instant, [None, Some(value), None]),
            Field::Week => {
                let new_year = with_date(instant, [None, Some(0), Some(1)])?;
                let first_week = new_year + (days_since_sunday(instant) - days_since_sunday(new_year)) * DAY;
                moved(first_week, value.saturating_sub(1), WEEK)
            }
            _ => moved(instant, value.saturating_sub(self.of(instant)?), self.millis()),
        }
    }

    /// The least and the greatest value that the field has around this instant.
    fn range(self, instant: i64) -> Result<(i64, i64), Fault> {
        Ok(match self {
            Field::Millisecond => (0, 999),
            Field::Second | Field::Minute => (0, 59),
            Field::Hour => (0, 23),
            Field::Day => (1, date(instant)?.days_in_month().into()),
            Field::Week => (1, Field::Week.of(with_date(instant, [None, Some(11), Some(25)])?)?),
            Field::Month => (0, 11),
            _ => (1, 9998),
        })
    }

    fn round(self, instant: i64, rounding: Rounding) -> Result<i64, Fault> {
        let (floor, smaller) = match self {
            Field::Millisecond => return Ok(instant),
            Field::Year => (with_date(Field::Day.floor(instant), [None, Some(0), Some(1)])?, Field::Month),
            Field::Month => (Field::Day.set(Field::Day.floor(instant), 1)?, Field::Day),
            Field::Second => (self.floor(instant), Field::Millisecond),
            Field::Minute => (self.floor(instant), Field::Second),
            Field::Hour => (self.floor(instant), Field::Minute),
            _ => (self.floor(instant), Field::Hour),
        };
        let (least, greatest) = smaller.range(instant)?;
        let is_late = smaller.of(instant)? - least > (greatest - least) / 2;
        if rounding == Rounding::Ceiling || (rounding == Rounding::Half && is_late) {
            self.set(floor, self.of(floor)? + 1)
        } else {
            Ok(floor)
        }
    }

    fn floor(self, instant: i64) -> i64 {
        instant.saturating_sub(instant.rem_euclid(self.millis()))
    }
}

fn out_of_range() -> Fault {
    Fault::new("a date is outside the years -9999 to 9999")
}

fn date(instant: i64) -> Result<Date, Fault> {
    Ok(Timestamp::from_millisecond(instant).map_err(|_| out_of_range())?.to_zoned_datetime(TimeZone::UTC).date())
}

/// The epoch was a Thursday.
fn days_since_sunday(instant: i64) -> i64 {
    (instant.div_euclid(DAY) + 4).rem_euclid(7)
}

pub(super) fn saturday_of(instant: i64) -> i64 {
    instant.saturating_add((6 - days_since_sunday(instant)) * DAY)
}

fn moved(instant: i64, steps: i64, step: i64) -> Result<i64, Fault> {
    steps.checked_mul(step).and_then(|distance| instant.checked_add(distance)).ok_or_else(Fault::overflow)
}

/// A period saturates, which suits a deadline but not a result.
fn later(instant: i64, period: Period) -> Result<i64, Fault> {
    let in_month = Period { millis: 0, ..period }.after(instant);
    if period.months != 0 && [i64::MIN, i64::MAX].contains(&in_month) {
        return Err(out_of_range());
    }
    moved(in_month, period.millis, 1)
}

/// The same time of day with another year, month and day; `None` leaves a field as it is.
pub(super) fn with_date(instant: i64, [year, month, day]: [Option<i64>; 3]) -> Result<i64, Fault> {
    let or_current = |value: Option<i64>, field: Field| value.map_or_else(|| field.of(instant), Ok);
    let years = or_current(year, Field::Year)?.saturating_sub(1970);
    let months = years.saturating_mul(12).saturating_add(or_current(month, Field::Month)?);
    let first = later(instant.rem_euclid(DAY), Period { months, millis: 0 })?;
    moved(first, or_current(day, Field::Day)?.saturating_sub(1), DAY)
}

/// A function from an instant, and any further arguments, to an instant.
fn on_instant(name: &str, body: impl Fn(i64, &[Value]) -> Result<i64, Fault> + 'static) -> Function {
    Function::new(name, move |operands| Ok(operands[0].as_i64().map(|at| body(at, &operands[1..])).transpose()?.into()))
}

pub fn get(field: Field) -> Function {
    Function::new("get", move |operands| Ok(Value::int(field.of(operands[0].as_i64().unwrap_or_default())?)))
}

/// Takes a value for each field. A null leaves its field as it is.
pub fn set(fields: Vec<Field>) -> Function {
    on_instant("set", move |instant, values| {
        let mut changes = fields.iter().zip(values).filter_map(|(field, value)| Some((field, value.as_i64()?)));
        changes.try_fold(instant, |changed, (field, value)| match field {
            Field::Year | Field::Month | Field::Week => field.set(changed, value),
            // From the original, so that a carry out of one field is not undone by the next.
            _ => moved(changed, value.saturating_sub(field.of(instant)?), field.millis()),
        })
    })
}

pub fn set_date() -> Function {
    on_instant("set_date", |instant, values| with_date(instant, [0, 1, 2].map(|position| values[position].as_i64())))
}

pub fn set_extreme(field: Field, greatest: bool) -> Function {
    on_instant("set_extreme", move |instant, _| {
        let range = field.range(instant)?;
        field.set(instant, if greatest { range.1 } else { range.0 })
    })
}

pub fn round(field: Field, rounding: Rounding) -> Function {
    on_instant("round", move |instant, _| field.round(instant, rounding))
}

/// Takes a [`Period`], which is added `times` times. A null adds nothing.
pub fn shift(times: i64) -> Function {
    on_instant("shift", move |instant, period| {
        later(instant, Period::from_value(&period[0]).unwrap_or_default().times(times))
    })
}
