//! Reads the weighted grammar that programs are drawn from. `docs/fuzzing.md` describes its notation.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

const BUILT_IN: [&str; 8] = [
    include_str!("../grammar/programs.txt"),
    include_str!("../grammar/select.txt"),
    include_str!("../grammar/windows.txt"),
    include_str!("../grammar/patterns.txt"),
    include_str!("../grammar/contexts.txt"),
    include_str!("../grammar/state.txt"),
    include_str!("../grammar/aggregates.txt"),
    include_str!("../grammar/expressions.txt"),
];

/// Stands for a rule, or for whatever is bound to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Name(usize);

pub(crate) enum Piece {
    Text(String),
    Hole(Name),
    /// A number that no other gives.
    Serial,
    /// Ends the bindings that are made within it.
    Group(Vec<Piece>),
    Bind {
        name: Name,
        choices: Vec<Vec<Piece>>,
        at_once: bool,
    },
}

pub(crate) struct Alternative {
    /// Its position among all the alternatives of the grammar.
    pub id: usize,
    pub weight: u32,
    /// Names that must, or must not, be bound to something.
    pub guards: Vec<(Name, bool)>,
    pub pieces: Vec<Piece>,
}

pub(crate) struct Rule {
    pub name: String,
    pub alternatives: Vec<Alternative>,
    /// Whether its bindings stay in force after it.
    pub exports: bool,
}

#[derive(Default)]
pub struct Grammar {
    names: HashMap<String, Name>,
    rules: Vec<Rule>,
    /// Each alternative as it is written, after its rule's name.
    pub(crate) sources: Vec<String>,
}

impl Grammar {
    pub fn built_in() -> Self {
        Self::parse(&BUILT_IN.concat()).expect("the built-in grammar is sound")
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut grammar = Self::default();
        let mut current = None;
        // A line that is indented further continues the one before.
        for line in text.replace("\n      ", " ").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some(alternative) = line.strip_prefix("  ") {
                let rule = current.context("an alternative comes before any rule")?;
                grammar.add_alternative(rule, alternative).with_context(|| format!("in `{alternative}`"))?;
            } else {
                let name = grammar.intern(line.strip_suffix(':').with_context(|| format!("`{line}` is no rule"))?);
                ensure!(grammar.rule(name).alternatives.is_empty(), "`{line}` is defined twice");
                current = Some(name);
            }
        }
        Ok(grammar)
    }

    pub(crate) fn name(&self, text: &str) -> Option<Name> {
        self.names.get(text).copied()
    }

    pub(crate) fn rule(&self, name: Name) -> &Rule {
        &self.rules[name.0]
    }

    fn intern(&mut self, text: &str) -> Name {
        *self.names.entry(text.to_owned()).or_insert_with(|| {
            self.rules.push(Rule {
                name: text.to_owned(),
                alternatives: Vec::new(),
                exports: text.starts_with("with_"),
            });
            Name(self.rules.len() - 1)
        })
    }

    fn add_alternative(&mut self, rule: Name, line: &str) -> Result<()> {
        let (weight, mut rest) = first_word(line);
        let mut guards = Vec::new();
        while rest.starts_with(['?', '!']) && rest[1..].starts_with(is_name_letter) {
            let (guard, after) = first_word(rest);
            guards.push((self.intern(&guard[1..]), guard.starts_with('?')));
            rest = after;
        }
        let alternative =
            Alternative { id: self.sources.len(), weight: weight.parse()?, guards, pieces: self.pieces(rest)? };
        self.sources.push(format!("{}: {line}", self.rule(rule).name));
        self.rules[rule.0].alternatives.push(alternative);
        Ok(())
    }

    fn pieces(&mut self, mut text: &str) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        while !text.is_empty() {
            let (piece, length) = match text.strip_prefix('$') {
                None => {
                    let length = text.find('$').unwrap_or(text.len());
                    (Piece::Text(text[..length].to_owned()), length)
                }
                Some(rest) if rest.starts_with('#') => (Piece::Serial, 2),
                Some(rest) if rest.starts_with(['{', '[']) => {
                    let inner = &rest[1..];
                    let inner = &inner[..find_outside(inner, &["}", "]"]).context("a bracket is not closed")?];
                    let piece =
                        if rest.starts_with('{') { Piece::Group(self.pieces(inner)?) } else { self.bind(inner)? };
                    (piece, inner.len() + 3)
                }
                Some(rest) => match rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len()) {
                    0 => bail!("a name must follow `$`"),
                    length => (Piece::Hole(self.intern(&rest[..length])), length + 1),
                },
            };
            pieces.push(piece);
            text = &text[length..];
        }
        Ok(pieces)
    }

    fn bind(&mut self, text: &str) -> Result<Piece> {
        let (name, rest) = first_word(text);
        let (operator, mut rest) = first_word(rest);
        ensure!(matches!(operator, "=" | ":="), "expected `=` or `:=` after `{name}`");
        let mut choices = Vec::new();
        while let Some(bar) = find_outside(rest, &[" | "]) {
            choices.push(self.pieces(&rest[..bar])?);
            rest = &rest[bar + 3..];
        }
        choices.push(self.pieces(rest)?);
        Ok(Piece::Bind { name: self.intern(name), choices, at_once: operator == ":=" })
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_lowercase() || letter == '_'
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Where one of the marks first stands outside square and curly brackets.
fn find_outside(text: &str, marks: &[&str]) -> Option<usize> {
    let mut depth = 0;
    text.char_indices().find_map(|(at, letter)| {
        let found = depth == 0 && marks.iter().any(|mark| text[at..].starts_with(mark));
        depth += i32::from("[{".contains(letter)) - i32::from("]}".contains(letter));
        found.then_some(at)
    })
}
