//! The tags of a pattern, which are the columns of its matches.

use std::rc::Rc;

use tickweir_vm::bytecode::Area;
use tickweir_vm::{Column, RowType, Type};

use crate::bind::input::in_slots;
use crate::bind::scope::Stream;
use crate::bind::{Bound, Scope, ensure};
use crate::ir::{Expr, Var};
use crate::syntax::ast::Name;

/// Those met so far.
#[derive(Default)]
pub(super) struct Tags {
    columns: Vec<Tag>,
    /// The column of each tagged filter, in order.
    declared: Vec<usize>,
}

struct Tag {
    name: Rc<str>,
    var: Var,
    /// Of one event or of a list, as the part being bound sees it.
    ty: Type,
    /// Whether it is a list in a whole match.
    many: bool,
}

impl Tags {
    /// Adds a tag whose value is given when the pattern starts.
    pub fn inherit(&mut self, name: &Rc<str>, ty: &Type, var: Var) {
        self.columns.push(Tag { name: name.clone(), var, ty: ty.clone(), many: ty.item().is_some() });
    }

    /// The column of a filter's tag. Filters for one event type may share it.
    pub fn declare(&mut self, name: Name<'_>, ty: Type, repeated: bool, var: Var) -> Bound<usize> {
        let many = repeated || ty.item().is_some();
        let slot = self.columns.iter().position(|tag| &*tag.name == name.text).unwrap_or_else(|| {
            self.columns.push(Tag { name: name.text.into(), var, ty: ty.clone(), many });
            self.columns.len() - 1
        });
        let tag = &mut self.columns[slot];
        ensure(event_of(&tag.ty) == event_of(&ty), name.span, "this tag already names an event of another type")?;
        ensure(tag.many == many && tag.ty == ty, name.span, "a tag of a repeat cannot also be used outside it")?;
        self.declared.push(slot);
        Ok(slot)
    }

    /// Stands for this point in the pattern.
    pub fn mark(&self) -> usize {
        self.declared.len()
    }

    /// Makes lists of the tags of a repeat's body, and gives their columns.
    pub fn gather_since(&mut self, mark: usize) -> Vec<usize> {
        let slots = self.slots_since(mark);
        for slot in &slots {
            self.columns[*slot].ty = Type::array_of(event_of(&self.columns[*slot].ty).clone());
        }
        slots
    }

    fn slots_since(&self, mark: usize) -> Vec<usize> {
        (0..self.columns.len()).filter(|slot| self.declared[mark..].contains(slot)).collect()
    }

    pub fn filter_scope(&self) -> Scope {
        scope_of(self.columns.iter())
    }

    /// For the parameters of guards, observers and repeats.
    pub fn scope(&self, place: &'static str) -> Scope {
        first_preferred(&self.filter_scope().without_subqueries(place))
    }

    pub fn scope_since(&self, mark: usize, place: &'static str) -> Scope {
        let tags = self.slots_since(mark).into_iter().map(|slot| &self.columns[slot]);
        first_preferred(&scope_of(tags).without_subqueries(place))
    }

    pub fn placement(&self) -> Vec<(Var, Expr)> {
        in_slots(Area::Other, self.columns.iter().map(|tag| tag.var))
    }

    pub fn row_type(&self) -> Rc<RowType> {
        RowType::anonymous(self.columns.iter().map(|tag| Column::new(&tag.name, tag.ty.clone())).collect())
    }
}

/// A property that is written without its tag is the first tag's, if that has one.
fn first_preferred(scope: &Scope) -> Scope {
    scope.inner(scope.streams.iter().take(1).cloned().collect())
}

fn event_of(ty: &Type) -> &Type {
    ty.item().unwrap_or(ty)
}

fn scope_of<'t>(tags: impl Iterator<Item = &'t Tag>) -> Scope {
    let mut scope = Scope::default();
    for tag in tags {
        let value = Expr::var(tag.var, tag.ty.clone());
        match tag.ty {
            Type::Row(_) => scope.streams.push(Stream::new(Some(&tag.name), value)),
            _ => scope.locals.push((tag.name.clone(), value)),
        }
    }
    scope
}
