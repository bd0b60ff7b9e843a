//! Listing, sorting and grouping. Each use of the standard sort or of a `BTreeMap` would add about a second to every user's build.

use std::cmp::{Ordering, Reverse};

/// As `collect`, whose special cases are compiled anew for each kind of iterator, and came to a fifth of this crate's code.
#[inline(never)]
pub(crate) fn vec_of<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        list.push(item);
    }
    list
}

/// A stable sort that is compiled only once.
pub(crate) trait OrderBy<T> {
    /// Sorts by `key`, which is worked out once for each item.
    fn order_by<K: Ord>(&mut self, key: impl FnMut(&T) -> K);
}

impl<T> OrderBy<T> for [T] {
    #[inline(never)]
    fn order_by<K: Ord>(&mut self, key: impl FnMut(&T) -> K) {
        let sources = order_of(&vec_of(self.iter().map(key)));
        rearrange(self, sources);
    }
}

/// The indices of `keys`, from that of the least.
#[inline(never)]
fn order_of<K: Ord>(keys: &[K]) -> Vec<usize> {
    sorted(keys.len(), &|left, right| keys[left].cmp(&keys[right]))
}

#[inline(never)]
fn sorted(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = vec_of(0..length);
    indices.sort_by(|&left, &right| compare(left, right));
    indices
}

/// Gives each place the item from its source.
#[inline(never)]
fn rearrange<T>(items: &mut [T], mut sources: Vec<usize>) {
    for start in 0..items.len() {
        let mut place = start;
        while sources[place] != start && sources[place] != place {
            let source = std::mem::replace(&mut sources[place], place);
            items.swap(place, source);
            place = source;
        }
        sources[place] = place;
    }
}

/// `items` in the order of their keys, with those of one key added up.
#[inline(never)]
pub(crate) fn joined<T, K: Ord>(mut items: Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, T)) -> Vec<T> {
    items.order_by(&key);
    let mut sums: Vec<T> = Vec::new();
    for item in items {
        match sums.last_mut().filter(|sum| key(sum) == key(&item)) {
            Some(sum) => add(sum, item),
            None => sums.push(item),
        }
    }
    sums
}

/// Each of `indices` once.
pub(crate) fn distinct(mut indices: Vec<usize>) -> Vec<usize> {
    indices.order_by(|&index| index);
    indices.dedup();
    indices
}

/// The sum of the amounts of each key, in the order of the keys.
pub(crate) fn sums<K: Ord + Copy>(amounts: Vec<(K, u64)>) -> Vec<(K, u64)> {
    joined(amounts, |own| own.0, |sum, own| sum.1 = sum.1.saturating_add(own.1))
}

/// The same, the greatest first.
pub fn ranked<K: Ord + Copy>(amounts: Vec<(K, u64)>) -> Vec<(K, u64)> {
    let mut sums = sums(amounts);
    sums.order_by(|sum| Reverse(sum.1));
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does() {
        for length in 0..200u64 {
            let mut own =
                Vec::from_iter((0..length).map(|number| (number.wrapping_mul(2_654_435_761 + length) % 17, number)));
            let mut expected = own.clone();
            own.order_by(|item| item.0);
            expected.sort_by_key(|item| item.0);
            assert_eq!(own, expected);
        }
        assert_eq!(ranked(vec![('a', 2), ('b', 3), ('a', 2)]), [('a', 4), ('b', 3)]);
    }
}
