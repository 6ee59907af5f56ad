//! Makes a failing program smaller, by cutting out steps, statements, tokens and values for as long as it still fails.

use std::ops::Range;

use crate::check::{Comparison, Failure, Verdict};
use crate::program::{Program, Step};

/// The smallest program found, and how it fails.
pub fn shrink(program: Program, failure: Failure, check: impl FnMut(&Program) -> Verdict) -> (Program, Failure) {
    let mut shrinker = Shrinker { program, failure, check, progress: true };
    while std::mem::take(&mut shrinker.progress) {
        shrinker.cut_steps();
        // The statements of a recomputation must go on mirroring each other.
        if shrinker.failure.comparison != Comparison::Recomputation {
            shrinker.cut_epl();
        }
    }
    shrinker.cut_cells();
    (shrinker.program, shrinker.failure)
}

struct Shrinker<F> {
    program: Program,
    failure: Failure,
    check: F,
    progress: bool,
}

impl<F: FnMut(&Program) -> Verdict> Shrinker<F> {
    /// Keeps the change if the program still fails in the same way.
    fn attempt(&mut self, change: impl FnOnce(&mut Vec<Step>)) -> bool {
        let mut smaller = self.program.clone();
        change(&mut smaller.steps);
        match (self.check)(&smaller) {
            Verdict::Differs(failure) if failure.is_like(&self.failure) => {
                (self.program, self.failure, self.progress) = (smaller, failure, true);
                true
            }
            _ => false,
        }
    }

    fn cut_steps(&mut self) {
        if !self.failure.expected.is_empty() {
            self.program.steps.truncate(self.failure.expected.len());
        }
        for length in [16, 4, 1] {
            for start in (1..self.program.steps.len()).step_by(length).rev() {
                self.attempt(|steps| drop(steps.drain(start..steps.len().min(start + length))));
            }
        }
    }

    fn cut_epl(&mut self) {
        for step in (0..self.program.steps.len()).rev() {
            for position in (0..self.program.steps[step].texts().count()).rev() {
                let is_module = matches!(self.program.steps[step], Step::Deploy { .. });
                let is_gone = is_module && self.attempt(|steps| remove_statement(&mut steps[step], position));
                // A peer has faults of its own, which a changed definition would too often slip into.
                let is_fixed = |text: &str| self.failure.comparison == Comparison::Peer && text.contains("create ");
                if !is_gone && !self.program.steps[step].texts().nth(position).is_some_and(is_fixed) {
                    self.cut_tokens(step, position);
                }
            }
        }
    }

    /// Most cuts leave nonsense, which the compiler turns away quickly.
    fn cut_tokens(&mut self, step: usize, position: usize) {
        let mut text = text_mut(&mut self.program.steps[step], position).clone();
        let mut first = 0;
        while first < tokens(&text).len() {
            let mut replace = |new: &String| self.attempt(|steps| text_mut(&mut steps[step], position).clone_from(new));
            match cuts(&text, first).into_iter().find(&mut replace) {
                Some(shorter) => text = shorter,
                None => first += 1,
            }
        }
    }

    fn cut_cells(&mut self) {
        let schemas = self.program.schemas();
        for step in 0..self.program.steps.len() {
            // Programs rely on these, which are never null.
            for (column, _) in schemas.columns.iter().filter(|(name, _)| !["id", "t", "r"].contains(name)) {
                self.attempt(|steps| {
                    if let Step::Send { cells, .. } = &mut steps[step] {
                        cells.retain(|(name, _)| name != column);
                    }
                });
            }
        }
    }
}

fn remove_statement(step: &mut Step, position: usize) {
    if let Step::Deploy { statements, .. } = step {
        statements.remove(position);
    }
}

fn text_mut(step: &mut Step, position: usize) -> &mut String {
    match step {
        Step::Deploy { statements, .. } => &mut statements[position].epl,
        Step::Query(epl) => epl,
        _ => unreachable!("only these steps have text"),
    }
}

/// The text without each balanced run of tokens that begins at `first`, longest first; or without a pair of brackets.
fn cuts(text: &str, first: usize) -> Vec<String> {
    let tokens = tokens(text);
    let (head, mut depth, mut cuts) = (&text[..tokens[first].start], 0, Vec::new());
    for token in &tokens[first..] {
        depth += i32::from("([{".contains(&text[token.clone()])) - i32::from(")]}".contains(&text[token.clone()]));
        if depth < 0 {
            break;
        }
        let tail = &text[token.end..];
        if depth == 0 && cuts.is_empty() && *token != tokens[first] {
            cuts.push(format!("{head}{}{tail}", &text[tokens[first].end..token.start]));
        }
        if depth == 0 {
            cuts.push(format!("{head}{}", if head.ends_with([' ', '(']) { tail.trim_start() } else { tail }));
        }
    }
    cuts.reverse();
    cuts
}

/// Words, strings and single marks. Comments are passed over, since they say how to compare.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(letter) = text[start..].chars().next() {
        let rest = &text[start..];
        let is_comment = rest.starts_with("/*");
        let length = match letter {
            _ if is_comment => rest.find("*/").map(|end| end + 2),
            '\'' => rest[1..].find('\'').map(|end| end + 2),
            _ if is_word(letter) => rest.find(|letter| !is_word(letter)),
            _ => Some(letter.len_utf8()),
        };
        let end = start + length.unwrap_or(rest.len());
        tokens.extend((!is_comment && letter != ' ').then_some(start..end));
        start = end;
    }
    tokens
}
