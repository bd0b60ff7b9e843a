//! One thread's waits, added up by place.

use crate::live::base::{Counter, Link, Settle};
use crate::live::thread::Thread;
use crate::live::thread::waits::{Place, Sum};

/// After this many places, new ones have no holder. After as many more they have no stack, and then no node.
const STEP: u64 = 4_096;

/// The recorder must be claimed.
pub fn add(thread: &Thread, place: Place, ticks: u64, late_ticks: u64) {
    let plain = Place { lock: 0, holder: 0, holders_wait: None, ..place };
    let places = [place, plain, Place { stack: 0, ..plain }, Place { stack: 0, node: 0, ..plain }];
    if let Some(sum) = places.into_iter().zip(1..).find_map(|(place, steps)| find_or_add(thread, place, steps * STEP)) {
        sum.count.total.add(1);
        sum.ticks.total.add(ticks);
        sum.late_ticks.total.add(late_ticks);
    }
}

fn find_or_add(thread: &Thread, place: Place, limit: u64) -> Option<&'static Sum> {
    let (waits, arena) = (&thread.waits, thread.recorder.arena());
    let buckets =
        waits.buckets.get().or_else(|| Some(waits.buckets.get_or_set(arena.keep([const { Link::none() }; _])?)))?;
    let bucket =
        &buckets[(place.node as usize + 7 * usize::from(place.stack) + 61 * usize::from(place.holder)) % buckets.len()];
    std::iter::successors(bucket.get(), |sum| sum.next_in_bucket).find(|sum| sum.place == place).or_else(|| {
        (waits.sum_count.get() < limit).then_some(())?;
        let [count, ticks, late_ticks] = <[Counter; 3]>::default();
        let sum = arena.keep(Sum {
            place,
            count,
            ticks,
            late_ticks,
            next_in_bucket: bucket.get(),
            next: waits.sums.get(),
        })?;
        waits.sum_count.add(1);
        [bucket, &waits.sums].into_iter().for_each(|link| link.set(Some(sum)));
        Some(sum)
    })
}

/// Each place, with its undelivered count, ticks and late ticks.
pub fn pending(thread: &Thread, settle: Settle) -> impl Iterator<Item = (Place, [u64; 3])> {
    let sums = std::iter::successors(thread.waits.sums.get(), |sum| sum.next);
    let figures = move |sum: &Sum| [&sum.count, &sum.ticks, &sum.late_ticks].map(|counter| counter.pending(settle));
    sums.map(move |sum| (sum.place, figures(sum))).filter(|sum| sum.1 != [0; 3])
}
