//! Windows and the other views. Each turns deltas into deltas, and says when it next needs the clock.

mod batch;
mod chain;
mod combined;
mod derived;
mod expression;
mod first;
mod grouped;
mod prior;
mod queue;
mod ranking;
mod sliding;
mod sorted;
mod totals;
mod unique;
mod user;

use tickweir_compiler::plan::{Previous, Scalar, View};
use tickweir_vm::{Fault, Kernel, Period, Row, Value};

use self::batch::{ExtTimedBatch, LengthBatch, Schedule, TimeBatch};
use self::chain::Chain;
use self::combined::{Intersection, Union};
use self::derived::Derived;
use self::expression::{ExprBatch, ExprWindow};
use self::first::First;
use self::grouped::Grouped;
pub(crate) use self::prior::Prior;
use self::sliding::{ExtTimed, Length, Time};
use self::sorted::{Sorted, TimeOrder};
use self::unique::Unique;
pub use self::user::UserWindow;
pub(crate) use self::user::UserWindows;
use crate::input::Updates;
use crate::instance::Cx;

pub(crate) trait Window {
    /// `leaving` holds rows that something before this window has dropped, such as a delete from a named window.
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates);

    fn deadline(&self) -> Option<i64> {
        None
    }

    /// Called for as long as the deadline is not later than the clock, so it must move the deadline on.
    fn expire(&mut self, _cx: Cx<'_>, _out: &mut Updates) {}

    /// One of [`View::variables`] has changed.
    fn reconsider(&mut self, _cx: Cx<'_>) {}

    /// What it holds. `upstream` gives the same of what feeds it.
    fn rows(&self, cx: Cx<'_>, upstream: &dyn Fn() -> Vec<Row>) -> Vec<Row>;

    /// Answers `prev` or one of its kin for `row`, which has just entered. An outer join may have no such row.
    fn previous(&self, _cx: Cx<'_>, _row: Option<&Row>, _kind: Previous, _index: usize) -> Value {
        Value::NULL
    }

    /// Whether a new window would do just as well, so that `#groupwin` may free this one.
    fn is_blank(&self) -> bool {
        false
    }
}

/// `group` is the key of the `#groupwin` group that the window is for, if any.
pub(crate) fn build(cx: Cx<'_>, view: &View, group: &[Value]) -> Box<dyn Window> {
    try_build(cx, view, group).unwrap_or_else(|fault| {
        cx.fail(fault);
        // Without sound parameters, it lets nothing in.
        Box::new(First::of_length(0))
    })
}

fn try_build(cx: Cx<'_>, view: &View, group: &[Value]) -> Result<Box<dyn Window>, Fault> {
    let instant = |scalar: &Option<Scalar>| scalar.as_ref().and_then(|scalar| cx.scalar(scalar, &[]).as_i64());
    Ok(match view {
        View::KeepAll => Box::new(Length::new(usize::MAX)),
        View::Length(length) => Box::new(Length::new(size(cx, length)?)),
        View::LastEvent => Box::new(Length::new(1)),
        View::Time(period) => Box::new(Time::sliding(span(cx, period)?)),
        View::TimeAccum(period) => Box::new(Time::accumulating(span(cx, period)?)),
        View::ExtTimed { timestamp, period } => Box::new(ExtTimed::new(timestamp, span(cx, period)?)),
        View::FirstLength(length) => Box::new(First::of_length(size(cx, length)?)),
        View::FirstTime(period) => Box::new(First::until(span(cx, period)?.after(cx.now()))),
        View::Unique(key) => Box::new(Unique::keeping_last(key)),
        View::FirstUnique(key) => Box::new(Unique::keeping_first(key)),
        View::LengthBatch(length) => Box::new(LengthBatch::new(size(cx, length)?)),
        View::TimeBatch { period, reference, force_update, start_eager } => {
            let schedule = Schedule::Aligned { reference: instant(reference) };
            Box::new(TimeBatch::new(cx, span(cx, period)?, schedule, *force_update, *start_eager))
        }
        View::TimeLengthBatch { period, length, force_update, start_eager } => {
            let schedule = Schedule::OrWhenFull { length: size(cx, length)? };
            Box::new(TimeBatch::new(cx, span(cx, period)?, schedule, *force_update, *start_eager))
        }
        View::ExtTimedBatch { timestamp, period, reference } => {
            Box::new(ExtTimedBatch::new(timestamp, span(cx, period)?, instant(reference)))
        }
        View::TimeOrder { timestamp, period } => {
            let period = period.as_ref().map(|period| span(cx, period)).transpose()?;
            Box::new(TimeOrder::new(timestamp, period.unwrap_or_default()))
        }
        View::Sort(plan) => Box::new(Sorted::new(plan, size(cx, &plan.length)?)),
        View::Expr(expiry) => Box::new(ExprWindow::new(expiry)),
        View::ExprBatch { expiry, includes_trigger } => {
            Box::new(ExprBatch::new(expiry, cx.scalar(includes_trigger, &[]).as_bool() != Some(false)))
        }
        View::User { name, arguments } => cx.core.user_windows.build(cx, name, arguments)?,
        View::Intersection(views) => Box::new(Intersection::new(cx, views)),
        View::Union(views) => Box::new(Union::new(cx, views)),
        View::Grouped(plan) => Box::new(Grouped::new(plan)),
        View::Derived(plan) => Box::new(Derived::new(cx, plan, group)),
        View::Recognize(plan) => Box::new(crate::recognize::Recognizer::new(cx, plan)),
        View::Chain(views) => {
            let stages = views.iter().map(|view| build(cx, view, group));
            stages.reduce(|first, second| Box::new(Chain::new(first, second))).expect("a chain has views")
        }
    })
}

fn size(cx: Cx<'_>, scalar: &Scalar) -> Result<usize, Fault> {
    let value = cx.scalar(scalar, &[]);
    let size = value.as_i64().and_then(|size| usize::try_from(size).ok()).filter(|size| *size > 0);
    size.ok_or_else(|| Fault::new(format!("a window's size is at least 1, but this one's is {value}")))
}

fn span(cx: Cx<'_>, scalar: &Scalar) -> Result<Period, Fault> {
    let period = Period::from_value(&cx.scalar(scalar, &[])).filter(|period| period.is_positive());
    period.ok_or_else(|| Fault::new("a window's period is null, or less than 1 millisecond"))
}

/// The time that a row carries. A row without one is reported, and stays out of the window.
#[inline]
fn timestamp_of(cx: Cx<'_>, timestamp: &Kernel, row: &Row) -> Option<i64> {
    cx.evaluate(timestamp, Some(row), &[]).as_i64().or_else(|| {
        cx.fail(Fault::new("a row has no timestamp for its window"));
        None
    })
}

/// Answers `prev` and its kin from a window's `count` rows, in the order in which `prev` counts them.
fn position<'r>(
    mut rows: impl DoubleEndedIterator<Item = &'r Row>,
    count: usize,
    kind: Previous,
    index: usize,
) -> Value {
    match kind {
        Previous::FromNewest => rows.nth(index).cloned().into(),
        Previous::FromOldest => rows.nth_back(index).cloned().into(),
        Previous::All if count == 0 => Value::NULL,
        Previous::All => rows.cloned().map(Value::from).collect(),
        Previous::Count => (count as i64).into(),
    }
}

fn is_due(window: &dyn Window, cx: Cx<'_>) -> bool {
    window.deadline().is_some_and(|deadline| deadline <= cx.now())
}
