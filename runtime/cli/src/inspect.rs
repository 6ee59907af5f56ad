//! `tickweir check` and `tickweir explain`: what the compiler makes of rules.

use std::io::{self, Write};

use anyhow::Result;
use tickweir::Options;

use crate::rules::{RuleArguments, Rules};

#[derive(clap::Args)]
pub struct CheckArguments {
    #[command(flatten)]
    rules: RuleArguments,
}

pub fn check(arguments: &CheckArguments) -> Result<()> {
    let mut rules = Rules::open(&arguments.rules, Options::default())?;
    rules.compile()?;
    Ok(writeln!(io::stdout(), "{}{}: no mistakes", rules.inferred_schemas(), arguments.rules.rules.display())?)
}

#[derive(clap::Args)]
pub struct ExplainArguments {
    #[command(flatten)]
    rules: RuleArguments,
    /// Show the bytecode of each kernel
    #[arg(long)]
    bytecode: bool,
    /// Show the machine code of each kernel
    #[arg(long)]
    machine_code: bool,
}

pub fn explain(arguments: &ExplainArguments) -> Result<()> {
    let (mut rules, mut output) = (Rules::open(&arguments.rules, Options::default())?, io::stdout().lock());
    rules.compile()?;
    write!(output, "{}", rules.inferred_schemas())?;
    for explanation in rules.engine.explain(&rules.text)? {
        writeln!(output, "statement {}", explanation.statement)?;
        explanation.notes.iter().try_for_each(|note| indented(&mut output, 1, note))?;
        for (position, parameter) in explanation.parameters.iter().enumerate().filter(|_| arguments.bytecode) {
            indented(&mut output, 1, &format!("parameter {position} = {parameter}"))?;
        }
        for kernel in &explanation.kernels {
            indented(&mut output, 1, &format!("kernel: {}", kernel.label))?;
            if arguments.bytecode {
                indented(&mut output, 2, &kernel.bytecode)?;
            }
            if arguments.machine_code {
                indented(&mut output, 2, &kernel.assembly)?;
            }
        }
    }
    Ok(())
}

fn indented(output: &mut impl Write, depth: usize, text: &str) -> io::Result<()> {
    text.lines().try_for_each(|line| writeln!(output, "{}{line}", "  ".repeat(depth)))
}
