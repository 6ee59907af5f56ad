//! Writes the benchmarks' feed to standard output.

use std::io::{self, ErrorKind};

use clap::Parser;
use tickweir_benches::feed::Feed;

/// Writes a seeded CSV of trades to standard output.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    feed: Feed,
}

fn main() -> io::Result<()> {
    let written = Arguments::parse().feed.write_csv(io::stdout().lock());
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
