//! Many doubly linked lists over one range of numbers. A number is in at most one list.

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct List {
    first: u32,
    last: u32,
}

impl Default for List {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

impl List {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.first == NONE
    }

    #[inline]
    pub fn first(self) -> Option<u32> {
        (!self.is_empty()).then_some(self.first)
    }
}

/// Each number's neighbours, before and after.
#[derive(Default)]
pub(crate) struct Lists(Vec<(u32, u32)>);

impl Lists {
    #[inline]
    pub fn push(&mut self, list: &mut List, number: u32) {
        if self.0.len() <= number as usize {
            self.0.resize(number as usize + 1, (NONE, NONE));
        }
        self.0[number as usize] = (list.last, NONE);
        *self.0.get_mut(list.last as usize).map_or(&mut list.first, |last| &mut last.1) = number;
        list.last = number;
    }

    #[inline]
    pub fn remove(&mut self, list: &mut List, number: u32) {
        let (before, after) = self.0[number as usize];
        *self.0.get_mut(before as usize).map_or(&mut list.first, |before| &mut before.1) = after;
        *self.0.get_mut(after as usize).map_or(&mut list.last, |after| &mut after.0) = before;
    }

    #[inline]
    pub fn iter(&self, list: List) -> impl Iterator<Item = u32> {
        let present = |number| (number != NONE).then_some(number);
        std::iter::successors(present(list.first), move |number| present(self.0[*number as usize].1))
    }
}
