//! Measuring what probes cost, by running them on a recorder of their own.

use crate::live::base::{AtomicRef, clock, os};
use crate::live::record::{Mode, Recorder, Rules, Site};
use crate::live::thread;

const BATCHES: usize = 15;
const CALLS: u64 = 200;

static TIMED: Site = Site::unlisted(Mode::Timed, 1);
static DEMOTED: Site = Site::unlisted(Mode::Adaptive, 2);
static GLIMPSED: Site = Site::unlisted(Mode::Adaptive, 3);

/// What probes cost, in ticks.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    /// The part of a timed probe that falls between its two clock reads, and so in the callee's time.
    pub inside: f64,
    /// The rest of it, which falls in the caller's.
    pub outside: f64,
    /// The probe of a directly recursive call.
    pub recursive: f64,
    /// The probe of a call that is only counted, as its function has been demoted.
    pub counted: f64,
    /// What the probes at the ends of one stretch of a glimpse add to it.
    pub stretch: f64,
}

/// The costs on this machine and in this build. They are measured once, in under a millisecond.
pub fn costs() -> Costs {
    static MEASURED: AtomicRef<Costs> = AtomicRef::none();
    let measured = MEASURED.get_or_make(|| {
        let recorder = Recorder::new(Rules {
            // Every call is demoted, and starts a burst that goes on.
            short_ticks: u32::MAX.into(),
            debt_ticks: 0,
            burst_calls: 4 * BATCHES as u64 * CALLS / 3,
            least_glimpse_ticks: 0,
            counts_paths: false,
            insists_on: |_| false,
            ..thread::rules()
        })?;
        let _signals = os::BlockedSignals::all();
        let costs = thread::recording_to(recorder, || measure(recorder));
        recorder.arena.keep(costs)
    });
    measured.copied().unwrap_or_default()
}

fn measure(recorder: &'static Recorder) -> Costs {
    let timed_call = || drop(super::timed(&TIMED));
    let inside = median(|| recorder.nodes().next().map_or(0, |node| node.stopwatch.ticks(0)), timed_call);
    let timed = median(clock::now, timed_call);
    let counted = median(clock::now, || _ = std::hint::black_box(super::is_counted(&DEMOTED)));
    let _outermost = super::timed(&TIMED);
    let recursive = median(clock::now, timed_call);
    let glimpsed_call = || drop(super::adaptive(&GLIMPSED));
    let glimpsed = || recorder.nodes().find_map(|node| node.glimpses.get());
    (0..BATCHES as u64 * CALLS / 3 + 2).for_each(|_| glimpsed_call());
    let stretch = median(|| glimpsed().map_or(0, |sums| sums.ticks.total.get()), glimpsed_call);
    Costs { inside: inside.min(timed), outside: (timed - inside).max(0.0), recursive, counted, stretch }
}

/// How far `meter` moves for each `call`.
fn median(meter: impl Fn() -> u64, call: impl Fn()) -> f64 {
    middle(&[(); BATCHES].map(|()| batch(&meter, &call))) as f64 / CALLS as f64
}

/// Without a sort, which would take longer to compile than all of this file.
fn middle(values: &[u64]) -> u64 {
    let is_in_lower_half = |value: &u64| values.iter().filter(|&other| other < value).count() <= values.len() / 2;
    values.iter().copied().filter(is_in_lower_half).max().unwrap_or(0)
}

#[inline(never)]
fn batch(meter: &impl Fn() -> u64, call: &impl Fn()) -> u64 {
    let (start, mut left) = (meter(), CALLS);
    // A range would cost as much as the probe in a debug build.
    while left > 0 {
        call();
        left -= 1;
    }
    meter().saturating_sub(start)
}
