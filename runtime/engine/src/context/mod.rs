//! Contexts at run time. A partition is one instance of each of the context's statements, but for the simple ones that
//! hold all their partitions in one instance.
//!
//! Events reach those instances straight from the filter index. The [`Controller`] only opens and closes partitions,
//! and does so only while the context has statements.

mod api;
mod ending;
mod tree;
mod turn;
mod watch;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use tickweir_compiler::catalog::Definition;
use tickweir_compiler::plan::{Body, Boundary, Context, Key};
use tickweir_vm::Row;

pub use self::api::ContextPartition;
use self::tree::Tree;
use self::watch::Role;
use crate::collections::{KeyTable, Probe};
use crate::deployment::Deployed;
use crate::dispatch::Core;
use crate::instance::{Cx, Instance, Operator, Port, Shared, Signal, Site, shared_key};

pub(crate) struct Partition {
    /// From [`Core::next_serial`].
    pub serial: u64,
    properties: RefCell<Row>,
}

impl Partition {
    /// The controller's own. It shows the properties of whichever partition the controller is working on.
    pub fn cursor(plan: &Context) -> Rc<Self> {
        Rc::new(Self { serial: 0, properties: RefCell::new(Row::new(&plan.properties)) })
    }

    pub fn properties(&self) -> Row {
        self.properties.borrow().clone()
    }
}

/// The keys of a branch's children, each with the child's serial.
pub(crate) type PartitionKeys = Rc<RefCell<KeyTable<u64>>>;

/// A context's statements and partitions.
pub(crate) struct Registry {
    controller: Weak<Instance>,
    tree: Rc<RefCell<Tree>>,
    keys: PartitionKeys,
}

/// The operator of `create context`.
pub(crate) struct Controller {
    plan: Rc<Context>,
    tree: Rc<RefCell<Tree>>,
    /// Those of the outermost level.
    keys: PartitionKeys,
    /// The key of the events at the gate's first filter, if that is one column.
    gate_column: Option<usize>,
}

impl Controller {
    pub fn new(plan: &Rc<Context>) -> Self {
        let keys = PartitionKeys::default();
        let gate_column = match &plan.levels[0].start {
            Some(Boundary::Events(events)) => events[0].key.as_ref().and_then(Key::column),
            _ => None,
        };
        Self { plan: plan.clone(), tree: Rc::new(RefCell::new(Tree::new(plan, keys.clone()))), keys, gate_column }
    }

    #[inline(never)]
    fn take(&self, cx: Cx<'_>, port: Port, signal: Signal<'_>) {
        self.tree.borrow_mut().signal(cx, &self.plan, port, signal);
    }

    /// Whether the event has come to the gate with a key that has its partition.
    #[inline(always)]
    fn is_admitted(&self, port: Port, event: &Row) -> bool {
        let key = self.gate_column.filter(|_| port == Role::GATE.port(0)).and_then(|column| event.values().get(column));
        key.is_some_and(|key| self.keys.borrow().find(Probe::Values(std::slice::from_ref(key))).is_some())
    }
}

impl Operator for Controller {
    fn start(&mut self, cx: Cx<'_>) {
        let registry =
            Rc::new(Registry { controller: cx.site.me.clone(), tree: self.tree.clone(), keys: self.keys.clone() });
        cx.core.shared.borrow_mut().insert(shared_key(&self.plan.definition, None), Shared::Context(registry));
    }

    fn signal_at(&mut self, cx: Cx<'_>, port: Port, signal: Signal<'_>) {
        if !matches!(signal, Signal::Event(event) if self.is_admitted(port, event)) {
            self.take(cx, port, signal);
        }
    }

    fn settle(&mut self, cx: Cx<'_>) {
        cx.core.gathered.during(cx.core, || self.tree.borrow_mut().settle(cx));
    }

    fn stop(&mut self, cx: Cx<'_>) {
        self.tree.borrow_mut().deactivate(cx);
        cx.core.shared.borrow_mut().remove(&shared_key(&self.plan.definition, None));
    }
}

/// Whether an event that passed a filter of `other` can open nothing at `port`, since its key has a partition.
#[inline]
pub(crate) fn is_needless(site: &Site, port: Port, other: &Site) -> bool {
    port.input == Role::GATE.port(0).input
        && other.partition.is_some()
        && matches!((&site.deployed.plan.body, &other.deployed.plan.context),
            (Body::Context(plan), Some(context)) if Rc::ptr_eq(&plan.definition, context))
}

fn registry(core: &Core, context: &Rc<Definition>) -> Option<Rc<Registry>> {
    match core.shared.borrow().get(&shared_key(context, None)) {
        Some(Shared::Context(registry)) => Some(registry.clone()),
        _ => None,
    }
}

/// The keys of the partitions of a statement's context.
pub(crate) fn partition_keys(cx: Cx<'_>) -> PartitionKeys {
    let registry = cx.plan().context.as_ref().and_then(|context| registry(cx.core, context));
    registry.map(|registry| registry.keys.clone()).unwrap_or_default()
}

fn with_tree_of(core: &Core, statement: &Deployed, change: impl FnOnce(&mut Tree, Cx<'_>)) {
    if let Some(registry) = statement.plan.context.as_ref().and_then(|context| registry(core, context))
        && let Some(controller) = registry.controller.upgrade()
    {
        change(&mut registry.tree.borrow_mut(), controller.cx(core));
    }
}

/// Starts a statement in each partition of its context, now and later.
pub(crate) fn attach(core: &Core, statement: &Rc<Deployed>) {
    with_tree_of(core, statement, |tree, cx| tree.attach(cx, statement));
}

/// No later partition gets the statement. Its instances are stopped by the caller.
pub(crate) fn detach(core: &Core, statement: &Rc<Deployed>) {
    with_tree_of(core, statement, |tree, cx| tree.detach(cx, statement));
}

/// The live partitions of a context, oldest first.
pub(crate) fn partitions(core: &Core, context: &Rc<Definition>) -> Vec<Rc<Partition>> {
    registry(core, context).map(|registry| registry.tree.borrow().partitions()).unwrap_or_default()
}
