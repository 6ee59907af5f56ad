//! Driving an engine step by step, with values as JSON. `pipe` and `test` are two spellings of these steps.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value as Json;
use tickweir::{Deployment, Engine, Error, Options, Row, Type};
use tickweir_connect::json;

pub enum Step {
    Deploy { epl: String, id: Option<String> },
    Check(String),
    Undeploy(String),
    Listen(String),
    Send { ty: String, event: Json },
    Advance(i64),
    Jump(i64),
    Iterate(String),
    Query(String),
    Set { variable: String, value: Json },
}

/// All that one step brought about.
#[derive(Clone, Default)]
pub struct Answer {
    pub batches: Vec<Batch>,
    /// What was iterated or selected.
    pub rows: Option<Vec<Json>>,
    pub error: Option<String>,
}

/// One call of a listener.
#[derive(Clone)]
pub struct Batch {
    pub statement: String,
    pub entering: Vec<Json>,
    pub leaving: Vec<Json>,
}

pub struct Stepper {
    engine: Engine,
    deployments: HashMap<String, Deployment>,
    /// Names by their address, which tells apart the statements that share one.
    listened: HashMap<*const str, Rc<str>>,
    batches: Rc<RefCell<Vec<Batch>>>,
}

fn to_json(rows: &[Row]) -> Vec<Json> {
    rows.iter().map(json::from_row).collect()
}

impl Stepper {
    pub fn new(options: Options) -> Self {
        let (deployments, listened, batches) = Default::default();
        Self { engine: Engine::with_options(options), deployments, listened, batches }
    }

    pub fn answer(&mut self, step: &Step) -> Answer {
        let (rows, error) = match self.apply(step) {
            Ok(rows) => (rows.as_deref().map(to_json), None),
            Err(Error::Compile(error)) => (None, error.diagnostics.first().map(|first| first.message.clone())),
            Err(error) => (None, Some(error.to_string())),
        };
        Answer { batches: self.batches.take(), rows, error }
    }

    fn apply(&mut self, step: &Step) -> Result<Option<Vec<Row>>, Error> {
        let engine = &mut self.engine;
        match step {
            Step::Deploy { epl, id } => {
                let deployment = engine.deploy(epl)?;
                self.deployments.extend(id.clone().map(|id| (id, deployment)));
            }
            Step::Check(epl) => drop(engine.compile(epl)?),
            Step::Undeploy(id) => {
                let unknown = || Error::Unknown { kind: "deployment", name: id.clone() };
                let deployment = self.deployments.get(id).ok_or_else(unknown)?;
                engine.undeploy(deployment)?;
                for statement in deployment.statements() {
                    self.listened.remove(&Rc::as_ptr(&statement.name));
                }
                self.deployments.remove(id);
            }
            Step::Listen(name) => self.listen(name)?,
            Step::Send { ty, event } => {
                let ty = engine.event_type(ty)?;
                let mut row = ty.row();
                for (slot, column) in ty.columns().iter().enumerate() {
                    row.set(slot, json::to_value(&event[&*column.name], &column.ty))?;
                }
                engine.send_row(&row)?;
            }
            Step::Advance(time) => engine.advance_to(*time)?,
            Step::Jump(time) => engine.jump_to(*time)?,
            Step::Iterate(name) => return engine.rows(name).map(Some),
            Step::Query(epl) => {
                let query = engine.prepare(epl)?;
                return engine.execute(&query, &[]).map(|found| query.is_read_only().then_some(found));
            }
            Step::Set { variable, value } => engine.set_variable(variable, json::to_value(value, &Type::Object))?,
        }
        Ok(None)
    }

    /// Listening twice to one statement is the same as listening once.
    fn listen(&mut self, name: &str) -> Result<(), Error> {
        let (statement, batches) = (self.engine.statement(name)?, self.batches.clone());
        if self.listened.insert(Rc::as_ptr(&statement.name), statement.name.clone()).is_none() {
            self.engine.listen_to(&statement, move |batch| {
                let (entering, leaving) = (to_json(batch.entering()), to_json(batch.leaving()));
                batches.borrow_mut().push(Batch { statement: batch.statement().to_owned(), entering, leaving });
            })?;
        }
        Ok(())
    }
}
