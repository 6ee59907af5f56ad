//! Times as files write them: ISO 8601, or a count of some unit since 1970.

use std::str::FromStr;

use tickweir::Decimal;
use tickweir_vm::intrinsics::date_format::iso_instant;

const NANOS_PER_MILLI: i64 = 1_000_000;

/// An instant. The engine's clock takes the milliseconds; the remainder orders the events of several inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub millis: i64,
    nanos: i64,
}

impl Time {
    /// An ISO 8601 date or time. One without an offset is in UTC.
    pub fn from_iso(text: &str) -> Option<Self> {
        // The library would also take digits with no dashes, which here are a number.
        text.get(4..5).filter(|separator| *separator == "-")?;
        Self::from_nanos(iso_instant(text.trim_end_matches(" UTC"))?.as_nanosecond())
    }

    fn from_nanos(nanos: i128) -> Option<Self> {
        let per_milli = NANOS_PER_MILLI.into();
        Some(Self { millis: nanos.div_euclid(per_milli).try_into().ok()?, nanos: nanos.rem_euclid(per_milli) as i64 })
    }
}

/// What the numbers in a time column count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Seconds = 1_000_000_000,
    Millis = 1_000_000,
    Micros = 1_000,
    Nanos = 1,
}

impl FromStr for Unit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "s" => Ok(Unit::Seconds),
            "ms" => Ok(Unit::Millis),
            "us" | "µs" => Ok(Unit::Micros),
            "ns" => Ok(Unit::Nanos),
            _ => Err("the units are s, ms, us and ns"),
        }
    }
}

impl Unit {
    /// The one unit in which `count` falls between 1973 and 2286, if there is one.
    fn plausible_for(count: f64) -> Option<Unit> {
        let units = [Unit::Seconds, Unit::Millis, Unit::Micros, Unit::Nanos];
        units.into_iter().find(|unit| (1e17..1e19).contains(&(count * *unit as i64 as f64)))
    }
}

/// Reads a time column. Unless the unit is given, the first number settles it.
pub(crate) struct TimeParser {
    unit: Option<Unit>,
    /// The first number was too small to be a date, and was taken for milliseconds.
    pub assumed_millis: bool,
}

impl TimeParser {
    pub fn new(unit: Option<Unit>) -> Self {
        Self { unit, assumed_millis: false }
    }

    pub fn parse(&mut self, text: &str) -> Result<Time, &'static str> {
        let nanos = if let Ok(count) = text.parse::<i64>() {
            match self.unit_of(count as f64)? {
                Unit::Millis => return Ok(Time { millis: count, nanos: 0 }),
                unit => Some(i128::from(count) * unit as i128),
            }
        } else if let (Ok(rough), Some(count)) = (text.parse(), crate::input::decimal(text)) {
            count.checked_mul(Decimal::from(self.unit_of(rough)? as i64)).map(|nanos| nanos.floor().mantissa())
        } else {
            return Time::from_iso(text)
                .ok_or("is neither an ISO 8601 time, such as 2024-03-01T09:30:00Z, nor a number");
        };
        nanos.and_then(Time::from_nanos).ok_or("is too far from 1970")
    }

    fn unit_of(&mut self, count: f64) -> Result<Unit, &'static str> {
        if self.unit.is_none() {
            self.assumed_millis = count.fract() == 0.0 && count.abs() < 1e8;
            self.unit = if self.assumed_millis { Some(Unit::Millis) } else { Unit::plausible_for(count) };
        }
        self.unit.ok_or("is no likely count of s, ms, us or ns since 1970; give its unit with --time-unit")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(text: &str) -> Result<i64, &'static str> {
        TimeParser::new(None).parse(text).map(|time| time.millis)
    }

    #[test]
    fn every_spelling_of_one_instant_agrees() {
        let spellings = [
            "2023-11-14T22:13:20.25Z",
            "2023-11-14 22:13:20.250",
            "2023-11-15T00:13:20.250999+02:00",
            "1700000000.25",
            "1700000000250",
            "1.70000000025E12",
            "1700000000250000",
            "1700000000250000999",
        ];
        for spelling in spellings {
            assert_eq!(millis(spelling), Ok(1_700_000_000_250), "{spelling}");
        }
    }

    #[test]
    fn doubtful_times_are_refused() {
        for text in ["01/02/2024", "20230905160001", "45174.66", "09:30:00", "NaN", ""] {
            assert!(millis(text).is_err(), "{text}");
        }
    }
}
