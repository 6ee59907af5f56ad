//! The parameters of each data window.

use std::rc::Rc;

use tickweir_vm::{Kernel, Period, Type, Value};

use super::Subject;
use super::names::{ViewKind, misused};
use crate::bind::kernels::in_row;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::Expr;
use crate::lower::Step;
use crate::plan::{Key, Scalar, Sort, View};
use crate::syntax::ast::{self, ExprKind, TimeUnit};

/// The scope of the parameters that are computed once, without a row.
fn fixed() -> Scope {
    Scope::bare("a view's parameters")
}

impl<'a> Binder<'a> {
    pub(super) fn window(&mut self, kind: ViewKind, tree: &ast::View<'a>, subject: &Subject) -> Bound<View> {
        Ok(match (kind, tree.arguments) {
            (ViewKind::KeepAll, []) => View::KeepAll,
            (ViewKind::Length, [size]) => View::Length(self.window_size(size)?),
            (ViewKind::Time, [period]) => View::Time(self.window_period(period)?),
            (ViewKind::LastEvent, []) => View::LastEvent,
            (ViewKind::TimeAccum, [period]) => View::TimeAccum(self.window_period(period)?),
            (ViewKind::ExtTimed, [timestamp, period]) => {
                View::ExtTimed { timestamp: self.row_time(timestamp, subject)?, period: self.window_period(period)? }
            }
            (ViewKind::FirstEvent, []) => View::FirstLength(Scalar::Constant(1i64.into())),
            (ViewKind::FirstLength, [size]) => View::FirstLength(self.window_size(size)?),
            (ViewKind::FirstTime, [period]) => View::FirstTime(self.window_period(period)?),
            (ViewKind::Unique, keys) => View::Unique(self.window_key(tree, keys, subject)?),
            (ViewKind::FirstUnique, keys) => View::FirstUnique(self.window_key(tree, keys, subject)?),
            (ViewKind::LengthBatch, [size]) => View::LengthBatch(self.window_size(size)?),
            (ViewKind::TimeBatch, [period, rest @ ..]) if rest.len() <= 2 => {
                let (reference, options) = match rest {
                    [only] if self.expr(&fixed(), only)?.ty == Type::String => (None, Some(only)),
                    _ => (rest.first(), rest.get(1)),
                };
                let (period, reference) = (self.window_period(period)?, self.reference_point(reference)?);
                let (force_update, start_eager) = self.flow_options(options)?;
                View::TimeBatch { period, reference, force_update, start_eager }
            }
            (ViewKind::TimeLengthBatch, [period, size, options @ ..]) if options.len() <= 1 => {
                let (period, length) = (self.window_period(period)?, self.window_size(size)?);
                let (force_update, start_eager) = self.flow_options(options.first())?;
                View::TimeLengthBatch { period, length, force_update, start_eager }
            }
            (ViewKind::ExtTimedBatch, [timestamp, period, reference @ ..]) if reference.len() <= 1 => {
                View::ExtTimedBatch {
                    timestamp: self.row_time(timestamp, subject)?,
                    period: self.window_period(period)?,
                    reference: self.reference_point(reference.first())?,
                }
            }
            (ViewKind::TimeOrder, [timestamp, period]) => View::TimeOrder {
                timestamp: self.row_time(timestamp, subject)?,
                period: Some(self.window_period(period)?),
            },
            (ViewKind::TimeToLive, [timestamp]) => {
                let expiry = self.expr(&subject.scope, timestamp)?;
                ensure(matches!(expiry.ty, Type::Long | Type::Date), timestamp.span, "a time to live is a `long`")?;
                View::TimeOrder { timestamp: self.timestamp_kernel(&expiry, subject), period: None }
            }
            (ViewKind::Sort, [size, order @ ..]) => self.sort_window(tree, None, size, order, subject)?,
            (ViewKind::Rank, _) => self.rank_window(tree, subject)?,
            (ViewKind::Expr, [condition]) => View::Expr(self.expiry(condition, subject, false)?),
            (ViewKind::ExprBatch, [condition, includes @ ..]) if includes.len() <= 1 => {
                let includes = self.optional_condition(&fixed(), includes.first())?.unwrap_or(Expr::truth(true));
                let includes_trigger = self.scalar("include trigger", includes, &[]);
                View::ExprBatch { expiry: self.expiry(condition, subject, true)?, includes_trigger }
            }
            (ViewKind::User, arguments) => {
                let name = tree.name.text.to_lowercase();
                let parameters = self.compiler.extensions.windows[&name].clone();
                let call = ast::Call { name: tree.name, distinct: false, arguments, span: tree.span };
                let values = self.arguments(&fixed(), &call, &parameters)?;
                let arguments = values.into_iter().map(|value| self.scalar("parameter", value, &[])).collect();
                View::User { name: name.into(), arguments }
            }
            _ => return misused(tree),
        })
    }

    fn window_size(&mut self, tree: &ast::Expr<'a>) -> Bound<Scalar> {
        let size = self.integer(&fixed(), tree)?;
        let positive = size.as_constant().is_none_or(|size| size.as_i64().is_some_and(|size| size > 0));
        ensure(positive, tree.span, "a window's size is at least 1")?;
        Ok(self.scalar("size", size, &[]))
    }

    fn window_period(&mut self, tree: &ast::Expr<'a>) -> Bound<Scalar> {
        let period = self.period(&fixed(), tree)?;
        // Microseconds that round to nothing still make a window, the shortest that the clock allows.
        if let ExprKind::Period([(micros, TimeUnit::Microsecond)]) = tree.kind
            && period.as_constant().and_then(Value::as_i64) == Some(0)
            && self.real(&fixed(), micros)?.as_constant().and_then(Value::as_f64) > Some(0.0)
        {
            return Ok(Scalar::Constant(1i64.into()));
        }
        let positive = period.as_constant().is_none_or(|it| Period::from_value(it).is_some_and(Period::is_positive));
        ensure(positive, tree.span, "a window's period is at least 1 millisecond")?;
        Ok(self.scalar("period", period, &[]))
    }

    fn reference_point(&mut self, tree: Option<&ast::Expr<'a>>) -> Bound<Option<Scalar>> {
        let reference = tree.map(|tree| self.integer(&fixed(), tree)).transpose()?;
        Ok(reference.map(|reference| self.scalar("reference point", reference, &[])))
    }

    /// Whether updates are forced, and whether the window starts eagerly, which forces them too.
    fn flow_options(&mut self, tree: Option<&ast::Expr<'a>>) -> Bound<(bool, bool)> {
        let Some(tree) = tree else { return Ok((false, false)) };
        let options = self.expr(&fixed(), tree)?;
        let options = self.constant(&options, tree.span, "a window's options")?.to_string().to_uppercase();
        let (mut forced, mut eager) = (false, false);
        for option in options.split(',').map(str::trim).filter(|option| !option.is_empty()) {
            match option {
                "FORCE_UPDATE" => forced = true,
                "START_EAGER" => eager = true,
                _ => return refuse(tree.span, "the options are `FORCE_UPDATE` and `START_EAGER`"),
            }
        }
        Ok((forced || eager, eager))
    }

    /// The time that a row itself carries.
    fn row_time(&mut self, tree: &ast::Expr<'a>, subject: &Subject) -> Bound<Kernel> {
        let time = self.expr(&subject.scope, tree)?;
        ensure(time.ty.is_numeric() || time.ty == Type::Date, tree.span, "a timestamp is a number of milliseconds")?;
        ensure(time.as_constant().is_none(), tree.span, "a timestamp cannot be a constant")?;
        Ok(self.timestamp_kernel(&time, subject))
    }

    fn timestamp_kernel(&mut self, time: &Expr, subject: &Subject) -> Kernel {
        self.kernel("timestamp", Step::outputs([time.convert(&Type::Long)]), &in_row(subject.var))
    }

    /// One or more expressions that tell rows apart.
    pub(super) fn criteria(
        &mut self,
        scope: &Scope,
        view: &ast::View<'a>,
        trees: &[ast::Expr<'a>],
    ) -> Bound<Vec<Expr>> {
        if trees.is_empty() {
            return misused(view);
        }
        let criterion = |tree: &ast::Expr<'a>| {
            let value = self.expr(scope, tree)?;
            ensure(value.as_constant().is_none(), tree.span, "a constant is the same for every row, so it is no key")?;
            ensure(value.ty != Type::Null, tree.span, "a key cannot be of type null")?;
            Ok(value)
        };
        trees.iter().map(criterion).collect()
    }

    fn window_key(&mut self, view: &ast::View<'a>, trees: &[ast::Expr<'a>], subject: &Subject) -> Bound<Key> {
        let parts = self.criteria(&subject.scope, view, trees)?;
        Ok(self.key("window key", &parts, &in_row(subject.var)))
    }

    fn sort_window(
        &mut self,
        view: &ast::View<'a>,
        unique: Option<Key>,
        size: &ast::Expr<'a>,
        order: &[ast::Expr<'a>],
        subject: &Subject,
    ) -> Bound<View> {
        let (parts, descending): (Vec<_>, _) = order.iter().map(ast::Expr::as_sort_key).unzip();
        let (length, key) = (self.window_size(size)?, self.window_key(view, &parts, subject)?);
        Ok(View::Sort(Rc::new(Sort { unique, length, key, descending })))
    }

    /// The size is the first parameter that does not read the row.
    fn rank_window(&mut self, view: &ast::View<'a>, subject: &Subject) -> Bound<View> {
        for (position, tree) in view.arguments.iter().enumerate() {
            if matches!(tree.kind, ExprKind::Sorted { .. }) {
                break;
            }
            if !self.expr(&subject.scope, tree)?.uses(subject.var) {
                let unique = self.window_key(view, &view.arguments[..position], subject)?;
                return self.sort_window(view, Some(unique), tree, &view.arguments[position + 1..], subject);
            }
        }
        misused(view)
    }
}
