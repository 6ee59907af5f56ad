//! A panic in the program's own code is a fault of one statement, and the engine goes on.
//!
//! Machine code has no tables for unwinding, so a panic that reached it would abort these tests.

use tickweir::{Accumulator, Backend, Engine, Error, Event, Fault, Options, Row, Type, UserWindow, Value};

#[derive(Event)]
struct Tick {
    n: i32,
}

/// Panics in the method that it names.
#[derive(Clone, Copy)]
struct Fragile(&'static str);

impl Fragile {
    fn reach(self, method: &str) -> Self {
        assert!(self.0 != method, "broken in {method}");
        self
    }
}

impl Accumulator for Fragile {
    fn enter(&mut self, _: &[Value]) {
        self.reach("enter");
    }

    fn leave(&mut self, _: &[Value]) {
        self.reach("leave");
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        self.reach("read");
        Ok(1.into())
    }

    fn clear(&mut self) {
        self.reach("clear");
    }
}

impl UserWindow for Fragile {
    fn enter(&mut self, _: &Row, _: i64, _: &mut Vec<Row>) {
        self.reach("enter");
    }

    fn remove(&mut self, _: &Row) {
        self.reach("remove");
    }

    fn deadline(&self) -> Option<i64> {
        self.reach("deadline");
        Some(5)
    }

    fn expire(&mut self, _: i64, _: &mut Vec<Row>) {
        self.reach("expire");
    }
}

/// Runs `epl` beside a sound statement, on each back end, with everything `fragile` broken in `method`.
#[track_caller]
fn assert_contained(method: &'static str, epl: &str) {
    for backend in [Backend::Jit, Backend::Interpreter] {
        let (mut engine, fragile) = (Engine::with_options(Options { backend, ..Options::default() }), Fragile(method));
        engine.register_function("fragile", &[Type::Int], Type::Int, move |_| fragile.reach("call").read(&[]));
        engine.register_aggregate("fragile_total", &[Type::Int], Type::Int, move || fragile.reach("make"));
        engine.register_window("fragile", &[], move |_| Ok(fragile.reach("make")));
        let deployment = engine.deploy(&format!("@public @buseventtype create schema Tick(n int); {epl}")).unwrap();
        let listened = engine.listen_to(deployment.statements().last().unwrap(), move |_| _ = fragile.reach("listen"));
        listened.and_then(|_| engine.deploy("@name('sound') select sum(n) from Tick")).unwrap();

        let steps = (1..=4).flat_map(|n| [engine.send(&Tick { n }), engine.advance_to(i64::from(n) * 10)]);
        let errors = Vec::from_iter(steps.filter_map(Result::err));
        let is_the_panic =
            |error: &Error| matches!(error, Error::Statements(_)) && error.to_string().contains("panicked");
        assert!(!errors.is_empty() && errors.iter().all(is_the_panic), "{method} in {epl}: {errors:?}");
        assert_eq!(engine.rows("sound").unwrap()[0].values()[0].as_i64(), Some(10));
    }
}

#[test]
fn in_a_function() {
    for epl in [
        "select fragile(n) from Tick",
        "select * from Tick(fragile(n) > 0)",
        "select {n, 2}.sumOf(x => fragile(x)) from Tick",
        "select sum(n) from Tick#length(2) group by fragile(n)",
        "select * from pattern [every a = Tick -> Tick(n > fragile(a.n))]",
        // A kernel asks the engine, which runs another kernel.
        "select n + (select fragile(s.n + t.n) from Tick#lastevent s) from Tick t",
    ] {
        assert_contained("call", epl);
    }
}

#[test]
fn in_an_aggregate() {
    for method in ["make", "enter", "read", "clear"] {
        assert_contained(method, "select n, fragile_total(n) from Tick#length(1) group by n");
    }
    assert_contained("leave", "select fragile_total(n) from Tick#length(2)");
    assert_contained("enter", "select (select fragile_total(s.n) from Tick#keepall s where s.n <= t.n) from Tick t");
}

#[test]
fn in_a_window() {
    for method in ["enter", "remove", "expire"] {
        assert_contained(method, "select count(*) from Tick#fragile#length(1)");
    }
    for method in ["make", "deadline"] {
        assert_contained(method, "select count(*) from Tick#groupwin(n)#fragile");
    }
}

#[test]
fn in_a_listener() {
    for epl in [
        "select n from Tick",
        "select sum(n) from Tick#length(2)",
        "select count(*) from Tick#time_batch(5 msec)",
        "create context ByN partition by n from Tick; context ByN select count(*) from Tick",
    ] {
        assert_contained("listen", epl);
    }
}
