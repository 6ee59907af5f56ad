//! Compiling, deploying and undeploying modules, and reaching their statements.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_compiler::Purpose;
use tickweir_compiler::catalog::Definition;
use tickweir_compiler::plan::{self, Body, Origin};
use tickweir_vm::{Backend, Column, Row, Type, Value};

use crate::dispatch::Core;
use crate::instance::Instance;
use crate::listener::Listeners;
use crate::pruned::Outbox;
use crate::{Batch, Clock, CompileError, Engine, Error, ListenerId, context};

/// Compiled EPL, ready for the engine that compiled it.
pub struct Module {
    pub(crate) plan: plan::Module,
    parameters: Vec<Option<Value>>,
    engine: Rc<()>,
}

impl Module {
    /// Gives a substitution parameter its value. A bare `?` is named by its position, from `"1"`.
    pub fn bind(&mut self, parameter: &str, value: impl Into<Value>) -> Result<(), Error> {
        let position = self.plan.parameters.iter().position(|(name, _)| &**name == parameter);
        let position = position.ok_or_else(|| Error::unknown("parameter", parameter))?;
        self.parameters[position] = Some(fit_parameter(&self.plan.parameters[position], &value.into())?);
        Ok(())
    }
}

pub(crate) fn fit_parameter((name, ty): &(Rc<str>, Type), value: &Value) -> Result<Value, Error> {
    ty.coerce(value).map_err(|fault| Error::Refused(format!("parameter `{name}`: {fault}")))
}

/// A module that an engine runs, or once ran.
#[derive(Clone)]
pub struct Deployment {
    id: u64,
    engine: Rc<()>,
    statements: Vec<Statement>,
}

impl Deployment {
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }
}

/// Names a deployed statement, and describes it.
#[derive(Clone, Debug)]
pub struct Statement {
    deployment: u64,
    position: usize,
    pub name: Rc<str>,
    pub text: Rc<str>,
    pub annotations: plan::Annotations,
    /// The columns of its results.
    pub columns: Vec<Column>,
    /// Whether it is a `select` that inserts its results nowhere.
    pub is_plain_select: bool,
}

/// What the engine keeps of a deployment.
pub(crate) struct Live {
    statements: Vec<Rc<Deployed>>,
    /// Each statement's, by its name.
    positions: HashMap<Rc<str>, usize>,
    definitions: Vec<Rc<Definition>>,
    dependencies: Vec<Rc<Definition>>,
}

impl Live {
    pub fn has_state(&self) -> bool {
        self.statements.iter().any(|statement| !matches!(statement.plan.body, Body::Inert))
    }
}

/// A statement, with what all of its instances share.
#[repr(C)]
pub(crate) struct Deployed {
    pub listeners: Listeners,
    pub outbox: Rc<RefCell<Outbox>>,
    pub audited: bool,
    pub drops: bool,
    pub has_patterns: bool,
    /// Statements run in the order of their ranks.
    pub rank: Rank,
    pub parameters: RefCell<Rc<[Value]>>,
    /// By the number of the partition, which is zero outside a context.
    pub instances: RefCell<BTreeMap<u64, Rc<Instance>>>,
    pub plan: plan::Statement,
}

/// Higher priority first, then order of deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank {
    priority: std::cmp::Reverse<i64>,
    serial: u64,
}

impl Deployed {
    pub fn new(core: &Core, plan: plan::Statement, parameters: Rc<[Value]>) -> Rc<Self> {
        let rank = Rank { priority: std::cmp::Reverse(plan.annotations.priority), serial: core.next_serial() };
        let (audited, drops) = (plan.annotations.audit, plan.annotations.drop);
        Rc::new(Self {
            listeners: Listeners::new(audited),
            outbox: core.outboxes.of(&plan.body),
            audited,
            drops,
            has_patterns: plan.inputs.iter().any(|input| matches!(input.origin, Origin::Pattern(_))),
            rank,
            parameters: RefCell::new(parameters),
            instances: RefCell::default(),
            plan,
        })
    }

    pub fn all_instances(&self) -> Vec<Rc<Instance>> {
        self.instances.borrow().values().cloned().collect()
    }

    fn describe(&self, deployment: u64, position: usize) -> Statement {
        let plan = &self.plan;
        let is_plain_select = match &plan.body {
            Body::Query(query) => query.delivery.insert.is_none() && query.results.into_table.is_none(),
            Body::Pruned(pruned) => pruned.delivery.insert.is_none(),
            _ => false,
        };
        let columns = plan.results.as_ref().map(|ty| ty.columns.clone()).unwrap_or_default();
        Statement {
            deployment,
            position,
            name: plan.name.clone(),
            text: plan.text.clone(),
            annotations: plan.annotations.clone(),
            columns,
            is_plain_select,
        }
    }
}

impl Engine {
    /// Compiles a module against what is deployed now, without deploying it.
    pub fn compile(&mut self, epl: &str) -> Result<Module, Error> {
        let plan = self.compile_for(epl, Purpose::Deploy)?;
        Ok(Module { parameters: vec![None; plan.parameters.len()], plan, engine: self.core.identity.clone() })
    }

    pub(crate) fn compile_for(&mut self, epl: &str, purpose: Purpose) -> Result<plan::Module, CompileError> {
        self.compiler.kernels.sweep();
        self.compiler.compile(epl, purpose).map_err(|diagnostics| CompileError { text: epl.to_owned(), diagnostics })
    }

    /// Compiles and deploys a module. It sees what earlier modules made `@public`.
    pub fn deploy(&mut self, epl: &str) -> Result<Deployment, Error> {
        let module = self.compile(epl)?;
        self.deploy_module(module)
    }

    /// Starts all of a module's statements, or none.
    pub fn deploy_module(&mut self, module: Module) -> Result<Deployment, Error> {
        let parameters = self.check_deployable(&module)?;
        if self.options.backend == Backend::Jit {
            self.compiler.kernels.link().map_err(|error| Error::Refused(error.to_string()))?;
        }
        if self.options.clock == Clock::Wall {
            self.poll()?;
        }
        let plan::Module { statements, definitions, dependencies, .. } = module.plan;
        for definition in &definitions {
            self.compiler.catalog.add(definition);
            definition.row_type().inspect(|ty| self.core.filters.borrow_mut().add_type(ty));
        }
        let positions = statements.iter().map(|plan| plan.name.clone()).zip(0..).collect();
        let statements = statements.into_iter().map(|plan| Deployed::new(&self.core, plan, parameters.clone()));
        let live = Live { statements: statements.collect(), positions, definitions, dependencies };
        for statement in &live.statements {
            match (&statement.plan.body, &statement.plan.context) {
                (Body::Inert, _) => {}
                (_, Some(_)) => context::attach(&self.core, statement),
                (_, None) => drop(Instance::start(&self.core, statement, None)),
            }
        }
        if let Err(error) = self.core.take_faults() {
            self.tear_down(&live);
            self.core.abandon_queue();
            return Err(error);
        }
        let id = self.core.next_serial();
        let statements =
            live.statements.iter().enumerate().map(|(position, statement)| statement.describe(id, position)).collect();
        self.deployments.insert(id, live);
        // What the new statements inserted has reached other modules by the time it can fail, so such a fault is the next call's.
        self.core.drain();
        Ok(Deployment { id, engine: self.core.identity.clone(), statements })
    }

    /// The values of the module's parameters, if it may be deployed.
    fn check_deployable(&self, module: &Module) -> Result<Rc<[Value]>, Error> {
        let refuse = |definition: &Definition, why| {
            Err(Error::Refused(format!("the {} `{}` {why}", definition.noun(), definition.name)))
        };
        if !Rc::ptr_eq(&module.engine, &self.core.identity) {
            return Err(Error::Refused("another engine compiled this module".into()));
        }
        if let Some(gone) =
            module.plan.dependencies.iter().find(|definition| !self.compiler.catalog.contains(definition))
        {
            return refuse(gone, "is no longer deployed");
        }
        if let Some(clash) =
            module.plan.definitions.iter().find_map(|definition| self.compiler.catalog.clash(definition))
        {
            return refuse(clash, "is already deployed");
        }
        let value = |(value, (name, _)): (&Option<Value>, &(Rc<str>, Type))| {
            value.clone().ok_or_else(|| Error::Refused(format!("parameter `{name}` has no value")))
        };
        module.parameters.iter().zip(&module.plan.parameters).map(value).collect()
    }

    /// Stops a module's statements, and frees their state and machine code. Refused while another module depends on it.
    pub fn undeploy(&mut self, deployment: &Deployment) -> Result<(), Error> {
        let live = self
            .deployments
            .get(&deployment.id)
            .filter(|_| Rc::ptr_eq(&deployment.engine, &self.core.identity))
            .ok_or_else(|| Error::Refused("this module is not deployed".into()))?;
        let mut needed = self.deployments.values().flat_map(|other| &other.dependencies);
        if let Some(needed) = needed.find(|used| live.definitions.iter().any(|own| Rc::ptr_eq(own, used))) {
            return Err(Error::Refused(format!("another module uses the {} `{}`", needed.noun(), needed.name)));
        }
        if let Some(live) = self.deployments.shift_remove(&deployment.id) {
            self.tear_down(&live);
        }
        self.compiler.kernels.sweep();
        Ok(())
    }

    pub(crate) fn tear_down(&mut self, live: &Live) {
        for statement in live.statements.iter().rev() {
            if statement.plan.context.is_some() {
                context::detach(&self.core, statement);
            }
            statement.all_instances().iter().for_each(|instance| instance.stop(&self.core));
        }
        for definition in &live.definitions {
            self.compiler.catalog.remove(definition);
            definition.row_type().inspect(|ty| self.core.filters.borrow_mut().remove_type(ty));
        }
    }

    /// The statement of this name in the newest module that has one. Unnamed ones are `stmt-0`, `stmt-1`, … by position.
    pub fn statement(&self, name: &str) -> Result<Statement, Error> {
        let found = self.deployments.iter().rev().find_map(|(id, live)| {
            let position = *live.positions.get(name)?;
            Some(live.statements[position].describe(*id, position))
        });
        found.ok_or_else(|| Error::unknown("statement", name))
    }

    pub(crate) fn deployed(&self, statement: &Statement) -> Result<&Rc<Deployed>, Error> {
        let found =
            self.deployments.get(&statement.deployment).and_then(|live| live.statements.get(statement.position));
        found
            .filter(|deployed| Rc::ptr_eq(&deployed.plan.name, &statement.name))
            .ok_or_else(|| Error::unknown("statement", &statement.name))
    }

    /// Calls `listener` with each batch of results of the statement called `name`.
    pub fn listen(&mut self, name: &str, listener: impl FnMut(&Batch<'_>) + 'static) -> Result<ListenerId, Error> {
        self.listen_to(&self.statement(name)?, listener)
    }

    pub fn listen_to(
        &mut self,
        statement: &Statement,
        listener: impl FnMut(&Batch<'_>) + 'static,
    ) -> Result<ListenerId, Error> {
        let id = ListenerId(self.core.next_serial());
        self.deployed(statement)?.listeners.add((id, Box::new(listener)));
        Ok(id)
    }

    pub fn stop_listening(&mut self, statement: &Statement, listener: ListenerId) -> Result<(), Error> {
        self.deployed(statement).map(|deployed| deployed.listeners.remove(listener))
    }

    /// The current results of the statement called `name`: what Esper's iterator gives.
    pub fn rows(&mut self, name: &str) -> Result<Vec<Row>, Error> {
        self.rows_of(&self.statement(name)?)
    }

    pub fn rows_of(&mut self, statement: &Statement) -> Result<Vec<Row>, Error> {
        let rows =
            self.deployed(statement)?.all_instances().iter().flat_map(|instance| instance.rows(&self.core)).collect();
        self.core.take_faults().map(|()| rows)
    }
}
