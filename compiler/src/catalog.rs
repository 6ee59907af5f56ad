//! The names that deployed modules have made, and who may see them.

use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_vm::{RowType, Type, Value};

use crate::plan::{ContextShape, TableShape, WindowShape};

/// Names clash only within a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    /// Event types, named windows and tables.
    Stream,
    Variable,
    Context,
    Expression,
    Index,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Private,
    /// Seen by modules of the same name.
    Protected,
    Public,
}

pub struct Definition {
    pub name: Rc<str>,
    pub module: Option<Rc<str>>,
    pub visibility: Visibility,
    /// The context whose every partition has one of these.
    pub context: Option<Rc<Definition>>,
    pub kind: Kind,
}

pub enum Kind {
    Type(Rc<RowType>),
    /// `members` is empty for a variant that takes any type.
    Variant {
        ty: Rc<RowType>,
        members: Vec<Rc<RowType>>,
    },
    Window(WindowShape),
    Table(TableShape),
    Variable(Type),
    /// With its value, unless that is known only once it is deployed.
    Constant(Type, Option<Value>),
    Context(ContextShape),
    /// The declaration's text, which is parsed again where it is used.
    Expression(Rc<str>),
    Index(IndexedColumns),
}

/// What a declared index is on.
pub struct IndexedColumns {
    pub store: Rc<Definition>,
    /// As they are written, with their kinds.
    pub columns: Vec<String>,
    pub hashed: Vec<u32>,
    pub ordered: Vec<u32>,
    /// Whether the hashed columns are unique together.
    pub unique: bool,
}

impl Definition {
    pub fn namespace(&self) -> Namespace {
        match self.kind {
            Kind::Type(_) | Kind::Variant { .. } | Kind::Window(_) | Kind::Table(_) => Namespace::Stream,
            Kind::Variable(_) | Kind::Constant(..) => Namespace::Variable,
            Kind::Context(_) => Namespace::Context,
            Kind::Expression(_) => Namespace::Expression,
            Kind::Index(_) => Namespace::Index,
        }
    }

    /// What it is, for messages.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            Kind::Type(_) | Kind::Variant { .. } => "event type",
            Kind::Window(_) => "named window",
            Kind::Table(_) => "table",
            Kind::Variable(_) | Kind::Constant(..) => "variable",
            Kind::Context(_) => "context",
            Kind::Expression(_) => "expression",
            Kind::Index(_) => "index",
        }
    }

    /// The rows that a `from` clause sees.
    pub fn row_type(&self) -> Option<&Rc<RowType>> {
        match &self.kind {
            Kind::Type(ty) | Kind::Variant { ty, .. } => Some(ty),
            Kind::Window(window) => Some(&window.ty),
            Kind::Table(table) => Some(&table.ty),
            _ => None,
        }
    }

    pub fn is_visible_to(&self, module: Option<&str>) -> bool {
        match self.visibility {
            Visibility::Private => false,
            Visibility::Protected => self.module.as_deref() == module,
            Visibility::Public => true,
        }
    }
}

/// Definitions by name; those of one name are oldest first.
#[derive(Default)]
pub struct Catalog {
    by_name: HashMap<Rc<str>, Vec<Rc<Definition>>>,
}

impl Catalog {
    pub fn add(&mut self, definition: &Rc<Definition>) {
        self.by_name.entry(definition.name.clone()).or_default().push(definition.clone());
    }

    pub fn remove(&mut self, definition: &Rc<Definition>) {
        if let Some(namesakes) = self.by_name.get_mut(&definition.name) {
            namesakes.retain(|other| !Rc::ptr_eq(other, definition));
            if namesakes.is_empty() {
                self.by_name.remove(&definition.name);
            }
        }
    }

    pub fn contains(&self, definition: &Rc<Definition>) -> bool {
        self.named(definition.namespace(), &definition.name).any(|other| Rc::ptr_eq(other, definition))
    }

    pub fn named(
        &self,
        namespace: Namespace,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = &Rc<Definition>> + use<'_> {
        self.by_name.get(name).into_iter().flatten().filter(move |definition| definition.namespace() == namespace)
    }

    /// In no particular order.
    pub fn all(&self, namespace: Namespace) -> impl Iterator<Item = &Rc<Definition>> {
        self.by_name.values().flatten().filter(move |definition| definition.namespace() == namespace)
    }

    /// A definition that `new` would hide. Only modules with different names may share one, as `uses` tells them apart.
    pub fn clash(&self, new: &Definition) -> Option<&Rc<Definition>> {
        let apart = |old: &Definition| old.module.is_some() && new.module.is_some() && old.module != new.module;
        self.named(new.namespace(), &new.name).find(|old| old.is_visible_to(new.module.as_deref()) && !apart(old))
    }
}
