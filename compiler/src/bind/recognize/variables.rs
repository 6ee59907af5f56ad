//! What a pattern's variables mean in expressions, and the slots in which kernels find their rows.
//!
//! `B.price` reads a variable's *row*, which for a group variable makes sense only within an aggregate. Any other use
//! of a group variable reads a column of the `groups` row, and `placed` narrows that to the rows that are needed.

use std::rc::Rc;

use tickweir_vm::bytecode::Area;
use tickweir_vm::{Column, RowType, Type};

use super::PLACE;
use super::automaton::Variable;
use crate::Span;
use crate::bind::input::{From, in_slots};
use crate::bind::kernels::in_row;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, refuse};
use crate::ir::{Expr, Node, Var};
use crate::plan::{Automaton, MatchSlot, Pick};

pub(super) struct Variables {
    all: Vec<Meaning>,
    /// The row that is being matched.
    pub current: Var,
    row_type: Type,
    /// A row with a column for each group variable.
    groups: Var,
    /// The rows that `prev` reads.
    pub earlier: Vec<Var>,
    slots: Vec<(MatchSlot, Var)>,
}

struct Meaning {
    name: Rc<str>,
    group: bool,
    /// Whether every match has it for its first row, and for no other.
    starts: bool,
    row: Var,
}

impl Binder<'_> {
    pub(super) fn pattern_variables(
        &mut self,
        declared: Vec<Variable<'_>>,
        automaton: &Automaton,
        from: &From,
    ) -> Variables {
        let variable_at = |position: &u32| automaton.positions[*position as usize].variable;
        let starts = |variable: u32| {
            automaton.first.iter().all(|first| variable_at(first) == variable)
                && automaton
                    .positions
                    .iter()
                    .flat_map(|position| &position.next)
                    .all(|next| variable_at(next) != variable)
        };
        let meaning = |(number, Variable { name, group })| Meaning {
            name: name.text.into(),
            group,
            starts: starts(number),
            row: self.new_var(),
        };
        let all = (0..).zip(declared).map(meaning).collect();
        let (current, row_type, groups) = (from.var, from.stream.row.ty.clone(), self.new_var());
        Variables { all, current, row_type, groups, earlier: Vec::new(), slots: Vec::new() }
    }
}

impl Variables {
    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.all.iter().position(|variable| &*variable.name == name).map(|number| number as u32)
    }

    /// The current row, then those of the singleton variables.
    pub fn single_rows(&self) -> Vec<Var> {
        let singletons = self.all.iter().filter(|variable| !variable.group);
        [self.current].into_iter().chain(singletons.map(|variable| variable.row)).collect()
    }

    /// The group variables whose row the expressions read, each with what stands for that row.
    pub fn group_rows_in(&self, exprs: &[&Expr]) -> Vec<(u32, Var)> {
        let is_read = |variable: &Meaning| variable.group && exprs.iter().any(|expr| expr.uses(variable.row));
        (0..).zip(&self.all).filter(|(_, variable)| is_read(variable)).map(|(number, it)| (number, it.row)).collect()
    }

    pub fn measuring(&self) -> Scope {
        self.scope(self.all.iter())
    }

    /// The scope of a variable's condition, which also sees the others up to `newest`.
    pub fn defining(&self, variable: u32, newest: u32) -> Scope {
        let name = &self.all[variable as usize].name;
        let others = self.scope(self.all[..=newest as usize].iter().filter(|other| other.name != *name));
        others.inner(vec![Stream::new(Some(name), Expr::var(self.current, self.row_type.clone()))])
    }

    fn scope<'v>(&self, visible: impl Iterator<Item = &'v Meaning> + Clone) -> Scope {
        let column = |variable: &Meaning| Column::new(&variable.name, Type::array_of(self.row_type.clone()));
        let groups = RowType::anonymous(visible.clone().filter(|variable| variable.group).map(column).collect());
        let stream = |variable: &Meaning| Stream {
            qualified: true,
            ..Stream::new(Some(&variable.name), Expr::var(variable.row, self.row_type.clone()))
        };
        let streams = visible.map(stream).chain([Stream::new(None, Expr::var(self.groups, Type::Row(groups)))]);
        Scope::of(streams.collect()).without_subqueries(PLACE)
    }

    /// `expr` with a slot in place of each use of a variable.
    pub fn placed(&mut self, binder: &mut Binder<'_>, expr: &Expr, span: Span) -> Bound<Expr> {
        if let Some(&(variable, _)) = self.group_rows_in(&[expr]).first() {
            let name = &self.all[variable as usize].name;
            let message = format!("`{name}` stands for many rows: use an index, an enumeration method or an aggregate");
            return refuse(span, message);
        }
        let placed = expr.rewrite(&mut |part| {
            let slot = self.slot_read_by(part)?;
            Some(Expr::var(self.slot(binder, slot), part.ty.clone()))
        });
        if placed.uses(self.groups) { refuse(span, "name the variable whose rows are meant") } else { Ok(placed) }
    }

    fn slot_read_by(&self, expr: &Expr) -> Option<MatchSlot> {
        let group = |expr: &Expr| match &*expr.node {
            Node::Field(groups, column) if *groups.node == Node::Var(self.groups) => {
                self.number(&groups.ty.row()?.columns[*column as usize].name)
            }
            _ => None,
        };
        let (variable, pick) = match &*expr.node {
            Node::Var(var) => {
                let variable = self.all.iter().position(|variable| variable.row == *var)?;
                (variable as u32, if self.all[variable].starts { Pick::Start } else { Pick::Last })
            }
            Node::Call { function, arguments, .. }
                if let ("item", [list, index]) = (function.name(), &arguments[..]) =>
            {
                (group(list)?, Pick::At(index.as_constant()?.as_i64()?.try_into().ok()?))
            }
            _ => (group(expr)?, Pick::All),
        };
        Some(MatchSlot { variable, pick })
    }

    /// What stands for a slot in expressions.
    pub fn slot(&mut self, binder: &mut Binder<'_>, slot: MatchSlot) -> Var {
        match self.slots.iter().find(|(known, _)| *known == slot) {
            Some((_, var)) => *var,
            None => self.slots.push_mut((slot, binder.new_var())).1,
        }
    }

    /// The slot that a variable of expressions stands for.
    pub fn slot_of(&self, var: Var) -> Option<MatchSlot> {
        self.slots.iter().find(|(_, known)| *known == var).map(|(slot, _)| *slot)
    }

    pub fn slots(&self) -> Vec<MatchSlot> {
        self.slots.iter().map(|(slot, _)| *slot).collect()
    }

    /// The numbers of the slots that placed expressions read.
    pub fn read_by<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<usize> {
        let used: Vec<_> = exprs.into_iter().flat_map(Expr::free_vars).collect();
        (0..self.slots.len()).filter(|number| used.contains(&self.slots[*number].1)).collect()
    }

    pub fn placement(&self) -> Vec<(Var, Expr)> {
        let others = self.earlier.iter().copied().chain(self.slots.iter().map(|(_, var)| *var));
        [&in_row(self.current)[..], &in_slots(Area::Other, others)].concat()
    }
}
