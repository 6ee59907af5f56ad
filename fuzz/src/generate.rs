//! Bytes to a program: statements from the grammar, and then steps that suit them.

use tickweir::Settings;

use crate::choices::Choices;
use crate::events::{Temper, Values};
use crate::expand::expand;
use crate::grammar::Grammar;
use crate::program::{Program, Schemas, Statement, Step};

/// Enough for all but the longest programs, which end in plain events.
const BYTES_A_SEED: usize = 4096;

/// Periods in the grammar are multiples of half a second, so these meet deadlines, and miss them by a millisecond.
const CLOCK_STEPS: [i64; 10] = [1000, 500, 1000, 2000, 0, 1, 499, 999, 3000, 6000];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// All that tickweir runs.
    Ours,
    /// Leaves out our deliberate differences from Esper, and results that depend on an order which EPL leaves open.
    Shared,
}

pub fn bytes_of(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; BYTES_A_SEED];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn generate(grammar: &Grammar, dialect: Dialect, bytes: &[u8]) -> Program {
    let choices = &mut Choices::new(bytes);
    let ours = dialect == Dialect::Ours;
    let null_odds = *choices.pick(&[None, Some(12), Some(12), Some(4)]);
    let temper = Temper { null_odds, wild_doubles: ours && choices.one_in(2), extremes: ours && choices.one_in(4) };
    let integer_division = ours && choices.one_in(12);
    let settings =
        Settings { integer_division, subqueries_first: !(ours && choices.one_in(12)), ..Settings::default() };
    let keeps_results = choices.one_in(2);

    let flags = [("ours", ours), ("shared", !ours), ("wild", temper.extremes), ("integer_division", integer_division)];
    let flags = Vec::from_iter(flags.into_iter().filter_map(|(flag, set)| set.then_some(flag)));
    let expansion = expand(grammar, "program", &flags, choices);
    let steps = Script::read(&expansion.text, choices).steps(Values { choices, temper });
    Program { settings, steps, keeps_results, taken: expansion.taken }
}

/// What the grammar's text asks for.
#[derive(Default)]
struct Script {
    first: Vec<Statement>,
    later: Option<Vec<Statement>>,
    queries: Vec<String>,
    long: bool,
    steady: bool,
}

impl Script {
    fn read(text: &str, choices: &mut Choices<'_>) -> Self {
        let mut script = Self::default();
        for (position, part) in text.split(';').enumerate() {
            let part = Vec::from_iter(part.split_whitespace()).join(" ");
            if let Some(query) = part.strip_prefix("query ") {
                script.queries.push(query.to_owned());
            } else if part == "later" {
                script.later.get_or_insert_default();
            } else if part == "long" {
                script.long = true;
            } else if part == "steady" {
                script.steady = true;
            } else if !part.is_empty() {
                let named = part.strip_prefix("@name('").and_then(|rest| rest.split_once("') "));
                let (name, epl) = named.map_or((format!("s{position}"), &*part), |(name, epl)| (name.to_owned(), epl));
                let has_effects = epl.starts_with("on ") || epl.contains("into ") || epl.contains("create ");
                let statement = Statement { name, epl: epl.to_owned(), listened: !(has_effects && choices.one_in(2)) };
                script.later.as_mut().unwrap_or(&mut script.first).push(statement);
            }
        }
        script
    }

    fn steps(self, mut values: Values<'_, '_>) -> Vec<Step> {
        let all = self.first.iter().chain(self.later.iter().flatten());
        let schemas = Schemas::named_in(all.map(|statement| &statement.epl).chain(&self.queries).map(String::as_str));
        let count = if self.long { 150 } else { *values.choices.pick(&[12, 24, 24, 48]) };
        let clock_weight = if self.long { 1 } else { *values.choices.pick(&[6, 3, 10]) };
        let mut steps = vec![Step::Deploy { id: "first", statements: self.first.clone() }];
        let (mut now, mut sent, mut later_is_live) = (0, 0, false);
        while steps.len() <= count {
            let choices = &mut *values.choices;
            let live = Vec::from_iter(self.first.iter().chain(self.later.iter().flatten().filter(|_| later_is_live)));
            let moves = [
                (Move::Send, 24),
                (Move::Clock, clock_weight),
                (Move::Iterate, 2 * u32::from(!live.is_empty())),
                (Move::Query, 2 * u32::from(!self.queries.is_empty())),
                (Move::Toggle, if later_is_live { 1 } else { 6 * u32::from(self.later.is_some()) }),
            ];
            steps.push(match choices.weighted(&moves, |(_, weight)| *weight).0 {
                Move::Send => {
                    sent += 1;
                    let ty = schemas.types[choices.below(schemas.types.len() + 1) % schemas.types.len()];
                    let cells = schemas.columns.iter().map(|(name, _)| (*name, values.cell(name, sent, now)));
                    Step::Send { ty, cells: cells.filter(|(_, value)| !value.is_null()).collect() }
                }
                Move::Clock => {
                    now += choices.pick(&CLOCK_STEPS);
                    if choices.one_in(6) && !self.steady { Step::Jump(now) } else { Step::Advance(now) }
                }
                Move::Iterate => Step::Iterate(choices.pick(&live).name.clone()),
                Move::Query => Step::Query(choices.pick(&self.queries).clone()),
                Move::Toggle => {
                    later_is_live = !later_is_live;
                    let statements = self.later.clone().unwrap_or_default();
                    if later_is_live { Step::Deploy { id: "later", statements } } else { Step::Undeploy("later") }
                }
            });
        }
        steps.push(Step::Advance(now + 6000));
        steps
    }
}

#[derive(Clone, Copy)]
enum Move {
    Send,
    Clock,
    Iterate,
    Query,
    Toggle,
}
