//! Fire-and-forget queries: statements that run once, on named windows and tables.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir_compiler::Purpose;
use tickweir_compiler::catalog::Definition;
use tickweir_compiler::plan::{Body, Reader, Source};
use tickweir_vm::{Row, RowType, Type, Value};

use crate::deployment::{Deployed, fit_parameter};
use crate::input::Delta;
use crate::instance::Instance;
use crate::select::results_over;
use crate::{Engine, Error, ListenerId, context};

/// A query that is compiled once, and can be run many times.
pub struct PreparedQuery {
    statement: Rc<Deployed>,
    parameters: Vec<(Rc<str>, Type)>,
    dependencies: Vec<Rc<Definition>>,
    /// The rows that the last run inserted, updated or deleted.
    changed: Rc<RefCell<Vec<Row>>>,
}

impl PreparedQuery {
    /// Whether it only selects.
    pub fn is_read_only(&self) -> bool {
        matches!(self.statement.plan.body, Body::Query(_))
    }
}

impl Engine {
    /// The rows that a query selects, or those that it inserts, updates or deletes.
    pub fn query(&mut self, epl: &str) -> Result<Vec<Row>, Error> {
        let query = self.prepare(epl)?;
        self.execute(&query, &[])
    }

    pub fn prepare(&mut self, epl: &str) -> Result<PreparedQuery, Error> {
        let mut module = self.compile_for(epl, Purpose::Query)?;
        let (statement, changed) =
            (Deployed::new(&self.core, module.statements.remove(0), Rc::default()), Rc::<RefCell<Vec<Row>>>::default());
        let sink = changed.clone();
        statement
            .listeners
            .add((ListenerId(0), Box::new(move |batch| sink.borrow_mut().extend_from_slice(batch.entering()))));
        Ok(PreparedQuery { statement, parameters: module.parameters, dependencies: module.dependencies, changed })
    }

    /// `parameters` are in the order in which the query first mentions them.
    pub fn execute(&mut self, query: &PreparedQuery, parameters: &[Value]) -> Result<Vec<Row>, Error> {
        if let Some(gone) = query.dependencies.iter().find(|definition| !self.compiler.catalog.contains(definition)) {
            return Err(Error::unknown(gone.noun(), &gone.name));
        }
        if parameters.len() != query.parameters.len() {
            return Err(Error::Refused(format!("the query takes {} parameters", query.parameters.len())));
        }
        let values = query.parameters.iter().zip(parameters).map(|(parameter, value)| fit_parameter(parameter, value));
        *query.statement.parameters.borrow_mut() = values.collect::<Result<_, _>>()?;
        self.poll()?;
        let rows = self.run_once(query)?;
        self.core.drain();
        self.core.take_faults().map(|()| rows)
    }

    fn run_once(&self, query: &PreparedQuery) -> Result<Vec<Row>, Error> {
        let (core, plan) = (&self.core, &query.statement.plan);
        let contexts =
            || plan.context.iter().chain(plan.uses.iter().filter_map(|definition| definition.context.as_ref()));
        let partitions = match contexts().next() {
            Some(context) if contexts().all(|other| Rc::ptr_eq(other, context)) => {
                context::partitions(core, context).into_iter().map(Some).collect()
            }
            Some(_) => return Err(Error::Refused("a query cannot read from two contexts".into())),
            None => vec![None],
        };
        let instance = |partition| Instance::assemble(core, &query.statement, partition);
        let instances: Vec<_> = partitions.into_iter().map(instance).collect();
        match (&plan.body, &instances[..]) {
            // Without a `context` clause, the partitions' rows are taken together.
            (Body::Query(select), [first, ..])
                if let (Source::Store(store, lookup), None) = (&select.source, &plan.context) =>
            {
                let rows = instances
                    .iter()
                    .flat_map(|instance| instance.cx(core).store(*store).found(instance.cx(core), lookup, &[]));
                Ok(results_over(first.cx(core), &select.results, rows.collect(), &[]))
            }
            (Body::Query(_), _) => Ok(instances.iter().flat_map(|instance| instance.rows(core)).collect()),
            _ => {
                let trigger = Delta { entering: vec![Row::new(&RowType::anonymous(Vec::new()))], leaving: Vec::new() };
                instances.iter().for_each(|instance| instance.read(instance.cx(core), Reader::Stream(0), &trigger));
                Ok(query.changed.take())
            }
        }
    }
}
