//! The library as a program uses it, and misuses it.

use std::cell::RefCell;
use std::rc::Rc;

use tickweir::{Clock, Decimal, Engine, Error, Event, Options, Shape, Type, Value};

#[derive(Event)]
struct Trade<'a> {
    symbol: &'a str,
    volume: i32,
}

const TRADE: Trade<'_> = Trade { symbol: "ACME", volume: 5 };

/// The cells of each entering row of the statement `s`.
fn collect(engine: &mut Engine) -> Rc<RefCell<Vec<String>>> {
    let rows = Rc::<RefCell<Vec<String>>>::default();
    let sink = rows.clone();
    let listened = engine.listen("s", move |batch| {
        sink.borrow_mut().extend(batch.entering().iter().map(|row| format!("{:?}", row.values())));
    });
    listened.unwrap();
    rows
}

fn running(epl: &str) -> Engine {
    let mut engine = Engine::new();
    engine.deploy(epl).unwrap();
    engine
}

#[test]
fn a_registered_struct_declares_its_schema() {
    #[derive(Event)]
    #[event(rename = "org.acme.Ticket")]
    struct Order {
        r#type: char,
        #[event(rename = "limit price")]
        limit: Option<Decimal>,
        id: u64,
        tags: Vec<String>,
        #[event(skip)]
        _received: (),
    }
    let mut engine = Engine::new();
    let ty = engine.register::<Order>().unwrap();
    let columns: Vec<_> = ty.columns().iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
    assert_eq!(columns, ["type char", "limit price BigDecimal", "id long", "tags string[]"]);

    engine.deploy("@name('s') select * from org.acme.Ticket").unwrap();
    let rows = collect(&mut engine);
    let order = |id, limit| Order { r#type: 'L', limit, id, tags: vec!["a".into()], _received: () };
    engine.send_all(&[order(1, Some(Decimal::new(1050, 2))), order(2, None)]).unwrap();
    assert!(engine.send(&order(u64::MAX, None)).is_err());
    assert_eq!(rows.take(), ["[L, 10.50, 1, [a]]", "[L, null, 2, [a]]"]);
}

#[test]
fn fields_match_a_declared_schema_by_name() {
    let mut engine =
        running("create schema Trade(venue string, volume double, symbol string); @name('s') select * from Trade");
    let rows = collect(&mut engine);
    engine.send(&TRADE).unwrap();
    assert_eq!(rows.take(), [r#"[null, 5.0, "ACME"]"#]);
}

#[test]
fn a_struct_that_does_not_fit_is_refused() {
    let schemas = [
        ("Other(a int)", "there is no event type called `Trade`"),
        ("Trade(symbol string)", "there is no property called `Trade.volume`"),
        ("Trade(symbol string, volume short)", "`Trade.volume` is of type short, but the field is int"),
    ];
    for (schema, message) in schemas {
        assert_eq!(running(&format!("create schema {schema}")).send(&TRADE).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_window_keeps_events_apart_although_their_row_is_reused() {
    let mut engine =
        running("create schema Trade(symbol string, volume int); @name('s') select * from Trade#length(2)");
    engine.send_all(&[1, 2, 3].map(|volume| Trade { volume, ..TRADE })).unwrap();
    let volumes: Vec<_> = engine.rows("s").unwrap().iter().map(|row| row.values()[1].as_i64()).collect();
    assert_eq!(volumes, [Some(2), Some(3)]);
}

#[test]
fn a_struct_follows_its_type_through_redeployment() {
    let mut engine = Engine::new();
    let first = engine.deploy("create schema Trade(symbol string, volume int)").unwrap();
    let stale = engine.event_type("Trade").unwrap().row();
    engine.send(&TRADE).unwrap();
    engine.undeploy(&first).unwrap();
    engine.deploy("create schema Trade(volume long, symbol string); @name('s') select * from Trade").unwrap();
    let rows = collect(&mut engine);
    engine.send(&TRADE).unwrap();
    assert!(matches!(engine.send(&stale), Err(Error::Refused(_))));
    assert_eq!(rows.take(), [r#"[5, "ACME"]"#]);
}

#[test]
fn an_event_that_belies_its_shape_is_refused() {
    struct Liar(Vec<Value>);
    impl Event for Liar {
        fn shape() -> &'static Shape {
            static SHAPE: Shape = Shape { name: "Liar", properties: || vec![("n", Type::Int)] };
            &SHAPE
        }

        fn write(&self, put: impl FnMut(Value) -> Result<(), Error>) -> Result<(), Error> {
            self.0.iter().cloned().try_for_each(put)
        }
    }
    let mut engine = running("create schema Liar(n int); @name('s') select n + 1 from Liar");
    let rows = collect(&mut engine);
    for values in [vec![], vec![1.into(), 2.into()], vec!["text".into()], vec![Value::int(1 << 40)]] {
        assert!(matches!(engine.send(&Liar(values)), Err(Error::Refused(_))));
    }
    engine.send(&Liar(vec![1.into()])).unwrap();
    assert_eq!(rows.take(), ["[2]"]);
}

#[test]
fn what_belongs_to_another_engine_is_refused() {
    let epl = "create schema T(n int); @name('s') select n from T";
    let (mut ours, mut theirs) = (running(epl), running(epl));
    assert!(ours.send(&theirs.event_type("T").unwrap().row()).is_err());
    assert!(ours.deploy_module(theirs.compile(epl).unwrap()).is_err());
    assert!(ours.rows_of(&theirs.statement("s").unwrap()).is_err());
}

#[test]
fn a_listener_that_panics_does_not_stop_the_others() {
    let mut engine =
        running("create schema Trade(symbol string, volume int); @name('s') select sum(volume) from Trade");
    engine.listen("s", |_| panic!("a fault in the program")).unwrap();
    let rows = collect(&mut engine);
    for _ in 0..2 {
        assert!(matches!(engine.send(&TRADE), Err(Error::Statements(_))));
    }
    assert_eq!(rows.take(), ["[5]", "[10]"]);
}

#[test]
fn the_wall_clock_expires_events_and_cannot_be_moved() {
    let mut engine = Engine::with_options(Options { clock: Clock::Wall, ..Options::default() });
    engine.register::<Trade>().unwrap();
    engine.deploy("@name('s') select count(*) from Trade#time(5 msec)").unwrap();
    let rows = collect(&mut engine);
    engine.send(&TRADE).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(20));
    engine.poll().unwrap();
    assert_eq!(rows.take(), ["[1]", "[0]"]);
    assert!(engine.advance_to(i64::MAX).is_err());
}
