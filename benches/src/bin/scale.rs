//! Counts an event's instructions, and a key's bytes, with a thousand live keys and with a million. Needs valgrind.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tickweir_benches::counting::{Counting, live_bytes};
use tickweir_benches::keyed::{Keyed, RULES};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const VISITS: u32 = 100_000;

#[derive(Parser)]
struct Arguments {
    /// Run only these rules, under this many keys, and print the bytes that a key takes
    #[arg(requires = "keys")]
    rules: Option<String>,
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    keys: Option<u32>,
}

fn main() -> Result<()> {
    if let Arguments { rules: Some(rules), keys: Some(keys) } = Arguments::parse() {
        return run(&rules, keys);
    }
    println!("| Rules | Instructions, 1,000 keys | 1,000,000 keys | Bytes a key |\n|---|---|---|---|");
    for (rules, _) in RULES {
        let ((few, _), (many, bytes)) = (count(rules, 1000)?, count(rules, 1_000_000)?);
        println!("| `{rules}` | {few} | {many} | {bytes} |");
    }
    Ok(())
}

fn run(rules: &str, keys: u32) -> Result<()> {
    let (mut keyed, before) = (Keyed::new(rules)?, live_bytes());
    keyed.open(keys)?;
    keyed.visit(VISITS)?;
    println!("{}", (live_bytes() - before) / keys as isize);
    Ok(())
}

/// The instructions of a visit, and the bytes of a key.
fn count(rules: &str, keys: u32) -> Result<(u64, u64)> {
    let profile = tempfile::NamedTempFile::new()?;
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--smc-check=all-non-file", "--toggle-collect=*Keyed::visit"])
        .arg(format!("--callgrind-out-file={}", profile.path().display()))
        .arg(std::env::current_exe()?)
        .args([rules, &keys.to_string()])
        .output()
        .context("cannot run valgrind")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let profile = std::fs::read_to_string(profile.path())?;
    let total = profile.lines().find_map(|line| line.strip_prefix("totals: ")).context("the profile has no total")?;
    Ok((total.parse::<u64>()? / u64::from(VISITS), String::from_utf8(output.stdout)?.trim().parse()?))
}
