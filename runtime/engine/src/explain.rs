//! How statements would run.

use std::rc::Rc;

use tickweir_compiler::Purpose;
use tickweir_vm::Kernel;

use crate::{Engine, Error};

/// The plan of one statement.
pub struct Explanation {
    pub statement: Rc<str>,
    /// The planner's choices, one a line.
    pub notes: Vec<String>,
    /// The constants and functions that the bytecode reads as `params`.
    pub parameters: Vec<String>,
    pub kernels: Vec<ExplainedKernel>,
}

pub struct ExplainedKernel {
    /// What it computes, such as "filter" or "having, select".
    pub label: &'static str,
    pub bytecode: String,
    /// The machine code for this processor.
    pub assembly: String,
}

impl Engine {
    /// Compiles a module without deploying it, and describes each statement's plan.
    pub fn explain(&mut self, epl: &str) -> Result<Vec<Explanation>, Error> {
        let statements = self.compile_for(epl, Purpose::Explain)?.statements;
        let explained = statements.into_iter().map(|statement| {
            Ok(Explanation {
                statement: statement.name,
                notes: statement.explanation.notes,
                parameters: statement.params.iter().map(|value| format!("{value:?}")).collect(),
                kernels: statement.explanation.kernels.iter().map(explain_kernel).collect::<Result<_, Error>>()?,
            })
        });
        explained.collect()
    }
}

fn explain_kernel((label, kernel): &(&'static str, Kernel)) -> Result<ExplainedKernel, Error> {
    let assembly = kernel.assembly().map_err(|error| Error::Refused(error.to_string()))?;
    Ok(ExplainedKernel { label, bytecode: kernel.program().to_string(), assembly })
}
