//! Runs a program on a new engine, and keeps its results as values, so that they can be compared bit for bit.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir::{Backend, Deployment, Engine, Error, Options, Row, Settings, Value, View};

use crate::extensions;
use crate::program::{Program, Step, listened, module_text};

#[derive(Clone, Copy)]
pub(crate) struct Way {
    pub backend: Backend,
    pub optimise: bool,
}

impl Way {
    pub const USUAL: Way = Way { backend: Backend::Jit, optimise: true };
    pub const INTERPRETED: Way = Way { backend: Backend::Interpreter, optimise: true };
    pub const PLAIN: Way = Way { backend: Backend::Interpreter, optimise: false };
}

/// All that one step brought about.
pub(crate) struct Outcome {
    pub batches: Vec<Batch>,
    pub rows: Option<Vec<Row>>,
    pub error: Option<Error>,
}

pub(crate) struct Batch {
    pub statement: Rc<str>,
    pub entering: Vec<Row>,
    pub leaving: Vec<Row>,
}

/// An outcome for each step, up to a module that faults as it starts; or the compiler's reason for refusing the program.
pub(crate) fn run(program: &Program, schemas: &str, way: Way) -> Result<Vec<Outcome>, String> {
    let language = Settings { optimise: way.optimise, ..program.settings };
    let mut engine = Engine::with_options(Options { backend: way.backend, language, ..Options::default() });
    extensions::register(&mut engine);
    let mut runner =
        Runner { engine, deployed: Vec::new(), batches: Rc::default(), keeps_results: program.keeps_results };
    runner.engine.deploy(schemas).expect("the schemas are sound");
    let mut outcomes = Vec::new();
    for step in &program.steps {
        let (rows, error) = match runner.apply(step) {
            Ok(rows) => (rows, None),
            Err(Error::Compile(error)) => return Err(error.diagnostics[0].message.clone()),
            Err(error) => (None, Some(error)),
        };
        let lacks_module = error.is_some() && matches!(step, Step::Deploy { .. });
        outcomes.push(Outcome { batches: runner.batches.take(), rows, error });
        if lacks_module {
            break;
        }
    }
    Ok(outcomes)
}

struct Runner {
    engine: Engine,
    deployed: Vec<(&'static str, Deployment)>,
    batches: Rc<RefCell<Vec<Batch>>>,
    keeps_results: bool,
}

impl Runner {
    fn apply(&mut self, step: &Step) -> Result<Option<Vec<Row>>, Error> {
        let engine = &mut self.engine;
        match step {
            Step::Deploy { id, statements } => {
                let deployment = engine.deploy(&module_text(statements))?;
                listened(statements).try_for_each(|name| self.listen(name))?;
                self.deployed.push((id, deployment));
            }
            Step::Undeploy(id) => {
                let mut namesakes = self.deployed.extract_if(.., |(known, _)| known == id);
                namesakes.try_for_each(|(_, deployment)| engine.undeploy(&deployment))?;
            }
            Step::Send { ty, cells } => {
                let ty = engine.event_type(ty)?;
                let mut event = ty.row();
                for (name, value) in cells {
                    if let Some(slot) = ty.columns().iter().position(|column| &*column.name == *name) {
                        event.set(slot, value.clone())?;
                    }
                }
                engine.send_row(&event)?;
            }
            Step::Advance(time) => engine.advance_to(*time)?,
            Step::Jump(time) => engine.jump_to(*time)?,
            Step::Iterate(name) => return engine.rows(name).map(Some),
            Step::Query(epl) => {
                let query = engine.prepare(epl)?;
                return engine.execute(&query, &[]).map(|rows| query.is_read_only().then_some(rows));
            }
        }
        Ok(None)
    }

    fn listen(&mut self, statement: &str) -> Result<(), Error> {
        let (name, batches, keeps) = (Rc::<str>::from(statement), self.batches.clone(), self.keeps_results);
        let copy = move |rows: &[Row]| {
            rows.iter().map(|row| if keeps { row.clone() } else { row.original().duplicate() }).collect()
        };
        let listener = move |batch: &tickweir::Batch<'_>| {
            let (entering, leaving) = (copy(batch.entering()), copy(batch.leaving()));
            batches.borrow_mut().push(Batch { statement: name.clone(), entering, leaving });
        };
        self.engine.listen(statement, listener).map(drop)
    }
}

impl Outcome {
    pub fn is_identical(&self, other: &Self) -> bool {
        let message = |outcome: &Self| outcome.error.as_ref().map(Error::to_string);
        self.has_same_batches(other, true) && self.lists_same_rows(other) && message(self) == message(other)
    }

    fn listed(&self) -> &[Row] {
        self.rows.as_deref().unwrap_or_default()
    }

    pub fn lists_same_rows(&self, other: &Self) -> bool {
        same_rows(self.listed(), other.listed())
    }

    pub fn has_same_batches(&self, other: &Self, statements_in_order: bool) -> bool {
        let same_batch = |a: &&Batch, b: &&Batch| {
            a.statement == b.statement && same_rows(&a.entering, &b.entering) && same_rows(&a.leaving, &b.leaving)
        };
        let [ours, theirs] = [self, other].map(|outcome| {
            let mut batches = Vec::from_iter(&outcome.batches);
            batches.sort_by_key(|batch| (!statements_in_order).then_some(&batch.statement));
            batches
        });
        pairwise(&ours, &theirs, same_batch)
    }

    pub fn has_rows(&self) -> bool {
        self.batches.iter().any(|batch| !batch.entering.is_empty()) || !self.listed().is_empty()
    }
}

pub(crate) fn pairwise<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

fn same_rows(a: &[Row], b: &[Row]) -> bool {
    pairwise(a, b, same_row)
}

fn same_row(a: &Row, b: &Row) -> bool {
    pairwise(a.original().values(), b.original().values(), same_value)
}

/// Tells apart kinds of number, signs of zero and scales of decimals, but not NaNs, whose bits IEEE 754 leaves open.
fn same_value(a: &Value, b: &Value) -> bool {
    match (a.view(), b.view()) {
        (View::Row(a), View::Row(b)) => same_row(a, b),
        (View::List(a), View::List(b)) => pairwise(a, b, same_value),
        (View::Map(a), View::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_value(a.0, b.0) && same_value(a.1, b.1))
        }
        (View::Decimal(a), View::Decimal(b)) => a == b && a.scale() == b.scale(),
        _ => a == b,
    }
}
