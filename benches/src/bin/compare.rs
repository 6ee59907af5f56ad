//! Runs the workloads on tickweir and on Esper, checks that their results agree, and prints the ratios.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tickweir_benches::feed::Feed;
use tickweir_benches::workload::{self, Workload};
use tickweir_cli::bench::{self, Report};

/// Esper's running sums drift, which can move a row across a threshold.
const RELATIVE_TOLERANCE: f64 = 1e-4;

/// Times tickweir beside Esper 9.0.0. Needs Java 17 and Maven.
#[derive(Parser)]
struct Arguments {
    /// [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = Workload::named)]
    workloads: Vec<Workload>,
    #[command(flatten)]
    feed: Feed,
    /// How many times each engine is sent the feed; the fastest pass counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    passes: u32,
    /// The size of Java's heap, in megabytes
    #[arg(long, default_value_t = 10_240)]
    heap: u64,
}

/// As in the `tickweir` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workloads = if arguments.workloads.is_empty() { &workload::ALL[..] } else { &arguments.workloads };
    if cfg!(debug_assertions) {
        eprintln!("warning: without --release, tickweir's figures mean nothing");
    }
    let scratch = tempfile::tempdir()?;
    let (rules, feed) = (scratch.path().join("rules.epl"), scratch.path().join("feed.csv"));
    let esper = Esper::build(scratch.path())?;
    arguments.feed.write_csv(File::create(&feed)?)?;

    println!("Each pair is tickweir / Esper.\n");
    println!(
        "| Workload | M events/s | Ratio | p99, ns | Deployment, s | Rows | Results |\n|---|---|---|---|---|---|---|"
    );
    let (mut log_ratios, mut differing) = (0.0, Vec::new());
    for workload in workloads {
        fs::write(&rules, workload.epl(arguments.feed.symbols))?;
        let ours = measure_tickweir(&rules, &feed, &arguments).context(workload.name)?;
        let theirs = esper.measure(&rules, &feed, &arguments).context(workload.name)?;
        let comparison = Comparison { ours, theirs };
        comparison.print(workload.name);
        log_ratios += comparison.ratio().ln();
        differing.extend((!comparison.agrees()).then_some(workload.name));
    }
    println!("\nGeometric mean of the ratios: {:.1}", (log_ratios / workloads.len() as f64).exp());
    ensure!(differing.is_empty(), "the engines' results differ on {}", differing.join(", "));
    Ok(())
}

fn measure_tickweir(rules: &Path, feed: &Path, arguments: &Arguments) -> Result<Report> {
    let (input, passes) = (format!("--input=Trade={}", feed.display()), format!("--passes={}", arguments.passes));
    bench::measure(&bench::Arguments::try_parse_from([
        "bench",
        &rules.to_string_lossy(),
        &input,
        "--time=ts",
        &passes,
    ])?)
}

struct Esper {
    classpath: PathBuf,
}

impl Esper {
    /// Fetches Esper's jars, and compiles the driver into `scratch`.
    fn build(scratch: &Path) -> Result<Self> {
        let (sources, listing) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("esper"), scratch.join("classpath"));
        let listing_option = format!("-Dmdep.outputFile={}", listing.display());
        output_of(Command::new("mvn").current_dir(&sources).args([
            "-q",
            "-B",
            "dependency:build-classpath",
            &listing_option,
        ]))?;
        let jars = fs::read_to_string(listing)?;
        let classpath = env::join_paths(env::split_paths(jars.trim()).chain([scratch.to_owned()]))?;
        let mut javac = Command::new("javac");
        javac.args(["-Xlint:all,-path", "-Werror", "-proc:none", "-cp"]).arg(&classpath).arg("-d").arg(scratch);
        output_of(javac.arg(sources.join("EsperBench.java")))?;
        Ok(Self { classpath: classpath.into() })
    }

    /// The options are the fastest of those that were tried.
    fn measure(&self, rules: &Path, feed: &Path, Arguments { heap, passes, .. }: &Arguments) -> Result<Report> {
        let mut java = Command::new("java");
        java.args([format!("-Xms{heap}m"), format!("-Xmx{heap}m"), format!("-Xmn{}m", heap * 3 / 5)]);
        java.args(["-XX:ReservedCodeCacheSize=1g", "-XX:+UseParallelGC"]);
        java.args(cfg!(target_os = "linux").then_some("-XX:+UseTransparentHugePages"));
        java.arg("-cp").arg(&self.classpath).arg("EsperBench").args([rules, feed]).arg(passes.to_string());
        let printed = output_of(&mut java)?;
        serde_json::from_str(printed.lines().last().unwrap_or_default())
            .with_context(|| format!("Esper printed {printed}"))
    }
}

fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{program}`; the comparison needs Java 17 and Maven"))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "`{program}` failed\n{printed}");
    Ok(printed)
}

struct Comparison {
    ours: Report,
    theirs: Report,
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.ours.events_per_second as f64 / self.theirs.events_per_second as f64
    }

    fn agrees(&self) -> bool {
        let close = |ours: f64, theirs: f64| (ours - theirs).abs() <= RELATIVE_TOLERANCE * theirs.abs();
        close(self.ours.rows as f64, self.theirs.rows as f64) && close(self.ours.checksum, self.theirs.checksum)
    }

    fn print(&self, name: &str) {
        let pair = |show: fn(&Report) -> String| format!("{} / {}", show(&self.ours), show(&self.theirs));
        let checksums = pair(|report| format!("{:.6e}", report.checksum));
        let cells = [
            format!("`{name}`"),
            pair(|report| format!("{:.2}", report.events_per_second as f64 / 1e6)),
            format!("{:.1}", self.ratio()),
            pair(|report| report.latency_ns.as_ref().map_or_else(String::new, |latency| latency.p99.to_string())),
            pair(|report| format!("{:.3}", report.deploy_seconds)),
            pair(|report| report.rows.to_string()),
            if self.agrees() { "agree".into() } else { format!("DIFFER: checksums {checksums}") },
        ];
        println!("| {} |", cells.join(" | "));
    }
}
