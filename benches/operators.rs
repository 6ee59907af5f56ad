//! Each window's and each aggregate's cost for an event, while it holds a thousand rows and while it holds a million.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use tickweir_benches::Replay;
use tickweir_benches::feed::Feed;

const SIZES: [usize; 2] = [1000, 1_000_000];
const EVENTS: usize = 1000;
/// One trade a millisecond, so that a window of so many milliseconds holds so many rows.
const FEED: Feed = Feed { events: 3_000_000, rate: 1000, ..Feed::STANDARD };

/// `$ROWS` is the size; `#keepall` and `#time_accum` have none under a steady feed.
/// Windows that go by a timestamp use the clock's, since the feed's own repeats with each pass.
const WINDOWS: [(&str, &str); 19] = [
    ("length", "length($ROWS)"),
    ("length_batch", "length_batch($ROWS)"),
    ("time", "time($ROWS msec)"),
    ("time_batch", "time_batch($ROWS msec)"),
    ("time_length_batch", "time_length_batch(1 day, $ROWS)"),
    ("ext_timed", "ext_timed(current_timestamp, $ROWS msec)"),
    ("ext_timed_batch", "ext_timed_batch(current_timestamp, $ROWS msec)"),
    ("time_order", "time_order(current_timestamp, $ROWS msec)"),
    ("timetolive", "timetolive(current_timestamp + $ROWS)"),
    ("firstlength", "firstlength($ROWS)"),
    ("firsttime", "firsttime($ROWS msec)"),
    ("unique", "unique(ts % $ROWS)"),
    ("firstunique", "firstunique(ts % $ROWS)"),
    ("sort", "sort($ROWS, price desc)"),
    ("rank", "rank(ts, $ROWS, price desc)"),
    ("expr", "expr(current_count <= $ROWS)"),
    ("expr_batch", "expr_batch(current_count >= $ROWS)"),
    ("groupwin", "groupwin(symbol)#length(cast($ROWS / 1000, int))"),
    ("intersection", "length($ROWS)#time(1 day)"),
];

/// `avedev` is left out: each of its results reads the whole window, so filling a million rows takes quadratic time.
const AGGREGATES: [&str; 15] = [
    "count(*)",
    "count(distinct price)",
    "sum(volume)",
    "sum(price)",
    "avg(price)",
    "stddev(price)",
    "median(price)",
    "min(price)",
    "max(price)",
    "first(price)",
    "last(price)",
    "nth(price, 10)",
    "maxby(price).volume",
    "maxever(price)",
    "rate(ts)",
];

fn measure(criterion: &mut Criterion, kind: &str, name: &str, select: &str) {
    let mut group = criterion.benchmark_group(kind);
    group.throughput(Throughput::Elements(EVENTS as u64)).sample_size(10);
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    for rows in SIZES {
        let schema =
            "create schema Trade(ts long, symbol string, price double, volume long, side string, account string)";
        let epl = format!("{schema}; @name('out') {}", select.replace("$ROWS", &rows.to_string()));
        let mut filled = None;
        group.bench_function(BenchmarkId::new(name, rows), |bencher| {
            let replay = filled.get_or_insert_with(|| {
                let mut replay = Replay::new(&epl, FEED).unwrap();
                replay.send(rows).unwrap();
                replay
            });
            bencher.iter(|| replay.send(EVENTS).unwrap());
        });
    }
}

fn windows(criterion: &mut Criterion) {
    for (name, window) in WINDOWS {
        measure(criterion, "window", name, &format!("select irstream * from Trade#{window}"));
    }
}

fn aggregates(criterion: &mut Criterion) {
    for aggregate in AGGREGATES {
        measure(criterion, "aggregate", aggregate, &format!("select {aggregate} from Trade#length($ROWS)"));
    }
}

criterion_group!(benches, windows, aggregates);
criterion_main!(benches);
