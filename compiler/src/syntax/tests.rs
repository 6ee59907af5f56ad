//! Column names and the values of literals are Esper's answers to the same text.

use proptest::prelude::*;

use super::ast::*;
use super::*;

fn select<'a>(arena: &'a Arena, source: &'a str) -> &'a Select<'a> {
    let (module, diagnostics) = parse_module(arena, source);
    assert_eq!(diagnostics, [], "{source}");
    let StatementKind::Select(select) = module.statements[0].kind else { panic!("not a select: {source}") };
    select
}

fn with_expression<T>(text: &str, inspect: impl FnOnce(&Expr, &str) -> T) -> T {
    let source = format!("select {text} from Trade");
    inspect(&select(&Arena::default(), &source).items[0].expr, &source)
}

/// Each mistake as `message @ underlined text [help]`.
fn mistakes(source: &str) -> Vec<String> {
    let describe = |diagnostic: crate::diagnostic::Diagnostic| {
        let help = diagnostic.help.map(|help| format!(" [{help}]")).unwrap_or_default();
        format!("{} @ {}{help}", diagnostic.message, &source[diagnostic.span.range()])
    };
    parse_module(&Arena::default(), source).1.into_iter().map(describe).collect()
}

/// The operands of each operator between angle brackets, since a column's name drops some brackets.
fn shape(expr: &Expr, source: &str) -> String {
    let operands = match expr.kind {
        ExprKind::Binary { left, right, .. } => vec![*left, *right],
        ExprKind::Run { operands, .. } => operands.to_vec(),
        ExprKind::Not(value) | ExprKind::Negate(value) => vec![*value],
        ExprKind::Between { value, low, high, .. } => vec![*value, *low, *high],
        _ => return source[expr.span.range()].to_owned(),
    };
    format!("<{}>", operands.iter().map(|operand| shape(operand, source)).collect::<Vec<_>>().join(" "))
}

fn pattern_shape(pattern: &Pattern) -> String {
    let (operator, operands) = match pattern.kind {
        PatternKind::Filter { source, .. } => return source.filter.name.text.to_owned(),
        PatternKind::Observer(call) => return call.name.text.to_owned(),
        PatternKind::Guard { body, .. } | PatternKind::While { body, .. } => ("guard", vec![*body]),
        PatternKind::Every(body) | PatternKind::EveryDistinct { body, .. } => ("every", vec![*body]),
        PatternKind::Not(body) => ("not", vec![*body]),
        PatternKind::And(operands) => ("and", operands.to_vec()),
        PatternKind::Or(operands) => ("or", operands.to_vec()),
        PatternKind::FollowedBy { steps, .. } => ("then", steps.to_vec()),
        PatternKind::Repeat { body, until, .. } => ("repeat", [body].into_iter().chain(until).copied().collect()),
    };
    format!("{operator}({})", operands.iter().map(pattern_shape).collect::<Vec<_>>().join(" "))
}

#[test]
fn operators_bind_in_order() {
    for (text, expected) in [
        ("a - b - c", "<<a b> c>"),
        ("a - (b - c)", "<a <b c>>"),
        ("a + b * -c", "<a <b <c>>>"),
        ("a -1", "<a 1>"),
        ("a || b + c || d", "<a <b c> d>"),
        ("a or b and c and d or e", "<a <b c d> e>"),
        ("not a = b & c", "<<<a b>> c>"),
        ("a < b is not c", "<<a b> c>"),
        ("a between b and c + d and e", "<<a b <c d>> e>"),
    ] {
        assert_eq!(with_expression(text, shape), expected, "{text}");
    }
}

#[test]
fn pattern_operators_bind_in_order() {
    for (text, expected) in [
        ("every A -> B or C and not D -[2]> E", "then(every(A) or(B and(C not(D))) E)"),
        ("every A where timer:within(1 sec)", "every(guard(A))"),
        ("[2:] A until timer:at(*/5, 9:17, last, *, [1, 3:5]) and B", "and(repeat(A at) B)"),
        ("every [2] A until B", "repeat(every(repeat(A)) B)"),
    ] {
        let (arena, source) = (Arena::default(), format!("select * from pattern [{text}]"));
        let Source::Pattern { pattern, .. } = select(&arena, &source).from[0].source else { panic!("not a pattern") };
        assert_eq!(pattern_shape(pattern), expected, "{text}");
    }
}

#[test]
fn columns_are_named_as_in_esper() {
    for (text, expected) in [
        ("3 * (i + 1)", "3*(i+1)"),
        ("i - (j - 1)", "i-j-1"),
        ("-i", "-1*i"),
        ("SUM(i) / Count(*)", "(sum(i))/(count(*))"),
        ("MAX(i, j) + fmax(i, b)", "max(i,j)+(max(i,b))"),
        ("not (b and (i <> j or b))", "not (b and (i!=j or b))"),
        ("(case when b then 'x' end) || s", "(case when b then \"x\" end)||s"),
        ("i not in [1:2]", "i not between 1 and 2"),
        ("i != some (1, 2L)", "i!=any(1,2)"),
        ("{1d, 1e10, .001, 1e-5, 0.1f}", "{1.0,1.0E10,0.001,1.0E-5,0.1}"),
        ("CAST(o as int[primitive])", "cast(o,int[primitive])"),
        ("current_timestamp.plus(1 min 30 sec)", "current_timestamp().plus(1 minutes 30 seconds)"),
        ("a.aggregate(0, (r, v) => r + v)", "a.aggregate(0,)"),
        ("e.`a b` + a\\.b + prev(i)", "e.a b+a.b+prev(1,i)"),
        ("(select i as k from E#lastevent) + 1", "k+1"),
    ] {
        assert_eq!(with_expression(text, |expr, _| expr.to_string()), expected);
    }
}

#[test]
fn a_wildcard_subquery_is_named_by_its_number() {
    let name = with_expression("not exists (select * from E)", |expr, source| {
        column_name(expr, &|span| if &source[span.range()] == "select * from E" { 3 } else { 0 })
    });
    assert_eq!(name, "not subselect_3");
}

#[test]
fn literals_have_their_types_and_values() {
    for (text, expected) in [
        ("010", Literal::Int(10)),
        ("0x1F", Literal::Int(31)),
        ("-2147483648", Literal::Int(i32::MIN)),
        ("2147483648", Literal::Long(1 << 31)),
        ("-9223372036854775808", Literal::Long(i64::MIN)),
        ("7l", Literal::Long(7)),
        ("- 1.5f", Literal::Float(-1.5)),
        ("1.e2", Literal::Double(100.0)),
        ("TRUE", Literal::Bool(true)),
        (r"'a\'b\\c\n\ud83d\ude00'", Literal::String("a'b\\cn😀")),
    ] {
        with_expression(text, |expr, _| {
            assert!(matches!(expr.kind, ExprKind::Literal(found) if found == expected), "{text} gave {expr:?}");
        });
    }
}

#[test]
fn every_kind_of_statement_parses() {
    let source = "\u{feff}module desk.risk; uses desk.feeds; import java.util.*; // a comment; with a semicolon
        -- another; comment
        @public create objectarray schema Trade as (symbol string, legs java.util.List<int[]>) inherits Deal;
        create window Recent#keepall (symbol string, price double);
        create window Large.win:time(1 min).std:unique(symbol) retain-union as select * from Recent insert where price > 9;
        create table Totals (symbol string primary key, total sum(double), trades window(*) @type(Trade));
        create unique index BySymbol on Recent (symbol hash, (x, y) pointregionquadtree(0, 0, 9, 9));
        create constant variable int[primitive] sizes = new int[] {1, 2};
        create context Desk context Open start (0, 9, *, *, *) end after 8 hours, context Each partition by symbol from Trade;
        create expression spread { (bid, ask) -> ask - bid };
        /* ; */ @name('top') context Desk insert rstream into Top (symbol) event-precedence(1)
          select irstream t.*, count(*) count, avg(last) from Trade(price in (1:?:cap:int])[legs as leg]#length(5) t
          left outer join Recent r on t.symbol = r.symbol group by grouping sets ((), rollup(a, (b, c)))
          output after 3 events last when ready and when terminated then set ready = false order by 1 desc limit 2, n;
        select * from Trade match_recognize (measures A.price as low pattern (A+? (B | C){2,}) define B as B.price > 1);
        on Trade t select and delete * from Recent r where r.price < t.price;
        on Trade insert into Buys select * where buy insert into Legs select * from [legs] output all;
        on Trade t merge Recent when matched then update set price = 1 when not matched then insert select t.*;
        update istream Trade set price = 0; delete from Recent; insert into Recent values ('a', 1), ('b', 2);;";
    let arena = Arena::default();
    let (module, diagnostics) = parse_module(&arena, source);
    assert_eq!(diagnostics, []);
    assert_eq!((module.name.unwrap().text, module.imports[0].text), ("desk.risk", "java.util.*"));
    assert_eq!(module.statements.len(), 16);
}

#[test]
fn a_declaration_parses_again_from_its_span() {
    let (arena, source) = (Arena::default(), "create expression twice { x => x * 2 }");
    let StatementKind::CreateExpression(first) = parse_module(&arena, source).0.statements[0].kind else {
        panic!("not a declaration")
    };
    let again = parse_declaration(&arena, &source[first.span.range()]).unwrap();
    assert_eq!((again.name, again.parameters), (first.name, first.parameters));
    assert_eq!(again.body.to_string(), "x*2");
    assert!(parse_declaration(&arena, "expression one { 1 } select 1").is_err());
}

#[test]
fn one_run_reports_several_mistakes() {
    let source = "select a b c from Trade#time(5 secs) where price > output every 5;
                  select fine from Trade;
                  selct 1;
                  select a form Trade where day = 1";
    assert_eq!(
        mistakes(source),
        [
            "expected the next clause or `;`, found `c` @ c",
            "expected `,` or `)`, found `secs` @ secs [did you mean `sec`?]",
            "expected an expression, found the keyword `output` @ output",
            "expected a statement, found `selct` @ selct [did you mean `select`?]",
            "expected a keyword, found `form` @ form [did you mean `from`?]",
            "expected an expression, found the keyword `day` @ day [to use a keyword as a name, put it between backticks]",
        ]
    );
    assert_eq!(parse_module(&Arena::default(), source).0.statements.len(), 1);
}

#[test]
fn a_mistake_is_reported_once() {
    for (source, expected) in [
        ("select sum(a from Trade where b", "expected `,` or `)`"),
        ("select (select + from Quote where a), b.where(c => c) from Trade", "expected an expression"),
        ("select a in select b from Quote) from Trade", "expected `(` or `[`"),
        ("select output from Trade", "expected an expression"),
        ("select * from Trade where a b from Quote", "expected the next clause"),
        ("select * from Trade where a < b < c", "`<` cannot follow"),
        ("select * from A, B left outer join C", "commas and `join`"),
        ("select * from Trade#time(1 sec 1 min)", "a period names each unit once"),
        ("select 'abc; select 1", "this string has no closing quote"),
        ("select 1 /* ; select 1", "this comment has no closing"),
        ("select a -- 1", "`--` begins a comment only"),
        ("select é from Trade", "unexpected character"),
        ("select 9223372036854775808", "this number does not fit"),
        ("select 1e39f", "this number does not fit"),
        ("select 1_000", "a whole number is written"),
        (r"select '\u12'", "`\\u` needs four"),
        ("expression double js:half(x) [ var y = x[0]; y / 2; ] select half(1)", "unsupported: scripts"),
        (r#"create inlined_class """ class A { int a; } """"#, "unsupported: inlined"),
        ("create dataflow Feed Source -> rows {}", "unsupported: dataflows"),
        ("select * from Trade, sql:books ['select 1']", "unsupported: `sql:`"),
    ] {
        let found = mistakes(source);
        assert!(matches!(&found[..], [only] if only.starts_with(expected)), "{source}: {found:?}");
    }
}

/// Runs on a test thread's 2 MiB of stack, so it also shows that the limit is low enough.
#[test]
fn nesting_is_limited() {
    for (before, opener, core, closer, after) in [
        ("select ", "(", "1", ")", ""),
        ("select ", "f(a: ", "1", ")", ""),
        ("select ", "a.f(x => ", "1", ")", ""),
        ("select ", "- ", "a", "", ""),
        ("select ", "not ", "a", "", ""),
        ("select ", "new int[", "1", "]", ""),
        ("select ", "case when a then ", "1", " end", ""),
        ("select ", "(select a from A#f(", "1", "))", ""),
        ("select ", "a in (select a from A[", "b", "])", ""),
        ("select * from pattern [", "every (", "A", ")", "]"),
        ("select * from A match_recognize (measures a pattern (", "(", "B", ")", "))"),
        ("create variable ", "List<", "int", ">", " v"),
        ("@A(", "{", "1", "}", ") select 1"),
    ] {
        let nest = |depth| mistakes(&format!("{before}{}{core}{}{after}", opener.repeat(depth), closer.repeat(depth)));
        assert_eq!(nest(NESTING_MAX / 2 - 1), [""; 0], "{opener}");
        let found = nest(10_000);
        assert!(matches!(&found[..], [only] if only.contains("levels deep")), "{opener}: {found:?}");
    }
}

#[test]
fn operator_depth_is_limited_across_brackets() {
    let sum = |operators| " + 1".repeat(operators);
    let longest = with_expression(&format!("1{}", sum(OPERATOR_DEPTH_MAX)), |expr, _| expr.to_string());
    assert_eq!(longest.len(), 1 + 2 * OPERATOR_DEPTH_MAX);
    let half = sum(OPERATOR_DEPTH_MAX / 2 + 1);
    assert_eq!(mistakes(&format!("select f(1{half}, 1{half}), a{}", " or a".repeat(10_000))), [""; 0]);
    for too_deep in [format!("select f(1{half}){half}"), format!("select a{}", ".b".repeat(10_000))] {
        assert!(matches!(&mistakes(&too_deep)[..], [only] if only.contains("operators deep")));
    }
}

#[test]
fn size_is_limited_but_not_the_length_of_a_token() {
    let long = "x".repeat(1 << 20);
    assert_eq!(mistakes(&format!("select '{long}', `{long}`, {long} /* {long} */ // {long}")), [""; 0]);
    assert!(mistakes(&" ".repeat(SOURCE_BYTES_MAX + 1))[0].starts_with("the text is longer than 64 MiB"));
}

const VOCABULARY: &str = "select from where group by output every when then insert into on merge set update create \
    window schema table context expression pattern match_recognize measures and or not in between case end new cast \
    as sec last a B `c` 1 2.5 'x' ( ) [ ] { } , ; : . ? @ # * - = < > -> \\. ' /* \\";

fn token_soup() -> impl Strategy<Value = String> {
    let opening =
        prop::sample::select(&["", "select", "select * from", "select * from pattern [", "on A", "create"][..]);
    let words = prop::collection::vec(prop::sample::select(VOCABULARY.split(' ').collect::<Vec<_>>()), 0..20);
    (opening, words).prop_map(|(opening, words)| format!("{opening} {}", words.join(" ")))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]

    #[test]
    fn any_text_gives_diagnostics_that_point_into_it(source in prop_oneof![any::<String>(), token_soup()]) {
        let arena = Arena::default();
        for diagnostic in parse_module(&arena, &source).1.into_iter().chain(parse_declaration(&arena, &source).err()) {
            prop_assert!(source.get(diagnostic.span.range()).is_some(), "{diagnostic:?}");
        }
    }
}
