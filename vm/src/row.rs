//! A counted row of values: one allocation, recycled through a pool that belongs to its type.

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::fmt;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;
use std::rc::Rc;

use crate::{RowType, Value};

/// The most columns that a row type may have.
pub const COLUMNS_MAX: usize = 1 << 16;

/// An event, a result, or a tuple of events. Cloning shares it; it changes only while it is not shared.
#[repr(transparent)]
pub struct Row(NonNull<Header>);

/// The slots follow it directly.
#[repr(C)]
struct Header {
    count: Cell<u32>,
    width: u32,
    /// Owned while the row is alive, so the pool outlives its rows.
    ty: ManuallyDrop<Rc<RowType>>,
    /// The counted origin of a live row, or the next row in the pool.
    link: Option<NonNull<Header>>,
}

/// Dead rows of one type, their slots all null. It keeps as many as were ever alive at once.
#[derive(Default)]
pub(crate) struct Pool {
    width: u32,
    first: Cell<Option<NonNull<Header>>>,
}

impl Pool {
    pub fn new(width: usize) -> Self {
        Self { width: u32::try_from(width).expect("a row type has fewer than 2^32 columns"), first: Cell::new(None) }
    }

    fn layout(&self) -> Layout {
        let size = size_of::<Header>() + self.width as usize * size_of::<Value>();
        Layout::from_size_align(size, align_of::<Header>()).expect("a row is far smaller than the address space")
    }

    #[cold]
    fn allocate(&self) -> NonNull<Header> {
        // SAFETY: the layout includes the header, so its size is not zero. Zeroed slots are nulls.
        NonNull::new(unsafe { alloc_zeroed(self.layout()) }.cast()).unwrap_or_else(|| handle_alloc_error(self.layout()))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        while let Some(header) = self.first.get() {
            // SAFETY: pooled rows came from `allocate`, own nothing, and are reachable only from here.
            unsafe {
                self.first.set((*header.as_ptr()).link);
                dealloc(header.as_ptr().cast(), self.layout());
            }
        }
    }
}

impl Row {
    pub(crate) const WIDTH_OFFSET: i32 = offset_of!(Header, width) as i32;
    pub(crate) const SLOTS_OFFSET: i32 = size_of::<Header>() as i32;

    /// A row of nulls.
    #[inline]
    pub fn new(ty: &Rc<RowType>) -> Self {
        let pool = &ty.pool;
        let header = pool.first.get().unwrap_or_else(|| pool.allocate());
        // SAFETY: the block is unshared, and its link is the rest of the pool, or zero when it is new.
        unsafe {
            pool.first.set((&raw const (*header.as_ptr()).link).read());
            header.write(Header {
                count: Cell::new(1),
                width: pool.width,
                ty: ManuallyDrop::new(ty.clone()),
                link: None,
            });
        }
        Self(header)
    }

    /// Fills the slots in order, without checking types; slots left over stay null.
    #[inline]
    pub fn from_values(ty: &Rc<RowType>, values: impl IntoIterator<Item = Value>) -> Self {
        let mut row = Self::new(ty);
        row.make_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        row
    }

    /// This row in the layout of an ancestor or a variant, remembering what it really is. Columns match by name.
    pub fn upcast(&self, ty: &Rc<RowType>) -> Row {
        let original = self.original();
        if Rc::ptr_eq(original.ty(), ty) {
            return original.clone();
        }
        let cell = |name: &str| original.get(name).cloned().unwrap_or_default();
        Self::from_values(ty, ty.columns.iter().map(|column| cell(&column.name))).standing_for(original)
    }

    /// Marks a new row as a stand-in for `original`.
    pub fn standing_for(mut self, original: &Row) -> Row {
        self.make_mut();
        let origin = ManuallyDrop::new(original.original().clone());
        // SAFETY: `make_mut` left the row unshared and without an origin; the link takes over the clone's count.
        unsafe { self.0.as_mut().link = Some(origin.0) };
        self
    }

    /// The row that this one was upcast from, or else itself.
    #[inline]
    pub fn original(&self) -> &Row {
        match &self.header().link {
            // SAFETY: `Row` is a transparent pointer, and a live row's link holds a count.
            Some(origin) => unsafe { &*(&raw const *origin).cast::<Row>() },
            None => self,
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: this handle's count keeps the row alive.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn slots(&self) -> *mut [Value] {
        // SAFETY: the slots follow the header within one allocation.
        std::ptr::slice_from_raw_parts_mut(unsafe { self.0.add(1) }.as_ptr().cast(), self.header().width as usize)
    }

    #[inline]
    pub fn ty(&self) -> &Rc<RowType> {
        &self.header().ty
    }

    #[inline]
    pub fn values(&self) -> &[Value] {
        // SAFETY: the slots are initialised, and are written only through `&mut` to the only handle.
        unsafe { &*self.slots() }
    }

    /// The slots for writing, after copying the row if it is shared or stands for another.
    #[inline]
    pub fn make_mut(&mut self) -> &mut [Value] {
        if self.is_shared() {
            self.unshare();
        }
        // SAFETY: this is the only handle, and it is borrowed mutably.
        unsafe { &mut *self.slots() }
    }

    /// The slots for overwriting: as [`Row::make_mut`], but a shared row is replaced by nulls and not copied.
    #[inline(always)]
    pub fn recycle(&mut self) -> &mut [Value] {
        if self.is_shared() {
            self.replace_by_nulls();
        }
        // SAFETY: as in `make_mut`.
        unsafe { &mut *self.slots() }
    }

    #[inline(never)]
    fn replace_by_nulls(&mut self) {
        *self = Row::new(self.ty());
    }

    #[inline]
    fn is_shared(&self) -> bool {
        !self.is_sole() || self.header().link.is_some()
    }

    /// Whether this is the only handle to the row.
    #[inline]
    pub fn is_sole(&self) -> bool {
        self.header().count.get() == 1
    }

    /// An equal row with an identity of its own.
    pub fn duplicate(&self) -> Row {
        let copy = Self::from_values(self.ty(), self.values().iter().cloned());
        if self.header().link.is_some() { copy.standing_for(self) } else { copy }
    }

    /// Becomes a [duplicate](Row::duplicate) of a row of the same type, in its own memory where it can.
    #[inline]
    pub fn overwrite_with(&mut self, source: &Row) {
        if self.is_shared() || source.header().link.is_some() {
            *self = source.duplicate();
        } else {
            self.make_mut().clone_from_slice(source.values());
        }
    }

    #[inline(never)]
    fn unshare(&mut self) {
        *self = Self::from_values(self.ty(), self.values().iter().cloned());
    }

    /// The value of the column called `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values().get(self.ty().slot(name)?)
    }

    /// Each column's name and value.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.ty().columns.iter().map(|column| &*column.name).zip(self.values())
    }

    /// Tells this row from every other that is alive, even an equal one.
    #[inline]
    pub fn identity(&self) -> usize {
        self.0.addr().get()
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    #[inline]
    pub(crate) fn into_address(self) -> usize {
        ManuallyDrop::new(self).address()
    }

    /// # Safety
    /// `address` came from `into_address`, and its count is given up only once.
    #[inline]
    pub(crate) unsafe fn from_address(address: usize) -> Self {
        // SAFETY: the address is that of a row, so it is not zero.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(address)) })
    }

    #[inline(never)]
    fn return_to_pool(&mut self) {
        // SAFETY: the last handle is being dropped, so nothing else can reach the row. The type is dropped after the
        // row has joined its pool, which frees the row if that was the type's last count.
        unsafe {
            for slot in &mut *self.slots() {
                *slot = Value::NULL;
            }
            let header = self.0.as_mut();
            let ty = ManuallyDrop::take(&mut header.ty);
            if let Some(origin) = header.link {
                drop(Row(origin));
            }
            header.link = ty.pool.first.replace(Some(self.0));
        }
    }
}

impl Clone for Row {
    #[inline]
    fn clone(&self) -> Self {
        let count = &self.header().count;
        count.set(count.get().checked_add(1).unwrap_or_else(|| std::process::abort()));
        Self(self.0)
    }
}

impl Drop for Row {
    #[inline]
    fn drop(&mut self) {
        let count = &self.header().count;
        count.set(count.get() - 1);
        if count.get() == 0 {
            self.return_to_pool();
        }
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.original().cells()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Column, Type};

    fn layout(names: &[&str]) -> Rc<RowType> {
        RowType::anonymous(names.iter().map(|name| Column::new(name, Type::Object)).collect())
    }

    #[test]
    fn a_shared_row_is_copied_before_it_changes() {
        let first = Row::from_values(&layout(&["a"]), ["longer than fifteen bytes".into()]);
        let mut second = first.clone();
        second.make_mut()[0] = 1.into();
        assert_eq!(first.values(), ["longer than fifteen bytes".into()]);
        assert_eq!(second.values(), [1.into()]);
    }

    #[test]
    fn a_dead_row_is_reused_as_nulls() {
        let ty = layout(&["a", "b"]);
        let address = Row::from_values(&ty, [1.into(), 2.into()]).identity();
        let reused = Row::new(&ty);
        assert_eq!((reused.identity(), reused.values()), (address, &[Value::NULL, Value::NULL][..]));
    }

    #[test]
    fn an_upcast_row_keeps_its_original() {
        let child = Row::from_values(&layout(&["a", "b"]), [1.into(), 2.into()]);
        let parent = child.upcast(&layout(&["b"]));
        drop(child);
        assert_eq!(parent.values(), [2.into()]);
        assert_eq!(parent.original().get("a"), Some(&1.into()));
    }
}
