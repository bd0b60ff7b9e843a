//! The tags that one thread holds.

use crate::live::base::{AtomicRef, SharedU64};
use std::ptr;

pub type TagName = &'static str;

/// Oldest first. They may be let go in any order, as when a variable is given a new guard.
#[derive(Default)]
pub struct Tags {
    count: SharedU64,
    names: [AtomicRef<TagName>; 16],
}

impl Tags {
    fn held(&self) -> &[AtomicRef<TagName>] {
        self.names.get(..self.count.get() as usize).unwrap_or_default()
    }

    /// Says whether there was room.
    pub fn push(&self, name: &'static TagName) -> bool {
        let free = self.names.get(self.held().len());
        free.inspect(|free| free.set(Some(name))).inspect(|_| self.count.add(1)).is_some()
    }

    pub fn remove(&self, name: &'static TagName) {
        let is_it = |link: &AtomicRef<TagName>| link.get().is_some_and(|held| ptr::eq(held, name));
        if let Some(position) = self.held().iter().rposition(is_it) {
            self.held()[position..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
            self.count.set(self.count.get() - 1);
        }
    }

    pub fn clear(&self) {
        self.count.set(0);
    }

    pub fn newest(&self) -> Option<&'static TagName> {
        self.held().last()?.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_that_is_replaced_again_and_again_leaves_nothing_behind() {
        static NAMES: [TagName; 3] = ["outer", "a", "b"];
        let tags = Tags::default();
        assert!(tags.push(&NAMES[0]) && tags.push(&NAMES[1]));
        for round in 0..100 {
            assert!(tags.push(&NAMES[2 - round % 2]));
            tags.remove(&NAMES[1 + round % 2]);
            assert_eq!(tags.newest(), Some(&NAMES[2 - round % 2]));
        }
        tags.remove(&NAMES[1]);
        assert_eq!(tags.newest(), Some(&"outer"));
    }
}
