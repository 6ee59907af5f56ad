//! Crontabs: what was written, and the sets of instants that it comes to once its expressions have values.

use std::ops::RangeInclusive;

use jiff::tz::{Offset, TimeZone};
use tickweir_vm::Value;

use super::Scalar;

/// Kernels read `other`.
pub struct Cron {
    /// The terms of each field, in the order of [`CRON_FIELDS`]. The last ones may be missing.
    pub fields: Vec<Vec<CronTerm>>,
    pub zone: Option<Scalar>,
    /// Its meaning, if every expression is a constant.
    pub fixed: Option<Crontab>,
}

pub enum CronTerm {
    Any,
    One(Scalar),
    Range(Scalar, Scalar),
    Every(Scalar),
    /// `last`, or `5 last`
    Last(Option<Scalar>),
    NearestWeekday(Scalar),
    LastWeekday,
}

/// Each numeric field's name and values. The time zone is written after the seconds.
pub const CRON_FIELDS: [(&str, RangeInclusive<i64>); 8] = [
    ("minutes", 0..=59),
    ("hours", 0..=23),
    ("days of the month", 1..=31),
    ("months", 1..=12),
    ("days of the week", 0..=6),
    ("seconds", 0..=59),
    ("milliseconds", 0..=999),
    ("microseconds", 0..=999),
];

const SATURDAY: i64 = 6;

/// Each list is ascending.
pub struct Crontab {
    pub months: Vec<i64>,
    pub days: CronDays,
    /// The hours, minutes, seconds and milliseconds.
    pub time: [Vec<i64>; 4],
    pub zone: TimeZone,
}

/// Days of the week count from Sunday, which is zero.
pub enum CronDays {
    /// The days that are in either list.
    Listed {
        of_month: Vec<i64>,
        of_week: Vec<i64>,
    },
    Last,
    /// The month's last such day of the week.
    LastOfWeek(i64),
    /// The Monday to Friday, within the month, that is nearest to this day.
    NearestWeekday(i64),
    LastWeekday,
}

type Evaluate<'a> = &'a dyn Fn(&Scalar) -> Value;

impl Cron {
    pub fn has_milliseconds(&self) -> bool {
        self.fields.len() > 6
    }

    /// What the crontab means when its expressions have these values, or what is wrong with it.
    pub fn resolve(&self, value: Evaluate<'_>) -> Result<Crontab, String> {
        let [minutes, hours, months, seconds, millis] = [0, 1, 3, 5, 6].map(|field| self.allowed(field, value));
        // The clock counts milliseconds, so microseconds are only checked.
        self.allowed(7, value)?;
        let zone = match self.zone.as_ref().map(value).as_ref().and_then(Value::as_str) {
            Some(name) => time_zone(name).ok_or_else(|| format!("unknown time zone `{name}`"))?,
            None => TimeZone::UTC,
        };
        Ok(Crontab { months: months?, days: self.days(value)?, time: [hours?, minutes?, seconds?, millis?], zone })
    }

    fn days(&self, value: Evaluate<'_>) -> Result<CronDays, String> {
        let (special, other_field) = match (&self.fields[2][..], &self.fields[4][..]) {
            ([CronTerm::Last(None)], _) => (CronDays::Last, 4),
            ([CronTerm::LastWeekday], _) => (CronDays::LastWeekday, 4),
            ([CronTerm::NearestWeekday(day)], _) => (CronDays::NearestWeekday(within(2, number(day, value)?)?), 4),
            (_, [CronTerm::LastWeekday]) => (CronDays::LastWeekday, 2),
            (_, [CronTerm::Last(Some(day))]) => (CronDays::LastOfWeek(within(4, number(day, value)?)?), 2),
            (_, [CronTerm::Last(None)]) => (CronDays::Listed { of_month: Vec::new(), of_week: vec![SATURDAY] }, 2),
            ([CronTerm::One(_)], [CronTerm::One(_)]) => {
                return Err("a crontab cannot name both one day of the month and one day of the week".into());
            }
            _ => {
                let (mut of_month, mut of_week) = (self.allowed(2, value)?, self.allowed(4, value)?);
                if is_whole(4, &of_week) {
                    of_week.clear();
                } else if is_whole(2, &of_month) {
                    of_month.clear();
                }
                return Ok(CronDays::Listed { of_month, of_week });
            }
        };
        if !is_whole(other_field, &self.allowed(other_field, value)?) {
            return Err("beside `last`, `weekday` or `lastweekday`, the other field of days must be `*`".into());
        }
        Ok(special)
    }

    /// The values that a field allows. One that is left out allows only zero.
    fn allowed(&self, field: usize, value: Evaluate<'_>) -> Result<Vec<i64>, String> {
        let (name, all) = CRON_FIELDS[field].clone();
        let Some(terms) = self.fields.get(field) else { return Ok(vec![0]) };
        let mut allowed = Vec::new();
        for term in terms {
            let all = all.clone();
            match term {
                CronTerm::Any => allowed.extend(all),
                CronTerm::One(only) if terms.len() == 1 => allowed.push(within(field, number(only, value)?)?),
                CronTerm::One(one) => allowed.extend(Some(number(one, value)?).filter(|one| all.contains(one))),
                CronTerm::Range(low, high) => {
                    let range = number(low, value)?..=number(high, value)?;
                    allowed.extend(all.filter(|each| range.contains(each)));
                }
                CronTerm::Every(step) => match number(step, value)? {
                    step @ 1.. => allowed.extend(all.filter(|each| each % step == 0)),
                    _ => return Err("the `n` of `*/n` must be positive".into()),
                },
                _ => return Err(format!("this use of `last`, `weekday` or `lastweekday` does not fit the {name}")),
            }
        }
        if allowed.is_empty() {
            return Err(format!(
                "this crontab allows none of the {name}, which run from {} to {}",
                all.start(),
                all.end()
            ));
        }
        allowed.sort_unstable();
        allowed.dedup();
        Ok(allowed)
    }
}

fn is_whole(field: usize, allowed: &[i64]) -> bool {
    allowed.len() == CRON_FIELDS[field].1.clone().count()
}

fn number(scalar: &Scalar, value: Evaluate<'_>) -> Result<i64, String> {
    value(scalar).as_f64().map(|number| number as i64).ok_or_else(|| "a field of a crontab is null".into())
}

fn within(field: usize, number: i64) -> Result<i64, String> {
    let (name, all) = &CRON_FIELDS[field];
    let outside = || format!("the {name} run from {} to {}, so {number} is not one of them", all.start(), all.end());
    all.contains(&number).then_some(number).ok_or_else(outside)
}

/// A name from the tz database, one of Java's abbreviations, or an offset such as `GMT-4:00`.
fn time_zone(name: &str) -> Option<TimeZone> {
    const ABBREVIATIONS: [(&str, &str); 12] = [
        ("AET", "Australia/Sydney"),
        ("AST", "America/Anchorage"),
        ("BET", "America/Sao_Paulo"),
        ("CAT", "Africa/Harare"),
        ("CST", "America/Chicago"),
        ("CTT", "Asia/Shanghai"),
        ("EAT", "Africa/Addis_Ababa"),
        ("ECT", "Europe/Paris"),
        ("IST", "Asia/Kolkata"),
        ("JST", "Asia/Tokyo"),
        ("NST", "Pacific/Auckland"),
        ("PST", "America/Los_Angeles"),
    ];
    if let Some((sign, offset)) = name.strip_prefix("GMT").and_then(|rest| rest.split_at_checked(1)) {
        let sign = [("+", 1), ("-", -1)].into_iter().find(|(text, _)| *text == sign)?.1;
        let (hours, minutes) = match offset.split_once(':') {
            Some(parts) => parts,
            None if offset.len() <= 2 => (offset, "0"),
            None => offset.split_at_checked(offset.len() - 2)?,
        };
        let minutes = i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
        return Offset::from_seconds(sign * minutes * 60).ok().map(TimeZone::fixed);
    }
    match name {
        "GMT" | "UTC" => Some(TimeZone::UTC),
        _ => TimeZone::get(ABBREVIATIONS.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long)).ok(),
    }
}
