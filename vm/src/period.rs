//! Lengths of time, which may include calendar months.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::{Value, View};

/// Months are added first, in UTC, then the milliseconds. Results saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    pub months: i64,
    pub millis: i64,
}

impl Period {
    /// The inverse of `Value::from`.
    pub fn from_value(value: &Value) -> Option<Period> {
        match value.view() {
            View::Int(millis) => Some(Period { months: 0, millis }),
            View::List([months, millis]) => Some(Period { months: months.as_i64()?, millis: millis.as_i64()? }),
            _ => None,
        }
    }

    pub fn is_positive(self) -> bool {
        self.after(0) > 0
    }

    #[inline]
    pub fn after(self, instant: i64) -> i64 {
        if self.months == 0 { instant } else { add_months(instant, self.months) }.saturating_add(self.millis)
    }

    #[inline]
    pub fn before(self, instant: i64) -> i64 {
        self.times(-1).after(instant)
    }

    #[inline]
    pub fn times(self, factor: i64) -> Period {
        Period { months: self.months.saturating_mul(factor), millis: self.millis.saturating_mul(factor) }
    }

    /// The first instant later than `now` that is a whole number of periods from `reference`, before or after it.
    pub fn next_boundary(self, reference: i64, now: i64) -> i64 {
        const MEAN_MONTH_MILLIS: i128 = 2_629_746_000;
        let length = (i128::from(self.months) * MEAN_MONTH_MILLIS + i128::from(self.millis)).max(1);
        let estimate = (i128::from(now) - i128::from(reference)).div_euclid(length) as i64;
        let nearby = (-1..=2).map(|step| self.times(estimate.saturating_add(step)).after(reference));
        nearby.into_iter().find(|boundary| *boundary > now).unwrap_or(i64::MAX)
    }
}

fn add_months(instant: i64, months: i64) -> i64 {
    let moved = || {
        Timestamp::from_millisecond(instant)?
            .to_zoned_datetime(TimeZone::UTC)
            .checked_add(Span::new().try_months(months)?)
    };
    moved().map_or(if months > 0 { i64::MAX } else { i64::MIN }, |time| time.timestamp().as_millisecond())
}

/// A `long` of milliseconds, or with months, a list of the two parts.
impl From<Period> for Value {
    fn from(period: Period) -> Self {
        if period.months == 0 { period.millis.into() } else { vec![period.months.into(), period.millis.into()].into() }
    }
}
