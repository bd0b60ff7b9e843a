//! The clock that probes read, and its rate.

use super::{SharedU64, os};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static USE_COUNTER: AtomicBool = AtomicBool::new(false);
static START_TICKS: SharedU64 = SharedU64::new(0);
static START_NS: SharedU64 = SharedU64::new(0);
static FIRST_RATE: SharedU64 = SharedU64::new(0);
/// The last reading, if there can be no more; or 0.
static STOPPED_AT: SharedU64 = SharedU64::new(0);

#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// Whether the counter is invariant: it ticks at one rate in every power state.
    #[allow(unused_unsafe, reason = "`__cpuid` is safe only in recent releases of Rust")]
    pub fn is_steady() -> bool {
        // SAFETY: every x86-64 processor has `cpuid`.
        unsafe { __cpuid(0x8000_0000).eax >= 0x8000_0007 && __cpuid(0x8000_0007).edx & (1 << 8) != 0 }
    }

    /// Unfenced: a fence would cost more than the error of a few cycles that it removes.
    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has `rdtsc`.
        unsafe { _rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
mod counter {
    pub fn is_steady() -> bool {
        true
    }

    #[inline(always)]
    pub fn read() -> u64 {
        let ticks;
        // SAFETY: this only reads the virtual counter, which the supported systems leave open to user code.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack, preserves_flags)) };
        ticks
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod counter {
    pub use super::os::monotonic_ns as read;

    pub fn is_steady() -> bool {
        false
    }
}

/// Whether [`now`] is [`counter_now`].
#[inline(always)]
pub fn uses_counter() -> bool {
    USE_COUNTER.load(Relaxed)
}

pub use counter::read as counter_now;

/// The time in ticks.
#[inline(always)]
pub fn now() -> u64 {
    if uses_counter() { counter_now() } else { now_without_counter() }
}

#[inline(never)]
fn now_without_counter() -> u64 {
    if STOPPED_AT.get() == 0 { os::monotonic_ns() } else { STOPPED_AT.get() }
}

/// Has time stand still, as the program is about to forbid reading the counter, on which the system's clocks rest too.
#[cfg(unix)]
pub fn stop() {
    FIRST_RATE.set(ns_per_tick().to_bits());
    STOPPED_AT.set(now());
    os::STOPPED_AT_NS.set(os::monotonic_ns());
    USE_COUNTER.store(false, Relaxed);
}

/// Chooses the clock, and takes a first rate from the few microseconds that `rest_of_start_up` needs anyway.
pub fn start(rest_of_start_up: impl FnOnce()) {
    USE_COUNTER.store(counter::is_steady(), Relaxed);
    let (ticks, ns) = paired_reading();
    START_TICKS.set(ticks);
    START_NS.set(ns);
    rest_of_start_up();
    FIRST_RATE.set(rate_since_start().unwrap_or(1.0).to_bits());
}

/// The length of a tick, measured over the run so far.
pub fn ns_per_tick() -> f64 {
    // A suspended machine stops one clock or restarts the other, which makes nonsense of the long measurement.
    let first = first_ns_per_tick();
    rate_since_start().filter(|rate| (first / 2.0..first * 2.0).contains(rate)).unwrap_or(first)
}

/// The length of a tick as measured at start-up: good to a few percent.
fn first_ns_per_tick() -> f64 {
    f64::from_bits(FIRST_RATE.get())
}

/// By [that length](first_ns_per_tick).
pub fn rough_ticks(ns: u64) -> u64 {
    (ns as f64 / first_ns_per_tick()) as u64
}

/// By [that length](first_ns_per_tick).
pub fn rough_ns(ticks: u64) -> u64 {
    (ticks as f64 * first_ns_per_tick()) as u64
}

/// The cost of reading the clock twice, in ticks.
pub fn two_reads() -> u64 {
    const PAIRS: u64 = 8;
    let batch = |_| {
        let start = now();
        (0..2 * PAIRS).map(|_| now()).fold(start, u64::max) - start
    };
    (0..3).map(batch).min().unwrap_or(0) / PAIRS
}

fn rate_since_start() -> Option<f64> {
    let (ticks, ns) = paired_reading();
    let (ticks, ns) = (ticks.saturating_sub(START_TICKS.get()), ns.saturating_sub(START_NS.get()));
    (uses_counter() && ticks > 0 && ns > 0).then(|| ns as f64 / ticks as f64)
}

/// Both clocks at one moment: the tightest of a few tries, since any one may be interrupted.
fn paired_reading() -> (u64, u64) {
    let attempt = |_| {
        let (before, ns, after) = (now(), os::monotonic_ns(), now());
        (after.wrapping_sub(before), before.midpoint(after), ns)
    };
    (0..4).map(attempt).min().map_or((0, 0), |(_, ticks, ns)| (ticks, ns))
}
