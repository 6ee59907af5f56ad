//! The step protocol: one JSON object a line in, and one a line out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::rc::Rc;

use serde_json::{Value as Json, json};
use tickweir::{Deployment, Engine, Error, Options, Row, Type};

use crate::json;

struct Session {
    engine: Engine,
    deployments: HashMap<String, Deployment>,
    listened: Vec<Rc<str>>,
    batches: Rc<RefCell<Vec<Json>>>,
}

pub fn serve(options: Options) -> io::Result<()> {
    let mut session = Session {
        engine: Engine::with_options(options),
        deployments: HashMap::new(),
        listened: Vec::new(),
        batches: Rc::default(),
    };
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines() {
        let line = line?;
        if !line.trim().is_empty() {
            writeln!(output, "{}", session.answer(&line))?;
        }
    }
    Ok(())
}

fn rows(rows: &[Row]) -> Json {
    rows.iter().map(json::from_row).collect()
}

impl Session {
    fn answer(&mut self, line: &str) -> Json {
        let step = serde_json::from_str(line).map_err(|error| Error::Refused(error.to_string()));
        let mut answer = match step.and_then(|step| self.apply(&step)) {
            Ok(Some(found)) => json!({ "rows": rows(&found) }),
            Ok(None) => json!({}),
            Err(Error::Compile(error)) => json!({ "error": error.diagnostics[0].message }),
            Err(error) => json!({ "error": error.to_string() }),
        };
        if !self.batches.borrow().is_empty() {
            answer["out"] = self.batches.take().into();
        }
        answer
    }

    fn apply(&mut self, step: &Json) -> Result<Option<Vec<Row>>, Error> {
        let (engine, text) = (&mut self.engine, |key: &str| step[key].as_str());
        if let Some(epl) = text("deploy") {
            let deployment = engine.deploy(epl)?;
            self.deployments.extend(text("id").map(|id| (id.to_owned(), deployment)));
        } else if let Some(epl) = text("check") {
            engine.compile(epl)?;
        } else if let Some(id) = text("undeploy") {
            engine.undeploy(
                self.deployments.get(id).ok_or_else(|| Error::Unknown { kind: "deployment", name: id.to_owned() })?,
            )?;
        } else if let Some(name) = text("listen") {
            let (statement, batches) = (engine.statement(name)?, self.batches.clone());
            if !self.listened.iter().any(|known| Rc::ptr_eq(known, &statement.name)) {
                self.listened.push(statement.name.clone());
                engine.listen_to(&statement, move |batch| {
                    batches.borrow_mut().push(json!({ "statement": batch.statement(), "new": rows(batch.entering()), "old": rows(batch.leaving()) }));
                })?;
            }
        } else if let Some(name) = text("send") {
            let ty = engine.event_type(name)?;
            let mut event = ty.row();
            for (slot, column) in ty.columns().iter().enumerate() {
                event.set(slot, json::to_value(&step["event"][&*column.name], &column.ty))?;
            }
            engine.send_row(&event)?;
        } else if let Some(time) = step["advance"].as_i64() {
            engine.advance_to(time)?;
        } else if let Some(time) = step["jump"].as_i64() {
            engine.jump_to(time)?;
        } else if let Some(name) = text("iterate") {
            return engine.rows(name).map(Some);
        } else if let Some(epl) = text("query") {
            let query = engine.prepare(epl)?;
            return engine.execute(&query, &[]).map(|found| query.is_read_only().then_some(found));
        } else if let Some(name) = text("set") {
            engine.set_variable(name, json::to_value(&step["value"], &Type::Object))?;
        } else {
            return Err(Error::Refused("this is not a step of the protocol".into()));
        }
        Ok(None)
    }
}
