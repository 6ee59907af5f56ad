//! What each view is called.

use crate::Diagnostic;
use crate::bind::{Binder, Bound, refuse};
use crate::syntax::ast;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ViewKind {
    KeepAll,
    Length,
    Time,
    LastEvent,
    TimeAccum,
    ExtTimed,
    FirstEvent,
    FirstLength,
    FirstTime,
    Unique,
    FirstUnique,
    LengthBatch,
    TimeBatch,
    TimeLengthBatch,
    ExtTimedBatch,
    TimeOrder,
    TimeToLive,
    Sort,
    Rank,
    Expr,
    ExprBatch,
    User,
    Group,
    Merge,
    Derived(Statistic),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Size,
    Univariate,
    WeightedAverage,
    Regression,
    Correlation,
}

/// Each view's namespace, name, kind and parameters.
const BUILT_IN: [(&str, &str, ViewKind, &str); 28] = [
    ("win", "keepall", ViewKind::KeepAll, ""),
    ("win", "length", ViewKind::Length, "size"),
    ("win", "time", ViewKind::Time, "period"),
    ("std", "lastevent", ViewKind::LastEvent, ""),
    ("win", "time_accum", ViewKind::TimeAccum, "period"),
    ("win", "ext_timed", ViewKind::ExtTimed, "timestamp, period"),
    ("std", "firstevent", ViewKind::FirstEvent, ""),
    ("win", "firstlength", ViewKind::FirstLength, "size"),
    ("win", "firsttime", ViewKind::FirstTime, "period"),
    ("std", "unique", ViewKind::Unique, "key, …"),
    ("std", "firstunique", ViewKind::FirstUnique, "key, …"),
    ("win", "length_batch", ViewKind::LengthBatch, "size"),
    ("win", "time_batch", ViewKind::TimeBatch, "period [, reference] [, 'options']"),
    ("win", "time_length_batch", ViewKind::TimeLengthBatch, "period, size [, 'options']"),
    ("win", "ext_timed_batch", ViewKind::ExtTimedBatch, "timestamp, period [, reference]"),
    ("ext", "time_order", ViewKind::TimeOrder, "timestamp, period"),
    ("ext", "timetolive", ViewKind::TimeToLive, "timestamp"),
    ("ext", "sort", ViewKind::Sort, "size, sort key, …"),
    ("ext", "rank", ViewKind::Rank, "key, …, size, sort key, …"),
    ("win", "expr", ViewKind::Expr, "condition"),
    ("win", "expr_batch", ViewKind::ExprBatch, "condition [, include trigger]"),
    ("std", "groupwin", ViewKind::Group, "key, …"),
    ("std", "merge", ViewKind::Merge, "key, …"),
    ("std", "size", ViewKind::Derived(Statistic::Size), "[property, …]"),
    ("stat", "uni", ViewKind::Derived(Statistic::Univariate), "number [, property, …]"),
    ("stat", "weighted_avg", ViewKind::Derived(Statistic::WeightedAverage), "number, weight [, property, …]"),
    ("stat", "linest", ViewKind::Derived(Statistic::Regression), "x, y [, property, …]"),
    ("stat", "correl", ViewKind::Derived(Statistic::Correlation), "x, y [, property, …]"),
];

impl ViewKind {
    pub fn is_window(self) -> bool {
        !matches!(self, ViewKind::Group | ViewKind::Merge | ViewKind::Derived(_))
    }

    /// Whether, after a derived view, it collects that view's rows instead of dropping each for the next.
    pub fn keeps_replaced_rows(self) -> bool {
        use ViewKind::*;
        matches!(self, Length | Time | TimeAccum | ExtTimed | LengthBatch | TimeBatch)
    }
}

pub(super) fn built_in(view: &ast::View<'_>) -> Option<ViewKind> {
    let in_namespace = |namespace: &str| view.namespace.is_none_or(|written| written.text == namespace);
    BUILT_IN
        .iter()
        .find(|(namespace, name, ..)| *name == view.name.text && in_namespace(namespace))
        .map(|entry| entry.2)
}

/// Says how a built-in view's parameters are written.
pub(super) fn misused<T>(view: &ast::View<'_>) -> Bound<T> {
    let parameters = BUILT_IN.iter().find(|(_, name, ..)| *name == view.name.text).map_or("", |entry| entry.3);
    refuse(view.span, format!("this view is written `#{}({parameters})`", view.name.text))
}

impl Binder<'_> {
    /// The program's own windows win over the built-in ones, and take any namespace.
    pub(super) fn view_kind(&self, view: &ast::View<'_>) -> Bound<ViewKind> {
        let (typed, users) = (view.name.text, &self.compiler.extensions.windows);
        if let Some(kind) = users.contains_key(&typed.to_lowercase()).then_some(ViewKind::User).or(built_in(view)) {
            return Ok(kind);
        }
        if let Some((namespace, ..)) = BUILT_IN.iter().find(|(_, name, ..)| *name == typed) {
            return refuse(view.span, format!("the view `{typed}` is in the namespace `{namespace}`"));
        }
        let known = BUILT_IN.iter().map(|(_, name, ..)| *name).chain(users.keys().map(String::as_str));
        Err(Diagnostic::new(view.name.span, format!("there is no view `{typed}`")).suggesting(typed, known))
    }
}
