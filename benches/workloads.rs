//! Each workload's cost for an event, sent as a struct, and for a deployment.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tickweir::Engine;
use tickweir_benches::feed::Feed;
use tickweir_benches::{Replay, workload};

/// Enough to fill the largest window.
const WARM_UP_EVENTS: usize = 2_000_000;
/// One second of the feed, so that every iteration has a batch's end in it.
const EVENTS: usize = 100_000;

fn send(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("send");
    group.throughput(Throughput::Elements(EVENTS as u64)).sample_size(20);
    for workload in workload::ALL {
        let mut warmed = None;
        group.bench_function(workload.name, |bencher| {
            let replay = warmed.get_or_insert_with(|| {
                let mut replay = Replay::new(&workload.epl(Feed::STANDARD.symbols), Feed::STANDARD).unwrap();
                replay.send(WARM_UP_EVENTS).unwrap();
                replay
            });
            bencher.iter(|| replay.send(EVENTS).unwrap());
        });
    }
}

fn deploy(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("deploy");
    group.sample_size(20);
    for workload in workload::ALL {
        let epl = workload.epl(Feed::STANDARD.symbols);
        group.bench_function(workload.name, |bencher| bencher.iter(|| Engine::new().deploy(&epl).unwrap()));
    }
}

criterion_group!(benches, send, deploy);
criterion_main!(benches);
