//! Plans a row pattern as a [`Scan`], which keeps columns in place of rows.

use tickweir_vm::Type;
use tickweir_vm::bytecode::Area;

use super::measures::Measured;
use super::variables::Variables;
use crate::bind::kernels::in_row;
use crate::bind::{Binder, position_or_push};
use crate::ir::{Bitwise, Expr, Node, Var};
use crate::lower::Step;
use crate::plan::{Automaton, Key, Pick, Position, Reading, Relation, Scan};

/// How far back `prev` may reach, since each row moves all that it remembers one slot on.
const DEPTH_MAX: usize = 8;

/// What is kept of a row: one of its columns, or else all of it.
type Part = Option<u32>;

/// The row and the part of it that an expression is, if it is no more than that.
fn part_read_by(expr: &Expr) -> Option<(Var, Part)> {
    match &*expr.node {
        Node::Var(row) => Some((*row, None)),
        Node::Field(row, column) if let Node::Var(row) = *row.node => Some((row, Some(*column))),
        _ => None,
    }
}

fn of_current_row(part: Part) -> Expr {
    part.map_or(Expr::frame_row(), |column| Expr::frame_row().field(column as usize))
}

fn position_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    position_or_push(list, item, T::eq)
}

fn set_of(positions: &[u32]) -> u64 {
    positions.iter().fold(0, |set, position| set | 1 << position)
}

fn positions_where(automaton: &Automaton, holds: impl Fn(&Position) -> bool) -> u64 {
    automaton.positions.iter().enumerate().fold(0, |set, (bit, position)| set | u64::from(holds(position)) << bit)
}

pub(super) fn is_scannable(automaton: &Automaton, earlier: &[(usize, Var)]) -> bool {
    automaton.positions.len() <= u64::BITS as usize && earlier.iter().all(|(back, _)| *back <= DEPTH_MAX)
}

/// The slots that `prev` reads, and the steps that move them on once a row has been classified.
struct Memory {
    /// Each slot's part, and how many rows back that is.
    slots: Vec<(Part, usize)>,
}

impl Memory {
    fn read(&mut self, part: Part, back: usize, ty: &Type) -> Expr {
        (1..back).for_each(|nearer| _ = position_of(&mut self.slots, (part, nearer)));
        Expr::slot(Area::Saved, position_of(&mut self.slots, (part, back)), ty.clone())
    }

    /// A slot comes after the one that it is filled from, so the last is filled first.
    fn moving_on(mut self) -> impl Iterator<Item = Step> {
        (0..self.slots.len()).rev().map(move |slot| {
            let (part, back) = self.slots[slot];
            let value = if back == 1 { of_current_row(part) } else { self.read(part, back - 1, &Type::Object) };
            Step::Store(Area::Saved, slot, value)
        })
    }
}

impl Binder<'_> {
    /// `conditions` has one for each variable, and `earlier` the rows that they reach through `prev`.
    pub(super) fn scan(
        &mut self,
        partition: Key,
        automaton: Automaton,
        (conditions, earlier): (&[Expr], &[(usize, Var)]),
        mut measured: Measured,
        variables: &Variables,
    ) -> Scan {
        let of_variable = |variable: u32| positions_where(&automaton, |position| position.variable == variable);
        let mut memory = Memory { slots: Vec::new() };
        let fitting = (0..).zip(conditions).fold(Expr::constant(0_i64, Type::Long), |set, (variable, condition)| {
            let condition = condition.rewrite(&mut |expr| {
                let (row, part) = part_read_by(expr)?;
                Some(memory.read(part, earlier.iter().find(|(_, known)| *known == row)?.0, &expr.ty))
            });
            let [fits, misses] = [of_variable(variable), 0].map(|set| Expr::constant(set as i64, Type::Long));
            Expr::new(Type::Long, Node::Bitwise(Bitwise::Or, set, condition.choose(fits, misses))).folded()
        });

        let (mut kept, mut readings) = (Vec::<Part>::new(), Vec::new());
        measured.rewrite(&mut |expr| {
            let (row, part) = part_read_by(expr)?;
            let slot = variables.slot_of(row)?;
            let mut note_slot = |part| 1 + position_of(&mut kept, part);
            let pick = match slot.pick {
                Pick::FirstWith(column) => Pick::FirstWith(note_slot(Some(column)) as u32),
                Pick::LastWith(column) => Pick::LastWith(note_slot(Some(column)) as u32),
                pick => pick,
            };
            let reading = Reading { positions: of_variable(slot.variable), pick, column: note_slot(part) };
            Some(Expr::slot(Area::Other, position_of(&mut readings, reading), expr.ty.clone()))
        });
        let whole_row = measured.folds().then(|| 1 + position_of(&mut kept, None));

        let remembered = memory.slots.len();
        let note = [fitting].into_iter().chain(kept.iter().copied().map(of_current_row));
        let classify = self.kernel("define", Step::outputs(note).chain(memory.moving_on()), &in_row(variables.current));
        let successors: Vec<_> = automaton.positions.iter().map(|position| set_of(&position.next)).collect();
        let leading_to = |next: u32| positions_where(&automaton, |position| position.next.contains(&next));
        self.note(|| "all positions at once, keeping columns and not rows".to_owned());
        Scan {
            partition,
            first: set_of(&automaton.first),
            accepting: positions_where(&automaton, |position| position.accepts),
            predecessors: Relation::new(&Vec::from_iter((0..successors.len() as u32).map(leading_to))),
            successors: Relation::new(&successors),
            has_greedy: positions_where(&automaton, |position| position.greedy) != 0,
            automaton,
            classify,
            remembered,
            note_width: 1 + kept.len(),
            readings,
            whole_row,
            measures: self.measure_kernels(measured, &[]),
        }
    }
}
