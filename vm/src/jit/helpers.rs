//! The Rust that machine code calls. None of it unwinds.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::ptr;

use crate::bytecode::Callee;
use crate::frame::Surroundings;
use crate::value::tag;
use crate::{Fault, Frame, Pair, State, Value};

thread_local! {
    /// Values that a running kernel may still borrow, after its first. Runs nest, so this is a stack.
    static HELD: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
    static FAULT: Cell<Option<Fault>> = const { Cell::new(None) };
}

/// Keeps a value alive until `release`; `held` is the running kernel's count of such values.
#[inline(always)]
fn hold(value: Value, surroundings: &mut Surroundings<'_>, held: &mut usize) {
    if value.tag() & tag::COUNTED != 0 {
        match held {
            0 => _ = surroundings.first_held.write(value),
            _ => HELD.with_borrow_mut(|stack| stack.push(value)),
        }
        *held += 1;
    }
}

/// # Safety
/// `held` is the count that `hold` has kept for this run, which is not zero, and nothing is held afterwards.
pub(super) unsafe extern "C" fn release(surroundings: &mut Surroundings<'_>, held: usize) {
    for _ in 1..held {
        // Dropped outside the borrow, since a user's destructor may run a kernel.
        drop(HELD.with_borrow_mut(Vec::pop));
    }
    // SAFETY: `hold` wrote it when the count was zero.
    unsafe { surroundings.first_held.assume_init_drop() }
}

pub(super) fn take_fault() -> Fault {
    FAULT.take().unwrap_or_else(Frame::mismatch)
}

/// Calls with `count` borrowed values at `scratch`, and puts the borrowed result in place of the first.
///
/// # Safety
/// `scratch` holds `count` live values, and has room for at least one.
pub(super) unsafe extern "C" fn call(
    surroundings: &mut Surroundings<'_>,
    callee: &Callee,
    scratch: *mut Value,
    count: usize,
    held: &mut usize,
) -> u32 {
    // SAFETY: the caller's promise.
    match surroundings.invoke(*callee, unsafe { std::slice::from_raw_parts(scratch, count) }) {
        Ok(result) => {
            // SAFETY: the caller's promise; `hold` keeps the copied words valid.
            unsafe { scratch.cast::<[u64; 2]>().write(result.words().into()) };
            hold(result, surroundings, held);
            1
        }
        Err(fault) => {
            FAULT.set(Some(fault));
            0
        }
    }
}

/// # Safety
/// `head` and `bits` are the words of a live value.
pub(super) unsafe extern "C" fn store(
    surroundings: &mut Surroundings<'_>,
    slot: &mut Value,
    head: u64,
    bits: u64,
    held: &mut usize,
) {
    // SAFETY: the caller's promise.
    let value = unsafe { Value::borrow_words(head, bits) };
    hold(std::mem::replace(slot, Value::clone(&value)), surroundings, held);
}

/// # Safety
/// Both pairs are the words of live values.
pub(super) unsafe extern "C" fn same(head: u64, bits: u64, other_head: u64, other_bits: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { Value::borrow_words(head, bits) == Value::borrow_words(other_head, other_bits) }.into()
}

/// # Safety
/// `head` and `bits` are the words of a live value.
pub(super) unsafe extern "C" fn item(head: u64, bits: u64, index: usize) -> *const Value {
    // SAFETY: the caller's promise. Items are on the heap, so the pointer outlives this borrow.
    let list = unsafe { Value::borrow_words(head, bits) };
    list.as_list().and_then(|items| items.get(index)).map_or(ptr::null(), ptr::from_ref)
}

/// Whether there is such a queue.
pub(super) extern "C" fn contend<const REMOVE: bool>(
    surroundings: &mut Surroundings<'_>,
    queue: u64,
    rank: i64,
    least: &mut MaybeUninit<i64>,
) -> u32 {
    surroundings.contend(queue as u32, rank, REMOVE).map(|found| least.write(found)).is_some().into()
}

pub(super) extern "C" fn change_exact(state: &mut State, word: usize, bits: u64, remove: u64) {
    state.change_exact(word, f64::from_bits(bits), remove != 0);
}

pub(super) extern "C" fn read_exact(state: &State, word: usize, pair: &mut MaybeUninit<Pair>) {
    pair.write(state.read_exact(word));
}
