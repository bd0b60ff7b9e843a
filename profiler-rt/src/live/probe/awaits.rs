//! Which `.await` a future is suspended at, and who has the async lock that it waits for.
//!
//! Each `.await` of a whole crate first sets a mark. A lock is known only by the type that it guards, and is taken to be held
//! from one acquisition to the next. Threads race on that record, which at worst blames the wrong function.

use crate::live::base::{SharedArray, SharedU64, clock};
use crate::live::record::{AwaitPlace, Recorder, Site};
use crate::live::thread;

/// The last `.await` that a future has come to.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    line: u32,
    /// An index into [`LOCKS`], or 0.
    lock: u8,
}

/// The future that is being polled.
#[derive(Clone, Copy)]
pub struct Polling {
    site: u64,
    mark: Mark,
    /// When it got the lock, if it has.
    since: u64,
}

/// The holder's site and when it got the lock, and the same with the end for the longest recent hold.
struct Lock {
    latest: [SharedU64; 2],
    longest: [SharedU64; 3],
}

static LOCKS: [Lock; 256] =
    [const { Lock { latest: [const { SharedU64::new(0) }; 2], longest: [const { SharedU64::new(0) }; 3] } }; _];
/// The addresses of names of types, each above the index of its lock.
static KNOWN_TYPES: [SharedU64; 256] = [const { SharedU64::new(0) }; _];

fn replace(change: impl FnOnce(Polling) -> Polling) -> Polling {
    let words = &thread::recorder().executor.polling;
    let [site, line, lock, since] = words.get_all();
    let old = Polling { site, mark: Mark { line: line as u32, lock: lock as u8 }, since };
    let Polling { site, mark, since } = change(old);
    words.set_all([site, mark.line.into(), mark.lock.into(), since]);
    old
}

/// What instrumented code calls on a future before it awaits that.
pub trait Awaited: Sized {
    /// Marks that line.
    #[inline(always)]
    fn __profiler_at(self, line: u32) -> Self {
        mark(line, "");
        self
    }

    /// The same, where it may give a lock's guard.
    #[inline(always)]
    fn __profiler_locks_at(self, line: u32) -> Self
    where
        Self: IntoFuture,
    {
        mark(line, std::any::type_name::<Self::Output>());
        self
    }
}

impl<T> Awaited for T {}

/// All guards of one lock have the same index.
fn lock_of(output: &str) -> u8 {
    let guarded = output.split_once("Guard<").map(|(_, guarded)| guarded.trim_start_matches("'_, "));
    let Some(guarded) = guarded.or(output.contains("Permit").then_some("")) else { return 0 };
    (guarded.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 255 + 1) as u8
}

/// Marks a line, whose `.await` gives the type `output`. The one before has come to its end.
#[inline(never)]
pub fn mark(line: u32, output: &'static str) {
    let (address, mut lock) = (output.as_ptr().addr() as u64, 0);
    if !output.is_empty() {
        let known = &KNOWN_TYPES[address as usize % KNOWN_TYPES.len()];
        let word = Some(known.get()).filter(|word| word >> 8 == address).unwrap_or_else(|| {
            known.set(address << 8 | u64::from(lock_of(output)));
            known.get()
        });
        lock = word as u8;
    }
    let since = if lock == 0 { 0 } else { clock::now() };
    replace(|polling| Polling { mark: Mark { line, lock }, since, ..polling }).note_acquisition();
}

impl Polling {
    /// Returns that of the future around this one.
    pub fn begin(site: &Site, mark: Mark, now: u64) -> Polling {
        replace(|_| Polling { site: site.key(), mark, since: now })
    }

    /// To be called on what [`begin`](Self::begin) gave. Returns where the poll has stopped.
    pub fn end(self, is_pending: bool) -> Mark {
        let inner = replace(|_| self);
        if !is_pending {
            inner.note_acquisition();
        }
        inner.mark
    }

    fn note_acquisition(self) {
        if self.mark.lock != 0 {
            LOCKS[usize::from(self.mark.lock)].acquire(self.site, self.since);
        }
    }
}

impl Lock {
    fn acquire(&self, site: u64, now: u64) {
        let ([holder, since], [_, from, to]) = (self.latest.get_all(), self.longest.get_all());
        let longest = to.saturating_sub(from);
        if now.saturating_sub(since) >= longest / 4 || now.saturating_sub(to) > longest / 4 {
            self.longest.set_all([holder, since, now]);
        }
        self.latest.set_all([site, now]);
    }

    /// Who has had it for most of the time from `start` to `now`.
    fn holder(&self, start: u64, now: u64) -> u64 {
        let ([latest, since], [longest, from, to]) = (self.latest.get_all(), self.longest.get_all());
        if to.saturating_sub(from.max(start)) > now.saturating_sub(since.max(start)) { longest } else { latest }
    }
}

impl Mark {
    /// Adds a suspension here. That in another future with a probe is left to that one.
    pub fn note(self, recorder: &'static Recorder, site: &Site, is_innermost: bool, [start, now]: [u64; 2]) {
        if self.line != 0 && (is_innermost || self.lock != 0) {
            let holder = (self.lock != 0).then(|| LOCKS[usize::from(self.lock)].holder(start, now));
            recorder.note_await(AwaitPlace { site: site.key(), line: self.line, holder }, now.saturating_sub(start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_guards_of_a_lock_are_one_and_the_long_hold_is_blamed() {
        let [read, write, other, none] =
            ["a::RwLockReadGuard<'_, u64>", "a::OwnedRwLockWriteGuard<u64>", "a::MutexGuard<'_, u8>", "u64"]
                .map(lock_of);
        assert!(read == write && read != other && read != 0 && none == 0);
        let lock = Lock { latest: Default::default(), longest: Default::default() };
        [(1, 100), (2, 5_000), (3, 5_010)].into_iter().for_each(|(site, now)| lock.acquire(site, now));
        assert_eq!([lock.holder(200, 5_020), lock.holder(5_012, 5_020)], [1, 3]);
    }
}
