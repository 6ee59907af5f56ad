//! When a crontab is next due.

use jiff::Timestamp;
use jiff::civil::{Date, Weekday};
use tickweir_compiler::plan::{Cron, CronDays, Crontab};
use tickweir_vm::{Fault, Value};

use crate::instance::Cx;

/// The 29th of February can be eight years away.
const DAYS_SEARCHED_MAX: usize = 9 * 366;

/// The first instant later than `now`. A crontab whose fields are wrong is reported, and is never due.
pub(crate) fn next_after(cx: Cx<'_>, cron: &Cron, other: &[Value], now: i64) -> Option<i64> {
    // As in Esper, a crontab that does not name its milliseconds keeps those of `now`.
    let kept = if cron.has_milliseconds() { 0 } else { now.rem_euclid(1000) };
    let next = |crontab: &Crontab| Some(search(crontab, now.checked_sub(kept)?)? + kept);
    if let Some(crontab) = &cron.fixed {
        return next(crontab);
    }
    let crontab = cron.resolve(&|scalar| cx.scalar(scalar, other));
    next(&crontab.map_err(|message| cx.fail(Fault::new(message))).ok()?)
}

/// Goes by the clock on the wall. A time that it skips or shows twice is due at the later of its two readings.
fn search(crontab: &Crontab, now: i64) -> Option<i64> {
    let start = crontab.zone.to_datetime(Timestamp::from_millisecond(now.checked_add(1)?).ok()?);
    let start_time = [start.hour().into(), start.minute().into(), start.second().into(), start.millisecond().into()];
    let dates = std::iter::successors(Some(start.date()), |date| date.tomorrow().ok()).take(DAYS_SEARCHED_MAX);
    let due = dates.filter(|date| is_due_on(crontab, *date)).find_map(|date| {
        let mut time = if date == start.date() { start_time } else { [0; 4] };
        round_up(&mut time, &crontab.time)?;
        let [hour, minute, second, millisecond] = time;
        Some(date.at(hour as i8, minute as i8, second as i8, millisecond as i32 * 1_000_000))
    })?;
    crontab.zone.to_ambiguous_timestamp(due).later().ok().map(Timestamp::as_millisecond)
}

/// Raises `time`, whose units are largest first, to the first that is allowed.
fn round_up(time: &mut [i64], allowed: &[Vec<i64>]) -> Option<()> {
    let ([unit, smaller @ ..], [choices, smaller_choices @ ..]) = (time, allowed) else { return Some(()) };
    if choices.binary_search(unit).is_ok() && round_up(smaller, smaller_choices).is_some() {
        return Some(());
    }
    *unit = *choices.get(choices.partition_point(|choice| choice <= unit))?;
    smaller.fill(0);
    round_up(smaller, smaller_choices)
}

fn is_due_on(crontab: &Crontab, date: Date) -> bool {
    let (day, last) = (i64::from(date.day()), i64::from(date.days_in_month()));
    let day_of_week = i64::from(date.weekday().to_sunday_zero_offset());
    let is_weekday_nearest = |wanted: i64| match date.weekday() {
        Weekday::Saturday | Weekday::Sunday => false,
        Weekday::Monday => day == wanted || day == wanted + 1 || (wanted, day) == (1, 3),
        Weekday::Friday => day == wanted || day == wanted - 1 || (wanted, day) == (last, last - 2),
        _ => day == wanted,
    };
    crontab.months.contains(&date.month().into())
        && match &crontab.days {
            CronDays::Listed { of_month, of_week } => of_month.contains(&day) || of_week.contains(&day_of_week),
            CronDays::Last => day == last,
            CronDays::LastOfWeek(wanted) => day_of_week == *wanted && day + 7 > last,
            CronDays::NearestWeekday(wanted) => is_weekday_nearest(last.min(*wanted)),
            CronDays::LastWeekday => is_weekday_nearest(last),
        }
}
