//! A statement's state, for the whole engine or for one context partition.
//!
//! An [`Instance`] is an [`Operator`], which does the statement's own work, and a [`Site`], which holds what the
//! operator's kernels can reach. Nothing runs an operator while it is running: all else that it causes is queued.

mod cx;
mod held;

use std::cell::{Cell, RefCell, RefMut};
use std::rc::{Rc, Weak};

use tickweir_compiler::Settings;
use tickweir_compiler::catalog::Definition;
use tickweir_compiler::plan::{Body, Reader};
use tickweir_vm::{Row, Value};

pub(crate) use self::cx::{Cx, Faulted, nulls};
use self::held::{Entrance, Held};
use crate::context::{self, Partition};
use crate::deployment::{Deployed, Rank};
use crate::dispatch::Core;
use crate::input::{Delta, Input};
use crate::pruned::Partitioned;
use crate::store::Store;
use crate::subquery::Subquery;
use crate::variable::Variable;

/// Which part of an instance a filter or a timer belongs to. The token is that part's own business.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Port {
    pub input: u32,
    pub token: u64,
}

impl Port {
    /// Inputs from this one on are the operator's own.
    const OPERATOR: u32 = 1 << 31;

    /// A port of the operator itself, and not of an input.
    pub fn own(token: u64) -> Self {
        Self { input: Self::OPERATOR, token }
    }

    /// For an operator whose parts each need all tokens. `part` is below 2^31.
    pub fn of_part(part: u32, token: u64) -> Self {
        Self { input: Self::OPERATOR | part, token }
    }

    pub fn part(self) -> u32 {
        self.input & !Self::OPERATOR
    }

    pub fn with_token(self, token: u64) -> Self {
        Self { token, ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Signal<'a> {
    Event(&'a Row),
    Timer,
    /// Of a named window or a variable.
    Changes(&'a Delta),
}

pub(crate) trait Operator {
    /// Called before the statement's inputs start, but after those of its subqueries.
    fn start(&mut self, _cx: Cx<'_>) {}

    /// Something has reached one of the operator's own ports. Those that [`Held`] lists get their events otherwise.
    fn signal(&mut self, _cx: Cx<'_>, _token: u64, _signal: Signal<'_>) {}

    /// As `signal`, for an operator that uses [`Port::of_part`].
    #[inline]
    fn signal_at(&mut self, cx: Cx<'_>, port: Port, signal: Signal<'_>) {
        self.signal(cx, port.token, signal);
    }

    /// Rows have entered or left one of the statement's streams.
    fn update(&mut self, _cx: Cx<'_>, _stream: usize, _delta: &Delta) {}

    /// The end of a turn in which there was an `update`, or in which [`Cx::settle_later`] was called.
    fn settle(&mut self, _cx: Cx<'_>) {}

    /// The context partition is ending; `stop` follows.
    fn terminate(&mut self, _cx: Cx<'_>) {}

    /// Gives up every filter and timer.
    fn stop(&mut self, _cx: Cx<'_>) {}

    /// The current results.
    fn rows(&mut self, _cx: Cx<'_>) -> Vec<Row> {
        Vec::new()
    }
}

/// What a definition is at run time.
#[derive(Clone)]
pub(crate) enum Shared {
    Variable(Rc<Variable>),
    Store(Rc<Store>),
    Context(Rc<context::Registry>),
}

/// Where [`Core::shared`] keeps a definition's state for a partition.
pub(crate) fn shared_key(definition: &Rc<Definition>, partition: Option<&Partition>) -> (usize, u64) {
    (
        Rc::as_ptr(definition).addr(),
        partition.filter(|_| definition.context.is_some()).map_or(0, |partition| partition.serial),
    )
}

#[repr(C)]
pub(crate) struct Instance {
    pub site: Site,
    entrance: Entrance,
    operator: RefCell<Held>,
}

pub(crate) struct Site {
    pub deployed: Rc<Deployed>,
    pub params: Rc<[Value]>,
    pub partition: Option<Rc<Partition>>,
    pub me: Weak<Instance>,
    parts: Option<Box<Parts>>,
    alive: Cell<bool>,
    unsettled: Cell<bool>,
    /// Whether the result being computed is for a leaving row.
    pub leaving: Cell<bool>,
}

/// What the simplest statements do without.
struct Parts {
    inputs: Box<[Input]>,
    subqueries: Box<[Subquery]>,
    uses: Box<[Shared]>,
}

impl Site {
    #[inline]
    pub fn inputs(&self) -> &[Input] {
        self.parts.as_ref().map_or(&[], |parts| &parts.inputs)
    }

    pub fn subqueries(&self) -> &[Subquery] {
        self.parts.as_ref().map_or(&[], |parts| &parts.subqueries)
    }

    #[inline]
    fn uses(&self) -> &[Shared] {
        self.parts.as_ref().map_or(&[], |parts| &parts.uses)
    }

    /// Instances take their turns in this order.
    #[inline]
    pub fn order(&self) -> (Rank, u64) {
        (self.deployed.rank, self.partition.as_ref().map_or(0, |partition| partition.serial))
    }

    /// Within a turn, signals come in this order.
    #[inline]
    pub fn phase(&self, port: Port, settings: &Settings) -> u8 {
        match self.deployed.plan.inputs.get(port.input as usize).map(|input| input.reader) {
            Some(Reader::Subquery(_)) if settings.subqueries_first => 0,
            Some(Reader::Stream(_)) => 1,
            None => 2,
            Some(Reader::Subquery(_)) => 3,
        }
    }
}

impl Instance {
    /// Makes a statement's state, and lets events reach it.
    pub fn start(core: &Core, deployed: &Rc<Deployed>, partition: Option<Rc<Partition>>) -> Rc<Instance> {
        if let Some((definition, shared)) = defined_by(deployed) {
            core.shared.borrow_mut().insert(shared_key(definition, partition.as_deref()), shared);
        }
        let instance = Self::assemble(core, deployed, partition);
        deployed.instances.borrow_mut().insert(instance.site.order().1, instance.clone());
        let cx = instance.cx(core);
        let of_subquery = |input: &&Input| matches!(input.plan(cx).reader, Reader::Subquery(_));
        instance.site.subqueries().iter().for_each(|subquery| subquery.start(cx));
        instance.site.inputs().iter().filter(of_subquery).for_each(|input| input.start(cx, &instance));
        instance.operator.borrow_mut().get().start(cx);
        instance.site.inputs().iter().filter(|input| !of_subquery(input)).for_each(|input| input.start(cx, &instance));
        instance.settle(core);
        instance
    }

    /// An instance that nothing reaches yet.
    pub fn assemble(core: &Core, deployed: &Rc<Deployed>, partition: Option<Rc<Partition>>) -> Rc<Instance> {
        let plan = &deployed.plan;
        let state_of = |definition| core.shared.borrow()[&shared_key(definition, partition.as_deref())].clone();
        let uses: Box<[_]> = plan.uses.iter().map(state_of).collect();
        let has_parts = !(plan.inputs.is_empty() && plan.subqueries.is_empty() && uses.is_empty());
        let parts = has_parts.then(|| {
            let inputs =
                (0..).zip(&plan.inputs).map(|(number, input)| Input::new(number, input, deployed.audited)).collect();
            Box::new(Parts {
                inputs,
                subqueries: plan.subqueries.iter().enumerate().map(Subquery::new).collect(),
                uses,
            })
        });
        let partition = if let Body::Context(plan) = &plan.body { Some(Partition::cursor(plan)) } else { partition };
        let (deployed, params, alive) = (deployed.clone(), plan.params.clone(), Cell::new(true));
        let (operator, unsettled, leaving) = (Held::new(&plan.body), Cell::new(false), Cell::new(false));
        Rc::new_cyclic(|me| Instance {
            site: Site { deployed, params, partition, me: me.clone(), parts, alive, unsettled, leaving },
            entrance: operator.entrance(),
            operator: RefCell::new(operator),
        })
    }

    #[inline]
    pub fn cx<'a>(&'a self, core: &'a Core) -> Cx<'a> {
        Cx { core, site: &self.site }
    }

    /// `last` says that this signal ends the instance's turn.
    #[inline(always)]
    pub fn deliver(&self, core: &Core, port: Port, signal: Signal<'_>, last: bool) {
        if !self.site.alive.get() {
            return;
        }
        let cx = self.cx(core);
        match signal {
            Signal::Event(row) => self.take_event(core, port, row),
            _ if port.input >= Port::OPERATOR => self.operator.borrow_mut().get().signal_at(cx, port, signal),
            _ => self.site.inputs()[port.input as usize].receive(cx, self, port.token, signal),
        }
        if last {
            self.settle(core);
        }
    }

    /// Part of a turn of an instance that is known to be alive.
    #[inline(always)]
    pub fn take_event(&self, core: &Core, port: Port, event: &Row) {
        let entrance = if port.input < Port::OPERATOR { Self::take_event_at_input } else { self.entrance };
        entrance(self, core, port, event);
    }

    fn take_event_at_input(&self, core: &Core, port: Port, event: &Row) {
        self.site.inputs()[port.input as usize].receive_event(self.cx(core), self, port.token, event);
    }

    #[inline(always)]
    pub fn is_unsettled(&self) -> bool {
        self.site.unsettled.get()
    }

    /// Ends the instance's turn.
    #[inline]
    pub fn settle(&self, core: &Core) {
        if self.site.unsettled.get() && self.site.alive.get() {
            self.settle_now(self.cx(core));
        }
    }

    #[inline(never)]
    fn settle_now(&self, cx: Cx<'_>) {
        if self.site.deployed.has_patterns {
            self.site.inputs().iter().for_each(|input| input.settle(cx, self));
        }
        self.site.unsettled.set(false);
        self.operator.borrow_mut().get().settle(cx);
    }

    /// Hands what an input has produced to whoever reads it.
    #[inline]
    pub fn read(&self, cx: Cx<'_>, reader: Reader, delta: &Delta) {
        match reader {
            Reader::Subquery(subquery) => self.site.subqueries()[subquery].update(cx, delta),
            Reader::Stream(stream) => {
                cx.settle_later();
                self.operator.borrow_mut().get().update(cx, stream, delta);
            }
        }
    }

    /// Its operator, if that holds all of a context's partitions.
    pub fn partitioned(&self) -> Option<RefMut<'_, Partitioned>> {
        let held = RefMut::filter_map(self.operator.borrow_mut(), |held| match held {
            Held::Partitioned(operator) => Some(operator.as_mut()),
            _ => None,
        });
        held.ok()
    }

    pub fn rows(&self, core: &Core) -> Vec<Row> {
        self.operator.borrow_mut().get().rows(self.cx(core))
    }

    /// Gives the results that are due when a partition ends. `stop` must follow.
    pub fn terminate(&self, core: &Core) {
        if self.site.alive.get() {
            self.settle(core);
            self.operator.borrow_mut().get().terminate(self.cx(core));
        }
    }

    pub fn stop(&self, core: &Core) {
        if !self.site.alive.replace(false) {
            return;
        }
        let (cx, deployed) = (self.cx(core), &self.site.deployed);
        self.operator.borrow_mut().get().stop(cx);
        self.site.inputs().iter().for_each(|input| input.stop(cx));
        if let Body::Variable { variable: defined, .. }
        | Body::Window { window: defined, .. }
        | Body::Table { table: defined, .. } = deployed.plan.body
        {
            core.shared
                .borrow_mut()
                .remove(&shared_key(&deployed.plan.uses[defined.0], self.site.partition.as_deref()));
        }
        deployed.instances.borrow_mut().remove(&self.site.order().1);
    }
}

/// Fresh state for the variable, named window or table that a statement creates.
fn defined_by(deployed: &Deployed) -> Option<(&Rc<Definition>, Shared)> {
    let uses = &deployed.plan.uses;
    match deployed.plan.body {
        Body::Variable { variable, .. } => {
            Some((&uses[variable.0], Shared::Variable(Rc::new(Variable::new(&uses[variable.0])))))
        }
        Body::Window { window: store, .. } | Body::Table { table: store, .. } => {
            Some((&uses[store.0], Shared::Store(Rc::new(Store::new(&uses[store.0])))))
        }
        _ => None,
    }
}
