//! Who kept a thread waiting. Whoever wakes the waiters of a lock has held it.
//!
//! Waiters are woken in a chain, each by the one before, so the last to let go is seldom the one to blame. Each lock
//! therefore remembers its longest recent hold too. Threads race on those words, which at worst blames the wrong one.

use super::blocking::Call;
use super::hangs;
use crate::live::base::{SharedArray, SharedU64, clock, os};
use crate::live::record::{Recorder, Subject};
use crate::live::stacks::{self, Registers, StackId, modules};
use crate::live::thread;
use libc::c_int;
use profiler_report::Cause;
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// How std waits.
const STD_WAIT: c_int = libc::FUTEX_WAIT_BITSET | libc::FUTEX_PRIVATE_FLAG;
/// parking_lot has each thread sleep by this operation, on a thread-local word that holds 1.
const PRIVATE_WAIT: c_int = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
/// It keeps the address of the lock this far below that word. If it moves that, locks only lose their names.
const PARKED_KEY_OFFSET: usize = 32;

/// A key may have any of this many slots in a row. If others wait in all of them, its holder stays unknown.
const CHOICES: usize = 8;
/// Those of a slot's state that count its waiters.
const WAITER_BITS: u32 = 20;

static SLOTS: [Slot; 4096 + CHOICES] = [const { Slot::new() }; _];

/// Where a thread let go, and what it was blocked on meanwhile.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Holder(u64);

impl Holder {
    pub const UNKNOWN: Holder = Holder(0);

    pub fn stack(self) -> StackId {
        (self.0 >> 32) as StackId
    }

    pub fn wait(self) -> Option<(StackId, Cause)> {
        Subject(self.0 as u32).as_wait()
    }
}

/// What is known of one key. Another can take the slot while nobody waits.
#[repr(align(64))]
struct Slot {
    /// The key's [`tag`] plus its waiters, or 0 if there has never been a key.
    state: AtomicU64,
    /// The last wake, or the arrival of the first waiter.
    since: SharedU64,
    latest: SharedU64,
    /// The longest recent hold: its holder, start and end.
    longest: [SharedU64; 3],
    /// A word that a thread is parked on, whose first choice this is, and the key that it waits for.
    parked: [SharedU64; 2],
}

/// The readers and the writers of a lock wait on neighbouring words.
fn tag(key: u64) -> u64 {
    (key / 8) << WAITER_BITS
}

fn waiters(state: u64) -> u64 {
    state % (1 << WAITER_BITS)
}

impl Slot {
    const fn new() -> Slot {
        let (longest, parked) = ([const { SharedU64::new(0) }; 3], [const { SharedU64::new(0) }; 2]);
        Slot { state: AtomicU64::new(0), since: SharedU64::new(0), latest: SharedU64::new(0), longest, parked }
    }

    fn choices(key: u64) -> &'static [Slot] {
        &SLOTS[((key / 8).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % (SLOTS.len() - CHOICES)..][..CHOICES]
    }

    /// The one in which threads wait for `key`.
    #[inline]
    fn awaited(choices: &[Slot], key: u64) -> Option<&Slot> {
        let used = choices.iter().map(|slot| (slot, slot.state.load(Relaxed))).take_while(|own| own.1 != 0);
        used.filter(|own| waiters(own.1) > 0).find(|own| own.1 - waiters(own.1) == tag(key)).map(|own| own.0)
    }

    /// Adds a waiter for `key`, who must [`leave`](Slot::leave).
    #[inline]
    fn arrive(choices: &[Slot], key: u64, now: impl FnOnce() -> u64) -> Option<&Slot> {
        let join = |state: u64| match waiters(state) {
            0 => Some(tag(key) + 1),
            others => (state - others == tag(key)).then(|| state + 1),
        };
        let mut slots = Slot::awaited(choices, key).into_iter().chain(choices);
        let (slot, earlier) =
            slots.find_map(|slot| Some((slot, slot.state.fetch_update(Relaxed, Relaxed, join).ok()?)))?;
        if waiters(earlier) == 0 {
            slot.since.set(now());
            [&slot.longest[1], &slot.longest[2]].into_iter().for_each(|word| word.set(0));
            if earlier != tag(key) {
                slot.latest.set(0);
            }
        }
        Some(slot)
    }

    fn leave(&self) {
        self.state.fetch_sub(1, Relaxed);
    }

    fn note_hold(&self, holder: Holder, start: u64, now: u64) {
        let [_, from, to] = self.longest.get_all();
        let longest = to.saturating_sub(from);
        if now.saturating_sub(start) >= longest / 4 || now.saturating_sub(to) > longest {
            self.longest.set_all([holder.0, start, now]);
        }
        self.latest.set(holder.0);
        self.since.set(now);
    }

    /// Who is to blame for a wait that has just been ended by a wake.
    fn holder(&self, start: u64) -> Holder {
        let ([holder, from, to], woken) = (self.longest.get_all(), self.since.get());
        let overlap = to.saturating_sub(from.max(start));
        Holder(if overlap > 0 && overlap >= woken.saturating_sub(to) / 4 { holder } else { self.latest.get() })
    }
}

/// `arguments` are those of the system call.
#[inline(always)]
pub fn wait(recorder: &Recorder, arguments: [usize; 6]) -> isize {
    let [word, operation, value, timeout, _, mask] = arguments;
    // SAFETY: these are the caller's own arguments, or wait for the same for less long.
    let real =
        |[a, b, c, d, e, f]: [usize; 6]| unsafe { os::next_syscall()(libc::SYS_futex as usize, a, b, c, d, e, f) };
    let is_parked = is_parking(word, operation, value);
    // With a timeout, a signal's handler has the call fail that would have gone on. These two callers try again.
    let is_endless = timeout == 0 && (is_parked || operation as c_int == STD_WAIT && mask as u32 == u32::MAX);
    let has_timed_out = Cell::new(false);
    let wait_for = |ns| {
        let (timeout, errno) = (hangs::timespec(ns), os::errno());
        let result = real([word, PRIVATE_WAIT as usize, value, (&raw const timeout) as usize, 0, 0]);
        if result >= 0 || os::errno() != libc::ETIMEDOUT {
            return Some(result);
        }
        has_timed_out.set(true);
        os::set_errno(errno);
        None
    };
    let key = if is_parked { parked_key(word) } else { word as u64 };
    let slot = Slot::arrive(Slot::choices(key), key, clock::now);
    let (result, ended) = super::timed(
        recorder,
        Call::Futex,
        key,
        #[inline(always)]
        |now| match is_endless {
            _ if hangs::has_handed_on(now) => real(arguments),
            true => hangs::in_stretches(now, wait_for).unwrap_or_else(|| real(arguments)),
            false => real(hangs::before(Call::Futex, 0, now, arguments)),
        },
    );
    // A wake that comes between two stretches shows only as a word that has changed.
    let has_changed = || result != 0 && os::errno() == libc::EAGAIN;
    let ended = ended.filter(|_| has_timed_out.get() || !has_changed());
    let woken = ended.zip(slot).filter(|(ended, slot)| result == 0 || has_changed() && slot.since.get() > ended.start);
    let woken = woken.map(|(ended, slot)| (slot.holder(ended.start), slot.since.get()));
    slot.inspect(|slot| slot.leave());
    let (holder, due) = woken.unwrap_or((Holder::UNKNOWN, 0));
    ended.inspect(|ended| super::note(ended, holder, due));
    result
}

#[inline(always)]
fn is_parking(word: usize, operation: usize, value: usize) -> bool {
    operation as c_int == PRIVATE_WAIT && value as u32 == 1 && modules::is_thread_local(word as u64)
}

fn parked_key(word: usize) -> u64 {
    let below = word.wrapping_sub(PARKED_KEY_OFFSET) & !7;
    // SAFETY: it is aligned, and on the page of the word that the caller has just read.
    let read = || unsafe { stacks::peek(below as u64) };
    let key = if below / 4096 == word / 4096 && word >= 4096 { read() } else { word as u64 };
    Slot::choices(word as u64)[0].parked.set_all([word as u64, key]);
    key
}

#[inline(always)]
pub fn wake(word: usize, real: impl FnOnce() -> isize) -> isize {
    let [parked, key] = Slot::choices(word as u64)[0].parked.get_all();
    let key = if parked == word as u64 { key } else { word as u64 };
    // Before the call, as the waiter may run at once, and in this thread's place.
    if let Some(slot) = Slot::awaited(Slot::choices(key), key) {
        let now = clock::now();
        // A stack would cost more than a brief hold does, so one in sixteen of those stands for the others.
        if now.saturating_sub(slot.since.get()) >= super::SHORTEST_WAIT_TICKS.get()
            || (now >> 6).is_multiple_of(16)
            || slot.latest.get() == 0
        {
            let_go(slot, key, &stacks::here());
        } else {
            slot.since.set(now);
        }
    }
    let woken = real();
    if woken > 0 {
        hangs::note_wake();
    }
    woken
}

#[inline(never)]
extern "C" fn let_go(slot: &Slot, key: u64, registers: &Registers) {
    let Some(thread) = thread::own() else { return };
    let (now, [wait, waited_on, from, to]) = (clock::now(), thread.waits.last.get_all());
    // If it queued for the same lock, it has held that only since it got a core.
    let start = if waited_on / 8 == key / 8 { slot.since.get().max(to) } else { slot.since.get() };
    let was_blocked = to.saturating_sub(from.max(start)) > now.saturating_sub(start) / 2;
    let stack = os::keeping_errno(|| stacks::capture(*registers, &thread.recorder.stack));
    slot.note_hold(Holder(u64::from(stack) << 32 | if was_blocked { wait } else { 0 }), start, now);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_futex_that_threads_share_is_not_parking_lots() {
        thread_local!(static OWN: u32 = const { 1 });
        static SHARED: u32 = 1;
        modules::note_those_at_start();
        let is_parking = |word: &u32| is_parking(std::ptr::from_ref(word) as usize, PRIVATE_WAIT as usize, 1);
        assert_eq!([OWN.with(is_parking), is_parking(&SHARED), is_parking(&Box::new(1))], [true, false, false]);
    }

    #[test]
    fn a_chain_of_waiters_blames_the_long_hold_and_a_latecomer_the_last() {
        let choices = [Slot::new()];
        let slot = Slot::arrive(&choices, 8, || 100).unwrap();
        slot.note_hold(Holder(1), 100, 5_000);
        slot.note_hold(Holder(2), 5_010, 5_020);
        assert_eq!([200, 5_005].map(|start| slot.holder(start).0), [1, 2]);
        slot.note_hold(Holder(3), 5_020, 9_000);
        assert_eq!(slot.holder(200).0, 3);
    }

    #[test]
    fn keys_with_the_same_hash_never_share_a_holder() {
        let choices = [Slot::new(), Slot::new()];
        let arrive = |key| Slot::arrive(&choices, key, || 100);
        let [first, second] = [8, 16].map(|key| arrive(key).unwrap());
        assert!(arrive(24).is_none() && Slot::awaited(&choices, 24).is_none());
        for key in [8, 16] {
            Slot::awaited(&choices, key).unwrap().note_hold(Holder(key), 100, 5_000);
        }
        assert_eq!([first, second].map(|slot| slot.holder(200).0), [8, 16]);

        first.leave();
        assert!(Slot::awaited(&choices, 8).is_none());
        assert_eq!([20, 24].map(|key| arrive(key).unwrap().holder(200).0), [16, 0]);
    }
}
