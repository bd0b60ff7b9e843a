//! A list that only grows. Any thread may add to it or read it.

use super::{Arena, AtomicRef};

/// All zeroes is an empty one.
pub struct List<T: 'static>(AtomicRef<Item<T>>);

struct Item<T: 'static> {
    value: T,
    older: AtomicRef<Item<T>>,
}

impl<T: Sync> Default for List<T> {
    fn default() -> Self {
        List::new()
    }
}

impl<T: Sync> List<T> {
    pub const fn new() -> Self {
        List(AtomicRef::none())
    }

    /// Moves `value` into it, unless memory has run out.
    pub fn add(&self, value: T, arena: &Arena) -> Option<&'static T> {
        let item = arena.keep(Item { value, older: AtomicRef::none() })?;
        self.0.push(item, &item.older);
        Some(&item.value)
    }

    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.0.get(), |item| item.older.get()).map(|item| &item.value)
    }
}
