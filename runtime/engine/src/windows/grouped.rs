//! `#groupwin`: a copy of some views for each key.

use std::collections::BTreeSet;
use std::rc::Rc;

use tickweir_compiler::plan::{GroupedView, Previous};
use tickweir_vm::{Row, Value};

use super::{Window, build};
use crate::collections::KeyTable;
use crate::input::{Delta, Updates};
use crate::instance::Cx;
use crate::reclaim::Sweeps;

pub(super) struct Grouped {
    plan: Rc<GroupedView>,
    groups: KeyTable<Group>,
    /// Each group that has a deadline: that, its serial and its number.
    deadlines: BTreeSet<(i64, u64, u32)>,
    made: u64,
    sweeps: Sweeps,
    /// The rows of a delta, by their group's serial: that, its number, and whether the row enters.
    sorting: Vec<(u64, u32, bool, Row)>,
    share: Delta,
}

struct Group {
    window: Box<dyn Window>,
    /// Groups take their turns in the order in which they were made.
    serial: u64,
    /// As it is filed in `deadlines`.
    deadline: Option<i64>,
    last_update: i64,
}

impl Grouped {
    pub fn new(plan: &Rc<GroupedView>) -> Self {
        let (groups, deadlines, sweeps, sorting, share) = Default::default();
        Self { plan: plan.clone(), groups, deadlines, made: 0, sweeps, sorting, share }
    }

    fn find(&self, cx: Cx<'_>, row: &Row) -> Option<u32> {
        cx.with_key(&self.plan.key, row, &[], |key| self.groups.find(key))?
    }

    #[inline]
    fn find_or_add(&mut self, cx: Cx<'_>, row: &Row) -> Option<u32> {
        cx.with_key(&self.plan.key, row, &[], |key| {
            self.groups.find(key).unwrap_or_else(|| {
                self.made += 1;
                let window = build(cx, &self.plan.each, &key.to_owned());
                self.groups.insert(key, Group { window, serial: self.made, deadline: None, last_update: cx.now() })
            })
        })
    }

    #[inline]
    fn update_group(&mut self, cx: Cx<'_>, number: u32, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let group = &mut self.groups[number];
        group.last_update = cx.now();
        group.window.update(cx, entering, leaving, out);
        self.settle(number);
    }

    /// Files a group that has changed under its new deadline, or frees it if it is as good as new.
    #[inline]
    fn settle(&mut self, number: u32) {
        let group = &mut self.groups[number];
        if group.window.is_blank() {
            return self.remove(number);
        }
        let deadline = group.window.deadline();
        if deadline != group.deadline {
            if let Some(old) = std::mem::replace(&mut group.deadline, deadline) {
                self.deadlines.remove(&(old, group.serial, number));
            }
            self.deadlines.extend(deadline.map(|deadline| (deadline, group.serial, number)));
        }
    }

    fn remove(&mut self, number: u32) {
        let group = self.groups.remove(number);
        if let Some(deadline) = group.deadline {
            self.deadlines.remove(&(deadline, group.serial, number));
        }
    }

    /// In the order in which they were made.
    fn numbers(&self) -> Vec<u32> {
        let mut numbers: Vec<_> = self.groups.iter().map(|(number, _)| number).collect();
        numbers.sort_unstable_by_key(|number| self.groups[*number].serial);
        numbers
    }

    /// Drops the groups that have been idle for longer than the hint allows. Their rows vanish without leaving.
    #[inline]
    fn reclaim(&mut self, cx: Cx<'_>) {
        let Some(oldest) = self.sweeps.due(cx, self.plan.reclaim.as_ref()) else { return };
        let idle = self.groups.iter().filter(|(_, group)| group.last_update < oldest);
        let idle: Vec<_> = idle.map(|(number, _)| number).collect();
        idle.into_iter().for_each(|number| self.remove(number));
    }

    /// Gives each group its share of the rows as one delta.
    fn update_many(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        let (mut sorting, mut share) = (std::mem::take(&mut self.sorting), std::mem::take(&mut self.share));
        for (rows, enters) in [(entering, true), (leaving, false)] {
            for row in rows {
                let number = if enters { self.find_or_add(cx, row) } else { self.find(cx, row) };
                sorting.extend(number.map(|number| (self.groups[number].serial, number, enters, row.clone())));
            }
        }
        sorting.sort_by_key(|(serial, ..)| *serial);
        for rows in sorting.chunk_by(|a, b| a.0 == b.0) {
            for (.., enters, row) in rows {
                if *enters { &mut share.entering } else { &mut share.leaving }.push(row.clone());
            }
            self.update_group(cx, rows[0].1, &share.entering, &share.leaving, out);
            share.clear();
        }
        sorting.clear();
        (self.sorting, self.share) = (sorting, share);
    }
}

impl Window for Grouped {
    fn update(&mut self, cx: Cx<'_>, entering: &[Row], leaving: &[Row], out: &mut Updates) {
        self.reclaim(cx);
        let ([row], []) = (entering, leaving) else { return self.update_many(cx, entering, leaving, out) };
        if let Some(number) = self.find_or_add(cx, row) {
            self.update_group(cx, number, entering, leaving, out);
        }
    }

    fn deadline(&self) -> Option<i64> {
        self.deadlines.first().map(|(deadline, ..)| *deadline)
    }

    fn expire(&mut self, cx: Cx<'_>, out: &mut Updates) {
        if let Some(&(.., number)) = self.deadlines.first() {
            self.groups[number].window.expire(cx, out);
            self.settle(number);
        }
    }

    fn reconsider(&mut self, cx: Cx<'_>) {
        for number in self.numbers() {
            self.groups[number].window.reconsider(cx);
            self.settle(number);
        }
    }

    fn rows(&self, cx: Cx<'_>, _: &dyn Fn() -> Vec<Row>) -> Vec<Row> {
        self.numbers().into_iter().flat_map(|number| self.groups[number].window.rows(cx, &Vec::new)).collect()
    }

    fn previous(&self, cx: Cx<'_>, row: Option<&Row>, kind: Previous, index: usize) -> Value {
        let group = row.and_then(|row| self.find(cx, row));
        group.map_or(Value::NULL, |number| self.groups[number].window.previous(cx, row, kind, index))
    }
}
