//! Calls of aggregate functions, and of their methods.
//!
//! A call becomes an [`Aggregate`], which says what each row contributes, and an expression that reads it. The same
//! rules serve a select and the declaration of a table's column; [`Site`] tells them apart.

mod events;
mod methods;
mod nested;
mod site;
mod sketch;
mod table;
mod values;
mod wrappers;

use std::rc::Rc;

use tickweir_vm::Type;
use tickweir_vm::accumulators::Leaving;

use self::site::Site;
use super::chain::Resolved;
use super::grouping::GroupKey;
use super::{Binder, Bound, Scope, ensure, position_or_push, refuse};
use crate::Span;
use crate::ir::{Aggregate, AggregateFunction, AggregatePlace, Expr, Node};
use crate::syntax::ast::{Call, Link};

const AGGREGATES_MAX: usize = 4096;

/// The aggregates that one select has met so far.
pub(super) struct Aggregates {
    pub all: Vec<Aggregate>,
    pub keys: Vec<GroupKey>,
    pub leaving: Leaving,
    /// They feed the columns of a table.
    pub into_table: bool,
    /// The reading of each call, by its text. Calls of functions are never equal as IR, so they are matched by spelling.
    spelled: Vec<(String, Expr)>,
}

impl Aggregates {
    pub fn new(leaving: Leaving) -> Self {
        Self { all: Vec::new(), keys: Vec::new(), leaving, into_table: false, spelled: Vec::new() }
    }

    /// Adds an aggregate unless there is an equal one, and gives its plain reading.
    pub fn add(&mut self, aggregate: Aggregate) -> Expr {
        let number = position_or_push(&mut self.all, aggregate, Aggregate::is_same_as);
        let (function, place) = (self.all[number].function.clone(), AggregatePlace::Own(number));
        Expr::new(function.result.clone(), Node::Aggregate { function, place, arguments: Vec::new() })
    }
}

/// A call that has been bound, but not yet added to its select.
struct Applied {
    function: AggregateFunction,
    inputs: Vec<Expr>,
    filter: Option<Expr>,
    /// The arguments and the type of its reading.
    arguments: Vec<Expr>,
    result: Type,
}

impl Applied {
    fn new(function: AggregateFunction, inputs: Vec<Expr>) -> Self {
        Self { result: function.result.clone(), function, inputs, filter: None, arguments: Vec::new() }
    }

    fn add_to(self, aggregates: &mut Aggregates) -> Expr {
        // Inline or not, an aggregate computes no more of its filter than it must, and no input of a row that it refuses.
        let as_test = |filter: Expr| filter.choose(Expr::truth(true), Expr::truth(false));
        let filter = self.filter.map(|filter| if filter.can_fault() { as_test(filter) } else { filter });
        let guarded = |input: Expr| match &filter {
            Some(filter) if input.can_fault() => filter.choose(input.clone(), Expr::null(input.ty)),
            _ => input,
        };
        let inputs = self.inputs.into_iter().map(guarded).collect();
        let aggregate = Aggregate { function: Rc::new(self.function), inputs, filter };
        read_with(&aggregates.add(aggregate), self.arguments, self.result)
    }
}

/// The aggregate that `reading` reads, read with `more` arguments.
fn read_with(reading: &Expr, more: Vec<Expr>, result: Type) -> Expr {
    let mut node = Node::clone(&reading.node);
    if let Node::Aggregate { arguments, .. } = &mut node {
        arguments.extend(more);
    }
    Expr::new(result, node)
}

/// The built-in aggregates, in lower case.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    [values::NAMES, events::NAMES, sketch::NAMES].into_iter().flatten().copied()
}

impl<'a> Binder<'a> {
    /// `rest` is the links that follow the call.
    pub(super) fn aggregate(&mut self, scope: &Scope, call: &Call<'a>, rest: &[Link<'a>]) -> Bound<Resolved> {
        if !self.is_aggregate(call) {
            return Ok(None);
        }
        let Some(aggregates) = &scope.aggregates else {
            return refuse(call.span, format!("`{}` is an aggregate, which is not allowed here", call.name.text));
        };
        let text = self.spelling(scope, call, &aggregates.borrow());
        let known = aggregates.borrow().spelled.iter().find(|(known, _)| Some(known) == text.as_ref()).cloned();
        let reading = match known {
            Some((_, reading)) => reading,
            None => {
                let site = Site::in_select(scope, call, &aggregates.borrow())?;
                let applied = self.apply(&site)?;
                check_lambdas(scope, &applied, call.span)?;
                let reading = applied.add_to(&mut aggregates.borrow_mut());
                aggregates.borrow_mut().spelled.extend(text.map(|text| (text, reading.clone())));
                reading
            }
        };
        if aggregates.borrow().all.len() > AGGREGATES_MAX {
            return refuse(call.span, format!("a select has at most {AGGREGATES_MAX} aggregates"));
        }
        if reading.ty.row().is_some() || call.name.is("first") || call.name.is("last") {
            self.allow_as_collection(&reading, rest);
        }
        Ok(Some((reading, 1)))
    }

    /// An aggregate of values, by its name in lower case. Besides those of EPL there are `comoment`, of two doubles, and
    /// `latest`, which is `lastever` without its passing over nulls.
    pub(super) fn plain_aggregate(
        &mut self,
        scope: &Scope,
        name: &str,
        inputs: Vec<Expr>,
        filter: Option<Expr>,
        span: Span,
    ) -> Bound<Expr> {
        let Some(aggregates) = &scope.aggregates else { return refuse(span, "an aggregate is not allowed here") };
        let applied = values::applied(scope, name, inputs, aggregates.borrow().leaving, span)?;
        Ok(Applied { filter, ..applied }.add_to(&mut aggregates.borrow_mut()))
    }

    /// The call's text, if the same text means the same aggregate throughout the select.
    fn spelling(&self, scope: &Scope, call: &Call<'a>, aggregates: &Aggregates) -> Option<String> {
        let text = self.source.get(call.span.range())?;
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_ambiguous = words.any(|word| scope.local(word).is_some())
            || text.contains('?')
            || (aggregates.into_table && events::NAMES.iter().any(|name| call.name.is(name)));
        (self.statement.expanding.is_empty() && !is_ambiguous).then(|| text.to_owned())
    }

    /// With several values, `min` and `max` compare those and are no aggregates.
    fn is_aggregate(&self, call: &Call<'a>) -> bool {
        let name = call.name.text.to_lowercase();
        let is_scalar = matches!(&*name, "min" | "max") && site::positional(call).count() > 1;
        self.compiler.extensions.aggregates.contains_key(&name) || (!is_scalar && names().any(|known| known == name))
    }

    fn apply(&mut self, site: &Site<'a>) -> Bound<Applied> {
        let mut applied = match &*site.name {
            name if self.compiler.extensions.aggregates.contains_key(name) => self.user_aggregate(site)?,
            name if events::NAMES.contains(&name) => self.event_aggregate(site)?,
            name if sketch::NAMES.contains(&name) => self.sketch_aggregate(site)?,
            _ => self.value_aggregate(site)?,
        };
        if let Some(filter) = &site.filter {
            ensure(applied.filter.is_none(), filter.span, "an aggregate has only one filter")?;
            applied.filter = Some(self.condition(&site.scope, filter)?);
        }
        match site.group_by {
            Some(keys) => self.locally_grouped(site, applied, keys),
            None => Ok(applied),
        }
    }

    fn user_aggregate(&mut self, site: &Site<'a>) -> Bound<Applied> {
        let user = self.compiler.extensions.aggregates[&site.name].clone();
        site.takes(user.parameters.len()..=user.parameters.len(), &format!("{} arguments", user.parameters.len()))?;
        let input = |(tree, ty)| {
            let value = self.aggregate_input(site, tree)?;
            self.passed(&value, ty, site.span, "this parameter")
        };
        let inputs = site.arguments.iter().zip(&user.parameters).map(input).collect::<Bound<_>>()?;
        // Nothing says that its result depends only on the rows that are in it.
        let function = AggregateFunction::new(&format!("user {}", site.name), user.result, move |_| (user.make)());
        let function = AggregateFunction { remembers: site.leaving != Leaving::Never, ..function };
        Ok(Applied::new(if site.distinct { wrappers::distinct(function) } else { function }, inputs))
    }
}

/// Rows enter an aggregate before any lambda runs, so its inputs cannot use a lambda's parameters.
fn check_lambdas(scope: &Scope, applied: &Applied, span: Span) -> Bound<()> {
    // A parameter that is a row is also a stream of its own name.
    let is_stream =
        |name: &str, var| scope.all_streams().any(|it| it.alias.as_deref() != Some(name) && it.row.uses(var));
    let parameters = scope.locals.iter().filter_map(|(name, value)| match *value.node {
        Node::Var(var) if !is_stream(name, var) => Some(var),
        _ => None,
    });
    let mut used = parameters.filter(|var| applied.inputs.iter().chain(&applied.filter).any(|input| input.uses(*var)));
    ensure(used.next().is_none(), span, "an aggregate cannot take the parameter of a lambda")
}
