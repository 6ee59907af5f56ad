//! Hints to the processor's cache.

#![allow(unsafe_code)]

/// Starts bringing the beginning of `wanted` into the cache.
#[inline(always)]
pub fn prefetch<T: ?Sized>(wanted: &T) {
    let address = std::ptr::from_ref(wanted).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it changes nothing that a program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
