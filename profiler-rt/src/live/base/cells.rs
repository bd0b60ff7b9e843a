//! Fields that one thread writes and others may read. They compile to plain loads and stores.

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

/// A number with a single writer.
#[derive(Default)]
#[repr(transparent)]
pub struct SharedU64(AtomicU64);

impl SharedU64 {
    pub const fn new(value: u64) -> Self {
        SharedU64(AtomicU64::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }
}

/// For several that are read and written together, though not at one moment.
pub trait SharedArray<const N: usize> {
    fn get_all(&self) -> [u64; N];
    fn set_all(&self, values: [u64; N]);
}

// With indices, as `map` and `zip` would be compiled anew for each length.
impl<const N: usize> SharedArray<N> for [SharedU64; N] {
    #[inline(always)]
    fn get_all(&self) -> [u64; N] {
        let mut values = [0; N];
        for index in 0..N {
            values[index] = self[index].get();
        }
        values
    }

    #[inline(always)]
    fn set_all(&self, values: [u64; N]) {
        for index in 0..N {
            self[index].set(values[index]);
        }
    }
}

/// An optional reference to something that is never freed. The pointer has no type, so that its operations are compiled once.
pub struct AtomicRef<T>(AtomicPtr<()>, PhantomData<AtomicPtr<T>>);

impl<T: Sync> Default for AtomicRef<T> {
    fn default() -> Self {
        AtomicRef::none()
    }
}

impl<T: Sync> AtomicRef<T> {
    pub const fn none() -> Self {
        AtomicRef(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only null and `&'static T` are ever stored, with release ordering.
        unsafe { self.0.load(Acquire).cast::<T>().as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(ptr::null_mut(), |target| ptr::from_ref(target).cast_mut().cast()), Release);
    }

    /// What it holds. If that is nothing, it gets what `make` gives, unless another thread is quicker.
    #[inline]
    pub fn get_or_make(&self, make: impl FnOnce() -> Option<&'static T>) -> Option<&'static T> {
        self.get().or_else(|| {
            let made = make()?;
            let _ = self.0.compare_exchange(ptr::null_mut(), ptr::from_ref(made).cast_mut().cast(), AcqRel, Acquire);
            self.get().or(Some(made))
        })
    }

    /// Puts `item` at the front of the list that starts here. `next` is the item's own link.
    pub fn push(&self, item: &'static T, next: &AtomicRef<T>) {
        next.0.store(self.0.load(Acquire), Relaxed);
        while let Err(first) =
            self.0.compare_exchange(next.0.load(Relaxed), ptr::from_ref(item).cast_mut().cast(), AcqRel, Acquire)
        {
            next.0.store(first, Relaxed);
        }
    }

    /// Takes the first item off that list. Others may push meanwhile, but not pop.
    pub fn pop(&self, next: impl Fn(&T) -> &AtomicRef<T>) -> Option<&'static T> {
        loop {
            let first = self.get()?;
            let rest = next(first).0.load(Acquire);
            if self.0.compare_exchange(ptr::from_ref(first).cast_mut().cast(), rest, AcqRel, Acquire).is_ok() {
                return Some(first);
            }
        }
    }
}

/// What a reader does to the figures that it reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadMode {
    /// Leaves them.
    Peek,
    /// The same in the midst of the program, where it must be quick, open no file and take no lock of the program's.
    Checkpoint,
    /// Takes them: they will not be read again.
    Drain,
}

impl ReadMode {
    /// Reads a sum that any thread adds to.
    pub fn read(self, sum: &AtomicU64) -> u64 {
        match sum.load(Relaxed) {
            1.. if self == ReadMode::Drain => sum.swap(0, Relaxed),
            sum => sum,
        }
    }
}

/// A count that grows, and how much of it has been delivered. Readers never write the count itself, so draining
/// cannot race with a probe.
#[derive(Default)]
#[repr(C)]
pub struct Counter {
    pub total: SharedU64,
    delivered: SharedU64,
}

impl Counter {
    pub fn pending(&self, mode: ReadMode) -> u64 {
        let total = self.total.get();
        let pending = total.saturating_sub(self.delivered.get());
        // Writing only when needed spares a forked child from copying pages.
        if mode == ReadMode::Drain && pending > 0 {
            self.delivered.set(total);
        }
        pending
    }
}

/// The undelivered part of a running time, leaving out stretches when the profiler was disabled.
#[derive(Default)]
pub struct Ledger {
    since: SharedU64,
    kept: SharedU64,
}

impl Ledger {
    pub const fn new() -> Self {
        Ledger { since: SharedU64::new(0), kept: SharedU64::new(0) }
    }

    pub fn pending(&self, reading: u64, enabled: bool, mode: ReadMode) -> u64 {
        let running = if enabled { reading.saturating_sub(self.since.get()) } else { 0 };
        let pending = self.kept.get().saturating_add(running);
        if mode == ReadMode::Drain && (pending > 0 || reading < self.since.get()) {
            self.since.set(reading);
            self.kept.set(0);
        }
        pending
    }

    /// Notes that the profiler has just been enabled or disabled.
    pub fn switch(&self, reading: u64, enabled: bool) {
        self.kept.set(self.pending(reading, !enabled, ReadMode::Peek));
        self.since.set(reading);
    }
}
