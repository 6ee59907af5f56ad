//! The aggregates that follow the events of one stream: `first`, `last`, `window`, `sorted`, `minby` and `maxby`.

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::{self as kept, End, Leaving, SequenceQuery};

use super::methods::query;
use super::site::{Place, Site};
use super::{Applied, values};
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::ir::{AggregateFunction, Expr, Node};
use crate::syntax::ast;

pub(super) const NAMES: &[&str] = &["first", "last", "window", "sorted", "minby", "maxby", "minbyever", "maxbyever"];

/// Makes the last input the event behind the inputs, by which a row is found when it leaves.
pub(super) fn identify(scope: &Scope, inputs: &mut Vec<Expr>) {
    let Some(last) = inputs.last() else { return };
    let own = || scope.streams.iter().flat_map(|stream| stream.row.free_vars());
    let Some(var) = last.free_vars().into_iter().chain(own()).next() else { return };
    if *last.node != Node::Var(var) {
        inputs.push(Expr::var(var, Type::Object));
    }
}

/// Whether the arguments say at most which stream's events are meant.
fn names_an_event(site: &Site<'_>) -> bool {
    match &site.arguments[..] {
        [only] => only.is_wildcard() || only.as_name().is_some_and(|alias| site.scope.stream(alias.text).is_some()),
        all => all.is_empty(),
    }
}

impl<'a> Binder<'a> {
    pub(super) fn event_aggregate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        let applied = match &*site.name {
            "first" => self.end_of_window(site, End::First),
            "last" => self.end_of_window(site, End::Last),
            "window" => self.whole_window(site),
            _ => self.by_sort_keys(site),
        }?;
        site.without_distinct().and(Ok(applied))
    }

    /// The first argument, or without one the event itself.
    fn of_one_event(&mut self, site: &Site<'a>) -> Bound<Expr> {
        let value =
            site.arguments.first().map_or_else(|| site.only_event(), |tree| self.aggregate_input(site, tree))?;
        site.ensure(value.free_vars().len() == 1, "takes an event of one stream, or an expression on its properties")?;
        Ok(value)
    }

    fn end_of_window(&mut self, site: &Site<'a>, end: End) -> Bound<Applied> {
        let in_table = matches!(site.place, Place::IntoTable | Place::Column);
        site.ensure(!in_table, "is no column of a table: use `window(*)`, which has it as a method")?;
        site.takes(0..=2, "a value, and may take an index")?;
        let value = self.of_one_event(site)?;
        let Some(tree) = site.arguments.get(1) else {
            return values::applied(&site.scope, &site.name, vec![value], site.leaving, site.span);
        };
        let index = self.index_in_window(&site.scope, tree)?;
        if site.leaving == Leaving::Never {
            let index = self.fixed_index(site, tree, "without a data window, the index")?;
            return Ok(Applied::new(values::nth(end, index, &value.ty), vec![value]));
        }
        let (arguments, result) = (vec![query(SequenceQuery::At(end)), index], value.ty.clone());
        Ok(Applied { arguments, result, ..window(site, value) })
    }

    pub(super) fn index_in_window(&mut self, scope: &Scope, tree: &ast::Expr<'a>) -> Bound<Expr> {
        let index = self.expr(scope, tree)?;
        let is_int = index.ty.is_integer() && index.ty != Type::Long;
        ensure(is_int, tree.span, &format!("an index is an int, but this is of type {}", index.ty))?;
        Ok(index)
    }

    fn whole_window(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.takes(0..=1, "one value; `first` and `last` take an index")?;
        let of_events = match site.place {
            Place::Column => site.arguments.first().is_some_and(ast::Expr::is_wildcard),
            Place::IntoTable => names_an_event(site),
            Place::Select | Place::Subquery => true,
        };
        site.ensure(of_events, "in a table holds whole events, so it takes `*`")?;
        let value = self.of_one_event(site)?;
        needs_window(site)?;
        Ok(window(site, value))
    }

    fn by_sort_keys(&mut self, site: &Site<'a>) -> Bound<Applied> {
        if site.place == Place::IntoTable {
            return self.by_keys_of_column(site);
        }
        let (is_sorted, ever) = (site.name == "sorted", site.name.ends_with("ever"));
        site.ensure(is_sorted || ever || site.place != Place::Column, "is no column of a table: use `sorted`")?;
        site.ensure(
            !site.arguments.is_empty() && !site.arguments.iter().any(ast::Expr::is_wildcard),
            "takes the keys to sort by",
        )?;
        if site.place == Place::Column {
            site.only_event()?;
        }
        let (mut inputs, mut descending) = (Vec::new(), Vec::new());
        for (tree, reversed) in site.arguments.iter().map(ast::Expr::as_sort_key) {
            inputs.push(self.expr(&site.scope, &tree)?);
            // The greatest event is the first in the opposite order.
            descending.push(reversed != site.name.starts_with("max"));
        }
        let vars: Vec<_> = inputs.iter().flat_map(Expr::free_vars).collect();
        let owner =
            site.scope.all_streams().find(|stream| !vars.is_empty() && vars.iter().all(|var| stream.row.uses(*var)));
        let Some(event) = owner.map(|stream| stream.row.clone()) else {
            return site.refuse("sorts by the properties of exactly one stream");
        };
        let directions = descending.iter().map(|descending| if *descending { " desc" } else { " asc" });
        let name = site.name.clone() + &directions.collect::<String>();
        let descending: Rc<[bool]> = descending.into();
        let function = if is_sorted {
            needs_window(site)?;
            let result = Type::array_of(event.ty.clone());
            let function =
                AggregateFunction::new(&name, result, move |_| Box::new(kept::Sorted::new(descending.clone())));
            AggregateFunction { sort_keys: inputs.iter().map(|key| key.ty.clone()).collect(), ..function }
        } else {
            let make =
                move |leaving| kept::first_event(descending.clone(), if ever { Leaving::Never } else { leaving });
            let remembers = ever && site.leaving != Leaving::Never;
            AggregateFunction { remembers, ..AggregateFunction::new(&name, event.ty.clone(), make) }
        };
        inputs.push(event);
        identify(&site.scope, &mut inputs);
        Ok(Applied::new(function, inputs))
    }

    /// The column that it feeds has the keys, and the accumulator.
    fn by_keys_of_column(&mut self, site: &Site<'a>) -> Bound<Applied> {
        site.ensure(names_an_event(site), "takes no keys with `into table`, since the table's column has them")?;
        let event = self.of_one_event(site)?;
        let result = if site.name == "sorted" { Type::array_of(event.ty.clone()) } else { event.ty.clone() };
        // Two calls that look alike may feed columns with different keys.
        let name = format!("{} at {}", site.name, site.span.start);
        let function = AggregateFunction::new(&name, result, |_| Box::new(kept::Sorted::new(Rc::default())));
        Ok(Applied::new(function, vec![event]))
    }
}

fn needs_window(site: &Site<'_>) -> Bound<()> {
    let bounded = site.leaving != Leaving::Never || site.place != Place::Select;
    site.ensure(bounded, "needs a data window, or it would keep every event")
}

fn window(site: &Site<'_>, value: Expr) -> Applied {
    let (by_event, result) = (site.leaving == Leaving::AnyOrder, Type::array_of(value.ty.clone()));
    let function = AggregateFunction::new("window", result, move |_| Box::new(kept::Sequence::new(None, by_event)));
    let mut inputs = vec![value];
    if by_event {
        identify(&site.scope, &mut inputs);
    }
    Applied::new(function, inputs)
}
