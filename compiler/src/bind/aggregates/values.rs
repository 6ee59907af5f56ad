//! The aggregates of one value a row: their arguments, their types, and which accumulator keeps each.

use tickweir_vm::accumulators::{self as kept, End, Leaving, Total};
use tickweir_vm::{Accumulator, Kind, Type};

use super::site::{Place, Site};
use super::{Applied, events, wrappers};
use crate::Span;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{AggregateFunction, Expr, Inline, Node};
use crate::plan::Request;
use crate::syntax::ast::{self, ExprKind};

#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "count", "sum", "avg", "stddev", "avedev", "median", "min", "max", "fmin", "fmax", "nth", "rate", "leaving",
    "countever", "minever", "maxever", "fminever", "fmaxever", "firstever", "lastever",
];

impl<'a> Binder<'a> {
    pub(super) fn value_aggregate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        match &*site.name {
            "nth" => self.nth(site),
            "rate" => self.rate(site),
            "leaving" => {
                site.takes(0..=0, "no arguments")?;
                let function = AggregateFunction::new("leaving", Type::Bool, |_| Box::<kept::AnyLeft>::default());
                Ok(Applied::new(AggregateFunction { remembers: true, ..function }, Vec::new()))
            }
            _ => self.value_and_filter(site),
        }
    }

    fn value_and_filter(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.takes(1..=2, "a value, and may take a filter")?;
        let (tree, filter) = (&site.arguments[0], self.positional_filter(site, 1)?);
        let mut name = site.name.as_str();
        if name.starts_with("fm") {
            site.ensure(filter.is_some() || site.filter.is_some(), "takes a value and a filter")?;
            name = &name[1..];
        }
        // A table must know whether rows will leave its extremes.
        let name = match name {
            "min" if site.leaving == Leaving::Never => "minever",
            "max" if site.leaving == Leaving::Never => "maxever",
            name => name,
        };
        let is_wildcard = matches!(tree.kind, ExprKind::Wildcard);
        let counts_rows = is_wildcard && name.starts_with("count");
        site.ensure(!site.distinct || !(counts_rows || name == "countever"), "cannot be `distinct` here")?;
        if matches!(name, "firstever" | "lastever") {
            site.without_distinct()?;
        }
        let (inputs, inner) = match name {
            _ if counts_rows => (Vec::new(), Vec::new()),
            "firstever" | "lastever" if is_wildcard => (vec![site.only_event()?], Vec::new()),
            _ if is_wildcard => return site.refuse("takes a value, not `*`"),
            _ => self.input_with_aggregates(site, tree).map(|(input, inner)| (vec![input], inner))?,
        };
        let mut applied = if site.distinct && !name.starts_with("min") && !name.starts_with("max") {
            let function = function(name, &inputs[0].ty, site.leaving, tree.span)?;
            Applied::new(wrappers::distinct(function), inputs)
        } else {
            applied(&site.scope, name, inputs, site.leaving, tree.span)?
        };
        if site.distinct && matches!(site.place, Place::IntoTable | Place::Column) {
            applied.function.name = format!("{name} distinct").into();
        }
        applied.filter = filter;
        if inner.is_empty() { Ok(applied) } else { self.nested(site, applied, &inner) }
    }

    fn positional_filter(&mut self, site: &Site<'a>, position: usize) -> Bound<Option<Expr>> {
        let Some(tree) = site.arguments.get(position) else { return Ok(None) };
        let filter = self.aggregate_input(site, tree)?;
        ensure(filter.ty == Type::Bool, tree.span, &format!("expected a filter, but this is of type {}", filter.ty))?;
        Ok(Some(filter))
    }

    fn nth(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.takes(2..=2, "a value and an index")?;
        let input = self.aggregate_input(site, &site.arguments[0])?;
        let index = self.fixed_index(site, &site.arguments[1], "the index of `nth`")?;
        let function = nth(End::Last, index, &input.ty);
        let function = AggregateFunction { remembers: site.leaving == Leaving::AnyOrder, ..function };
        Ok(Applied::new(if site.distinct { wrappers::distinct(function) } else { function }, vec![input]))
    }

    pub(super) fn fixed_index(&mut self, site: &Site<'a>, tree: &ast::Expr<'a>, what: &str) -> Bound<usize> {
        let index = self.integer(&site.scope, tree)?;
        let index = self.constant(&index, tree.span, what)?.as_i64().and_then(|index| usize::try_from(index).ok());
        index.map_or_else(|| refuse(tree.span, format!("{what} cannot be negative")), Ok)
    }

    fn rate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.takes(1..=3, "an interval, or a timestamp and perhaps a quantity")?;
        site.without_distinct()?;
        let tree = &site.arguments[0];
        let first = self.expr(&site.scope, tree)?;
        let applied = match matches!(tree.kind, ExprKind::Period(_)) || first.is_closed() {
            true => self.clock_rate(site)?,
            false => self.window_rate(site, first)?,
        };
        Ok(Applied { function: AggregateFunction { remembers: true, ..applied.function }, ..applied })
    }

    fn clock_rate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.takes(1..=2, "an interval, and may take a filter")?;
        let tree = &site.arguments[0];
        let interval = self.period_millis(&site.scope, tree)?;
        let millis = self.constant(&interval, tree.span, "the interval of `rate`")?.as_i64().unwrap_or(0);
        ensure(millis > 0, tree.span, "the interval of `rate` is at least a millisecond")?;
        let make = move |_| -> Box<dyn Accumulator> { Box::new(kept::ClockRate::new(millis)) };
        let function = AggregateFunction::new(&format!("rate of {millis} ms"), Type::Double, make);
        let now = self.ask(Request::Clock, Vec::new(), Type::Long);
        Ok(Applied { filter: self.positional_filter(site, 1)?, ..Applied::new(function, vec![now]) })
    }

    fn window_rate(&mut self, site: &Site<'a>, timestamp: Expr) -> Bound<Applied> {
        let of_the_row = timestamp.ty.kind() == Some(Kind::Long) && !matches!(*timestamp.node, Node::Ask { .. });
        site.ensure(of_the_row, "takes a constant interval, or a timestamp of type long from its rows")?;
        site.ensure(site.leaving != Leaving::Never, "of a timestamp needs a data window")?;
        let quantity = match site.arguments.get(1) {
            Some(tree) => self.real(&site.scope, tree)?,
            None => Expr::constant(1.0, Type::Double),
        };
        let function = AggregateFunction::new("rate", Type::Double, |_| Box::<kept::WindowRate>::default());
        Ok(Applied { filter: self.positional_filter(site, 2)?, ..Applied::new(function, vec![timestamp, quantity]) })
    }
}

pub(super) fn nth(end: End, index: usize, ty: &Type) -> AggregateFunction {
    let name = if end == End::Last { format!("nth {index}") } else { format!("first {index}") };
    AggregateFunction::new(&name, ty.clone(), move |_| Box::new(kept::Nth::new(end, index)))
}

/// The aggregate called `name`, with its inputs in the form that it needs.
pub(super) fn applied(
    scope: &Scope,
    name: &str,
    mut inputs: Vec<Expr>,
    leaving: Leaving,
    span: Span,
) -> Bound<Applied> {
    // A count needs only to know whether a value is null, and a kernel counts values of one word without a call.
    for input in inputs.iter_mut().filter(|input| name.starts_with("count") && input.ty.kind().is_none()) {
        *input = input.is_null().choose(Expr::null(Type::Bool), Expr::truth(true));
    }
    let ty = inputs.first().map_or(Type::Bool, |first| first.ty.clone());
    if matches!(name, "first" | "last") && leaving == Leaving::AnyOrder {
        events::identify(scope, &mut inputs);
    }
    Ok(Applied::new(function(name, &ty, leaving, span)?, inputs))
}

/// The function called `name`, for inputs of type `input`.
fn function(name: &str, input: &Type, leaving: Leaving, span: Span) -> Bound<AggregateFunction> {
    let (stem, ever) = name.strip_suffix("ever").map_or((name, name == "latest"), |stem| (stem, true));
    let fits = match stem {
        "count" => true,
        "min" | "max" => input.item().is_none() && !matches!(input, Type::Null | Type::Map | Type::Row(_)),
        "first" | "last" | "latest" => *input != Type::Null,
        _ => input.is_numeric(),
    };
    ensure(fits, span, &format!("this aggregate does not take values of type {input}"))?;
    let kind = input.kind();
    let of_doubles = |make: fn(Leaving) -> Box<dyn Accumulator>| AggregateFunction::new(name, Type::Double, make);
    let (function, inline) = match stem {
        "count" => {
            (AggregateFunction::new(name, Type::Long, move |_| Box::new(kept::Count::new(ever))), Some(Inline::Count))
        }
        "sum" => (total(name, Total::Sum, input), Some(Inline::Sum)),
        "avg" => (total(name, Total::Mean, input), Some(Inline::Mean)),
        "stddev" => (of_doubles(|_| Box::<kept::Deviation>::default()), Some(Inline::Deviation)),
        "avedev" => (of_doubles(|_| Box::<kept::MeanDeviation>::default()), None),
        "median" => (of_doubles(|_| Box::<kept::Median>::default()), None),
        "comoment" => (of_doubles(|_| Box::<kept::Comoment>::default()), None),
        "min" | "max" => {
            let greatest = stem == "max";
            let make = move |leaving| kept::extreme(greatest, kind, if ever { Leaving::Never } else { leaving });
            (AggregateFunction::new(name, input.clone(), make), Some(if greatest { Inline::Max } else { Inline::Min }))
        }
        "first" | "last" | "latest" => {
            let (end, inline) = if stem == "first" { (End::First, Inline::First) } else { (End::Last, Inline::Last) };
            // As in Esper, a null is the first or last of a window, but never the first or last ever.
            let takes_nulls = stem == "latest" || (!ever && leaving != Leaving::Never);
            let make = move |kept_for| -> Box<dyn Accumulator> {
                if ever || kept_for == Leaving::Never {
                    Box::new(kept::EndEver::new(end, takes_nulls))
                } else {
                    Box::new(kept::Sequence::new(Some(end), leaving == Leaving::AnyOrder))
                }
            };
            (AggregateFunction::new(name, input.clone(), make), takes_nulls.then_some(inline))
        }
        _ => return refuse(span, format!("there is no aggregate `{name}`")),
    };
    let remembers = ever && leaving != Leaving::Never;
    Ok(AggregateFunction { inline: inline.filter(|_| kind.is_some() && !remembers), remembers, ..function })
}

fn total(name: &str, total: Total, input: &Type) -> AggregateFunction {
    let sum = if input.is_integer() && *input != Type::Long { Type::WideInt } else { input.clone() };
    let (kind, big_int) = (sum.kind(), sum == Type::BigInt);
    let result = match (total, kind) {
        (Total::Sum, _) => sum,
        (Total::Mean, Some(_)) => Type::Double,
        (Total::Mean, None) => Type::Decimal,
    };
    AggregateFunction::new(name, result, move |_| match kind {
        Some(kind @ (Kind::Float | Kind::Double)) => Box::new(kept::FloatSum::new(total, kind)),
        Some(kind) => Box::new(kept::IntSum::new(total, kind)),
        None => Box::new(kept::DecimalSum::new(total, big_int)),
    })
}
