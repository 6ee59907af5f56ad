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
        Leaving::InOrder => Box::new(InOrder { ranking, contenders: Contenders::default() }),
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

/// A monotonic queue: a key that a later one beats can never be the least, and is dropped.
pub(crate) struct Contenders<K>(VecDeque<K>);

impl<K> Default for Contenders<K> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<K: Ord> Contenders<K> {
    #[inline(always)]
    pub fn enter(&mut self, key: K) {
        while self.0.back().is_some_and(|last| key < *last) {
            self.0.pop_back();
        }
        self.0.push_back(key);
    }

    /// `key` is the oldest that has entered and not left.
    #[inline(always)]
    pub fn leave(&mut self, key: &K) {
        self.0.pop_front_if(|first| first == key);
    }

    #[inline(always)]
    pub fn least(&self) -> Option<&K> {
        self.0.front()
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        self.0.back().inspect(|last| crate::prefetch(*last));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

struct InOrder<R: Ranking> {
    ranking: R,
    contenders: Contenders<R::Key>,
}

impl<R: Ranking> Accumulator for InOrder<R> {
    fn enter(&mut self, inputs: &[Value]) {
        if let Some(key) = self.ranking.key(inputs) {
            self.contenders.enter(key);
        }
    }

    fn leave(&mut self, inputs: &[Value]) {
        if let Some(key) = self.ranking.key(inputs) {
            self.contenders.leave(&key);
        }
    }

    fn read(&self, _: &[Value]) -> Result<Value, Fault> {
        Ok(self.contenders.least().map(|key| self.ranking.value(key)).into())
    }

    fn clear(&mut self) {
        self.contenders.clear();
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
