//! A list that only grows. Any thread may add to it or read it.

use super::{Arena, Link};

/// All zeroes is an empty one.
pub struct List<T: 'static>(Link<Item<T>>);

struct Item<T: 'static> {
    value: T,
    older: Link<Item<T>>,
}

impl<T: Sync> Default for List<T> {
    fn default() -> Self {
        List::new()
    }
}

impl<T: Sync> List<T> {
    pub const fn new() -> Self {
        List(Link::none())
    }

    /// Moves `value` into it, unless memory has run out.
    pub fn add(&self, value: T, arena: &Arena) -> Option<&'static T> {
        let item = arena.keep(Item { value, older: Link::none() })?;
        self.0.push(item, &item.older);
        Some(&item.value)
    }

    /// Newest first.
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.0.get(), |item| item.older.get()).map(|item| &item.value)
    }
}
