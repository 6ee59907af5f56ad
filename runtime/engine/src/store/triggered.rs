//! `on …` statements: each arriving row selects from, or changes, a named window, a table or some variables.

use std::rc::Rc;

use smallvec::SmallVec;
use tickweir_compiler::plan::{Action, Branch, Clause, Effect, Lookup, Shape, Trigger};
use tickweir_vm::{Frame, Row, Value};

use super::Store;
use super::keeper::published;
use crate::collections::IndexHandle;
use crate::dispatch::FilterHandle;
use crate::input::{Delta, rows_in};
use crate::instance::{Cx, Operator, Port, nulls};
use crate::select::results_over;

pub(crate) struct Triggered {
    plan: Rc<Trigger>,
    index: Option<IndexHandle>,
    filter: FilterHandle,
    /// What the current trigger has changed. For a table it is filled only if there are listeners.
    changes: Delta,
}

/// One trigger's work on a named window or table.
struct Merging<'a> {
    cx: Cx<'a>,
    plan: &'a Trigger,
    store: &'a Store,
    /// The trigger, and the matched row as it was at first.
    other: [Value; 2],
    changes: &'a mut Delta,
}

impl Triggered {
    pub fn new(plan: &Rc<Trigger>) -> Self {
        Self { plan: plan.clone(), index: None, filter: FilterHandle::default(), changes: Delta::default() }
    }

    #[inline]
    fn matching(&self, cx: Cx<'_>, store: &Store, lookup: &Lookup, other: &[Value]) -> SmallVec<[u32; 4]> {
        store.refresh(cx.core);
        let mut numbers = SmallVec::new();
        store.targets().borrow().find(cx, lookup, self.index.as_ref(), other, |number, _| {
            numbers.push(number);
            true
        });
        numbers
    }

    #[inline(always)]
    pub fn arrive(&mut self, cx: Cx<'_>, trigger: &Row) {
        match &self.plan.in_place {
            Some(plan) if !cx.has_listeners() && cx.store(plan.table).update_in_place(cx, plan, trigger) => {}
            _ => self.take_action(cx, trigger),
        }
    }

    #[inline(never)]
    fn take_action(&mut self, cx: Cx<'_>, trigger: &Row) {
        let other = [trigger.clone().into(), Value::NULL];
        match &self.plan.action {
            Action::Select { store, lookup, results, delivery, delete } => {
                let store = cx.store(*store);
                let numbers = self.matching(cx, store, lookup, &other);
                let rows: Vec<_> = numbers.iter().map(|number| store.targets().borrow()[*number].clone()).collect();
                cx.deliver(
                    delivery,
                    &Delta { entering: results_over(cx, results, rows.clone(), &other), leaving: Vec::new() },
                );
                match (delete, store.table()) {
                    (true, Some(_)) => {
                        numbers.into_iter().for_each(|number| drop(store.targets().borrow_mut().remove(number)))
                    }
                    (true, None) => store.change_window(cx.core, &Delta { entering: Vec::new(), leaving: rows }),
                    (false, _) => {}
                }
            }
            Action::Merge { store, lookup, matched, unmatched, deleted_as_new } => {
                let store = cx.store(*store);
                let numbers =
                    lookup.as_ref().map(|lookup| self.matching(cx, store, lookup, &other)).unwrap_or_default();
                let mut merging = Merging { cx, plan: &self.plan, store, other, changes: &mut self.changes };
                numbers.iter().for_each(|number| merging.matched(matched, *number));
                if numbers.is_empty() {
                    merging.unmatched(unmatched);
                }
                merging.finish(*deleted_as_new);
            }
            Action::Set { assign, .. } => {
                if cx.run(assign, &mut Frame { other: &other, ..cx.frame() }) && cx.has_listeners() {
                    cx.notify(&self.rows(cx), &[]);
                }
            }
            Action::Split { branches, all } => {
                let mut taken = false;
                for branch in branches {
                    taken |=
                        (*all || !taken) && take_branch(cx, branch, trigger, &other, if *all { usize::MAX } else { 1 });
                }
                if !taken {
                    cx.notify(std::slice::from_ref(trigger), &[]);
                }
            }
        }
    }
}

fn take_branch(cx: Cx<'_>, branch: &Branch, trigger: &Row, other: &[Value], most: usize) -> bool {
    let rows = branch
        .contained
        .as_ref()
        .map_or_else(|| vec![trigger.clone()], |contained| rows_in(&cx.evaluate(contained, Some(trigger), &[])));
    let results = rows
        .iter()
        .filter_map(|row| cx.select(&branch.select, &branch.shape, Frame { row: Some(row), other, ..cx.frame() }));
    results.take(most).map(|result| cx.insert(&branch.insert, result)).count() > 0
}

impl Merging<'_> {
    /// The effects of the first clause whose condition holds.
    #[inline]
    fn effects<'c>(&self, clauses: &'c [Clause], row: Option<&Row>) -> &'c [Effect] {
        let holds = |clause: &&Clause| {
            clause
                .condition
                .as_ref()
                .is_none_or(|kernel| self.cx.run(kernel, &mut Frame { row, other: &self.other, ..self.cx.frame() }))
        };
        clauses.iter().find(holds).map_or(&[], |clause| &clause.effects)
    }

    fn unmatched(&mut self, clauses: &[Clause]) {
        self.effects(clauses, None).iter().for_each(|effect| self.insert(effect, None));
    }

    #[inline]
    fn matched(&mut self, clauses: &[Clause], number: u32) {
        let (cx, store, in_table) = (self.cx, self.store, self.store.table().is_some());
        let mut current = store.targets().borrow()[number].clone();
        // A table's row is changed in place, unless something needs it as it was.
        let initial = (!in_table || self.plan.reads_initial || cx.has_listeners()).then(|| current.clone());
        let told = self.told(initial.as_ref());
        self.other[1] = initial.into();
        let (mut updated, mut deleted) = (false, false);
        for effect in self.effects(clauses, Some(&current)) {
            match effect {
                Effect::Insert { .. } => self.insert(effect, Some(&current)),
                _ if deleted => {}
                Effect::Delete(condition) => {
                    deleted = cx.passes(condition.as_ref(), &current, &self.other);
                    if deleted && in_table {
                        store.targets().borrow_mut().remove(number);
                    }
                }
                Effect::Update(update) => {
                    let mut values = nulls(update.slots.len());
                    if !cx.run(
                        &update.kernel,
                        &mut Frame { row: Some(&current), other: &self.other, out: &mut values, ..cx.frame() },
                    ) {
                        continue;
                    }
                    if in_table {
                        drop(current);
                        updated |= store.update_in_table(cx, number, &update.slots, &mut values);
                        current = store.targets().borrow()[number].clone();
                    } else {
                        let cells = current.make_mut();
                        update.slots.iter().zip(values).for_each(|(slot, value)| cells[*slot] = value);
                        updated = true;
                    }
                }
            }
        }
        if let Some(told) = told.filter(|_| updated || deleted) {
            self.changes.leaving.push(told);
            self.changes.entering.extend(self.told(Some(&current).filter(|_| !deleted)));
        }
    }

    /// The row as `changes` holds it, if it is wanted there.
    #[inline]
    fn told(&self, row: Option<&Row>) -> Option<Row> {
        published(
            self.cx,
            self.plan.publish.as_ref(),
            row.filter(|_| self.store.table().is_none() || self.cx.has_listeners())?,
        )
    }

    fn insert(&mut self, effect: &Effect, row: Option<&Row>) {
        let (cx, Effect::Insert { select, shape, elsewhere }) = (self.cx, effect) else { return };
        let Some(result) = cx.select(select, shape, Frame { row, other: &self.other, ..cx.frame() }) else { return };
        match (elsewhere, self.store.table()) {
            (Some(insert), _) => cx.insert(insert, result),
            (None, Some(_)) => {
                self.changes.entering.extend(self.told(self.store.insert_into_table(cx, &result).as_ref()))
            }
            (None, None) => self.changes.entering.push(if result.is_sole() { result } else { result.duplicate() }),
        }
    }

    #[inline]
    fn finish(self, deleted_as_new: bool) {
        let changes = self.changes;
        if changes.is_empty() {
            return;
        }
        self.store.silent.set(self.plan.silent);
        self.store.change_window(self.cx.core, changes);
        self.store.silent.set(false);
        if deleted_as_new {
            self.cx.notify(&changes.leaving, &[])
        } else {
            self.cx.notify(&changes.entering, &changes.leaving)
        }
        changes.clear();
    }
}

impl Operator for Triggered {
    fn start(&mut self, cx: Cx<'_>) {
        self.filter = self.plan.filter.as_ref().map(|filter| cx.add_filter(filter, Port::own(0))).unwrap_or_default();
        if let Action::Select { store, lookup, .. } | Action::Merge { store, lookup: Some(lookup), .. } =
            &self.plan.action
        {
            self.index = cx.store(*store).targets().borrow_mut().index_for(&lookup.access);
        }
    }

    fn stop(&mut self, cx: Cx<'_>) {
        cx.remove_filter(std::mem::take(&mut self.filter));
    }

    fn update(&mut self, cx: Cx<'_>, _: usize, delta: &Delta) {
        delta.entering.iter().for_each(|trigger| self.arrive(cx, trigger));
    }

    fn rows(&mut self, cx: Cx<'_>) -> Vec<Row> {
        let Action::Set { read, ty, .. } = &self.plan.action else { return Vec::new() };
        cx.select(read, &Shape { ty: ty.clone(), whole: false }, cx.frame()).into_iter().collect()
    }
}
