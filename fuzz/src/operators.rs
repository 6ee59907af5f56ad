//! Names the operators in a plan. Each list is matched without a default arm, so an operator that is new fails the build.

use tickweir_compiler::plan::*;

pub(crate) trait Operator {
    const ALL: &[&str];
    fn name(&self) -> &'static str;
}

macro_rules! operators {
    ($($family:ident: $($variant:ident)*;)*) => {
        pub(crate) const FAMILIES: &[&[&str]] = &[$($family::ALL,)* SHORTCUTS];

        $(impl Operator for $family {
            const ALL: &[&str] = &[$(concat!(stringify!($family), "::", stringify!($variant))),*];

            fn name(&self) -> &'static str {
                match self {
                    $($family::$variant { .. } => concat!(stringify!($family), "::", stringify!($variant)),)*
                }
            }
        })*
    };
}

operators! {
    Body: Inert Query Pruned Variable Window Table Index Context Trigger UpdateIstream;
    View: KeepAll Length Time LastEvent TimeAccum ExtTimed FirstLength FirstTime Unique FirstUnique LengthBatch TimeBatch
        TimeLengthBatch ExtTimedBatch TimeOrder Sort Expr ExprBatch User Intersection Union Grouped Derived Recognize Chain;
    PrunedWindow: None Length Time LengthBatch TimeBatch;
    Shortcut: Latest Scan;
    Keyed: Table Latest;
    Partitions: OfContext OfWindow;
    Origin: Filter Pattern Window;
    PatternOperator: Filter Interval At Schedule Every FollowedBy And Or Not Within While Repeat;
    Source: Nothing Input Store Join;
    JoinStream: Kept Unidirectional Passing Store;
    OutputMode: Default All First Last Snapshot;
    Schedule: Every At When;
    Batching: Together Discrete Grouped;
    Action: Select Merge Set Split;
    ContextKind: Keyed Hashed Categories Temporal;
    Boundary: Events Pattern Cron After;
}

/// Those that a plan has or lacks, and that are no variant of anything.
const SHORTCUTS: &[&str] = &["Funnel", "InPlace"];

pub(crate) fn of(statement: &Statement) -> Vec<&'static str> {
    let mut names = vec![statement.body.name()];
    for input in &statement.inputs {
        names.push(input.origin.name());
        names.extend(input.shortcut.iter().map(Operator::name));
        input.view.iter().for_each(|view| of_view(view, &mut names));
        if let Origin::Pattern(pattern) = &input.origin {
            names.extend(pattern.nodes.iter().map(|node| node.operator.name()));
            names.extend(pattern.funnel.as_ref().map(|_| "Funnel"));
        }
    }
    match &statement.body {
        Body::Query(query) => of_query(query, &mut names),
        Body::Pruned(pruned) => {
            names.push(pruned.window.name());
            names.extend(pruned.beside.as_ref().map(|beside| beside.rows.name()));
            names.extend(pruned.partitions.as_ref().map(|(partitions, _)| partitions.name()));
        }
        Body::Trigger(trigger) => {
            names.push(trigger.action.name());
            names.extend(trigger.in_place.as_ref().map(|_| "InPlace"));
        }
        Body::Context(context) => {
            names.extend(context.levels.iter().map(|level| level.kind.name()));
            names.extend(
                context.levels.iter().flat_map(|level| level.start.iter().chain(&level.end)).map(Operator::name),
            );
        }
        _ => {}
    }
    names
}

fn of_query(query: &Query, names: &mut Vec<&'static str>) {
    names.extend([query.source.name(), query.delivery.batching.name()]);
    if let Source::Join(join) = &query.source {
        names.extend(join.streams.iter().map(Operator::name));
    }
    if let Some(output) = &query.output {
        names.push(output.mode.name());
        names.extend(output.schedule.iter().map(Operator::name));
    }
}

fn of_view(view: &View, names: &mut Vec<&'static str>) {
    names.push(view.name());
    match view {
        View::Intersection(parts) | View::Union(parts) | View::Chain(parts) => {
            parts.iter().for_each(|part| of_view(part, names));
        }
        View::Grouped(grouped) => of_view(&grouped.each, names),
        _ => {}
    }
}
