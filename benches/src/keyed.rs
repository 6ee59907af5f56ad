//! Rules that keep something for each key, to see how work and memory grow with the number of keys.

use tickweir::{Engine, Error, Event};

/// What the rules keep of a key lasts a day at most.
const DAY_MILLIS: i64 = 86_400_000;

const SCHEMAS: &str = "create schema Open(id long, level long); create schema Visit(id long, level long);";

/// Each is a name and its rules. An `Open` brings a new key, and a `Visit` reaches a known one without ending it.
pub const RULES: [(&str, &str); 8] = [
    (
        "sequence",
        "select a.id from pattern [every a = Open -> Visit(id = a.id, level > a.level) where timer:within(1 day)]",
    ),
    (
        "pattern-tree",
        "select a.id from pattern
         [every a = Open -> (Visit(id = a.id, level > a.level) and not Open(id = a.id)) where timer:within(1 day)]",
    ),
    (
        "partition",
        "create context Each partition by id from Open, id from Visit terminated after 1 day;
         context Each select id, count(*) from Visit",
    ),
    (
        "partition-instance",
        "create context Each partition by id from Open, id from Visit terminated after 1 day;
         context Each select irstream id, count(*) from Visit",
    ),
    ("join", "select v.id from Visit as v unidirectional, Open#time(1 day) as o where v.id = o.id"),
    ("subquery", "select (select level from Open#time(1 day) as o where o.id = v.id) from Visit as v"),
    (
        "table-merge",
        "create table Levels(id long primary key, level long);
         insert into Levels select id, level from Open;
         on Visit as v merge Levels as l where l.id = v.id when matched then update set level = v.level",
    ),
    (
        "window-merge",
        "create window Levels#time(1 day) as Open;
         insert into Levels select * from Open;
         on Visit as v merge Levels as l where l.id = v.id when matched then update set level = v.level",
    ),
];

#[derive(Event)]
struct Open {
    id: i64,
    level: i64,
}

#[derive(Event)]
struct Visit {
    id: i64,
    level: i64,
}

pub struct Keyed {
    engine: Engine,
    /// The live keys.
    ids: std::ops::Range<i64>,
    random: fastrand::Rng,
}

impl Keyed {
    /// `name` is one of [`RULES`].
    pub fn new(name: &str) -> Result<Self, Error> {
        let found = RULES.iter().find(|(known, _)| *known == name);
        let (_, rules) = found.ok_or_else(|| Error::Refused(format!("there are no rules called `{name}`")))?;
        let mut engine = Engine::new();
        engine.deploy(&format!("{SCHEMAS}{rules}"))?;
        Ok(Self { engine, ids: 0..0, random: fastrand::Rng::with_seed(1) })
    }

    /// Visits each new key once too, since some state is made on first use.
    pub fn open(&mut self, keys: u32) -> Result<(), Error> {
        let first = self.ids.end;
        self.ids.end += i64::from(keys);
        (first..self.ids.end).try_for_each(|id| {
            self.engine.send(&Open { id, level: 1 })?;
            self.engine.send(&Visit { id, level: 0 })
        })
    }

    /// Visits live keys at random.
    #[inline(never)]
    pub fn visit(&mut self, events: u32) -> Result<(), Error> {
        (0..events).try_for_each(|_| self.engine.send(&Visit { id: self.random.i64(self.ids.clone()), level: 0 }))
    }

    pub fn let_a_day_pass(&mut self) -> Result<(), Error> {
        self.ids.start = self.ids.end;
        self.engine.advance_to(self.engine.now() + DAY_MILLIS)
    }
}
