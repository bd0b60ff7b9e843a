//! Memory for probes. It is mapped and never freed: the global allocator may itself be instrumented, or be the very
//! code that a signal interrupted.

use super::{SharedU64, memory};
use std::alloc::Layout;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{ptr, slice};

/// Each chunk is as large as all before it, within these limits.
const FIRST_CHUNK_BYTES: usize = 30 << 10;
const MAX_CHUNK_BYTES: usize = 1 << 20;

/// A bump allocator, for one user at a time: a second one gets `None`.
pub struct Arena {
    in_use: AtomicBool,
    next: AtomicPtr<u8>,
    left: SharedU64,
    mapped: SharedU64,
}

impl Arena {
    pub const fn new() -> Self {
        Arena {
            in_use: AtomicBool::new(false),
            next: AtomicPtr::new(ptr::null_mut()),
            left: SharedU64::new(0),
            mapped: SharedU64::new(0),
        }
    }

    /// Moves `value` into the arena, unless memory has run out.
    pub fn keep<T>(&self, value: T) -> Option<&'static T> {
        let place = self.reserve(Layout::new::<T>())?.cast::<T>();
        // SAFETY: `reserve` gave memory that fits a `T`, belongs to nobody else and is never freed.
        unsafe {
            place.write(value);
            Some(&*place)
        }
    }

    /// The same for `length` values.
    pub fn keep_slice<T>(&self, length: usize, mut value: impl FnMut(usize) -> T) -> Option<&'static [T]> {
        let place = self.reserve(Layout::array::<T>(length).ok()?)?.cast::<T>();
        // SAFETY: as in `keep`; every element is written before the slice is made.
        unsafe {
            (0..length).for_each(|index| place.add(index).write(value(index)));
            Some(slice::from_raw_parts(place, length))
        }
    }

    /// Words that take up no room until they are written.
    pub fn zeroed_words(&self, length: usize) -> Option<&'static [SharedU64]> {
        let place = self.reserve(Layout::array::<SharedU64>(length).ok()?.align_to(64).ok()?)?;
        // SAFETY: as in `keep`; newly mapped memory is zeroed, which is valid for a `SharedU64`.
        Some(unsafe { slice::from_raw_parts(place.cast(), length) })
    }

    pub fn keep_bytes(&self, bytes: &[u8]) -> Option<&'static [u8]> {
        self.keep_slice(bytes.len(), |index| bytes[index])
    }

    #[inline(never)]
    fn reserve(&self, layout: Layout) -> Option<*mut u8> {
        if self.in_use.swap(true, Ordering::Acquire) {
            return None;
        }
        let place = self.take(layout);
        self.in_use.store(false, Ordering::Release);
        place
    }

    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let needed = layout.size() + layout.align();
        if (self.left.get() as usize) < needed {
            let chunk_bytes = needed.max((self.mapped.get() as usize).clamp(FIRST_CHUNK_BYTES, MAX_CHUNK_BYTES));
            self.next.store(memory::lasting(chunk_bytes)?.as_ptr(), Relaxed);
            self.left.set(chunk_bytes as u64);
            self.mapped.add(chunk_bytes as u64);
        }
        let next = self.next.load(Relaxed);
        let padding = next.addr().wrapping_neg() % layout.align();
        self.next.store(next.wrapping_add(padding + layout.size()), Relaxed);
        self.left.set(self.left.get() - (padding + layout.size()) as u64);
        Some(next.wrapping_add(padding))
    }
}
