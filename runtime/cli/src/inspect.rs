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
