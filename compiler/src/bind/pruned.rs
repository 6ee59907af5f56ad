//! Decides whether a `select` can do without whole rows in its window, and plans it so if it can.

use tickweir_vm::Period;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;

use super::Binder;
use super::projection::outputs;
use super::results::{Clauses, Sources, saved, saving, wants_leaving};
use crate::ir::{Expr, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Delivery, InputId, Pruned, PrunedWindow, Request, Scalar, Source, View};
use crate::syntax::ast;

/// What a result is computed from when no row is at hand.
struct Rowless {
    having: Option<Expr>,
    result: Expr,
    /// The columns that the window must keep for this.
    columns: Vec<Expr>,
}

struct Pruning {
    input: InputId,
    window: PrunedWindow,
    layout: Layout,
    rowless: Option<Rowless>,
}

/// Why the general operators are needed.
type Reason = &'static str;

fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Binder<'_> {
    /// Hands `delivery` back if the general operators are needed.
    pub(super) fn pruned(
        &mut self,
        select: &ast::Select<'_>,
        source: &Source,
        sources: &Sources,
        clauses: &Clauses,
        delivery: Delivery,
    ) -> Result<Pruned, Delivery> {
        match self.prunable(select, source, sources, clauses) {
            Ok(pruning) => Ok(self.plan_pruned(pruning, sources, clauses, delivery)),
            Err(reason) => {
                self.note(|| format!("general operators, since {reason}"));
                Err(delivery)
            }
        }
    }

    /// What can be told without looking at the aggregates.
    pub(super) fn prunable_stream(&self, select: &ast::Select<'_>, input: InputId) -> Result<(), Reason> {
        let draft = &self.statement;
        require(self.compiler.settings.optimise, "optimisation is off")?;
        require(draft.inputs[input.0 as usize].is_plain_filter(), "its rows do not come straight from a filter")?;
        require(!draft.directives.audited, "it is audited")?;
        require(!wants_leaving(select), "leaving results are wanted")?;
        let reads_history =
            draft.requests.iter().any(|request| matches!(request, Request::Previous(..) | Request::Prior(..)));
        require(!reads_history && !draft.directives.iterable_unbound, "earlier rows are read")?;
        let held_back = select.output.is_some() || !select.order_by.is_empty() || select.limit.is_some();
        require(
            !held_back && !select.distinct && select.delivery.is_empty(),
            "its results are held back, ordered or limited",
        )?;
        let own_state = select.into_table.is_none() && draft.directives.hint("reclaim_group_aged").is_none();
        require(own_state, "its groups are in a table, or are reclaimed")
    }

    fn prunable(
        &self,
        select: &ast::Select<'_>,
        source: &Source,
        sources: &Sources,
        clauses: &Clauses,
    ) -> Result<Pruning, Reason> {
        let &Source::Input(input) = source else { return Err("it does not read exactly one stream") };
        self.prunable_stream(select, input)?;
        require(clauses.keys.iter().all(|key| key.absent.is_none()), "its groups are rolled up")?;
        let window = pruned_window(self.statement.inputs[input.0 as usize].view.as_ref())
            .ok_or("its window keeps whole rows")?;
        let batched = window.is_batch();
        let remembers = clauses.aggregates.iter().any(|aggregate| aggregate.function.remembers);
        require(window == PrunedWindow::None || !remembers, "an aggregate remembers rows that have left")?;
        let self_contained = clauses.aggregates.iter().all(|aggregate| !aggregate.function.spans_groups);
        require(!batched || (clauses.per_group && self_contained), "a batch's rows are needed when it ends")?;
        require(
            window == PrunedWindow::None || clauses.contribution().all(Expr::is_pure),
            "a row's part in the aggregates depends on when it is computed",
        )?;

        let layout = Layout::new(&clauses.aggregates, if batched { Leaving::Never } else { sources.leaving }, true);
        let rowless = match (clauses.per_group, window) {
            (true, _) => Some(by_keys(clauses, sources.own[0]).ok_or("its results read more of a row than the keys")?),
            (false, PrunedWindow::None) => None,
            (false, _) => {
                Some(by_saved_columns(clauses, sources.own[0], layout.inputs.len()).ok_or("whole rows are selected")?)
            }
        };
        Ok(Pruning { input, window, layout, rowless })
    }

    fn plan_pruned(
        &mut self,
        Pruning { input, window, ref layout, rowless }: Pruning,
        sources: &Sources,
        clauses: &Clauses,
        delivery: Delivery,
    ) -> Pruned {
        let source = self.take_filter(input);
        let placement = &sources.placement;
        let slides = matches!(window, PrunedWindow::Length(_) | PrunedWindow::Time(_));
        let batched = window.is_batch();
        let kept = [&layout.inputs[..], rowless.as_ref().map_or(&[], |rowless| &rowless.columns)].concat();
        let keys: Vec<_> = clauses.keys.iter().map(|key| key.value.clone()).collect();
        let select = |having: &Option<Expr>, result: &Expr| {
            having.iter().cloned().map(Step::Require).chain(outputs(result).1).collect::<Vec<_>>()
        };

        let fused_filter = clauses.filter.clone().filter(|_| window == PrunedWindow::None && keys.is_empty());
        let (compute, values) = self.computed_first(&kept);
        let leave = [Step::Leave(saved(&layout.inputs, 0))];
        let mut change: Vec<_> = saving(&values, 0).filter(|_| slides).collect();
        change.push(Step::Enter(values[..layout.inputs.len()].to_vec()));
        change.extend(select(&clauses.having, &clauses.result).into_iter().filter(|_| !batched));
        let enter = fused_filter.iter().cloned().map(Step::Require).chain(compute.clone()).chain(change.clone());
        let can_fault = slides && kept.iter().any(Expr::can_fault);
        let always_replaces =
            matches!(window, PrunedWindow::Length(_)) && keys.is_empty() && clauses.filter.is_none() && !can_fault;

        self.note(|| match window {
            PrunedWindow::None => "no window".to_owned(),
            _ if batched => "a batch window that keeps no rows, only each group's aggregates".to_owned(),
            _ => format!("a sliding window pruned to {} values a row", kept.len()),
        });
        Pruned {
            source,
            window,
            filter: self.condition_kernel(
                "where",
                clauses.filter.clone().filter(|_| fused_filter.is_none()),
                placement,
            ),
            key: (!keys.is_empty()).then(|| self.key("group key", &keys, placement)),
            layout: layout.state(),
            saved: if slides { kept.len() } else { 0 },
            enter: self.stateful_kernel(
                if batched { "enter" } else { "enter, having, select" },
                enter,
                placement,
                layout,
            ),
            probe: can_fault.then(|| self.kernel("probe", compute.clone(), placement)),
            leave: (slides && !always_replaces)
                .then(|| self.stateful_kernel("leave", leave.clone(), placement, layout)),
            replace: always_replaces.then(|| {
                self.stateful_kernel(
                    "leave, enter, having, select",
                    [&compute, &leave[..], &change].concat(),
                    placement,
                    layout,
                )
            }),
            select: rowless.map(|rowless| {
                self.stateful_kernel("having, select", select(&rowless.having, &rowless.result), &[], layout)
            }),
            per_group: clauses.per_group,
            shape: outputs(&clauses.result).0,
            delivery,
        }
    }
}

fn pruned_window(view: Option<&View>) -> Option<PrunedWindow> {
    let known = |scalar: &Scalar| if let Scalar::Constant(value) = scalar { Some(value.clone()) } else { None };
    let count = |scalar| usize::try_from(known(scalar)?.as_i64()?).ok().filter(|count| *count > 0);
    let period = |scalar| Period::from_value(&known(scalar)?).filter(|period| period.is_positive());
    Some(match view {
        None => PrunedWindow::None,
        Some(View::Length(length)) => PrunedWindow::Length(count(length)?),
        Some(View::Time(span)) => PrunedWindow::Time(period(span).filter(|period| period.months == 0)?.millis),
        Some(View::LengthBatch(length)) => PrunedWindow::LengthBatch(count(length)?),
        Some(View::TimeBatch { period: span, reference, force_update: false, start_eager: false }) => {
            PrunedWindow::TimeBatch {
                period: period(span)?,
                reference: match reference {
                    Some(reference) => Some(known(reference)?.as_i64()?),
                    None => None,
                },
            }
        }
        Some(_) => return None,
    })
}

/// The clauses with `replace` applied, if they then read nothing of the stream.
fn without_row(
    clauses: &Clauses,
    stream: Var,
    mut replace: impl FnMut(&Expr) -> Option<Expr>,
) -> Option<(Option<Expr>, Expr)> {
    let (having, result) =
        (clauses.having.as_ref().map(|having| having.rewrite(&mut replace)), clauses.result.rewrite(&mut replace));
    let reads_row = having.iter().chain([&result]).any(|expr| expr.uses(stream));
    (!reads_row).then_some((having, result))
}

fn by_keys(clauses: &Clauses, stream: Var) -> Option<Rowless> {
    let key_slot = |part: &Expr| clauses.keys.iter().position(|key| key.value.node == part.node);
    let (having, result) =
        without_row(clauses, stream, |part| Some(Expr::slot(Area::Other, key_slot(part)?, part.ty.clone())))?;
    Some(Rowless { having, result, columns: Vec::new() })
}

/// Iteration gives a result for each row in the window, so the window keeps the columns that those read.
fn by_saved_columns(clauses: &Clauses, stream: Var, first: usize) -> Option<Rowless> {
    let mut columns = Vec::<Expr>::new();
    let (having, result) = without_row(clauses, stream, |part| {
        let slot = part.column_of(stream)?;
        let position = columns.iter().position(|known| known.column_of(stream) == Some(slot)).unwrap_or_else(|| {
            columns.push(part.clone());
            columns.len() - 1
        });
        Some(Expr::slot(Area::Saved, first + position, part.ty.clone()))
    })?;
    Some(Rowless { having, result, columns })
}
