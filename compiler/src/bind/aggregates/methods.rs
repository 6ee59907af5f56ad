//! The methods of `window` and `sorted`. Each is another reading of the aggregate, with a query among its arguments.

use std::any::Any;

use tickweir_vm::accumulators::{End, Found, Seek, SequenceQuery, SortedQuery};
use tickweir_vm::{Type, Value, View};

use super::read_with;
use crate::bind::chain::Resolved;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure};
use crate::ir::{Expr, Node};
use crate::syntax::ast::{self, Call, ExprKind, Link};

pub(super) fn query(query: impl Any) -> Expr {
    Expr::constant(Value::opaque(query), Type::Object)
}

fn is_query(argument: &Expr) -> bool {
    argument.as_constant().is_some_and(|value| matches!(value.view(), View::Opaque(_)))
}

impl<'a> Binder<'a> {
    /// A method of an aggregate that `owner` reads, such as a table's column. `links[0]` is the call.
    pub(in crate::bind) fn aggregate_method(
        &mut self,
        scope: &Scope,
        owner: &Expr,
        links: &[Link<'a>],
    ) -> Bound<Resolved> {
        let (Node::Aggregate { function, arguments, .. }, [Link::Call(call), rest @ ..]) = (&*owner.node, links) else {
            return Ok(None);
        };
        let value = match function.stem() {
            _ if arguments.iter().any(is_query) => None,
            "window" => self.window_method(scope, owner, call)?,
            "sorted" if !function.sort_keys.is_empty() => {
                self.sorted_method(scope, owner, &function.sort_keys, call)?
            }
            "countminsketch" => self.sketch_method(scope, owner, call)?,
            _ => None,
        };
        if let Some(event) = value.as_ref().filter(|value| value.ty.row().is_some()) {
            self.allow_as_collection(event, rest);
        }
        Ok(value.map(|value| (value, 1)))
    }

    fn window_method(&mut self, scope: &Scope, owner: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let at_most = |count, what: &str| {
            ensure(call.arguments.len() <= count, call.span, &format!("`{}` takes {what}", call.name.text))
        };
        let shown = call.arguments.first().filter(|tree| !matches!(tree.kind, ExprKind::Wildcard));
        Ok(Some(match &*name {
            "countevents" => {
                at_most(0, "no arguments").map(|()| read_with(owner, vec![query(SequenceQuery::Count)], Type::Int))?
            }
            "listreference" => at_most(0, "no arguments").map(|()| owner.clone())?,
            "window" => {
                at_most(1, "one value")?;
                let Some(tree) = shown else { return Ok(Some(owner.clone())) };
                let all = self.map(owner, |this, event, _| this.on_event(&event, tree))?;
                all.retyped(Type::array_of(all.ty.item().cloned().unwrap_or(Type::Object)))
            }
            "first" | "last" => {
                at_most(2, "a value, and may take an index")?;
                let end = if name == "first" { End::First } else { End::Last };
                let index = call
                    .arguments
                    .get(1)
                    .map_or(Ok(Expr::constant(0, Type::Int)), |tree| self.index_in_window(scope, tree))?;
                let item = owner.ty.item().cloned().unwrap_or(Type::Object);
                let event = read_with(owner, vec![query(SequenceQuery::At(end)), index], item);
                let Some(tree) = shown else { return Ok(Some(event)) };
                self.sharing(event, |this, event| {
                    let value = this.on_event(event, tree)?;
                    Ok(event.is_null().choose(Expr::null(value.ty.clone()), value))
                })?
            }
            _ => return Ok(None),
        }))
    }

    /// An expression that sees the properties of `event`, and no stream.
    fn on_event(&mut self, event: &Expr, tree: &ast::Expr<'a>) -> Bound<Expr> {
        ensure(event.ty.row().is_some(), tree.span, "only a window of events takes an expression here")?;
        self.expr(&Scope::of(vec![Stream::new(None, event.clone())]).without_subqueries("a method of `window`"), tree)
    }

    fn sorted_method(&mut self, scope: &Scope, owner: &Expr, keys: &[Type], call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let key = if let [only] = keys { only.clone() } else { Type::array_of(Type::Object) };
        let range = vec![key.clone(), Type::Bool, key.clone(), Type::Bool];
        let (asked, parameters, result) = match (&*name, search(&name)) {
            (_, Some((seek, found))) => {
                let result = match found {
                    Found::Key => key.clone(),
                    Found::Event => owner.ty.item().cloned().unwrap_or(Type::Object),
                    Found::Events => owner.ty.clone(),
                    Found::Whether => Type::Bool,
                };
                (SortedQuery::Find(seek, found), if let Seek::End(_) = seek { Vec::new() } else { vec![key] }, result)
            }
            ("countevents", _) => (SortedQuery::CountEvents, Vec::new(), Type::Int),
            ("countkeys", _) => (SortedQuery::CountKeys, Vec::new(), Type::Int),
            ("eventsbetween", _) => (SortedQuery::EventsBetween, range, owner.ty.clone()),
            ("submap", _) => (SortedQuery::Map, range, Type::Map),
            ("navigablemapreference", _) => (SortedQuery::Map, Vec::new(), Type::Map),
            ("sorted", _) => return self.arguments(scope, call, &[]).map(|_| Some(owner.clone())),
            _ => return Ok(None),
        };
        ensure(parameters.is_empty() || keys.len() == 1, call.span, "only a `sorted` with one key can be searched")?;
        let arguments = [vec![query(asked)], self.arguments(scope, call, &parameters)?].concat();
        Ok(Some(read_with(owner, arguments, result)))
    }
}

/// What a method such as `floorEvents` looks for, from the two halves of its name.
fn search(name: &str) -> Option<(Seek, Found)> {
    let seeks = [
        ("first", Seek::End(End::First)),
        ("last", Seek::End(End::Last)),
        ("get", Seek::Equal),
        ("lower", Seek::Lower),
        ("floor", Seek::Floor),
        ("ceiling", Seek::Ceiling),
        ("higher", Seek::Higher),
    ];
    match name {
        "minby" => Some((Seek::End(End::First), Found::Event)),
        "maxby" => Some((Seek::End(End::Last), Found::Event)),
        "containskey" => Some((Seek::Equal, Found::Whether)),
        _ => seeks.into_iter().find_map(|(prefix, seek)| match name.strip_prefix(prefix)? {
            "key" if seek != Seek::Equal => Some((seek, Found::Key)),
            "event" => Some((seek, Found::Event)),
            "events" => Some((seek, Found::Events)),
            _ => None,
        }),
    }
}
