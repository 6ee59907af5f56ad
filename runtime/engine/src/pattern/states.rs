//! The tree of a pattern's live states, in one slab.

use std::ops::{Index, IndexMut};

use slab::Slab;
use smallvec::SmallVec;
use tickweir_vm::Row;

use super::atoms::Timetable;
use super::conjunction::Conjuncts;
use super::every::SeenByOperand;
use super::repeat::Repetition;
use crate::collections::{List, Lists};
use crate::dispatch::{FilterHandle, TimerId};

const NO_PARENT: u32 = u32::MAX;
/// Keeps tokens below 2^63.
const GENERATION_MASK: u32 = u32::MAX >> 1;

/// Slots are reused, so the generation tells a state from those that had its slot before.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StateId {
    slot: u32,
    generation: u32,
}

impl StateId {
    pub fn token(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.slot)
    }

    pub fn from_token(token: u64) -> Self {
        Self { slot: token as u32, generation: (token >> 32) as u32 }
    }
}

pub(super) struct State {
    pub node: u32,
    generation: u32,
    parent: u32,
    children: List,
    /// The match that it started from, shared with the other states that did.
    pub so_far: Row,
    pub memory: Memory,
}

const _: () = assert!(size_of::<State>() <= 64);

/// What an operator has to remember. Whatever is large is boxed, so that the commonest states stay small.
pub(super) enum Memory {
    Nothing,
    Filter(FilterHandle),
    Timer(TimerId),
    Schedule(Box<Timetable>),
    Within {
        timer: TimerId,
        matches_left: u32,
    },
    Every {
        starting: bool,
        decided_at_once: bool,
        seen: Option<Box<SeenByOperand>>,
    },
    /// How many states each operand of `-[n]>` has.
    Counts(Box<SmallVec<[i64; 4]>>),
    And(Box<Conjuncts>),
    Or {
        undecided: usize,
    },
    Repeat(Box<Repetition>),
}

#[derive(Default)]
#[allow(clippy::vec_box, reason = "the boxes are what is being reused")]
pub(super) struct States {
    slab: Slab<State>,
    siblings: Lists,
    generation: u32,
    pub root: Option<StateId>,
    /// The emptied memories of ended states, for the next that need one.
    pub spare_conjuncts: Vec<Box<Conjuncts>>,
    pub spare_repetitions: Vec<Box<Repetition>>,
}

impl States {
    pub fn len(&self) -> usize {
        self.slab.len()
    }

    #[inline]
    pub fn is_live(&self, id: StateId) -> bool {
        self.slab.get(id.slot as usize).is_some_and(|state| state.generation == id.generation)
    }

    #[inline]
    pub fn insert(&mut self, parent: Option<StateId>, node: u32, so_far: Row) -> StateId {
        self.generation = self.generation.wrapping_add(1) & GENERATION_MASK;
        let (generation, children, memory) = (self.generation, List::default(), Memory::Nothing);
        let parent = parent.map_or(NO_PARENT, |parent| parent.slot);
        let slot = self.slab.insert(State { node, generation, parent, children, so_far, memory }) as u32;
        let id = StateId { slot, generation };
        match self.slab.get_mut(parent as usize) {
            Some(parent) => self.siblings.push(&mut parent.children, slot),
            None => self.root = Some(id),
        }
        id
    }

    /// Its children must have been removed.
    #[inline]
    pub fn remove(&mut self, id: StateId) -> State {
        let state = self.slab.remove(id.slot as usize);
        debug_assert!(state.children.is_empty());
        match self.slab.get_mut(state.parent as usize) {
            Some(parent) => self.siblings.remove(&mut parent.children, id.slot),
            None => self.root = None,
        }
        state
    }

    #[inline]
    pub fn parent(&self, id: StateId) -> Option<StateId> {
        let parent = self[id].parent;
        (parent != NO_PARENT).then(|| self.id_at(parent))
    }

    /// Oldest first.
    #[inline]
    pub fn children(&self, id: StateId) -> impl Iterator<Item = StateId> {
        self.siblings.iter(self[id].children).map(|slot| self.id_at(slot))
    }

    #[inline]
    pub fn has_children(&self, id: StateId) -> bool {
        !self[id].children.is_empty()
    }

    #[inline]
    fn id_at(&self, slot: u32) -> StateId {
        StateId { slot, generation: self.slab[slot as usize].generation }
    }
}

impl Index<StateId> for States {
    type Output = State;

    #[inline]
    fn index(&self, id: StateId) -> &State {
        debug_assert!(self.is_live(id));
        &self.slab[id.slot as usize]
    }
}

impl IndexMut<StateId> for States {
    #[inline]
    fn index_mut(&mut self, id: StateId) -> &mut State {
        debug_assert!(self.is_live(id));
        &mut self.slab[id.slot as usize]
    }
}
