//! Finding the rows that meet a condition.

use smallvec::SmallVec;
use tickweir_compiler::plan::{Access, Lookup};
use tickweir_vm::{Row, Value};

use super::{IndexHandle, RowSet};
use crate::collections::{Probe, keys_of, with_shared_key};
use crate::instance::Cx;

impl RowSet {
    /// Visits the rows that a lookup finds, oldest first as a scan would, until `visit` returns false. `index` is from
    /// [`RowSet::index_for`]; without it, an index is used only if there happens to be one.
    #[inline]
    pub fn find(
        &self,
        cx: Cx<'_>,
        lookup: &Lookup,
        index: Option<&IndexHandle>,
        other: &[Value],
        mut visit: impl FnMut(u32, &Row) -> bool,
    ) {
        let access = &lookup.access;
        let mut offer = |number| {
            let row = &self[number];
            lookup.residual.as_ref().is_some_and(|residual| !cx.meets(residual, row, other)) || visit(number, row)
        };
        // Most lookups are by one column of another row, and find a few rows, so they need no kernel for their key.
        if let Some(key) = access.ready_key.map(|place| place.value_in(other)) {
            let Some(key) = key.map(|key| Probe::Values(std::slice::from_ref(key))) else { return };
            let listed = index.filter(|_| !self.has_refiled).and_then(|index| self.indexes[index.number].0.listed(key));
            if let Some(mut rows) = listed {
                rows.all(offer);
                return;
            }
            if let Some(primary) = self.primary_for(&access.shape) {
                primary.find(&self.rows, key).into_iter().all(offer);
                return;
            }
        }
        self.search(cx, access, index, other, &mut offer);
    }

    fn search(
        &self,
        cx: Cx<'_>,
        access: &Access,
        index: Option<&IndexHandle>,
        other: &[Value],
        offer: &mut dyn FnMut(u32) -> bool,
    ) {
        if access.alternatives == 1 && access.shape.ranges.key.width() == 0 && !self.has_refiled {
            return self.candidates(cx, access, index, other, offer);
        }
        let mut found = SmallVec::<[u32; 16]>::new();
        self.candidates(cx, access, index, other, |number| {
            found.push(number);
            true
        });
        found.sort_unstable_by_key(|number| self.arrivals[*number as usize]);
        found.into_iter().all(offer);
    }

    /// Offers, in any order, the rows that an access finds.
    fn candidates(
        &self,
        cx: Cx<'_>,
        access: &Access,
        index: Option<&IndexHandle>,
        other: &[Value],
        mut offer: impl FnMut(u32) -> bool,
    ) {
        let index = index.map(|index| index.number).or_else(|| self.existing_index(&access.shape));
        cx.with_access_values(access, other, |values| {
            keys_of(access, values, 0).all(|key| match index {
                Some(index) => self.indexes[index].0.all(key, access.bounds(values), &mut offer),
                None if let Some(primary) = self.primary_for(&access.shape) => {
                    primary.find(&self.rows, Probe::Values(key)).is_none_or(&mut offer)
                }
                None => self
                    .numbers()
                    .filter(|number| with_shared_key(&access.shape.key, &self[*number], |own| own.is(key)))
                    .all(&mut offer),
            })
        });
    }
}
