//! A row pattern to an automaton with one position for each occurrence of a variable (Glushkov's construction).

use crate::Span;
use crate::bind::{Bound, ensure, refuse};
use crate::plan::{Automaton, Position};
use crate::syntax::ast::{self, ExprKind, Literal, Name, RowPattern};

/// The most occurrences of variables in a pattern, once counts and permutations are written out.
const POSITIONS_MAX: usize = 100_000;
/// The most pairs of positions of which one may follow the other.
const TRANSITIONS_MAX: usize = 4_000_000;

pub(super) struct Variable<'a> {
    pub name: Name<'a>,
    /// Whether it stands for an array of rows.
    pub group: bool,
}

/// The variables are numbered in the order in which they first occur.
pub(super) fn compile<'a>(tree: &ast::Recognize<'a>) -> Bound<(Automaton, Vec<Variable<'a>>)> {
    let mut builder = Builder { span: tree.span, every_path: tree.all_matches, ..Builder::default() };
    let whole = builder.fragment(&tree.pattern)?;
    for (from, to) in std::mem::take(&mut builder.least_preferred) {
        builder.link(&from, &to)?;
    }
    let Builder { mut positions, variables, .. } = builder;
    whole.last.iter().for_each(|last| positions[*last as usize].accepts = true);
    // Nested repetitions link the same positions more than once.
    for position in &mut positions {
        let mut seen = hashbrown::HashSet::new();
        position.next.retain(|next| seen.insert(*next));
    }
    Ok((Automaton { first: whole.first, positions }, variables))
}

/// A part of the pattern: the positions at which it can begin and end, and whether it can match no rows.
#[derive(Default)]
struct Fragment {
    first: Vec<u32>,
    last: Vec<u32>,
    optional: bool,
}

#[derive(Clone, Copy, Default)]
struct Quantifier {
    optional: bool,
    repeats: bool,
    reluctant: bool,
}

#[derive(Default)]
struct Builder<'a> {
    span: Span,
    /// Whether matches that differ only in which optional copies of a term they use are all wanted.
    every_path: bool,
    positions: Vec<Position>,
    variables: Vec<Variable<'a>>,
    /// The variables that have occurred in the current alternative.
    seen: Vec<u32>,
    /// Links that are made after all others.
    least_preferred: Vec<(Vec<u32>, Vec<u32>)>,
    transitions: usize,
}

impl<'a> Builder<'a> {
    fn fragment(&mut self, pattern: &RowPattern<'a>) -> Bound<Fragment> {
        match *pattern {
            RowPattern::Variable(name) => self.position(name),
            RowPattern::Sequence(terms) => self.sequence(terms),
            RowPattern::Counted { .. } => self.sequence([pattern]),
            RowPattern::Quantified { body, optional, repeats, reluctant } => {
                self.quantified(body, Quantifier { optional, repeats, reluctant })
            }
            RowPattern::Alternatives(branches) => self.alternatives(branches, Self::fragment),
            RowPattern::Permute(terms) => {
                let orders = std::iter::successors(Some(Vec::from_iter(0..terms.len())), |order| next_order(order));
                self.alternatives(orders, |this, order| this.sequence(order.iter().map(|term| &terms[*term])))
            }
        }
    }

    fn position(&mut self, name: Name<'a>) -> Bound<Fragment> {
        if self.positions.len() == POSITIONS_MAX {
            return refuse(self.span, format!("written out, a row pattern has at most {POSITIONS_MAX} variables"));
        }
        let variable = self.variables.iter().position(|known| known.name == name).unwrap_or_else(|| {
            self.variables.push(Variable { name, group: false });
            self.variables.len() - 1
        }) as u32;
        if self.seen.contains(&variable) {
            self.variables[variable as usize].group = true;
        } else {
            self.seen.push(variable);
        }
        let only = vec![self.positions.len() as u32];
        self.positions.push(Position { variable, next: Vec::new(), accepts: false, greedy: false });
        Ok(Fragment { first: only.clone(), last: only, optional: false })
    }

    fn quantified(&mut self, body: &RowPattern<'a>, quantifier: Quantifier) -> Bound<Fragment> {
        let (begin, fragment) = (self.positions.len(), self.fragment(body)?);
        if let RowPattern::Variable(_) = body {
            // As in Esper, only `*` and `?` on a variable take part in ranking.
            self.positions[begin].greedy = quantifier.optional && !quantifier.reluctant;
        } else {
            ensure(!quantifier.reluctant, self.span, "only a single variable can have a reluctant quantifier")?;
        }
        if quantifier.repeats {
            self.link(&fragment.last, &fragment.first)?;
            self.positions[begin..].iter().for_each(|position| self.variables[position.variable as usize].group = true);
        }
        Ok(Fragment { optional: fragment.optional || quantifier.optional, ..fragment })
    }

    fn alternatives<T>(
        &mut self,
        branches: impl IntoIterator<Item = T>,
        mut build: impl FnMut(&mut Self, T) -> Bound<Fragment>,
    ) -> Bound<Fragment> {
        let (mut whole, mut seen) = (Fragment::default(), std::mem::take(&mut self.seen));
        for branch in branches {
            let Fragment { first, last, optional } = build(self, branch)?;
            whole.first.extend(first);
            whole.last.extend(last);
            whole.optional |= optional;
            self.seen.retain(|variable| !seen.contains(variable));
            seen.append(&mut self.seen);
        }
        self.seen = seen;
        Ok(whole)
    }

    fn sequence<'t>(&mut self, terms: impl IntoIterator<Item = &'t RowPattern<'a>>) -> Bound<Fragment>
    where
        'a: 't,
    {
        let mut parts = Vec::new();
        for term in terms {
            match *term {
                RowPattern::Counted { body, low, high } => parts.extend(self.counted(body, low, high)?),
                _ => parts.push(self.fragment(term)?),
            }
        }
        let mut whole = Fragment { optional: true, ..Fragment::default() };
        for (number, part) in parts.iter().enumerate() {
            let rest = &parts[number + 1..];
            let reach = rest.iter().position(|later| !later.optional).map_or(rest.len(), |required| required + 1);
            // Esper tries the furthest first, which decides between matches that rank alike.
            for later in rest[..reach].iter().rev() {
                self.link(&part.last, &later.first)?;
            }
            if whole.optional {
                whole.first.extend(&part.first);
            }
            if !part.optional {
                whole.last.clear();
            }
            whole.last.extend(&part.last);
            whole.optional &= part.optional;
        }
        Ok(whole)
    }

    /// The required copies of `term`, then the optional ones.
    fn counted(
        &mut self,
        term: &RowPattern<'a>,
        low: Option<&ast::Expr<'a>>,
        high: Option<&ast::Expr<'a>>,
    ) -> Bound<Vec<Fragment>> {
        let required = low.map_or(Ok(0), count)?;
        let (body, own) = match *term {
            RowPattern::Quantified { body, optional, repeats, reluctant } => {
                (body, Quantifier { optional, repeats, reluctant })
            }
            _ => (term, Quantifier::default()),
        };
        let extra = match high {
            Some(high) => match count(high)?.checked_sub(required) {
                Some(extra) => extra,
                None => return refuse(high.span, "the upper count is less than the lower one"),
            },
            None => 1,
        };
        let mut parts = (0..required).map(|_| self.fragment(term)).collect::<Bound<Vec<_>>>()?;
        let quantifier = Quantifier { optional: true, repeats: own.repeats || high.is_none(), ..own };
        let copies = (0..extra).map(|_| self.quantified(body, quantifier)).collect::<Bound<Vec<_>>>()?;
        if self.every_path {
            parts.extend(copies);
        } else {
            parts.extend(self.chain(&copies));
        }
        Ok(parts)
    }

    /// Optional copies, of which each needs the one before it. `A? A? A?` has three ways to match one row; this has one.
    fn chain(&mut self, copies: &[Fragment]) -> Option<Fragment> {
        self.least_preferred.extend(copies.windows(2).map(|pair| (pair[0].last.clone(), pair[1].first.clone())));
        let last = copies.iter().flat_map(|copy| copy.last.iter().copied()).collect();
        Some(Fragment { first: copies.first()?.first.clone(), last, optional: true })
    }

    fn link(&mut self, from: &[u32], to: &[u32]) -> Bound<()> {
        self.transitions += from.len() * to.len();
        if self.transitions > TRANSITIONS_MAX {
            return refuse(self.span, format!("written out, a row pattern has at most {TRANSITIONS_MAX} transitions"));
        }
        from.iter().for_each(|from| self.positions[*from as usize].next.extend(to));
        Ok(())
    }
}

fn count(tree: &ast::Expr<'_>) -> Bound<usize> {
    match tree.kind {
        ExprKind::Literal(Literal::Int(count @ 1..)) => Ok(count as usize),
        _ => refuse(tree.span, "a count in a row pattern is a whole number from 1 up, written out"),
    }
}

/// The permutation that follows in dictionary order.
fn next_order(order: &[usize]) -> Option<Vec<usize>> {
    let pivot = order.windows(2).rposition(|pair| pair[0] < pair[1])?;
    let mut next = order.to_vec();
    next.swap(pivot, order.iter().rposition(|term| *term > order[pivot])?);
    next[pivot + 1..].reverse();
    Some(next)
}
