//! CSV as people and programs write it: read rightly, or refused with the cause.

use crate::shell::Shell;

const RUN: &str = "tickweir run r.epl --input T=t.csv";

#[test]
fn every_dialect_gives_the_same_events() {
    let dialects = [
        "id,unit_price\n007,1500.5\n012,2\n",
        "\u{feff}id,unit_price\r\n007,1500.5\r\n012,2\r\n",
        "id,unit_price\r007,1500.5\r012,2\r",
        "\"id\",\"unit_price\"\r\n\"007\",\"1500.5\"\r\n\"012\",\"2\"",
        "id;unit_price\n007;1.5005E3\n012;2\n",
        "unit_price\tid\n1500.5\t007\n2\t012\n",
        "ID, Unit Price\n007, 1500.5\n012, 2\n",
        "\nid,unit_price,\n\n007,1500.5,\n,,\n012,2,\n\n",
    ];
    for schema in ["", "create schema T(id string, unit_price double);"] {
        for csv in dialects {
            let shell = Shell::with(&[("r.epl", &format!("{schema} select id, unit_price from T")), ("t.csv", csv)]);
            assert_eq!(shell.output(RUN), "id,unit_price\n007,1500.5\n012,2.0\n", "{csv:?}");
        }
    }
}

#[test]
fn a_late_fraction_is_kept_whether_or_not_the_survey_reaches_it() {
    let rules = ("r.epl", "select n * 2 as twice from T where n > 1");
    let shell = Shell::with(&[rules, ("t.csv", &format!("n\n{}1.25\n", "1\n".repeat(300_000)))]);
    assert_eq!(shell.output(RUN), "twice\n2.5\n");
    assert_eq!(shell.output("cat t.csv | tickweir run r.epl --input T=-"), "twice\n2.5\n");
}

#[test]
fn a_bad_row_is_reported_with_its_line() {
    let files = [
        ("n,x\n1,2\n\n\n1,oops\n", "t.csv:5: column `x`: \"oops\" does not fit type double"),
        ("n,x\r\n1,2\r\n1.5,2\r\n", "t.csv:3: column `n`: \"1.5\" does not fit type int"),
        ("n,x\n3000000000,2", "t.csv:2: column `n`: \"3000000000\" does not fit type int"),
        ("n;x\n1;2,5\n", "t.csv:2: column `x`: \"2,5\" does not fit type double; write numbers with a decimal point"),
        ("n,x,note\n1,2,\"two\nlines\"\n1\n", "t.csv:4: this row has 1 fields, but the header"),
        ("n,y\n1,2\n", "t.csv:1: there is no column `x`"),
        ("n,x,x\n1,2,3\n", "t.csv:1: more than one column is called `x`"),
        ("", "t.csv: there is no header"),
    ];
    for (csv, message) in files {
        Shell::with(&[("r.epl", "create schema T(n int, x double); select * from T"), ("t.csv", csv)])
            .assert_fails(RUN, message);
    }
}

#[test]
fn text_among_inferred_numbers_is_never_passed_over() {
    let shell = |csv| Shell::with(&[("r.epl", "select max(x) from T"), ("t.csv", csv)]);
    shell("x\n9.5\noops\n10.5\n").assert_fails(RUN, "t.csv:3: column `x`: \"oops\" does not fit type double");
    assert!(shell("x\n9\noops\n10\n").run(RUN).stderr.contains("column `x` is read as text: on line 3"));
}
