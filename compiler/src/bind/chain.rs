//! Chains of names, calls and indexes: what the first link means, then what each of the rest does to it.

use tickweir_vm::Type;
use tickweir_vm::intrinsics::structure;

use super::{Binder, Bound, Scope, ensure, refuse};
use crate::catalog::Namespace;
use crate::ir::{Expr, Node};
use crate::syntax::ast::{self, Call, Link, Name};
use crate::{Diagnostic, Span};

/// Each link nests the expression deeper, and the passes over it recurse.
pub(super) const CHAIN_LENGTH_MAX: usize = 200;

/// A value, and how many links of the chain it accounts for.
pub(super) type Resolved = Option<(Expr, usize)>;

impl<'a> Binder<'a> {
    pub(super) fn chain(
        &mut self,
        scope: &Scope,
        head: Option<&ast::Expr<'a>>,
        links: &[Link<'a>],
        span: Span,
    ) -> Bound<Expr> {
        ensure(links.len() <= CHAIN_LENGTH_MAX, span, &format!("a chain has at most {CHAIN_LENGTH_MAX} links"))?;
        let (mut value, mut done) = match head {
            Some(head) => (self.expr(scope, head)?, 0),
            None => self.first_links(scope, links, span)?,
        };
        // Past a `?`, nothing need exist.
        while done < links.len() {
            let dynamic = links[..(done + 2).min(links.len())].iter().any(|link| matches!(link, Link::Dynamic));
            let (next, used) = self.next_links(scope, value, &links[done..], dynamic, span)?;
            self.check_size(&next, span)?;
            (value, done) = (next, done + used);
        }
        Ok(value)
    }

    fn first_links(&mut self, scope: &Scope, links: &[Link<'a>], span: Span) -> Bound<(Expr, usize)> {
        let (name, resolved) = match links {
            [Link::Name(name), ..] => (*name, self.name(scope, *name, links)?),
            [Link::Call(call), ..] => (call.name, self.call(scope, call, links)?),
            _ => return refuse(span, "expected a name"),
        };
        if let Some(resolved) = resolved {
            return Ok(resolved);
        }
        // A dynamic property is looked up in the row itself.
        let marked = links.iter().any(|link| matches!(link, Link::Dynamic));
        let mut owners = scope.all_streams().filter(|stream| !stream.qualified && (marked || is_open(&stream.row.ty)));
        if let Some(owner) = owners.next() {
            return self.next_links(scope, owner.row.clone(), links, true, span);
        }
        Err(match links[0] {
            Link::Call(_) => Diagnostic::new(name.span, format!("there is no function `{}`", name.text))
                .suggesting(name.text, self.function_names()),
            _ => {
                let known = scope.names().into_iter().chain(self.known_names(Namespace::Variable));
                Diagnostic::new(name.span, format!("unknown property `{}`", name.text)).suggesting(name.text, known)
            }
        })
    }

    fn name(&mut self, scope: &Scope, name: Name<'a>, links: &[Link<'a>]) -> Bound<Resolved> {
        let next = match links.get(1) {
            Some(Link::Name(next) | Link::Call(Call { name: next, .. })) => Some(next.text),
            _ => None,
        };
        let stream = scope.stream(name.text);
        let qualifies = stream.filter(|stream| next.is_some_and(|next| stream.property(next).is_some()));
        if let Some(value) = scope.local(name.text).or_else(|| qualifies.map(|stream| stream.row.clone())) {
            return Ok(Some((value, 1)));
        }
        if let Some(value) = scope.property(name)?.or_else(|| stream.map(|stream| stream.row.clone())) {
            let clashes = stream.is_none() && self.visible(Namespace::Variable, name.text).next().is_some();
            ensure(!clashes, name.span, &format!("`{}` is both a property and a variable", name.text))?;
            return Ok(Some((value, 1)));
        }
        if name.text == "context"
            && let Some(properties) = self.context_properties()
        {
            return Ok(Some((properties, 1)));
        }
        if let Some(variable) = self.variable(name)? {
            return Ok(Some((variable, 1)));
        }
        if let Some(declaration) = self.declaration(name)? {
            return Ok(Some((self.expand(scope, &declaration, &[], name.span)?, 1)));
        }
        if let Some(stream) =
            scope.stream_of_type(name.text).filter(|stream| next.is_some_and(|next| stream.property(next).is_some()))
        {
            return Ok(Some((stream.row.clone(), 1)));
        }
        match self.stored_rows(scope, name, links)? {
            None => self.static_member(scope, links),
            Some((rows, used)) if matches!(rows.ty, Type::Collection(_)) && used == 1 => {
                Ok(Some((rows.unless_empty(), 1)))
            }
            stored => Ok(stored),
        }
    }

    /// The user's own names win over the built-in ones.
    fn call(&mut self, scope: &Scope, call: &Call<'a>, links: &[Link<'a>]) -> Bound<Resolved> {
        if let Some(declaration) = self.declaration(call.name)? {
            return Ok(Some((self.expand(scope, &declaration, call.arguments, call.span)?, 1)));
        }
        if let Some(value) = self.user_function(scope, call)? {
            return Ok(Some((value, 1)));
        }
        if let Some(value) = self.grouping_function(scope, call)? {
            return Ok(Some((value, 1)));
        }
        if let Some(value) = self.history(scope, call)? {
            self.allow_as_collection(&value, &links[1..]);
            return Ok(Some((value, 1)));
        }
        if let resolved @ Some(_) = self.aggregate(scope, call, &links[1..])? {
            return Ok(resolved);
        }
        if let resolved @ Some(_) = self.function(scope, call, &links[1..])? {
            return Ok(resolved);
        }
        let owner = match scope.property(call.name)? {
            None => self.variable(call.name)?,
            property => property,
        };
        match owner.filter(|_| !call.arguments.is_empty()) {
            Some(property) => Ok(Some((self.mapped(scope, property, call)?, 1))),
            None => Ok(self.filtered_window(scope, call)?.map(|rows| (rows, 1))),
        }
    }

    fn user_function(&mut self, scope: &Scope, call: &Call<'a>) -> Bound<Option<Expr>> {
        let Some(user) = self.compiler.extensions.functions.get(&call.name.text.to_lowercase()).cloned() else {
            return Ok(None);
        };
        let arguments = self.arguments(scope, call, &user.parameters)?;
        let make = if user.pure { Expr::call_with_nulls } else { Expr::call_volatile };
        Ok(Some(make(user.function, arguments, user.result)))
    }

    /// The arguments of a call to something with fixed parameters.
    pub(super) fn arguments(&mut self, scope: &Scope, call: &Call<'a>, parameters: &[Type]) -> Bound<Vec<Expr>> {
        if call.arguments.len() != parameters.len() {
            return refuse(call.span, format!("`{}` takes {} arguments", call.name.text, parameters.len()));
        }
        let argument = |(tree, ty): (&ast::Expr<'a>, &Type)| {
            let value = self.expr(scope, tree)?;
            self.passed(&value, ty, tree.span, "this parameter")
        };
        call.arguments.iter().zip(parameters).map(argument).collect()
    }

    fn next_links(
        &mut self,
        scope: &Scope,
        owner: Expr,
        links: &[Link<'a>],
        dynamic: bool,
        span: Span,
    ) -> Bound<(Expr, usize)> {
        let value = match links[0] {
            Link::Dynamic => owner.convert(&Type::Object),
            // The brackets of a list's method may be left out.
            Link::Name(name) if owner.ty.item().is_some() && !dynamic => {
                let call = Call { name, distinct: false, arguments: &[], span: name.span };
                self.enumeration(scope, &owner, &call)?.map_or_else(|| member(&owner, name, dynamic), Ok)?
            }
            Link::Name(name) => member(&owner, name, dynamic)?,
            Link::Index([index]) => {
                let item = match (&owner.ty, dynamic) {
                    (Type::Array(item) | Type::Collection(item), _) => Type::clone(item),
                    (_, true) => Type::Object,
                    (other, _) => return refuse(span, format!("a value of type {other} cannot be indexed")),
                };
                let position = self.integer(scope, index)?;
                let is_property = matches!(*owner.node, Node::Field(..)) && position.as_constant().is_some();
                let function =
                    if is_property || dynamic { structure::item_or_null() } else { structure::item_or_fault() };
                Expr::call(function, vec![owner, position], item)
            }
            Link::Index(_) => return refuse(span, "an array takes one index"),
            Link::Call(call) => {
                if let Some(resolved) = self.aggregate_method(scope, &owner, links)? {
                    return Ok(resolved);
                }
                let is_property = owner.ty.row().is_some_and(|row| row.slot(call.name.text).is_some());
                if !is_property && let Some(resolved) = self.method(scope, &owner, &call, &links[1..])? {
                    return Ok(resolved);
                }
                let property = member(&owner, call.name, dynamic).map_err(|_| {
                    Diagnostic::new(
                        call.name.span,
                        format!("a value of type {} has no method `{}`", owner.ty, call.name.text),
                    )
                })?;
                self.mapped(scope, property, &call)?
            }
        };
        Ok((value, 1))
    }

    /// `map('key')`, `array(index)`, or with empty brackets the property itself.
    fn mapped(&mut self, scope: &Scope, property: Expr, call: &Call<'a>) -> Bound<Expr> {
        let key = match call.arguments {
            [] => return Ok(property),
            [key] => key,
            _ => return refuse(call.span, format!("`{}` takes one key", call.name.text)),
        };
        let key = self.expr(scope, key)?;
        match (&property.ty, &key.ty) {
            (Type::Map | Type::Object | Type::Row(_), Type::String) => {
                Ok(Expr::call(structure::member_or_null(), vec![property, key], Type::Object))
            }
            (Type::Array(item), index) if index.is_integer() => {
                let item = Type::clone(item);
                Ok(Expr::call(structure::item_or_null(), vec![property, key], item))
            }
            (ty, key) => {
                refuse(call.span, format!("`{}` is of type {ty}, and takes no key of type {key}", call.name.text))
            }
        }
    }

    /// The row before the `.*` of `name.*`.
    pub(super) fn stream_or_nested_row(&mut self, scope: &Scope, name: Name<'a>) -> Bound<Expr> {
        let links: Vec<_> = name.text.split('.').map(|part| Link::Name(self.arena.name(part, name.span))).collect();
        let row = scope
            .stream(name.text)
            .map_or_else(|| self.chain(scope, None, &links, name.span), |stream| Ok(stream.row.clone()))?;
        ensure(row.ty.row().is_some(), name.span, &format!("`{}` is neither a stream nor an event", name.text))?;
        Ok(row)
    }
}

/// A variant of any type has whatever its rows have.
fn is_open(ty: &Type) -> bool {
    ty.row().is_some_and(|row| row.variant && row.columns.is_empty())
}

fn member(owner: &Expr, name: Name<'_>, dynamic: bool) -> Bound<Expr> {
    match &owner.ty {
        Type::Row(row) if let Some(slot) = row.slot(name.text) => Ok(owner.field(slot)),
        ty if dynamic || is_open(ty) => {
            let key = Expr::constant(name.text, Type::String);
            Ok(Expr::call(structure::member_or_null(), vec![owner.clone(), key], Type::Object))
        }
        Type::Map => Err(Diagnostic::new(name.span, format!("a map has no declared property `{}`", name.text))
            .with_help(format!("look it up with `('{0}')` or `.{0}?`", name.text))),
        ty => {
            let unknown = Diagnostic::new(name.span, format!("a value of type {ty} has no property `{}`", name.text));
            Err(unknown.suggesting(name.text, owner.fields().into_iter().map(|(name, _)| name)))
        }
    }
}
