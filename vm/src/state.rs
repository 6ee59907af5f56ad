//! The running aggregates of a statement's groups.

use std::rc::Rc;

use crate::accumulators::Contenders;
use crate::exact::Spill;
use crate::{ExactSum, Fault, Pair, Value};

/// An aggregate written in Rust. Kernels call it for whatever they do not keep in words.
pub trait Accumulator {
    fn enter(&mut self, inputs: &[Value]);

    /// Takes back the inputs of an earlier `enter`.
    fn leave(&mut self, inputs: &[Value]);

    /// The current result. Most aggregates take no `arguments`; `nth` takes the position, for example.
    fn read(&self, arguments: &[Value]) -> Result<Value, Fault>;

    /// Forgets everything.
    fn clear(&mut self);
}

#[derive(Clone)]
pub struct AccumulatorFactory {
    pub make: Rc<dyn Fn() -> Box<dyn Accumulator>>,
    /// Every group uses the accumulator of group zero, and resetting a group leaves it alone.
    pub spans_groups: bool,
}

/// What each group holds. Words start at zero.
#[derive(Clone, Default)]
pub struct StateLayout {
    pub words: usize,
    /// Each finds the least of the ranks that enter and leave it in order.
    pub queues: usize,
    pub accumulators: Vec<AccumulatorFactory>,
}

/// Every group's words side by side, and likewise their accumulators. Groups are numbered from zero.
pub struct State {
    words: Box<[u64]>,
    layout: Rc<StateLayout>,
    /// Few statements have queues, accumulators or spills, and this keeps the others small.
    rest: Option<Box<Rest>>,
}

#[derive(Default)]
struct Rest {
    queues: Vec<Contenders<i64>>,
    accumulators: Vec<Box<dyn Accumulator>>,
    /// Sums that outgrew their two words, which then hold NaN; by the position of the first word.
    spills: hashbrown::HashMap<usize, (Pair, Box<Spill>)>,
}

impl State {
    pub fn new(layout: &Rc<StateLayout>) -> Self {
        Self { words: Box::default(), layout: layout.clone(), rest: None }
    }

    /// Makes sure that groups `0..groups` exist.
    pub fn reserve(&mut self, groups: usize) {
        if self.words.len() < groups * self.layout.words {
            let mut words = std::mem::take(&mut self.words).into_vec();
            words.resize(groups.next_power_of_two() * self.layout.words, 0);
            self.words = words.into();
        }
        if self.layout.queues > 0 {
            let queues = &mut self.rest.get_or_insert_default().queues;
            queues.resize_with(queues.len().max(groups * self.layout.queues), Contenders::default);
        }
        let factories = &self.layout.accumulators;
        if !factories.is_empty() {
            let accumulators = &mut self.rest.get_or_insert_default().accumulators;
            while accumulators.len() < groups * factories.len() {
                accumulators.extend(factories.iter().map(|factory| (factory.make)()));
            }
        }
    }

    /// Returns a group to how it began.
    pub fn reset(&mut self, group: usize) {
        let words = group * self.layout.words..(group + 1) * self.layout.words;
        if let Some(rest) = &mut self.rest {
            let factories = &self.layout.accumulators;
            let own = rest.accumulators[group * factories.len()..].iter_mut().zip(factories);
            own.filter(|(_, factory)| !factory.spans_groups).for_each(|(accumulator, _)| accumulator.clear());
            rest.queues[group * self.layout.queues..][..self.layout.queues].iter_mut().for_each(Contenders::clear);
            if !rest.spills.is_empty() {
                words.clone().for_each(|word| drop(rest.spills.remove(&word)));
            }
        }
        self.words[words].fill(0);
    }

    /// Starts bringing the first group into the cache.
    #[inline(always)]
    pub fn prefetch(&self) {
        crate::prefetch(&*self.words);
    }

    /// Starts bringing a group's queues into the cache, which its kernels reach only after their sums.
    #[inline(always)]
    pub fn prefetch_queues(&self, group: usize) {
        let own = |queues| self.rest.as_ref()?.queues.get(group * queues..)?.get(..queues);
        own(self.layout.queues).unwrap_or_default().iter().for_each(Contenders::prefetch);
    }

    /// In words.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub(crate) fn words(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// Gives the least rank that is then in the queue, or else zero; `None` if there is no such queue.
    #[inline(always)]
    pub(crate) fn contend(&mut self, group: usize, queue: usize, rank: i64, remove: bool) -> Option<i64> {
        let queues = Some(self.layout.queues).filter(|queues| queue < *queues)?;
        let contenders = self.rest.as_mut()?.queues.get_mut(group * queues + queue)?;
        if remove {
            contenders.leave(&rank)
        } else {
            contenders.enter(rank)
        }
        Some(contenders.least().copied().unwrap_or(0))
    }

    #[inline]
    pub(crate) fn accumulator(&mut self, group: usize, index: u32) -> Option<&mut dyn Accumulator> {
        let factories = &self.layout.accumulators;
        let position =
            if factories.get(index as usize)?.spans_groups { 0 } else { group * factories.len() } + index as usize;
        Some(self.rest.as_mut()?.accumulators.get_mut(position)?.as_mut())
    }

    pub(crate) fn read_exact(&self, word: usize) -> Pair {
        let pair = Pair { high: f64::from_bits(self.words[word]), low: f64::from_bits(self.words[word + 1]) };
        let spilled = || self.rest.as_ref()?.spills.get(&word).map(|(nearest, _)| *nearest);
        if pair.high.is_nan() { spilled().unwrap_or(pair) } else { pair }
    }

    pub(crate) fn change_exact(&mut self, word: usize, x: f64, remove: bool) {
        let pair = self.read_exact(word);
        let spill = self.rest.as_mut().and_then(|rest| rest.spills.remove(&word)).map(|(_, spill)| spill);
        let mut sum = ExactSum { pair, spill };
        sum.change(x, remove);
        if let Some(spill) = sum.spill {
            self.rest.get_or_insert_default().spills.insert(word, (sum.pair, spill));
            sum.pair = Pair { high: f64::NAN, low: f64::NAN };
        }
        self.words[word] = sum.pair.high.to_bits();
        self.words[word + 1] = sum.pair.low.to_bits();
    }
}
