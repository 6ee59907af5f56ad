//! Decides whether a `select` can do without whole rows in its window, and plans it so if it can.

mod beside;
mod keyed_join;
mod partitioned;

use tickweir_vm::Period;
use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::Area;

use super::projection::outputs;
use super::results::{Clauses, Sources, saved, saving, wants_leaving};
use super::{Binder, position_or_push};
use crate::ir::{Expr, Var};
use crate::lower::{Layout, Step};
use crate::plan::{Delivery, InputId, Origin, Partitions, Pruned, PrunedWindow, Request, Scalar, Source, View};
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
    /// Whether each row of a full window takes the place of one in its own group.
    always_replaces: bool,
    /// Whether each group has a window of its own.
    groups_apart: bool,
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
        sources: &mut Sources,
        clauses: &mut Clauses,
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

    /// What can be told without looking at the streams and the aggregates.
    fn prunable_select(&self, select: &ast::Select<'_>) -> Result<(), Reason> {
        let draft = &self.statement;
        require(self.compiler.settings.optimise, "optimisation is off")?;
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
        self.prunable_select(select)?;
        let stream = &self.statement.inputs[input.0 as usize];
        let is_recognised = matches!(stream.view, Some(View::Recognize(_)));
        let only_enters = !matches!(stream.origin, Origin::Window { .. }) && (stream.view.is_none() || is_recognised);
        let is_projection = only_enters && !clauses.is_aggregated();
        require(stream.is_plain_filter() || is_projection, "its rows do not come straight from a filter")?;
        require(clauses.keys.iter().all(|key| key.absent.is_none()), "its groups are rolled up")?;
        let of_each_group = partitioned::window_of_each_group(stream.view.as_ref(), sources, clauses);
        let view = of_each_group.or(stream.view.as_ref().filter(|_| !is_projection));
        let window = pruned_window(view).ok_or("its window keeps whole rows")?;
        let batched = window.is_batch();
        let has_scale = |key: &super::grouping::GroupKey| key.value.ty == tickweir_vm::Type::Decimal;
        require(!clauses.keys.iter().any(has_scale), "a group's rows may spell its decimal key differently")?;
        let remembers = clauses.aggregates.iter().any(|aggregate| aggregate.function.remembers);
        require(window == PrunedWindow::None || !remembers, "an aggregate remembers rows that have left")?;
        let self_contained = clauses.aggregates.iter().all(|aggregate| !aggregate.function.spans_groups);
        require(!batched || (clauses.per_group && self_contained), "a batch's rows are needed when it ends")?;
        require(
            window == PrunedWindow::None || clauses.contribution().all(Expr::is_pure),
            "a row's part in the aggregates depends on when it is computed",
        )?;

        let groups_apart = of_each_group.is_some();
        let leaving = match window {
            _ if batched => Leaving::Never,
            _ if groups_apart => Leaving::InOrder,
            _ => sources.leaving,
        };
        let layout = Layout::new(&clauses.aggregates, leaving, true);
        rowless(clauses, sources, window, &layout)?;
        let takes_all = clauses.filter.is_none() && !layout.inputs.iter().any(Expr::can_fault);
        let always_replaces =
            takes_all && matches!(window, PrunedWindow::Length(_)) && (clauses.keys.is_empty() || groups_apart);
        require(!groups_apart || (always_replaces && self_contained), "each group's window keeps whole rows")?;
        Ok(Pruning { input, window, layout, always_replaces, groups_apart })
    }

    fn plan_pruned(
        &mut self,
        Pruning { input, window, ref layout, always_replaces, groups_apart }: Pruning,
        sources: &mut Sources,
        clauses: &mut Clauses,
        delivery: Delivery,
    ) -> Pruned {
        let stream = &self.statement.inputs[input.0 as usize];
        let listens = stream.is_plain_filter() && !matches!(stream.view, Some(View::Recognize(_)));
        let one_group = listens && clauses.keys.is_empty() && (window == PrunedWindow::None || always_replaces);
        let plain_insert = delivery.insert.as_ref().is_none_or(|insert| insert.precedence.is_none());
        let partitions = if one_group && plain_insert { self.all_partitions(clauses) } else { None };
        let (of_all, partition_key) = partitions.unzip();
        let source = of_all.or(listens.then(|| self.take_filter(input)));
        let projects = listens && window == PrunedWindow::None && !clauses.is_aggregated() && partition_key.is_none();
        let beside = if projects { self.beside(sources, clauses) } else { None };
        let rowless = rowless(clauses, sources, window, layout).expect("`prunable` has tried it");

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

        self.note(|| match window {
            PrunedWindow::None => "no window".to_owned(),
            _ if batched => "a batch window that keeps no rows, only each group's aggregates".to_owned(),
            _ => format!("a sliding window pruned to {} values a row", kept.len()),
        });
        let mut key = (!keys.is_empty()).then(|| self.key("group key", &keys, placement));
        let of_window = key.take_if(|_| groups_apart).map(|key| (Partitions::OfWindow, key));
        let partitions = partition_key.map(|key| (Partitions::OfContext, key)).or(of_window);
        Pruned {
            source,
            partitions,
            beside,
            window,
            filter: self.condition_kernel(
                "where",
                clauses.filter.clone().filter(|_| fused_filter.is_none()),
                placement,
            ),
            key,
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

fn rowless(
    clauses: &Clauses,
    sources: &Sources,
    window: PrunedWindow,
    layout: &Layout,
) -> Result<Option<Rowless>, Reason> {
    Ok(match (clauses.per_group, window) {
        (true, _) => Some(by_keys(clauses, sources.own[0]).ok_or("its results read more of a row than the keys")?),
        (false, PrunedWindow::None) => None,
        (false, _) => Some(by_saved_columns(clauses, sources.own[0], &layout.inputs).ok_or("whole rows are selected")?),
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
fn by_saved_columns(clauses: &Clauses, stream: Var, inputs: &[Expr]) -> Option<Rowless> {
    let mut columns = Vec::<Expr>::new();
    let (having, result) = without_row(clauses, stream, |part| {
        let slot = part.column_of(stream)?;
        if let Some(position) = inputs.iter().position(|input| input.column_of(stream) == Some(slot)) {
            return Some(Expr::slot(Area::Saved, position, part.ty.clone()));
        }
        let position = position_or_push(&mut columns, part.clone(), |a, b| a.node == b.node);
        Some(Expr::slot(Area::Saved, inputs.len() + position, part.ty.clone()))
    })?;
    Some(Rowless { having, result, columns })
}
