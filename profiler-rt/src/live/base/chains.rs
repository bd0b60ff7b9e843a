//! A table that one thread adds to, while others may read it.

use super::{Arena, Link, Word};

const BUCKETS: usize = 512;

/// All zeroes is an empty one.
pub struct Chains<K: 'static, V: 'static> {
    buckets: Link<[Link<Entry<K, V>>; BUCKETS]>,
    newest: Link<Entry<K, V>>,
    length: Word,
}

struct Entry<K: 'static, V: 'static> {
    key: K,
    next_in_bucket: Option<&'static Entry<K, V>>,
    value: V,
    older: Option<&'static Entry<K, V>>,
}

impl<K: Sync, V: Sync> Default for Chains<K, V> {
    fn default() -> Self {
        Chains { buckets: Link::none(), newest: Link::none(), length: Word::default() }
    }
}

impl<K: Copy + PartialEq + Sync, V: Default + Sync> Chains<K, V> {
    /// The value of the first of `keys` that is there, or that there is room for. Each has room for `step` more entries
    /// than the one before, so they should go from exact to coarse.
    pub fn find_or_add(&self, keys: &[K], step: u64, hash: fn(&K) -> usize, arena: &Arena) -> Option<&'static V> {
        let new_buckets = || arena.keep_slice(BUCKETS, |_| Link::none())?.first_chunk();
        let buckets = self.buckets.get().or_else(|| Some(self.buckets.get_or_set(new_buckets()?)))?;
        let entry = keys.iter().zip(1..).find_map(|(&key, steps)| {
            let bucket = &buckets[hash(&key) % BUCKETS];
            std::iter::successors(bucket.get(), |entry| entry.next_in_bucket).find(|entry| entry.key == key).or_else(
                || {
                    (self.length.get() < steps * step).then_some(())?;
                    let entry = arena.keep(Entry {
                        key,
                        next_in_bucket: bucket.get(),
                        value: V::default(),
                        older: self.newest.get(),
                    })?;
                    self.length.add(1);
                    [bucket, &self.newest].into_iter().for_each(|link| link.set(Some(entry)));
                    Some(entry)
                },
            )
        });
        entry.map(|entry| &entry.value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &'static V)> + use<K, V> {
        std::iter::successors(self.newest.get(), |entry| entry.older).map(|entry| (entry.key, &entry.value))
    }
}
