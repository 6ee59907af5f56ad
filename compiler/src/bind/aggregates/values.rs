//! The aggregates of one value a row: their types, and which accumulator keeps each.

use tickweir_vm::accumulators::{self as kept, End, Leaving, Total};
use tickweir_vm::{Kind, Type};

use crate::Span;
use crate::bind::{Bound, ensure, refuse};
use crate::ir::{AggregateFunction, Inline};

pub(super) const NAMES: [&str; 13] = [
    "count",
    "countever",
    "sum",
    "avg",
    "stddev",
    "min",
    "max",
    "minever",
    "maxever",
    "first",
    "last",
    "firstever",
    "lastever",
];

/// The function called `name`, for inputs of type `input`.
pub(super) fn function(name: &str, input: &Type, leaving: Leaving, span: Span) -> Bound<AggregateFunction> {
    let (stem, ever) = name.strip_suffix("ever").map_or((name, false), |stem| (stem, true));
    let numeric = matches!(stem, "sum" | "avg" | "stddev" | "comoment");
    ensure(!numeric || input.is_numeric(), span, &format!("`{name}` takes numbers, but this is of type {input}"))?;
    let kind = input.kind();
    let (function, inline) = match stem {
        "count" => (AggregateFunction::new(name, Type::Long, move |_| Box::new(kept::Count::new(ever))), Inline::Count),
        "sum" => (total(name, Total::Sum, input), Inline::Sum),
        "avg" => (total(name, Total::Mean, input), Inline::Mean),
        "stddev" => {
            (AggregateFunction::new(name, Type::Double, |_| Box::<kept::Deviation>::default()), Inline::Deviation)
        }
        "min" | "max" => {
            let greatest = stem == "max";
            let make = move |leaving| kept::extreme(greatest, kind, if ever { Leaving::Never } else { leaving });
            (AggregateFunction::new(name, input.clone(), make), if greatest { Inline::Max } else { Inline::Min })
        }
        "first" | "last" => {
            let (end, inline) = if stem == "first" { (End::First, Inline::First) } else { (End::Last, Inline::Last) };
            let make = move |leaving| -> Box<dyn tickweir_vm::Accumulator> {
                if ever || leaving == Leaving::Never {
                    Box::new(kept::EndEver::new(end))
                } else {
                    Box::new(kept::Sequence::new(Some(end), leaving == Leaving::AnyOrder))
                }
            };
            (AggregateFunction::new(name, input.clone(), make), inline)
        }
        "comoment" => return Ok(AggregateFunction::new(name, Type::Double, |_| Box::<kept::Comoment>::default())),
        _ => return refuse(span, format!("there is no aggregate `{name}`")),
    };
    let remembers = ever && leaving != Leaving::Never;
    Ok(AggregateFunction { inline: (kind.is_some() && !remembers).then_some(inline), remembers, ..function })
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
