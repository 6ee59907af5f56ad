//! Deploying and undeploying modules, no two alike, leaves memory flat.

use std::collections::VecDeque;

use tickweir::{Engine, Error, Event};
use tickweir_benches::counting::{Counting, live_bytes};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Event)]
struct Trade {
    symbol: String,
    price: f64,
    size: i32,
}

/// A module has three of these. `N` is its number, and `SUM` an expression whose shape no other module has.
const RULES: [&str; 10] = [
    "select symbol, avg(SUM) as meanN from Trade(size != N)#length(5) group by symbol",
    "select irstream SUM from Trade(symbol regexp 'S[0-9]+|N')#time(1 hour) output every 1 hour",
    "select * from pattern [every a = Trade(SUM > 0) -> Trade(symbol = a.symbol, size < -N) where timer:within(1 day)]",
    "create window HeldN#keepall as Trade; insert into HeldN select * from Trade; select SUM from HeldN",
    "create table TotalsN(symbol string primary key, total sum(double));
     into table TotalsN select sum(SUM) as total from Trade group by symbol",
    "create context BySymbolN partition by symbol from Trade; context BySymbolN select max(SUM) from Trade",
    "create variable double levelN = 0; on Trade set levelN = SUM; select * from Trade(price > levelN)",
    "insert into DerivedN select symbol, SUM as x from Trade;
     select x from DerivedN#unique(symbol) d, Trade#length(3) t where d.symbol = t.symbol",
    "select * from Trade match_recognize (partition by symbol measures A.size as n pattern (A B+) define B as size > N)",
    "select (select count(*) from Trade#time(1 day) s where s.size = t.size and SUM > 0) from Trade t",
];

fn module(number: usize) -> String {
    let terms = (0..14).map(|bit| if number >> bit & 1 == 0 { "price" } else { "size" });
    let rules = [0, 3, 7].map(|offset| RULES[(number + offset) % RULES.len()]).join(";");
    rules.replace("SUM", &format!("(0.5 + {})", Vec::from_iter(terms).join(" + "))).replace('N', &number.to_string())
}

/// The size of the executable mappings that no file backs. Zero where the system does not list them.
fn machine_code_bytes() -> isize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let size = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [range, access, _, _, _] if access.contains('x') => {
            let (start, end) = range.split_once('-')?;
            Some(isize::from_str_radix(end, 16).ok()? - isize::from_str_radix(start, 16).ok()?)
        }
        _ => None,
    };
    maps.lines().filter_map(size).sum()
}

#[test]
fn memory_stays_flat() -> Result<(), Error> {
    let rounds = std::env::var("ROUNDS").map_or(200, |rounds| rounds.parse().unwrap());
    let mut engine = Engine::new();
    engine.deploy("@public @buseventtype create schema Trade(symbol string, price double, size int)")?;
    let (mut deployed, mut samples) = (VecDeque::new(), Vec::with_capacity(5));
    for round in 1..=rounds {
        let deployment = engine.deploy(&module(round))?;
        deployment.statements().iter().try_for_each(|statement| engine.listen_to(statement, |_| {}).map(drop))?;
        deployed.push_back(deployment);
        for size in 0..4 {
            engine.send(&Trade { symbol: format!("S{round:020}"), price: 1.5, size })?;
        }
        engine.advance_to(engine.now() + 1_000)?;
        if deployed.len() > RULES.len() {
            engine.undeploy(&deployed.pop_front().unwrap())?;
        }
        if round % (rounds / 5) == 0 {
            samples.push([live_bytes(), machine_code_bytes()]);
        }
    }
    println!("bytes of heap and of machine code after each fifth of {rounds} rounds: {samples:?}");
    assert!(samples[0][1] > 0 || !cfg!(target_os = "linux"), "machine code is seen");
    // The live modules differ a little in size. A page, or a statement, kept in each round would be far more.
    for (first, last) in samples[0].into_iter().zip(samples[4]) {
        assert!(last <= first + first / 20, "{samples:?}");
    }
    Ok(())
}
