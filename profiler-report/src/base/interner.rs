//! Numbering distinct values, and maps. All share one kind of `HashMap`, as each more slows every user's build.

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
        self.search(&value).unwrap_or_else(|free| {
            self.places.insert(free, self.values.len());
            self.values.push(value);
            self.values.len() - 1
        })
    }

    #[inline(never)]
    fn search(&self, value: &T) -> Result<usize, u64> {
        search(&self.places, &|mut hasher| value.hash(&mut hasher), &|place| self.values[place] == *value)
    }

    /// The values, in their places.
    pub fn list(self) -> Vec<T> {
        self.values
    }
}

/// The place of a value, or else the hash that is free for it.
#[inline(never)]
fn search(
    places: &HashMap<u64, usize>,
    hash: &dyn Fn(&mut dyn Hasher),
    is_at: &dyn Fn(usize) -> bool,
) -> Result<usize, u64> {
    let mut hasher = places.hasher().build_hasher();
    hash(&mut hasher);
    let mut key = hasher.finish();
    loop {
        match places.get(&key) {
            Some(&place) if is_at(place) => return Ok(place),
            Some(_) => key = key.wrapping_add(1),
            None => return Err(key),
        }
    }
}

/// A value for each key, in the order in which the keys came.
pub struct Map<K, V> {
    keys: Interner<K>,
    values: Vec<V>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Map { keys: Interner::default(), values: Vec::new() }
    }
}

impl<K: Hash + Eq, V> Map<K, V> {
    /// The value of `key`.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.values.get(self.keys.search(key).ok()?)
    }

    /// The same, which is made if there is none.
    pub fn get_or(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let place = self.keys.index(key);
        if place == self.values.len() {
            self.values.push(make());
        }
        &mut self.values[place]
    }

    /// The same, which starts as the default.
    pub fn at(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or(key, V::default)
    }

    /// Whether `key` was new.
    pub fn insert(&mut self, key: K, value: V) -> bool {
        let place = self.keys.index(key);
        let is_new = place == self.values.len();
        match is_new {
            true => self.values.push(value),
            false => self.values[place] = value,
        }
        is_new
    }

    /// The values.
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// The same, to change.
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }
}

impl<K: Hash + Eq, V> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Map::default();
        for (key, value) in pairs {
            map.insert(key, value);
        }
        map
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_with_one_hash_have_their_own_places() {
        #[derive(PartialEq, Eq)]
        struct Alike(u8);
        impl Hash for Alike {
            fn hash<H: Hasher>(&self, _: &mut H) {}
        }
        let mut map = Map::<Alike, u8>::default();
        [0, 1, 0, 2, 1, 0].into_iter().for_each(|key| *map.at(Alike(key)) += 1);
        assert_eq!([0, 1, 2, 3].map(|key| map.get(&Alike(key))), [Some(&3), Some(&2), Some(&1), None]);
    }
}
