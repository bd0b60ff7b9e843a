//! The stack of running code, and of a suspended thread, on x86-64 Windows.

use std::ops::Range;
use std::ptr;
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_READWRITE, VirtualQuery};

/// Reads the stack, so that a wrong address is an error and no crash.
pub struct Memory {
    readable: Range<u64>,
}

impl Memory {
    pub fn new() -> Memory {
        Memory { readable: 0..0 }
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        let place = ptr::with_exposed_provenance::<u64>(address as usize);
        if !self.readable.contains(&address) {
            let mut region = MEMORY_BASIC_INFORMATION::default();
            // SAFETY: the call accepts any address, and writes within the length that it is given.
            unsafe { VirtualQuery(place.cast(), &mut region, size_of_val(&region)) };
            // A guard page has another flag too.
            (region.State == MEM_COMMIT && region.Protect == PAGE_READWRITE).then_some(())?;
            self.readable = region.BaseAddress as u64..region.BaseAddress as u64 + region.RegionSize as u64;
        }
        // SAFETY: the word is aligned, and its page can be read.
        place.is_aligned().then(|| unsafe { super::peek(address) })
    }
}

/// No part of a stack is known beforehand, as one question to the system covers all of it.
pub struct OwnStack;

impl OwnStack {
    pub fn start(&self, _: usize) {}

    pub(super) fn extend_to(&self, _: u64) {}

    pub(super) fn word(&self, _: u64) -> Option<u64> {
        None
    }
}
