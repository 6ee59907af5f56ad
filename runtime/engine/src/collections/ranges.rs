//! Finds the intervals that contain a number.

use std::collections::{BTreeMap, BTreeSet};

use super::{Interval, Ordered};

/// Intervals by the power of two that bounds their width. Within a class, those that contain a number start not far
/// below it, and at least half of the span searched is inside any one of them.
#[derive(Default)]
pub(crate) struct Ranges {
    classes: BTreeMap<i32, BTreeSet<(Ordered, u32)>>,
}

/// Intervals without a lower bound are ordered by their upper one.
const OPEN_BELOW: i32 = i32::MIN;

fn place(Interval { low, high }: Interval) -> (i32, Ordered) {
    if low.get() == f64::NEG_INFINITY {
        return (OPEN_BELOW, high);
    }
    let width = high.get() - low.get();
    (if width > 0.0 { width.log2().floor().min(1024.0) as i32 + 1 } else { -1100 }, low)
}

impl Ranges {
    pub fn insert(&mut self, bounds: Interval, id: u32) {
        let (class, at) = place(bounds);
        self.classes.entry(class).or_default().insert((at, id));
    }

    pub fn remove(&mut self, bounds: Interval, id: u32) {
        let (class, at) = place(bounds);
        if self.classes.get_mut(&class).is_some_and(|members| members.remove(&(at, id)) && members.is_empty()) {
            self.classes.remove(&class);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// Every interval that contains `x`, and some that end just below it. Only [`Interval::ALL`] contains a NaN.
    pub fn candidates(&self, x: f64) -> impl Iterator<Item = u32> {
        let Interval { low: lowest, high: highest } = Interval::ALL;
        let (classes, x) = Ordered::new(x).map_or((..=OPEN_BELOW, highest), |x| (..=i32::MAX, x));
        self.classes.range(classes).flat_map(move |(class, members)| {
            let (from, to) = match *class {
                OPEN_BELOW => (x, highest),
                class => (Ordered::new((x.get() - f64::from(class).exp2()).next_down()).unwrap_or(lowest), x),
            };
            members.range((from, 0)..=(to, u32::MAX)).map(|(_, id)| *id)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn number() -> impl Strategy<Value = Ordered> {
        prop_oneof![(-20i8..20).prop_map(f64::from), prop::num::f64::ANY].prop_filter_map("NaN", Ordered::new)
    }

    proptest! {
        #[test]
        fn no_containing_interval_is_missed(ends in prop::collection::vec((number(), number()), 0..50), x in number()) {
            let intervals: Vec<_> = ends.into_iter().map(|(a, b)| Interval { low: a.min(b), high: a.max(b) }).collect();
            let mut ranges = Ranges::default();
            (0..).zip(&intervals).for_each(|(id, bounds)| ranges.insert(*bounds, id));
            let found: Vec<_> = ranges.candidates(x.get()).collect();
            for (id, Interval { low, high }) in (0..).zip(&intervals) {
                prop_assert!(found.contains(&id) || x < *low || x > *high);
            }
        }
    }
}
