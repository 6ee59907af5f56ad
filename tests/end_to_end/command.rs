//! The subcommands.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::Value as Json;

use crate::shell::{self, Shell};

#[test]
fn inputs_merge_by_their_full_time() {
    let shell = Shell::with(&[
        ("r.epl", "@name('a') select x from A; @name('b') select y from B; select * from A"),
        ("a.csv", "t,x\n2023-11-14T22:13:20.000900Z,1\n2023-11-14T22:13:21Z,2\n"),
        ("b.csv", "t,y\n1700000000000100,true\n1700000001000000,false\n"),
    ]);
    let run = "tickweir run r.epl --input A=a.csv --input B=b.csv --time t";
    assert_eq!(shell.output(run), "_statement,x,y\nb,,true\na,1,\na,2,\nb,,false\n");
    assert_eq!(shell.output(&format!("{run} --statement b")), "y\ntrue\nfalse\n");
    shell.assert_fails(&format!("{run} --statement c"), "there is no statement called `c`");
}

#[test]
fn a_late_event_runs_at_the_clock_and_is_counted() {
    let shell = Shell::with(&[("r.epl", "select irstream x from T#time(2 sec)"), ("t.csv", "t,x\n5,1\n4,2\n9,3\n")]);
    let outcome = shell.run("tickweir run r.epl --input T=t.csv --time t --time-unit s -o o.jsonl && cat o.jsonl");
    let rows = [(5, "entering", 1), (5, "entering", 2), (7, "leaving", 1), (7, "leaving", 2), (9, "entering", 3)];
    let line = |(t, stream, x)| format!(r#"{{"_statement":"stmt-0","_time":{t}000,"_stream":"{stream}","x":{x}}}"#);
    assert_eq!(Vec::from_iter(outcome.stdout.lines()), rows.map(line));
    assert!(outcome.stderr.ends_with(": 1 (first at t.csv:3)\n"), "{}", outcome.stderr);
}

#[test]
fn text_that_looks_like_a_formula_stays_text() {
    let shell = Shell::with(&[("r.epl", "select * from T"), ("t.csv", "note,n\n=1+2,-1\n@x,-2\n-5,3\n")]);
    assert_eq!(shell.output("tickweir run r.epl --input T=t.csv"), "note,n\n'=1+2,-1\n'@x,-2\n-5,3\n");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let shell = Shell::with(&[("r.epl", "create schema T(y string); select * from T")]);
    for format in ["csv", "jsonl", "table"] {
        let outcome = shell.run(&format!("yes | (tickweir run r.epl -i T=- -f {format}; echo $? >&2) | head -n 1"));
        assert_eq!(outcome.stderr, "0\n");
    }
}

#[test]
fn results_appear_while_the_input_is_still_open() {
    let shell = Shell::with(&[("r.epl", "select n + 1 as m from T")]);
    let mut command = shell::command(shell.folder(), "tickweir run r.epl --input T=-");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(b"n\n1.5\n").unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().take(2).map(Result::unwrap);
    assert_eq!(Vec::from_iter(lines), ["m", "2.5"]);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_fault_names_the_row_and_keeps_earlier_results() {
    let shell = Shell::with(&[("r.epl", "select n * n as square from T"), ("t.csv", "n\n3\n4000000000\n5\n")]);
    let outcome = shell.run("tickweir run r.epl --input T=t.csv");
    assert_eq!((outcome.succeeded, &*outcome.stdout), (false, "square\n9\n"));
    assert_eq!(outcome.stderr, "error: t.csv:3: statement `stmt-0`: arithmetic overflow\n");
}

#[test]
fn an_input_is_never_overwritten() {
    let shell = Shell::with(&[("r.epl", "select * from T"), ("t.csv", "n\n1\n")]);
    shell.assert_fails("tickweir run r.epl --input T=t.csv --output ./t.csv", "is an input");
    assert_eq!(shell.output("cat t.csv"), "n\n1\n");
}

#[test]
fn audit_goes_to_standard_error() {
    let shell = Shell::with(&[("r.epl", "@Audit select n from T"), ("t.csv", "n\n41\n")]);
    let outcome = shell.run("tickweir run r.epl --input T=t.csv");
    assert_eq!(outcome.stdout, "n\n41\n");
    assert!(outcome.stderr.contains("audit") && outcome.stderr.contains("41"), "{}", outcome.stderr);
}

#[test]
fn check_reports_each_mistake_with_its_place() {
    let shell = Shell::with(&[("r.epl", "create schema T(price double);\nselect prize from T;\nselect * from U")]);
    for message in ["r.epl:2:8", "did you mean `price`?", "r.epl:3:15"] {
        shell.assert_fails("tickweir check r.epl", message);
    }
}

#[test]
fn explain_shows_more_on_request() {
    let shell = Shell::with(&[("r.epl", "create schema T(x double); @name('s') select x * 2 from T")]);
    let [plan, bytecode, both] = ["", "--bytecode", "--bytecode --machine-code"]
        .map(|more| shell.output(&format!("tickweir explain r.epl {more}")));
    assert!(plan.contains("statement s") && !plan.contains("mul"), "{plan}");
    assert!(bytecode.contains("mul") && both.len() > bytecode.len(), "{both}");
}

#[test]
fn bench_counts_the_first_pass() {
    let shell = Shell::with(&[("r.epl", "select count(*), 'x', sum(x) from T"), ("t.csv", "t,x\n0,1.5\n1,NaN\n")]);
    let report: Json = shell.output("tickweir bench r.epl --input T=t.csv --time t --json").parse().unwrap();
    assert_eq!((report["rows"].as_u64(), report["checksum"].as_f64()), (Some(2), Some(1.0 + 1.5 + 2.0)));
    assert!(report["events_per_second"].as_u64() > Some(0) && report["latency_ns"]["p99"].is_u64());
}

#[test]
fn pipe_answers_every_line() {
    let steps = r#"{"deploy": "create schema T(n int); @name('s') select n from T"}
        {"listen": "s"}
        {"dance": 1}
        {"send": "T", "event": {"n": 1}}"#;
    let answers = Shell::with(&[("steps", steps)]).output("tickweir pipe --backend interpreter < steps");
    let refusal = r#"{"error":"this is not a step of the protocol"}"#;
    let batch = r#"{"out":[{"statement":"s","new":[{"n":1}],"old":[]}]}"#;
    assert_eq!(Vec::from_iter(answers.lines()), ["{}", "{}", refusal, batch]);
}

#[test]
fn completions_know_the_options() {
    assert!(Shell::with(&[]).output("tickweir completions bash").contains("--time-unit"));
}
