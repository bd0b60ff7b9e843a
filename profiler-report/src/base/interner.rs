//! Numbering distinct values. All kinds of value share one kind of map, as each more slows every user's build.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};

/// A list in which each value is once.
pub struct Interner<T> {
    values: Vec<T>,
    /// By their hashes. Where one is taken, a value has the next.
    places: HashMap<u64, usize>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner { values: Vec::new(), places: HashMap::new() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    /// The place of `value`, which is added if it is new.
    #[inline(never)]
    pub fn index(&mut self, value: T) -> usize {
        let place =
            find_or_add(&mut self.places, &|mut hasher| value.hash(&mut hasher), &|place| self.values[place] == value);
        if place == self.values.len() {
            self.values.push(value);
        }
        place
    }

    /// The values, in their places.
    pub fn list(self) -> Vec<T> {
        self.values
    }
}

#[inline(never)]
fn find_or_add(
    places: &mut HashMap<u64, usize>,
    hash: &dyn Fn(&mut dyn Hasher),
    is_at: &dyn Fn(usize) -> bool,
) -> usize {
    let (mut hasher, next) = (places.hasher().build_hasher(), places.len());
    hash(&mut hasher);
    let mut key = hasher.finish();
    loop {
        let place = *places.entry(key).or_insert(next);
        if place == next || is_at(place) {
            return place;
        }
        key = key.wrapping_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_with_one_hash_have_their_own_places() {
        let mut places = HashMap::new();
        assert_eq!(
            [0, 1, 0, 2, 1].map(|own| find_or_add(&mut places, &|_| {}, &|place| place == own)),
            [0, 1, 0, 2, 1]
        );
    }
}
