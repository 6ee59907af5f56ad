//! The limits of `docs/limits.md`: what passes one is refused by name, and what comes near one runs.

use tickweir::{Engine, Error, Value};

use crate::assert_all_pass;
use crate::shell::Shell;

const SCHEMA: &str = "@public @buseventtype create schema T(a int, b int, s string, o object);";

/// `count` copies of `item`, in each of which `#` is its number and `^` the next.
fn list(count: usize, item: &str, separator: &str) -> String {
    let numbered = |number: usize| item.replace('#', &number.to_string()).replace('^', &(number + 1).to_string());
    Vec::from_iter((0..count).map(numbered)).join(separator)
}

fn nested(depth: usize, open: &str, core: &str, close: &str) -> String {
    [&open.repeat(depth), core, &close.repeat(depth)].concat()
}

/// Each declared expression uses the one before it as `body` says.
fn declared(depth: usize, body: &str) -> String {
    let rest = list(depth, &format!("create expression e^ {{v => {body}}};"), "");
    format!("create expression e0 {{v => v + 1}}; {rest} select e{depth}(a) from T")
}

/// Deploys the statements, and sends one event.
fn run(epl: &str) -> Result<Engine, Error> {
    let mut engine = Engine::new();
    let deployment = engine.deploy(&format!("{SCHEMA}{epl}"))?;
    engine.listen_to(deployment.statements().last().unwrap(), |_| {})?;
    let mut event = engine.event_type("T")?.row();
    for (slot, value) in [1.into(), 2.into(), Value::from("a".repeat(40))].into_iter().enumerate() {
        event.set(slot, value)?;
    }
    engine.send_row(&event).map(|()| engine)
}

fn assert_refused(trials: &[(String, &str)]) {
    assert_all_pass(trials.iter().map(|(epl, wanted)| match run(epl).map(drop).map_err(|error| error.to_string()) {
        Err(message) if message.contains(wanted) => Ok(()),
        outcome => Err(format!("{epl:.80}: wanted `{wanted}`, got {:.300}", format!("{outcome:?}"))),
    }));
}

#[test]
fn too_much_text_is_refused() {
    assert_refused(&[
        (" ".repeat(64 << 20), "longer than 64 MiB"),
        ("x;".repeat(1_000_001), "at most 1000000 statements"),
        (format!("select {}", "1,".repeat(500_001)), "1000000"),
        (format!("select {}", nested(10_000, "(", "1", ")")), "more than 100 levels"),
        (format!("select {}", nested(10_000, "not ", "true", "")), "more than 100 levels"),
        (format!("select * from pattern [{}]", nested(10_000, "(", "T", ")")), "more than 100 levels"),
        (format!("select {} from T", list(10_000, "a", "+")), "1000 operators deep"),
        (format!("select s{} from T", ".trim()".repeat(201)), "200"),
        (format!("select {} from T", list(4_097, "a as c#", ",")), "4096"),
        (format!("select * from T{}", "#keepall".repeat(101)), "100"),
        (format!("select 1 from {}", list(65, "T.win:keepall() t#", ",")), "64"),
        (format!("create schema Wide({})", list(65_537, "c# int", ",")), "65536"),
    ]);
}

#[test]
fn short_text_that_stands_for_too_much_is_refused() {
    let recognize = |pattern: &str| format!("select * from T match_recognize (measures 1 as x pattern ({pattern}))");
    let hashed = "context N# coalesce by hash_code(a) from T granularity 2000 preallocate";
    assert_refused(&[
        (declared(60, "e#(e#(v))"), "written out"),
        (declared(101, "e#(v)"), "100"),
        (format!("select count(*) from T group by cube({})", list(40, "a + #", ",")), "4096 groupings"),
        (recognize(&format!("match_recognize_permute({})", list(20, "A#", ","))), "100000 variables"),
        (recognize("((A{1000}){1000}){1000}"), "100000 variables"),
        (format!("create context C {}", list(2, hashed, ",")), "preallocated"),
        (format!("create schema S0(); {}", list(200, "create schema S^(within S#)", ";")), "100"),
        (format!("create schema S0(); {}", list(60, "create schema S^(x S#, y S#)", ";")), "1000000"),
        ("select s regexp '((a{1000}){1000}){1000}' from T".into(), "not a valid regular expression"),
    ]);
}

#[test]
fn work_that_would_not_end_is_a_fault() {
    let trials = [
        ("select new int[a * 2000000000] from T", "at most 16777216 items"),
        ("select s.repeat(2000000000) from T", "at most 64 MiB"),
        ("select s regexp '(a*)*\\\\1b' from T", "gave up"),
        ("select s like s.repeat(2000) from T", "64 KiB"),
        ("select String.format('%2000000000d', a) from T", "does not fit"),
        ("insert into T select t as o from T t", "at most 256 levels"),
        ("insert into T select * from T", "does not end"),
    ];
    assert_refused(&trials.map(|(epl, wanted)| (epl.into(), wanted)));
}

#[test]
fn what_comes_near_a_limit_runs() {
    let trials = [
        (format!("select {} from T#lastevent", list(1_000, "a", "+")), 1_000),
        (format!("select {} from T#lastevent", nested(45, "(a + ", "0", ")")), 45),
        (format!("select a from T#lastevent where {}", list(5_000, "a * b = #", " or ")), 1),
        (format!("select a from T(a in ({}))#lastevent", list(20_000, "#", ",")), 1),
        (format!("select {} from T#lastevent", list(4_096, "a + # as c#", ",")), 1),
        (declared(99, "e#(v) + 1") + "#lastevent", 101),
        ("select max(a) from T#length(2000000000) group by s".into(), 1),
        ("select a, prior(2000000000, a), prev(2000000000, a) from T#sort(2000000000, a)".into(), 1),
    ];
    assert_all_pass(trials.map(|(epl, wanted)| {
        let rows = run(&epl.replacen("select", "@name('s') select", 1)).and_then(|mut engine| engine.rows("s"));
        match rows.map(|rows| rows[0].values()[0].as_i64()) {
            Ok(first) if first == Some(wanted) => Ok(()),
            outcome => Err(format!("{epl:.80}: {:.300}", format!("{outcome:?}"))),
        }
    }));
}

#[test]
fn endless_input_is_refused() {
    let shell = Shell::with(&[("r.epl", "select * from T"), ("wide.csv", &list(65_537, "c#", ","))]);
    shell.assert_fails("tickweir check /dev/zero", "longer than 128 MiB");
    shell.assert_fails("(echo 'a\n\"'; yes) | tickweir run r.epl --input T=-", "longer than 16 MiB");
    shell.assert_fails("tickweir run r.epl --input T=wide.csv", "more than 65536 columns");
}

#[test]
fn pipe_goes_on_after_a_line_that_is_too_much() {
    let lines = format!("\n{}\n[{}]\n{{\"advance\": 1}}", "[".repeat(100_000), "1,".repeat(1_000_001));
    let shell = Shell::with(&[("lines", &lines)]);
    let answers = shell.output("head -c 140000000 /dev/zero | cat - lines | tickweir pipe");
    let wanted = ["longer than 128 MiB", "recursion limit", "more than 1000000 values", "{}"];
    assert_eq!(answers.lines().count(), wanted.len());
    assert!(answers.lines().zip(wanted).all(|(answer, wanted)| answer.contains(wanted)), "{answers}");
}
