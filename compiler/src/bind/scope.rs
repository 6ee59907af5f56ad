//! What the names in an expression can mean.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;

use super::aggregates::Aggregates;
use super::recognize::Earlier;
use super::{Bound, refuse};
use crate::ir::{Aggregate, Expr};
use crate::plan::InputId;
use crate::syntax::ast::Name;

/// Inner scopes hide outer ones.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// Lambda parameters, and built-in names such as `current_count`.
    pub locals: Vec<(Rc<str>, Expr)>,
    pub streams: Vec<Stream>,
    pub outer: Option<Rc<Scope>>,
    /// Collects aggregates, where they are allowed.
    pub aggregates: Option<Rc<RefCell<Aggregates>>>,
    /// Where this is, as in "a pattern's guard", if subqueries are not allowed here.
    pub no_subqueries: Option<&'static str>,
    /// Whether `prev` and `prior` are allowed.
    pub history: bool,
    /// What `prev` means, within the `define` clause of a row pattern.
    pub earlier: Option<Rc<Earlier>>,
}

#[derive(Clone)]
pub(super) struct Stream {
    pub alias: Option<Rc<str>>,
    pub row: Expr,
    /// Its properties must be written with its alias.
    pub qualified: bool,
    pub input: Option<InputId>,
    /// Whether a data window keeps its rows.
    pub windowed: bool,
}

impl Stream {
    pub fn new(alias: Option<&str>, row: Expr) -> Self {
        Self { alias: alias.map(Rc::from), row, qualified: false, input: None, windowed: false }
    }

    pub fn property(&self, name: &str) -> Option<Expr> {
        Some(self.row.field(self.row.ty.row()?.slot(name)?))
    }
}

impl Scope {
    pub fn of(streams: Vec<Stream>) -> Scope {
        Scope { streams, ..Scope::default() }
    }

    /// A scope with no streams, where subqueries are refused.
    pub fn bare(place: &'static str) -> Scope {
        Scope::default().without_subqueries(place)
    }

    pub fn without_subqueries(&self, place: &'static str) -> Scope {
        Scope { no_subqueries: Some(place), ..self.clone() }
    }

    pub fn without_aggregates(&self) -> Scope {
        Scope { aggregates: None, ..self.clone() }
    }

    /// This scope, with aggregates of its own.
    pub fn aggregating(&self, leaving: Leaving) -> Scope {
        Scope { aggregates: Some(Rc::new(RefCell::new(Aggregates::new(leaving)))), ..self.clone() }
    }

    /// The aggregates that have been met in it.
    pub fn collected(&self) -> Vec<Aggregate> {
        self.aggregates.as_ref().map(|aggregates| aggregates.borrow().all.clone()).unwrap_or_default()
    }

    pub fn with_locals(&self, locals: impl IntoIterator<Item = (Rc<str>, Expr)>) -> Scope {
        let mut scope = self.clone();
        scope.locals.extend(locals);
        scope
    }

    /// A scope within this one, in which neither aggregates nor `prev` are allowed.
    pub fn inner(&self, streams: Vec<Stream>) -> Scope {
        Scope { streams, outer: Some(Rc::new(self.clone())), no_subqueries: self.no_subqueries, ..Scope::default() }
    }

    /// This scope, then those around it.
    pub fn levels(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    pub fn all_streams(&self) -> impl Iterator<Item = &Stream> {
        self.levels().flat_map(|level| &level.streams)
    }

    pub fn stream(&self, alias: &str) -> Option<&Stream> {
        self.all_streams().find(|stream| stream.alias.as_deref() == Some(alias))
    }

    /// The stream whose event type has this name.
    pub fn stream_of_type(&self, name: &str) -> Option<&Stream> {
        self.all_streams().find(|stream| stream.row.ty.row().is_some_and(|ty| &*ty.name == name))
    }

    pub fn local(&self, name: &str) -> Option<Expr> {
        let mut locals = self.levels().flat_map(|level| level.locals.iter().rev());
        locals.find(|(known, _)| &**known == name).map(|(_, value)| value.clone())
    }

    /// A property written without its stream.
    pub fn property(&self, name: Name<'_>) -> Bound<Option<Expr>> {
        for level in self.levels() {
            let mut owners =
                level.streams.iter().filter(|stream| !stream.qualified).filter_map(|stream| stream.property(name.text));
            match (owners.next(), owners.next()) {
                (Some(_), Some(_)) => {
                    return refuse(name.span, format!("`{}` is a property of more than one stream", name.text));
                }
                (Some(only), None) => return Ok(Some(only)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// The `group by` key that is written as `text`. Calls are never equal as IR, so they are matched by spelling.
    pub fn group_key_spelled(&self, text: &str) -> Option<Expr> {
        let aggregates = self.aggregates.as_ref().filter(|_| self.locals.is_empty() && !text.is_empty())?.borrow();
        aggregates.keys.iter().find(|key| key.text == text).map(|key| key.value.clone())
    }

    /// Every name that could begin an expression here, for suggestions.
    pub fn names(&self) -> Vec<Rc<str>> {
        let locals = self.levels().flat_map(|level| &level.locals).map(|(name, _)| name.clone());
        let properties = self.all_streams().flat_map(|stream| stream.row.fields()).map(|(name, _)| name);
        locals.chain(properties).chain(self.all_streams().filter_map(|stream| stream.alias.clone())).collect()
    }
}
