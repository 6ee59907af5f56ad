//! A context's partitions, as a tree with a layer for each level. The leaves run the statements.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use slab::Slab;
use tickweir_compiler::plan::{Boundary, COMMON_PROPERTIES, Context, ContextKind, ContextLevel};
use tickweir_vm::{Fault, Kind, Row, Value};

use super::ending::Member;
use super::turn::{Agenda, Cause};
use super::watch::{Role, Watch, due};
use super::{Partition, PartitionKeys};
use crate::collections::{List, Lists, Probe};
use crate::deployment::Deployed;
use crate::instance::{Cx, Instance};

/// The most partitions that one context may have at once, those of outer levels included.
const PARTITIONS_MAX: usize = 50_000_000;

pub(super) const ROOT: u32 = 0;
const NO_KEY: u32 = u32::MAX;

// Slots of a level's properties.
const NAME: usize = 0;
pub(super) const ID: usize = 1;
const START_TIME: usize = COMMON_PROPERTIES;
const END_TIME: usize = COMMON_PROPERTIES + 1;

pub(super) struct Tree {
    pub plan: Rc<Context>,
    /// In order of deployment.
    pub members: Vec<Member>,
    /// Empty while there are no members.
    pub nodes: Slab<Node>,
    siblings: Lists,
    /// Each level's name, and the id of its next partition.
    levels: Vec<(Value, i64)>,
    pub agenda: Agenda,
    /// The root's.
    keys: PartitionKeys,
}

pub(super) struct Node {
    /// Tells it from earlier nodes of its number.
    pub serial: u64,
    pub parent: u32,
    /// Its entry in its parent's keys.
    key: u32,
    /// The number of its children's level, which is one more than that of its own.
    pub depth: u32,
    /// Those of its own level.
    pub properties: Row,
    pub end: Watch,
    pub content: Content,
}

pub(super) enum Content {
    /// The partition is made when an instance or a caller first needs it.
    Leaf(OnceCell<Rc<Partition>>),
    Branch(Box<Branch>),
}

#[derive(Default)]
pub(super) struct Branch {
    pub start: Watch,
    pub children: List,
    pub keys: PartitionKeys,
}

impl Tree {
    pub fn new(plan: &Rc<Context>, keys: PartitionKeys) -> Self {
        let (members, nodes, siblings, levels, agenda) = Default::default();
        Self { plan: plan.clone(), members, nodes, siblings, levels, agenda, keys }
    }

    pub fn attach(&mut self, cx: Cx<'_>, statement: &Rc<Deployed>) {
        let member = Member::new(cx, &self.plan, statement);
        if member.holder.is_none() {
            self.partitions()
                .into_iter()
                .for_each(|partition| drop(Instance::start(cx.core, statement, Some(partition))));
        }
        self.members.push(member);
        if self.nodes.is_empty() { self.activate(cx) } else { self.review_gate(cx) }
    }

    pub fn detach(&mut self, cx: Cx<'_>, statement: &Rc<Deployed>) {
        self.members.retain(|member| !Rc::ptr_eq(&member.statement, statement));
        if self.members.is_empty() { self.deactivate(cx) } else { self.review_gate(cx) }
    }

    /// Whether opening a partition adds no filter.
    fn opens_calmly(&self) -> bool {
        self.members.iter().all(|member| member.holder.is_some())
    }

    /// Tells the filter index anew whether partitions open calmly, since that depends on the members.
    fn review_gate(&mut self, cx: Cx<'_>) {
        if self.plan.is_plainly_keyed {
            self.branch(ROOT).start.stop(cx);
            self.await_start(cx, ROOT, &self.plan.clone().levels[0]);
        }
    }

    fn activate(&mut self, cx: Cx<'_>) {
        self.levels = self.plan.levels.iter().map(|level| (Value::from(&*level.name), 0)).collect();
        let root = Branch { keys: self.keys.clone(), ..Branch::default() };
        let (properties, content) = (Row::new(&self.plan.properties), Content::Branch(Box::new(root)));
        let serial = cx.core.next_serial();
        self.nodes.insert(Node { serial, parent: ROOT, key: NO_KEY, depth: 0, properties, end: Watch::Idle, content });
        self.begin_level(cx, ROOT);
        self.settle(cx);
    }

    pub fn deactivate(&mut self, cx: Cx<'_>) {
        self.members.clear();
        if !self.nodes.is_empty() {
            self.remove(cx, ROOT);
        }
        *self = Self::new(&self.plan, self.keys.clone());
    }

    /// Oldest first.
    pub fn partitions(&self) -> Vec<Rc<Partition>> {
        let mut partitions: Vec<_> =
            self.nodes.iter().filter_map(|(number, _)| self.partition(number as u32)).collect();
        partitions.sort_unstable_by_key(|partition| partition.serial);
        partitions
    }

    /// That of a leaf.
    fn partition(&self, number: u32) -> Option<Rc<Partition>> {
        let Node { serial, content: Content::Leaf(partition), .. } = self.node(number) else { return None };
        let describe = || Rc::new(Partition { serial: *serial, properties: RefCell::new(self.all_properties(number)) });
        Some(partition.get_or_init(describe).clone())
    }

    pub fn node(&self, number: u32) -> &Node {
        &self.nodes[number as usize]
    }

    pub fn branch(&mut self, number: u32) -> &mut Branch {
        let Content::Branch(branch) = &mut self.nodes[number as usize].content else {
            unreachable!("only a branch has children, or waits for them")
        };
        branch
    }

    /// The node and those above it, without the root.
    pub fn lineage(&self, number: u32) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self.node(number)), |node| Some(self.node(node.parent)))
            .take_while(|node| node.depth > 0)
    }

    /// Visits their serials.
    pub fn for_each_leaf(&self, number: u32, visit: &mut impl FnMut(u64)) {
        match &self.node(number).content {
            Content::Leaf(_) => visit(self.node(number).serial),
            Content::Branch(branch) => {
                self.siblings.iter(branch.children).for_each(|child| self.for_each_leaf(child, visit))
            }
        }
    }

    /// What `context.` reads in a node; the levels within it are null.
    fn all_properties(&self, number: u32) -> Row {
        let own = &self.node(number).properties;
        if self.levels.len() == 1 {
            return own.clone();
        }
        let mut all = Row::new(&self.plan.properties);
        let slots = all.make_mut();
        (slots[NAME], slots[ID]) = (Value::from(&*self.plan.definition.name), own.values()[ID].clone());
        for node in self.lineage(number) {
            slots[COMMON_PROPERTIES + node.depth as usize - 1] = node.properties.clone().into();
        }
        all
    }

    /// Has the filters that the controller adds next take their keys from this node.
    pub fn point_at(&self, cx: Cx<'_>, number: u32) {
        cx.site.partition.as_ref().inspect(|cursor| drop(cursor.properties.replace(self.all_properties(number))));
    }

    /// Opens the children that need no start, and waits for the others.
    fn begin_level(&mut self, cx: Cx<'_>, parent: u32) {
        let plan = self.plan.clone();
        let level = &plan.levels[self.node(parent).depth as usize];
        let mut open_with = |fixed: &[Value]| {
            let mut properties = Row::new(&level.properties);
            properties.make_mut()[COMMON_PROPERTIES..][..fixed.len()].clone_from_slice(fixed);
            self.open(cx, parent, properties, None);
        };
        match &level.kind {
            ContextKind::Keyed { .. } => {}
            ContextKind::Hashed { preallocated } => {
                (0..*preallocated).for_each(|bucket| open_with(&[i64::from(bucket).into()]))
            }
            ContextKind::Categories(labels) => {
                (0_i64..).zip(labels).for_each(|(position, label)| open_with(&[position.into(), (&**label).into()]))
            }
            ContextKind::Temporal { overlapping: true, now } => now.then(|| open_with(&[])).unwrap_or_default(),
            ContextKind::Temporal { overlapping: false, now } => {
                if *now || is_under_way(cx, level) {
                    return open_with(&[]);
                }
            }
        }
        self.await_start(cx, parent, level);
    }

    /// Follows the end of a child of a level whose partitions do not overlap.
    pub fn restart(&mut self, cx: Cx<'_>, parent: u32, level: &ContextLevel) {
        match level.start {
            Some(_) => self.await_start(cx, parent, level),
            None => self.open(cx, parent, Row::new(&level.properties), None),
        }
    }

    pub fn await_start(&mut self, cx: Cx<'_>, parent: u32, level: &ContextLevel) {
        let Some(start) = &level.start else { return };
        self.point_at(cx, parent);
        let role = if self.levels.len() == 1 && has_gate(level) { Role::GATE } else { Role::Start(parent) };
        self.branch(parent).start = match start {
            Boundary::Events(events) if self.opens_calmly() => Watch::calmly(cx, events, role),
            _ => Watch::begin(cx, start, role, None, None),
        };
        if matches!(start, Boundary::Pattern { .. }) {
            self.note(Role::Start(parent), Cause::Pattern);
        }
    }

    /// Adds a child, whose `properties` have its keys and tags. `key` must be new among its siblings.
    pub fn open(&mut self, cx: Cx<'_>, parent: u32, mut properties: Row, key: Option<Probe<'_>>) {
        if self.nodes.len() > PARTITIONS_MAX {
            return cx
                .fail(Fault::new(format!("a context has at most {PARTITIONS_MAX} partitions; no more are opened")));
        }
        let (plan, depth) = (self.plan.clone(), self.node(parent).depth as usize);
        let level = &plan.levels[depth];
        let end_time = level.end.as_ref().and_then(|end| due(cx, end, Some(&properties)));
        let ((name, id), slots) = (&mut self.levels[depth], properties.make_mut());
        (slots[NAME], slots[ID]) = (name.clone(), Value::number(Kind::Int, *id));
        *id = (*id + 1) % i64::from(i32::MAX);
        if let ContextKind::Temporal { overlapping, .. } = level.kind {
            (slots[START_TIME], slots[END_TIME]) = (cx.now().into(), end_time.into());
            if !overlapping {
                self.branch(parent).start.stop(cx);
            }
        }
        let number = self.insert(cx, parent, properties, key);
        self.await_end(cx, number, level, end_time);
        match &self.node(number).content {
            Content::Branch(_) => self.begin_level(cx, number),
            Content::Leaf(_) => {
                for member in self.members.iter().filter(|member| member.holder.is_none()) {
                    Instance::start(cx.core, &member.statement, self.partition(number));
                }
            }
        }
    }

    fn insert(&mut self, cx: Cx<'_>, parent: u32, properties: Row, key: Option<Probe<'_>>) -> u32 {
        let (serial, depth) = (cx.core.next_serial(), self.node(parent).depth + 1);
        let content = match depth as usize == self.levels.len() {
            true => Content::Leaf(OnceCell::new()),
            false => Content::Branch(Box::default()),
        };
        let key = key.map_or(NO_KEY, |key| self.branch(parent).keys.borrow_mut().insert(key, serial));
        let number =
            self.nodes.insert(Node { serial, parent, key, depth, properties, end: Watch::Idle, content }) as u32;
        let mut children = self.branch(parent).children;
        self.siblings.push(&mut children, number);
        self.branch(parent).children = children;
        number
    }

    fn await_end(&mut self, cx: Cx<'_>, number: u32, level: &ContextLevel, end_time: Option<i64>) {
        let (role, properties) = (Role::End(number), self.node(number).properties.clone());
        self.nodes[number as usize].end = match &level.end {
            None | Some(Boundary::Cron(_) | Boundary::After(_)) => Watch::until(cx, end_time, role),
            Some(end @ Boundary::Events(_)) => {
                self.point_at(cx, number);
                Watch::begin(cx, end, role, Some(&properties), None)
            }
            Some(end @ Boundary::Pattern { pattern, .. }) => {
                self.point_at(cx, number);
                self.note(role, Cause::Pattern);
                let tags = properties.values()[level.start_tags.clone()].iter().cloned();
                Watch::begin(cx, end, role, None, Some(Row::from_values(&pattern.ty, tags)))
            }
        };
    }

    /// Ends a node and all within it. The statements of a leaf see `properties`, which have the tags of its end.
    pub fn close(&mut self, cx: Cx<'_>, number: u32, properties: Row) {
        self.nodes[number as usize].properties = properties;
        if let Content::Leaf(described) = &self.node(number).content
            && let Some(partition) = described.get()
        {
            partition.properties.replace(self.all_properties(number));
        }
        self.remove(cx, number);
    }

    fn remove(&mut self, cx: Cx<'_>, number: u32) {
        self.nodes[number as usize].end.stop(cx);
        if let Node { serial, content: Content::Leaf(_), .. } = self.node(number) {
            let instances = || self.members.iter().filter_map(|member| member.instance(*serial));
            instances().for_each(|instance| instance.terminate(cx.core));
            instances().rev().for_each(|instance| instance.stop(cx.core));
        } else {
            self.branch(number).start.stop(cx);
            while let Some(child) = self.branch(number).children.first() {
                self.remove(cx, child);
            }
        }
        let Node { parent, key, .. } = self.nodes.remove(number as usize);
        if number != ROOT {
            let mut children = self.branch(parent).children;
            self.siblings.remove(&mut children, number);
            self.branch(parent).children = children;
            if key != NO_KEY {
                self.branch(parent).keys.borrow_mut().remove(key);
                let holders = self.members.iter().filter_map(|member| member.holder.as_ref()?.partitioned());
                holders.for_each(|mut operator| operator.forget(key));
            }
        }
    }
}

/// Whether the clock is between a start and an end that are both crontabs.
fn is_under_way(cx: Cx<'_>, level: &ContextLevel) -> bool {
    let (Some(start @ Boundary::Cron(_)), Some(end @ Boundary::Cron(_))) = (&level.start, &level.end) else {
        return false;
    };
    due(cx, start, None).zip(due(cx, end, None)).is_some_and(|(start, end)| start >= end)
}

/// Whether every filter that a starting event can pass in a partition tests that partition's key.
fn has_gate(level: &ContextLevel) -> bool {
    let mut filters = level.start.iter().flat_map(Boundary::filters);
    matches!(level.kind, ContextKind::Keyed { .. } | ContextKind::Hashed { .. })
        && filters.all(|filter| filter.ty.supertypes.is_empty())
}
