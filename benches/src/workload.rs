//! The rule sets in `workloads/`.

use crate::feed;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    template: &'static str,
}

macro_rules! workloads {
    ($($name:literal),* $(,)?) => {
        [$(Workload { name: $name, template: include_str!(concat!("../workloads/", $name, ".epl")) }),*]
    };
}

pub const ALL: [Workload; 10] = workloads![
    "vwap-1000",
    "vwap-time",
    "alerts-1000",
    "bars",
    "bands",
    "chain",
    "join",
    "pattern",
    "v-shape",
    "positions",
];

impl Workload {
    pub fn named(name: &str) -> Result<Self, String> {
        let unknown = || format!("the workloads are {}", ALL.map(|workload| workload.name).join(", "));
        ALL.into_iter().find(|workload| workload.name == name).ok_or_else(unknown)
    }

    /// Its rules. A paragraph that mentions `$SYMBOL` is repeated for each symbol, with `$N` as the symbol's number.
    pub fn epl(&self, symbols: u32) -> String {
        let copies = |paragraph: &'static str| {
            let numbers = 0..if paragraph.contains("$SYMBOL") { symbols } else { 1 };
            numbers.map(|number| paragraph.replace("$SYMBOL", &feed::symbol(number)).replace("$N", &number.to_string()))
        };
        self.template.split("\n\n").flat_map(copies).collect::<Vec<_>>().join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Replay;
    use crate::feed::Feed;

    #[test]
    fn every_workload_gives_rows() {
        let feed = Feed { events: 50_000, symbols: 10, accounts: 10, rate: 2000, seed: 1 };
        for workload in ALL {
            let rows = Replay::new(&workload.epl(feed.symbols), feed).and_then(|mut replay| replay.send(50_000));
            assert!(rows.as_ref().is_ok_and(|rows| *rows > 0), "{}: {rows:?}", workload.name);
        }
    }
}
