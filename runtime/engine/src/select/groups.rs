//! The groups of one level of a `group by`, and their aggregates.

use tickweir_compiler::plan::{Aggregation, Key, Level};
use tickweir_vm::{Row, State, Value};

use super::output::Claim;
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
    /// Its latest row, which supplies the keys to the select list. A leaving row counts if results are per group.
    pub example: Option<Row>,
    pub last_touched: i64,
    /// Whether the current delta has changed it, which a row that faults does not.
    pub changed: bool,
    is_touched: bool,
    /// While output control has a claim on it, a group stays even if it is empty.
    pub claim: Claim,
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

    #[inline]
    fn find_or_add(&mut self, key: Probe<'_>) -> u32 {
        self.table.find(key).unwrap_or_else(|| {
            let group = self.table.insert(key, Group::default());
            self.state.reserve(group as usize + 1);
            group
        })
    }

    /// The row's group, which is added if it is new; `None` if its key faults.
    #[inline(always)]
    pub fn of(&mut self, cx: Cx<'_>, level: &Level, row: &Row, other: &[Value]) -> Option<u32> {
        let Some(key) = &level.key else { return Some(0) };
        let column = key.column().and_then(|column| row.values().get(column));
        let known = column.and_then(|value| self.table.find(Probe::Values(std::slice::from_ref(value))));
        known.or_else(|| self.find_or_add_by(cx, key, row, other))
    }

    #[inline(never)]
    fn find_or_add_by(&mut self, cx: Cx<'_>, key: &Key, row: &Row, other: &[Value]) -> Option<u32> {
        cx.with_key(key, row, other, |key| self.find_or_add(key))
    }

    /// Notes that a row enters or leaves the group, and perhaps takes it for the group's example.
    #[inline(always)]
    pub fn visit(&mut self, number: u32, now: i64, example: Option<&Row>) {
        let group = self.touch(number);
        group.last_touched = now;
        if let Some(example) = example {
            group.example = Some(example.clone());
        }
    }

    /// Makes sure that `release` looks at the group.
    #[inline(always)]
    pub fn touch(&mut self, number: u32) -> &mut Group {
        let group = &mut self.table[number];
        if !std::mem::replace(&mut group.is_touched, true) {
            self.touched.push(number);
        }
        group
    }

    pub fn touch_where(&mut self, mut test: impl FnMut(&Group) -> bool) {
        debug_assert!(self.touched.is_empty(), "no delta is under way");
        self.touched.extend(self.table.iter().filter(|(_, group)| test(group)).map(|(number, _)| number));
        self.touched.iter().for_each(|number| self.table[*number].is_touched = true);
    }

    /// Ends a delta: keyed groups that it left empty start anew.
    #[inline]
    pub fn release(&mut self, aggregation: &Aggregation, level: &Level) {
        let drops_empty = level.key.is_some() && !aggregation.keeps_empty_groups;
        for &number in &self.touched {
            let group = &mut self.table[number];
            (group.is_touched, group.changed) = (false, false);
            if drops_empty && group.rows == 0 {
                self.state.reset(number as usize);
                if matches!(group.claim, Claim::None) {
                    self.table.remove(number);
                }
            }
        }
        self.touched.clear();
    }

    /// Drops the groups that are idle, whatever they hold.
    pub fn reclaim(&mut self, is_idle: impl Fn(&Group) -> bool) {
        self.touch_where(is_idle);
        for number in self.touched.drain(..) {
            self.table.remove(number);
            self.state.reset(number as usize);
        }
    }

    /// Empties every group. `release` must follow.
    pub fn empty(&mut self, aggregation: &Aggregation) {
        self.touch_where(|_| true);
        if aggregation.layout.accumulators.iter().any(|factory| factory.spans_groups) {
            self.state = State::new(&aggregation.layout);
            self.state.reserve(self.touched.last().map_or(0, |last| *last as usize + 1));
        }
        for number in &self.touched {
            self.table[*number].rows = 0;
            self.state.reset(*number as usize);
        }
    }
}
