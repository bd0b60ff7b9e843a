//! A table that one thread adds to, while others may read it.

use super::{Arena, AtomicRef, List, SharedU64};

const BUCKETS: usize = 512;

/// All zeroes is an empty one.
pub struct Chains<K: 'static, V: 'static> {
    buckets: AtomicRef<[AtomicRef<Entry<K, V>>; BUCKETS]>,
    entries: List<Entry<K, V>>,
    length: SharedU64,
}

struct Entry<K: 'static, V: 'static> {
    key: K,
    next_in_bucket: Option<&'static Entry<K, V>>,
    value: V,
}

impl<K: Sync, V: Sync> Default for Chains<K, V> {
    fn default() -> Self {
        Chains { buckets: AtomicRef::none(), entries: List::new(), length: SharedU64::default() }
    }
}

impl<K: Copy + PartialEq + Sync, V: Default + Sync> Chains<K, V> {
    /// The value of the first of `keys` that is there, or that there is room for. Each has `room` for that many more entries
    /// than the one before, so they should go from exact to coarse.
    pub fn find_or_add(&self, keys: &[K], room: u64, hash: fn(&K) -> usize, arena: &Arena) -> Option<&'static V> {
        let buckets = self.buckets.get_or_make(|| arena.keep_slice(BUCKETS, |_| AtomicRef::none())?.first_chunk())?;
        keys.iter().zip(1..).find_map(|(&key, rank)| {
            let bucket = &buckets[hash(&key) % BUCKETS];
            let known =
                std::iter::successors(bucket.get(), |entry| entry.next_in_bucket).find(|entry| entry.key == key);
            if known.is_some() || self.length.get() >= rank * room {
                return Some(&known?.value);
            }
            let entry = self.entries.add(Entry { key, next_in_bucket: bucket.get(), value: V::default() }, arena)?;
            self.length.add(1);
            bucket.set(Some(entry));
            Some(&entry.value)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &'static V)> + use<K, V> {
        self.entries.iter().map(|entry| (entry.key, &entry.value))
    }
}
