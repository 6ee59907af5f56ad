//! Named windows and tables.

mod keeper;
mod triggered;

use std::cell::{OnceCell, RefCell};
use std::rc::{Rc, Weak};

use hashbrown::HashSet;
use tickweir_compiler::catalog::{Definition, Kind};
use tickweir_compiler::plan::{InPlace, Index, Lookup, TableShape};
use tickweir_vm::intrinsics::structure::Cell;
use tickweir_vm::{Fault, Frame, Row, Value};

pub(crate) use self::keeper::{Keeper, update_istream};
pub(crate) use self::triggered::Triggered;
use crate::collections::{IndexHandle, Probe, RowSet};
use crate::dispatch::{Consumers, Core};
use crate::input::Delta;
use crate::instance::{Cx, Instance, Port, Signal};

pub(crate) struct Store {
    definition: Rc<Definition>,
    /// As its consumers have been told.
    pub rows: RefCell<RowSet>,
    /// The rows of a batch window that wait for the next batch, as of the last `refresh`.
    waiting: Option<Box<RefCell<RowSet>>>,
    /// Those of `create index`.
    declared: RefCell<Vec<(IndexHandle, Rc<Index>)>>,
    pub consumers: Consumers,
    /// Set while a change is made that the window's own listeners are not to hear of.
    silent: std::cell::Cell<bool>,
    /// A named window's `create window`, whose views decide which rows it holds.
    owner: OnceCell<Weak<Instance>>,
}

impl Store {
    pub fn new(definition: &Rc<Definition>) -> Self {
        let rows = match &definition.kind {
            Kind::Table(table) => RowSet::with_primary_key(&table.primary_key),
            _ => RowSet::default(),
        };
        let waiting = matches!(&definition.kind, Kind::Window(window) if window.batches).then(Box::default);
        let (declared, consumers, silent, owner) = Default::default();
        Self { definition: definition.clone(), rows: RefCell::new(rows), waiting, declared, consumers, silent, owner }
    }

    #[inline]
    pub fn table(&self) -> Option<&TableShape> {
        if let Kind::Table(table) = &self.definition.kind { Some(table) } else { None }
    }

    /// The rows that a lookup finds, through an index if there happens to be one.
    pub fn found(&self, cx: Cx<'_>, lookup: &Lookup, other: &[Value]) -> Vec<Row> {
        self.refresh(cx.core);
        let (rows, mut found) = (self.targets().borrow(), Vec::new());
        rows.find(cx, lookup, None, other, |_, row| {
            found.push(row.clone());
            true
        });
        found
    }

    /// As a list.
    pub fn all_rows(&self) -> Value {
        self.rows.borrow().iter().cloned().map(Value::from).collect()
    }

    fn add_index(&self, cx: Cx<'_>, plan: &Rc<Index>) {
        let mut rows = self.rows.borrow_mut();
        self.declared.borrow_mut().push((rows.index(&plan.shape), plan.clone()));
        _ = plan.unique && rows.numbers().all(|number| self.is_unique(cx, &rows, number));
    }

    /// Reports it if the row shares a unique key with another.
    fn is_unique(&self, cx: Cx<'_>, rows: &RowSet, number: u32) -> bool {
        let declared = self.declared.borrow();
        let clashes = declared.iter().filter(|(index, plan)| plan.unique && rows.shares_key(index, number));
        let primary = rows.shares_primary_key(number).then_some("primary key");
        let Some(name) = primary.or_else(|| clashes.map(|(_, plan)| &*plan.name).next()) else { return true };
        cx.fail(Fault::new(format!("`{}` already has a row with this value of `{name}`", self.definition.name)));
        false
    }

    // Named windows

    fn owner(&self) -> Option<Rc<Instance>> {
        self.owner.get()?.upgrade()
    }

    /// In the order of the window's views.
    pub fn window_rows(&self, core: &Core) -> Vec<Row> {
        self.owner().map(|owner| owner.site.inputs()[0].rows(owner.cx(core))).unwrap_or_default()
    }

    /// What a consumer that starts now begins with. One of a batch window waits for the next batch.
    pub fn delivered_rows(&self) -> Vec<Row> {
        self.rows.borrow().iter().filter(|_| self.waiting.is_none()).cloned().collect()
    }

    /// The rows that triggers and queries act on.
    #[inline]
    fn targets(&self) -> &RefCell<RowSet> {
        self.waiting.as_deref().unwrap_or(&self.rows)
    }

    /// A batch window tells of its rows only as it lets them go, so those that wait are fetched before a lookup.
    #[inline]
    fn refresh(&self, core: &Core) {
        if let Some(waiting) = &self.waiting {
            let (entering, mut rows) = (self.window_rows(core), waiting.borrow_mut());
            let held: HashSet<_> = entering.iter().map(Row::identity).collect();
            let leaving = rows.iter().filter(|row| !held.contains(&row.identity())).cloned().collect();
            rows.apply(&Delta { entering, leaving });
        }
    }

    /// Puts rows into a named window, and takes others out.
    fn change_window(&self, core: &Core, delta: &Delta) {
        self.owner().inspect(|owner| owner.deliver(core, Port { input: 0, token: 0 }, Signal::Changes(delta), true));
    }

    // Tables

    pub fn by_primary_key(&self, key: &[Value]) -> Option<Row> {
        self.rows.borrow().by_primary_key(Probe::Values(key)).cloned()
    }

    /// Whether that was all there is to do for this trigger. Otherwise nothing has changed.
    #[inline(always)]
    fn update_in_place(&self, cx: Cx<'_>, plan: &InPlace, trigger: &Row) -> bool {
        let (mut rows, key) = (self.rows.borrow_mut(), Probe::of_columns(trigger.values(), &plan.key));
        let Some(row) = rows.by_primary_key_mut(key) else { return false };
        plan.kernel.run(&mut Frame { row: Some(trigger), saved: row.make_mut(), ..cx.frame() }) == Ok(true)
    }

    /// A row to store, with these values and empty aggregates.
    fn table_row(&self, table: &TableShape, values: &[Value]) -> Row {
        let mut row = Row::from_values(&table.stored, values.iter().cloned());
        table.cells().for_each(|(slot, accumulator)| row.make_mut()[slot] = Value::opaque(Cell::new(accumulator)));
        row
    }

    /// Gives the stored row, unless a unique index refuses it.
    pub fn insert_into_table(&self, cx: Cx<'_>, row: &Row) -> Option<Row> {
        let mut rows = self.rows.borrow_mut();
        let number = rows.insert(self.table_row(self.table()?, row.values()));
        if self.is_unique(cx, &rows, number) {
            return Some(rows[number].clone());
        }
        rows.remove(number);
        None
    }

    /// The row with this primary key, which is added if it is missing.
    pub fn aggregation_row(&self, key: &[Value]) -> Option<Row> {
        self.by_primary_key(key).or_else(|| {
            let table = self.table()?;
            let mut row = self.table_row(table, &[]);
            table.primary_key.iter().zip(key).for_each(|(slot, value)| row.make_mut()[*slot as usize] = value.clone());
            self.rows.borrow_mut().insert(row.clone());
            Some(row)
        })
    }

    /// Whether the new values were taken; a unique index may refuse them.
    #[inline]
    fn update_in_table(&self, cx: Cx<'_>, number: u32, slots: &[usize], values: &mut [Value]) -> bool {
        let mut rows = self.rows.borrow_mut();
        let taken = !rows.exchange(number, slots, values) || self.is_unique(cx, &rows, number);
        if !taken {
            rows.exchange(number, slots, values);
        }
        taken
    }
}
