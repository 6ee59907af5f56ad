//! Minimum and maximum, of values or of events: the first value under a [`Ranking`], kept in the cheapest way that leaving rows allow.

use std::collections::VecDeque;
use std::rc::Rc;

use super::ranking::{Events, Multiset, Ranking, Values, Words};
use super::{Leaving, Sorted};
use crate::{Accumulator, Fault, Kind, Value};

/// The least input that is not null, or the `greatest`. `kind` is that of every input, if they have one.
pub fn extreme(greatest: bool, kind: Option<Kind>, leaving: Leaving) -> Box<dyn Accumulator> {
    match kind {
        Some(kind) => first_under(Words::new(kind, greatest), leaving),
        None => first_under(Values { descending: greatest }, leaving),
    }
}

/// The event that sorts first, and of equals the oldest. The inputs are those of [`Sorted`].
pub fn first_event(descending: Rc<[bool]>, leaving: Leaving) -> Box<dyn Accumulator> {
    match leaving {
        Leaving::AnyOrder => Box::new(Sorted::first_only(descending)),
        _ => first_under(Events { descending }, leaving),
    }
}

fn first_under<R: Ranking>(ranking: R, leaving: Leaving) -> Box<dyn Accumulator> {
    match leaving {
        Leaving::Never => Box::new(Best { ranking, best: None }),
        Leaving::InOrder => Box::new(Contenders { ranking, queue: VecDeque::new() }),
        Leaving::AnyOrder => Box::new(All { ranking, keys: Multiset::new() }),
    }
}

struct Best<R: Ranking> {
    ranking: R,
    best: Option<R::Key>,
}

impl<R: Ranking> Accumulator for Best<R> {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(key) = self.ranking.key(inputs)
            && self.best.as_ref().is_none_or(|best| key < *best)
        {
            self.best = Some(key);
        }
    }

    fn leave(&mut self, _: &[Value]) {}

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.best.as_ref().map(|key| self.ranking.value(key)).into())
    }

    fn clear(&mut self) {
        self.best = None;
    }
}

/// A monotonic queue: a value that a later one beats can never be the result, and is dropped.
struct Contenders<R: Ranking> {
    ranking: R,
    queue: VecDeque<R::Key>,
}

impl<R: Ranking> Accumulator for Contenders<R> {
    fn enter(&mut self, inputs: &[Value]) {
        let Some(key) = self.ranking.key(inputs) else { return };
        while self.queue.back().is_some_and(|last| key < *last) {
            self.queue.pop_back();
        }
        self.queue.push_back(key);
    }

    fn leave(&mut self, inputs: &[Value]) {
        if self.queue.front() == self.ranking.key(inputs).as_ref() {
            self.queue.pop_front();
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.queue.front().map(|key| self.ranking.value(key)).into())
    }

    fn clear(&mut self) {
        self.queue.clear();
    }
}

struct All<R: Ranking> {
    ranking: R,
    keys: Multiset<R::Key>,
}

impl<R: Ranking> Accumulator for All<R> {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(key) = self.ranking.key(inputs) {
            self.keys.insert(key);
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(key) = self.ranking.key(inputs) {
            self.keys.remove(key);
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.keys.first().map(|key| self.ranking.value(key)).into())
    }

    fn clear(&mut self) {
        self.keys = Multiset::new();
    }
}
