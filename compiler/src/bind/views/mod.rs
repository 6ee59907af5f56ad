//! The views of a stream, and how they combine: `#groupwin` repeats what follows it for each key, data windows side
//! by side intersect or unite, and a derived view feeds whatever comes next.

mod derived;
mod expiry;
mod names;
mod windows;

use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::{RowType, Type};

use self::names::{Statistic, ViewKind};
use super::kernels::in_row;
use super::scope::Stream;
use super::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Var};
use crate::plan::{GroupedView, View};
use crate::syntax::ast;

/// The most views on one stream, since each that feeds another takes stack at run time.
const VIEWS_MAX: usize = 100;

pub(super) struct Views {
    pub view: Option<View>,
    /// The rows that come out.
    pub ty: Rc<RowType>,
    pub leaving: Leaving,
    /// Whether there is a data window among them.
    pub windowed: bool,
    /// Whether rows come out in batches.
    pub batches: bool,
}

/// Whether this is a derived view that posts a row for every change, as a select of its columns would.
pub(super) fn is_derived(view: &ast::View<'_>) -> bool {
    matches!(names::built_in(view), Some(ViewKind::Derived(statistic)) if statistic != Statistic::Size)
}

/// The rows that reach a view.
struct Subject {
    var: Var,
    ty: Rc<RowType>,
    scope: Scope,
    leaving: Leaving,
}

/// A view as it is written, and what its name means.
type Named<'a> = (ViewKind, &'a ast::View<'a>);

/// What is the same for all the views of one stream.
#[derive(Clone, Copy)]
struct Setting<'s> {
    alias: Option<&'s str>,
    union: bool,
    /// The parts of the key, within `#groupwin`, each as it is spelled.
    group: &'s [(Rc<str>, Expr)],
}

impl<'a> Binder<'a> {
    /// `removes` says whether rows also leave before the views, as they do from a named window.
    pub(super) fn views(
        &mut self,
        tree: &ast::Views<'a>,
        ty: Rc<RowType>,
        alias: Option<&str>,
        removes: bool,
    ) -> Bound<Views> {
        if let Some(excess) = tree.chain.get(VIEWS_MAX) {
            return refuse(excess.span, format!("a stream has at most {VIEWS_MAX} views"));
        }
        let named = tree.chain.iter().map(|view| Ok((self.view_kind(view)?, view))).collect::<Bound<Vec<_>>>()?;
        let windows = named.iter().filter(|(kind, _)| kind.is_window()).count();
        let setting = Setting { alias, union: tree.union, group: &[] };
        let mut subject = self.subject(ty, alias, if removes { Leaving::AnyOrder } else { Leaving::Never });
        let (mut stages, mut rest) = (Vec::new(), &named[..]);
        if let [(ViewKind::Group, group), after @ ..] = rest {
            let end = after.iter().position(|(kind, _)| *kind == ViewKind::Merge).unwrap_or(after.len());
            if let Some((_, merge)) = after.get(end) {
                let spelled = |view: &ast::View<'_>| Vec::from_iter(view.arguments.iter().map(spelling));
                ensure(spelled(merge) == spelled(group), merge.span, "`#merge` repeats the keys of its `#groupwin`")?;
                ensure(windows <= 1, merge.span, "`#merge` cannot be used with more than one data window")?;
            }
            rest = after.get(end + 1..).unwrap_or_default();
            stages.push(self.grouped(group, &after[..end], rest.first(), &mut subject, setting)?);
        }
        stages.extend(self.stages(rest, None, &mut subject, setting)?);
        let view = (!stages.is_empty()).then(|| joined(stages, View::Chain));
        let batches = view.as_ref().is_some_and(View::batches);
        Ok(Views { view, ty: subject.ty, leaving: subject.leaving, windowed: windows > 0, batches })
    }

    fn subject(&mut self, ty: Rc<RowType>, alias: Option<&str>, leaving: Leaving) -> Subject {
        let var = self.new_var();
        let scope = Scope::of(vec![Stream::new(alias, Expr::var(var, Type::Row(ty.clone())))]);
        Subject { var, ty, scope: scope.without_subqueries("a view's parameters"), leaving }
    }

    fn grouped(
        &mut self,
        tree: &ast::View<'a>,
        within: &[Named<'a>],
        next: Option<&Named<'a>>,
        subject: &mut Subject,
        setting: Setting<'_>,
    ) -> Bound<View> {
        ensure(
            !within.is_empty(),
            tree.span,
            "`#groupwin` needs a view after it; to group aggregates, use `group by`",
        )?;
        let parts = self.criteria(&subject.scope, tree, tree.arguments)?;
        let key = self.key("window group", &parts, &in_row(subject.var));
        let group: Vec<_> = tree.arguments.iter().map(spelling).zip(parts).collect();
        let each = joined(self.stages(within, next, subject, Setting { group: &group, ..setting })?, View::Chain);
        subject.leaving = Leaving::AnyOrder;
        Ok(View::Grouped(Rc::new(GroupedView { key, each, reclaim: self.reclaim()? })))
    }

    /// Views that each feed the next, the last of them `next`. `subject` becomes the rows that come out.
    fn stages(
        &mut self,
        named: &[Named<'a>],
        next: Option<&Named<'a>>,
        subject: &mut Subject,
        mut setting: Setting<'_>,
    ) -> Bound<Vec<View>> {
        let mut runs = named.chunk_by(|(a, _), (b, _)| a.is_window() && b.is_window()).peekable();
        let mut stages = Vec::new();
        while let Some(run) = runs.next() {
            stages.push(match run[0] {
                (ViewKind::Group, tree) => return refuse(tree.span, "`#groupwin` can only be a stream's first view"),
                (ViewKind::Merge, tree) => {
                    return refuse(tree.span, "there is no `#groupwin` for this `#merge` to end");
                }
                (ViewKind::Derived(statistic), tree) => {
                    let reader = runs.peek().map(|run| &run[0]).or(next);
                    let retracts = reader.is_none_or(|(kind, _)| !kind.keeps_replaced_rows());
                    let derived =
                        self.derived(statistic, tree, subject, std::mem::take(&mut setting.group), retracts)?;
                    *subject = self.subject(derived.shape.ty.clone(), setting.alias, Leaving::AnyOrder);
                    View::Derived(Rc::new(derived))
                }
                _ => {
                    let view = self.combined(run, subject, setting.union)?;
                    let in_order = subject.leaving == Leaving::Never && view.is_in_order();
                    subject.leaving = if in_order { Leaving::InOrder } else { Leaving::AnyOrder };
                    view
                }
            });
        }
        Ok(stages)
    }

    /// Data windows that stand side by side.
    fn combined(&mut self, run: &[Named<'a>], subject: &Subject, union: bool) -> Bound<View> {
        let mut windows = Vec::new();
        for (kind, tree) in run {
            let window = self.window(*kind, tree, subject)?;
            let second_batch = window.batches() && windows.iter().any(View::batches);
            ensure(union || !second_batch, tree.span, "only one of the windows that intersect can be a batch window")?;
            windows.push(window);
        }
        if union {
            return Ok(joined(windows, View::Union));
        }
        // A row that comes too late for `#firsttime` must not push others out of the windows beside it.
        let (mut stages, others): (Vec<_>, Vec<_>) =
            windows.into_iter().partition(|it| matches!(it, View::FirstTime(_)));
        stages.extend((!others.is_empty()).then(|| joined(others, View::Intersection)));
        Ok(joined(stages, View::Chain))
    }
}

/// What a column that holds this expression is called.
fn spelling(tree: &ast::Expr<'_>) -> Rc<str> {
    crate::syntax::column_name(tree, &|_| 1).into()
}

/// The only view, or else all of them under `join`.
fn joined(mut views: Vec<View>, join: fn(Vec<View>) -> View) -> View {
    if views.len() == 1 { views.remove(0) } else { join(views) }
}
