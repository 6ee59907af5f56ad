//! Numbered intervals that come and go, of which there are usually few.

use smallvec::SmallVec;

use super::{Interval, Ranges};

/// Up to this many, a list is quicker than a tree.
const LISTED_MAX: usize = 32;

pub(crate) struct Intervals {
    /// Contains them all, so that most numbers are turned away without a search.
    hull: Interval,
    /// Oldest first. Empty while there is a tree.
    listed: SmallVec<[(Interval, u32); 1]>,
    tree: Option<Box<Ranges>>,
}

impl Default for Intervals {
    fn default() -> Self {
        Self { hull: Interval::NONE, listed: SmallVec::new(), tree: None }
    }
}

impl Intervals {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.tree.is_none()
    }

    #[inline]
    pub fn insert(&mut self, bounds: Interval, number: u32) {
        self.hull = self.hull.hull(bounds);
        if self.tree.is_none() && self.listed.len() < LISTED_MAX {
            return self.listed.push((bounds, number));
        }
        let tree = self.tree.get_or_insert_default();
        self.listed.drain(..).chain([(bounds, number)]).for_each(|(bounds, number)| tree.insert(bounds, number));
    }

    #[inline]
    pub fn remove(&mut self, bounds: Interval, number: u32) {
        if let Some(tree) = &mut self.tree {
            tree.remove(bounds, number);
            if tree.is_empty() {
                (self.tree, self.hull) = (None, Interval::NONE);
            }
            return;
        }
        let (mut kept, mut hull) = (0, Interval::NONE);
        let listed = &mut self.listed[..];
        for position in 0..listed.len() {
            let other = listed[position];
            listed[kept] = other;
            kept += usize::from(other.1 != number);
            hull = hull.hull(if other.1 == number { Interval::NONE } else { other.0 });
        }
        self.listed.truncate(kept);
        self.hull = hull;
    }

    #[inline(always)]
    pub fn exclude(&self, x: f64) -> bool {
        self.hull.excludes(x)
    }

    /// Adds to `found` all that contain `x`, and perhaps others. Says whether they come oldest first.
    /// `x` may be NaN if it is costly; `exact` then gives it where that pays.
    #[inline]
    pub fn candidates(&self, x: f64, exact: impl FnOnce() -> f64, found: &mut Vec<u32>) -> bool {
        match &self.tree {
            Some(tree) => found.extend(tree.candidates(exact())),
            None => found.extend(self.listed.iter().filter(|(bounds, _)| !bounds.excludes(x)).map(|(_, id)| *id)),
        }
        self.tree.is_none()
    }
}
