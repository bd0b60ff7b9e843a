//! A large array that takes address space only as it is used.

use super::{AtomicRef, memory};

const ITEMS_IN_A_PAGE: usize = 256;

/// It has 65,536 items.
pub struct Pages<T: 'static>([AtomicRef<[T; ITEMS_IN_A_PAGE]>; 256]);

impl<T: Sync> Pages<T> {
    pub const LENGTH: usize = 256 * ITEMS_IN_A_PAGE;

    /// # Safety
    /// All zeroes must be a valid `T`.
    pub const unsafe fn zeroed() -> Self {
        Pages([const { AtomicRef::none() }; _])
    }

    /// The item, unless none near it has been [made](Self::make).
    pub fn get(&self, index: usize) -> Option<&'static T> {
        Some(&self.0.get(index / ITEMS_IN_A_PAGE)?.get()?[index % ITEMS_IN_A_PAGE])
    }

    /// The item, unless memory has run out.
    pub fn make(&self, index: usize) -> Option<&'static T> {
        let page = self.0.get(index / ITEMS_IN_A_PAGE)?;
        // SAFETY: the mapping is large enough, aligned, zeroed and lasting.
        let map = || Some(unsafe { memory::lasting(size_of::<[T; ITEMS_IN_A_PAGE]>())?.cast().as_ref() });
        Some(&page.get_or_make(map)?[index % ITEMS_IN_A_PAGE])
    }
}
