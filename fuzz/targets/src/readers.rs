//! Any bytes are read or refused as a CSV file, or as the texts that EPL's functions and timers read.
//!
//! An input that begins with a capital letter is two texts, a line each, for the reader at that place in the alphabet.

#![no_main]

use std::error::Error;
use std::io;

use tickweir::{Backend, Engine, Options};
use tickweir_connect::input::Source;
use tickweir_connect::output::{self, Record, Stream};

const READERS: [&str; 15] = [
    "select a like b, a like b escape '!' from Texts",
    "select a regexp b from Texts",
    "select a.replaceAll(b, a) from Texts",
    "select a.split(b) from Texts",
    "select cast(a, long, dateformat: b) from Texts",
    "select cast(a, long, dateformat: 'iso') from Texts",
    "select cast(a, long).format(b) from Texts",
    "select String.format(b, a, 7, 2.5, true) from Texts",
    "select String.format(b, cast(a, double)) from Texts",
    "select String.format(b, cast(a, long)) from Texts",
    "select cast(a, BigDecimal).setScale(cast(b, int), java.math.RoundingMode.HALF_UP) from Texts",
    "select cast(a, BigInteger), cast(b, byte) from Texts",
    "select * from pattern [t = Texts -> every timer:schedule(iso: t.a)]",
    "select * from pattern [t = Texts -> timer:schedule(date: t.a, period: 1 month, repetitions: 3)]",
    "select * from pattern [t = Texts -> every timer:at(0, 9, *, *, *, 0, t.a)]",
];

type Outcome = Result<(), Box<dyn Error>>;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let engine = Engine::with_options(Options { backend: Backend::Interpreter, ..Options::default() });
    _ = match bytes.first().and_then(|letter| READERS.get(letter.wrapping_sub(b'A') as usize)) {
        Some(reader) => read_texts(engine, reader, &bytes[1..]),
        None => read_csv(engine, bytes),
    };
});

fn read_texts(mut engine: Engine, reader: &str, bytes: &[u8]) -> Outcome {
    let (a, b) = str::from_utf8(bytes)?.split_once('\n').ok_or("one line")?;
    engine.deploy(&format!("@public @buseventtype create schema Texts(a string, b string); {reader}")).unwrap();
    let statement = engine.statement("stmt-1").unwrap();
    engine.listen_to(&statement, |_| {}).unwrap();
    let mut texts = engine.event_type("Texts")?.row();
    texts.set(0, a.into())?;
    texts.set(1, b.into())?;
    engine.send_row(&texts)?;
    for _ in 0..3 {
        engine.advance_to(engine.next_deadline().ok_or("no timer")?)?;
    }
    Ok(())
}

/// A column `time` gives the times, and a column `declared` asks for types that are never inferred.
fn read_csv(mut engine: Engine, bytes: &[u8]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut source = Source::open(file.path())?.timed_by("time", None).or_else(|_| Source::open(file.path()))?;
    let declaration = match bytes.starts_with(b"declared") {
        true => "create schema T(declared object, n int, x BigDecimal, big BigInteger, list double[], map Map)".into(),
        false => source.infer(&["trade_id"])?.declaration("T"),
    };
    engine.deploy(&format!("@public @buseventtype {declaration}; @name('all') select * from T"))?;
    let all = engine.statement("all").unwrap();
    let streams = || vec![Stream { statement: "all".into(), columns: all.columns.clone(), has_leaving: false }];
    let mut sinks = [
        output::table(streams(), io::sink()),
        output::csv(streams(), io::sink()).unwrap(),
        output::json_lines(streams(), io::sink()),
    ];
    engine.listen_to(&all, move |batch| {
        for sink in &mut sinks {
            sink.write(Record { stream: 0, time: 0, leaving: false, row: &batch.entering()[0] }).unwrap();
            sink.flush().unwrap();
        }
    })?;
    let mut events = source.bind(&engine.event_type("T")?)?;
    while events.next_time()?.is_some() {
        engine.send_row(events.next_event()?.unwrap()).unwrap();
    }
    Ok(())
}
