//! The groups of one level of a `group by`, and their aggregates.

use tickweir_compiler::plan::{Aggregation, Level};
use tickweir_vm::{Row, State, Value};

use crate::collections::{KeyTable, Probe};
use crate::instance::Cx;

pub(super) struct Groups {
    pub table: KeyTable<Group>,
    pub state: State,
    /// The groups that the current delta touches, in the order in which it first does.
    pub touched: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Group {
    /// How many rows have entered and not left.
    pub rows: u64,
    /// The latest row to touch it, which supplies the keys to the select list.
    pub example: Option<Row>,
    pub last_touched: i64,
    /// Whether the current delta has changed it, which a row that faults does not.
    pub changed: bool,
    is_touched: bool,
}

impl Groups {
    pub fn new(aggregation: &Aggregation, level: &Level) -> Self {
        let mut groups =
            Self { table: KeyTable::default(), state: State::new(&aggregation.layout), touched: Vec::new() };
        if level.key.is_none() {
            groups.find_or_add(Probe::Values(&[]));
        }
        groups
    }

    fn find_or_add(&mut self, key: Probe<'_>) -> u32 {
        self.table.find(key).unwrap_or_else(|| {
            let group = self.table.insert(key, Group::default());
            self.state.reserve(group as usize + 1);
            group
        })
    }

    /// The row's group, which is added if it is new; `None` if its key faults.
    pub fn of(&mut self, cx: Cx<'_>, level: &Level, row: &Row, other: &[Value]) -> Option<u32> {
        level.key.as_ref().map_or(Some(0), |key| cx.with_key(key, row, other, |key| self.find_or_add(key)))
    }

    pub fn touch(&mut self, number: u32, row: Option<&Row>, now: i64) {
        let group = &mut self.table[number];
        (group.example, group.last_touched) = (row.cloned(), now);
        self.touch_quietly(number);
    }

    /// Only makes sure that `release` looks at the group.
    pub fn touch_quietly(&mut self, number: u32) {
        if !std::mem::replace(&mut self.table[number].is_touched, true) {
            self.touched.push(number);
        }
    }

    /// Ends a delta: keyed groups that it left empty are dropped.
    pub fn release(&mut self, level: &Level) {
        for position in 0..self.touched.len() {
            let number = self.touched[position];
            (self.table[number].is_touched, self.table[number].changed) = (false, false);
            if level.key.is_some() && self.table[number].rows == 0 {
                self.remove(number);
            }
        }
        self.touched.clear();
    }

    pub fn remove(&mut self, number: u32) {
        self.table.remove(number);
        self.state.reset(number as usize);
    }
}
