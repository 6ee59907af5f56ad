//! Finding and making the names of the catalog.

use std::rc::Rc;

use super::{Binder, Bound, position_or_push, refuse};
use crate::Span;
use crate::catalog::{Definition, Kind, Namespace};
use crate::plan::UseId;
use crate::syntax::ast::Name;
use crate::{Diagnostic, Purpose};

impl Binder<'_> {
    /// The definition that `name` means here, if any. The module comes to depend on it.
    pub(super) fn find(&mut self, namespace: Namespace, name: Name<'_>) -> Bound<Option<Rc<Definition>>> {
        if let Some(own) = self.own.named(namespace, name.text).next() {
            return Ok(Some(own.clone()));
        }
        let module = self.module.name.as_deref();
        let mut visible: Vec<_> = self.visible(namespace, name.text).collect();
        if visible.len() > 1 {
            let preferred =
                |owner: &str| Some(owner) == module || self.preferred_modules.iter().any(|used| used.text == owner);
            let noun = visible[0].noun();
            visible.retain(|definition| definition.module.as_deref().is_some_and(preferred));
            if visible.len() != 1 {
                let message = format!("the {noun} `{}` is in several modules", name.text);
                return Err(Diagnostic::new(name.span, message).with_help("choose one with `uses`"));
            }
        }
        let found = visible.pop().cloned();
        if let Some(found) = &found
            && self.dependencies.insert(Rc::as_ptr(found))
        {
            self.module.dependencies.push(found.clone());
        }
        Ok(found)
    }

    /// The definitions of this name that the module can see, its own first.
    pub(super) fn visible(&self, namespace: Namespace, name: &str) -> impl Iterator<Item = &Rc<Definition>> + use<'_> {
        let (module, deployed) = (self.module.name.as_deref(), self.compiler.catalog.named(namespace, name));
        self.own.named(namespace, name).chain(deployed.filter(move |definition| definition.is_visible_to(module)))
    }

    /// As `find`, but it must exist.
    pub(super) fn expect(&mut self, namespace: Namespace, name: Name<'_>, noun: &str) -> Bound<Rc<Definition>> {
        self.find(namespace, name)?.ok_or_else(|| {
            let unknown = Diagnostic::new(name.span, format!("unknown {noun} `{}`", name.text));
            match self.compiler.catalog.named(namespace, name.text).next() {
                Some(_) => unknown.with_help("another module has one, but it is not `@public`"),
                None => unknown.suggesting(name.text, self.known_names(namespace)),
            }
        })
    }

    pub(super) fn known_names(&self, namespace: Namespace) -> impl Iterator<Item = Rc<str>> {
        self.own.all(namespace).chain(self.compiler.catalog.all(namespace)).map(|definition| definition.name.clone())
    }

    /// Defines a name with the statement's visibility.
    pub(super) fn define(&mut self, name: Name<'_>, kind: Kind) -> Bound<Rc<Definition>> {
        let partitioned =
            matches!(kind, Kind::Window(_) | Kind::Table(_) | Kind::Variable(_) | Kind::Constant(_, None));
        let definition = Rc::new(Definition {
            name: name.text.into(),
            module: self.module.name.clone(),
            visibility: self.statement.directives.visibility,
            context: self.statement.context.clone().filter(|_| partitioned),
            kind,
        });
        let own = self.own.named(definition.namespace(), name.text).next();
        if let Some(earlier) = own.or(self.compiler.catalog.clash(&definition)) {
            let article = if earlier.noun().starts_with(['e', 'i']) { "an" } else { "a" };
            return refuse(name.span, format!("`{}` is already the name of {article} {}", name.text, earlier.noun()));
        }
        self.own.add(&definition);
        self.module.definitions.push(definition.clone());
        Ok(definition)
    }

    /// Lets the statement reach a variable, named window or table at run time.
    pub(super) fn use_of(&mut self, definition: &Rc<Definition>, span: Span) -> Bound<UseId> {
        // A query reads every partition.
        if let Some(owner) = definition.context.as_ref().filter(|_| self.purpose != Purpose::Query)
            && !self.statement.context.as_ref().is_some_and(|context| Rc::ptr_eq(context, owner))
        {
            let (noun, name) = (definition.noun(), &definition.name);
            return refuse(span, format!("the {noun} `{name}` can be used only within the context `{}`", owner.name));
        }
        Ok(UseId(position_or_push(&mut self.statement.uses, definition.clone(), Rc::ptr_eq)))
    }
}
