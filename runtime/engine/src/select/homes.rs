//! The groups that the rows of the current delta are in.

const NOWHERE: u32 = u32::MAX;

/// For each row of one side, a group in each level.
#[derive(Default)]
pub(super) struct Homes(Vec<u32>);

impl Homes {
    /// Adds the last row's group in the next level.
    #[inline(always)]
    pub fn push(&mut self, group: u32) {
        self.0.push(group);
    }

    /// None if the row has no part in the aggregates.
    #[inline(always)]
    pub fn of(&self, position: usize, levels: usize) -> &[u32] {
        let groups = &self.0[position * levels..][..levels];
        if groups.first() == Some(&NOWHERE) { &[] } else { groups }
    }

    /// Gives a row no part in the aggregates, whether or not it has its groups yet.
    pub fn exclude(&mut self, position: usize, levels: usize) {
        self.0.resize(self.0.len().max((position + 1) * levels), NOWHERE);
        self.0[position * levels] = NOWHERE;
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}
