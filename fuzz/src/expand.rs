//! Draws a text from the grammar.

use std::rc::Rc;

use crate::choices::Choices;
use crate::grammar::{Alternative, Grammar, Name, Piece};

/// Below this depth every rule takes its first alternative, which must lead to an end.
const DEPTH_MAX: usize = 28;

enum Meaning<'g> {
    Text(String),
    /// One of these is expanded at each use, in the scope where it was bound.
    Choices(&'g [Vec<Piece>]),
}

struct Binding<'g> {
    name: Name,
    meaning: Meaning<'g>,
    outer: Scope<'g>,
}

#[derive(Clone, Default)]
struct Scope<'g>(Option<Rc<Binding<'g>>>);

impl<'g> Scope<'g> {
    fn bind(&mut self, name: Name, meaning: Meaning<'g>) {
        *self = Self(Some(Rc::new(Binding { name, meaning, outer: self.clone() })));
    }

    fn find(&self, name: Name) -> Option<&Binding<'g>> {
        std::iter::successors(self.0.as_deref(), |binding| binding.outer.0.as_deref()).find(|it| it.name == name)
    }

    fn is_set(&self, name: Name) -> bool {
        self.find(name).is_some_and(|binding| match &binding.meaning {
            Meaning::Text(text) => !text.is_empty(),
            Meaning::Choices(choices) => choices.iter().any(|choice| !choice.is_empty()),
        })
    }
}

pub(crate) struct Expansion {
    pub text: String,
    /// The alternatives that were taken.
    pub taken: Vec<usize>,
}

/// Expands the rule `start`, with each of the flags bound.
pub(crate) fn expand(grammar: &Grammar, start: &str, flags: &[&str], choices: &mut Choices<'_>) -> Expansion {
    let mut scope = Scope::default();
    for name in flags.iter().filter_map(|flag| grammar.name(flag)) {
        scope.bind(name, Meaning::Text("yes".to_owned()));
    }
    let mut expander = Expander { grammar, choices, text: String::new(), taken: Vec::new(), serial: 0, depth: 0 };
    expander.hole(grammar.name(start).unwrap_or_else(|| panic!("the grammar has no `{start}`")), &mut scope);
    Expansion { text: expander.text, taken: expander.taken }
}

struct Expander<'g, 'c, 'b> {
    grammar: &'g Grammar,
    choices: &'c mut Choices<'b>,
    text: String,
    taken: Vec<usize>,
    serial: usize,
    depth: usize,
}

impl<'g> Expander<'g, '_, '_> {
    fn pieces(&mut self, pieces: &'g [Piece], scope: &mut Scope<'g>) {
        let mut after_empty_hole = false;
        for piece in pieces {
            let start = self.text.len();
            match piece {
                // A stream without a name has bare properties.
                Piece::Text(text) if after_empty_hole => self.text += text.strip_prefix('.').unwrap_or(text),
                Piece::Text(text) => self.text += text,
                Piece::Hole(name) => self.hole(*name, scope),
                Piece::Serial => {
                    self.serial += 1;
                    self.text += &self.serial.to_string();
                }
                Piece::Group(pieces) => self.pieces(pieces, &mut scope.clone()),
                Piece::Bind { name, choices, at_once: false } => scope.bind(*name, Meaning::Choices(choices)),
                Piece::Bind { name, choices, at_once: true } => {
                    self.one_of(choices, scope);
                    scope.bind(*name, Meaning::Text(self.text.split_off(start)));
                }
            }
            after_empty_hole = matches!(piece, Piece::Hole(_)) && self.text.len() == start;
        }
    }

    fn one_of(&mut self, choices: &'g [Vec<Piece>], scope: &mut Scope<'g>) {
        let choice = self.choices.pick(choices);
        self.pieces(choice, scope);
    }

    /// A name that is neither bound nor a rule is empty.
    fn hole(&mut self, name: Name, scope: &mut Scope<'g>) {
        self.depth += 1;
        match scope.find(name) {
            Some(Binding { meaning: Meaning::Text(text), .. }) => self.text += text,
            Some(Binding { meaning: Meaning::Choices(choices), outer, .. }) => self.one_of(choices, &mut outer.clone()),
            None => self.rule(name, scope),
        }
        self.depth -= 1;
    }

    fn rule(&mut self, name: Name, scope: &mut Scope<'g>) {
        let rule = self.grammar.rule(name);
        let is_open = |it: &&Alternative| it.guards.iter().all(|(name, set)| scope.is_set(*name) == *set);
        let open: Vec<_> = rule.alternatives.iter().filter(is_open).collect();
        let Some(&first) = open.first() else { return };
        let chosen = if self.depth > DEPTH_MAX { first } else { self.choices.weighted(&open, |it| it.weight) };
        self.taken.push(chosen.id);
        if rule.exports { self.pieces(&chosen.pieces, scope) } else { self.pieces(&chosen.pieces, &mut scope.clone()) }
    }
}
