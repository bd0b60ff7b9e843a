//! Measuring the CPU time of long calls, by the thread's own clock at their two ends.
//!
//! At any moment one gauge runs: that of the innermost call that has one, or else the root's. A reading is a system call,
//! so a path keeps its gauge only while its calls have enough CPU time of their own to pay for that.

use super::{Node, Recorder};
use crate::live::base::shared::Stopwatch;
use crate::live::base::{AtomicRef, Ledger, SharedU64};
use std::ptr;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

/// What a call must have of its own, on average. Its two readings take about a hundredth of that.
const PRICE_NS: i64 = 100_000;
const MOST_CREDIT_NS: i64 = 64 * PRICE_NS;
/// A path that has worked off its debt starts with this, as its long and short calls may take turns.
const TRIAL_CREDIT_NS: i64 = 3 * PRICE_NS;
/// A long call without a gauge may only have waited. So its ticks count against the debt by this power of a half, which
/// grows with each trial.
const DISCOUNTS: [u64; 2] = [4, 12];

/// The CPU time of one path, less that of the calls inside it that had gauges of their own.
pub struct Gauge {
    pub stopwatch: Stopwatch,
    pub time: Ledger,
    /// While a call is under way, the frame whose gauge runs after it.
    outer: AtomicRef<Node>,
    /// The stopwatch's total as that call began.
    mark: SharedU64,
    /// Its calls have a gauge unless this is negative.
    credit_ns: AtomicI64,
    trials: SharedU64,
}

impl Recorder {
    /// Starts the thread's gauges from `cpu_ns`, or has them go on from there after a fork.
    pub fn start_gauges(&self, cpu_ns: u64) {
        let node = self.gauged.get().or(self.root());
        if let Some(gauge) = node.and_then(|node| self.gauge_of(node)) {
            self.cpu_clock.reset();
            gauge.stopwatch.start(cpu_ns);
            self.gauged.set(node);
        }
    }

    pub fn stop_gauges(&self) {
        let Some(current) = self.claim() else { return };
        self.switch_gauge(None);
        current.path().filter_map(|node| node.gauge.get()).for_each(|gauge| gauge.outer.set(None));
        self.release(current);
    }

    /// The frame whose gauge is running.
    pub fn gauged(&self) -> Option<&'static Node> {
        self.gauged.get()
    }

    pub fn gauges(&self) -> impl Iterator<Item = (&'static Node, &'static Gauge)> + use<> {
        self.root().into_iter().chain(self.nodes()).filter_map(|node| Some((node, node.gauge.get()?)))
    }

    fn gauge_of(&self, node: &Node) -> Option<&'static Gauge> {
        let (time, outer, mark, trials) = Default::default();
        let credit_ns = AtomicI64::new(if node.is_gauged() { 0 } else { -PRICE_NS });
        let new = || self.arena.keep(Gauge { stopwatch: Stopwatch::new(), time, outer, mark, credit_ns, trials });
        node.gauge.get_or_make(new)
    }

    fn switch_gauge(&self, next: Option<&'static Node>) {
        let (running, gauge) = (self.gauged.get(), |node: &Node| node.gauge.get());
        // A tick in the reading would take its whole length from the gauge, which in a short run is much.
        self.gauged.set(None);
        let cpu_ns = self.rules.get().map_or(0, |rules| (rules.cpu_ns)(&self.cpu_clock));
        running.and_then(gauge).inspect(|gauge| _ = gauge.stopwatch.stop(cpu_ns));
        next.and_then(gauge).inspect(|gauge| gauge.stopwatch.start(cpu_ns));
        self.gauged.set(next);
    }

    /// To be called with the recorder claimed, before `node` is opened.
    pub(super) fn enter_gauge(&self, node: &'static Node) {
        // A signal's handler may enter the very frame that is being left.
        if node.is_gauged()
            && let Some(outer) = self.gauged.get()
            && let Some(gauge) = self.gauge_of(node).filter(|gauge| gauge.outer.get().is_none())
        {
            gauge.outer.set(Some(outer));
            gauge.mark.set(gauge.stopwatch.ticks(0));
            self.switch_gauge(Some(node));
        }
    }

    /// The same after a notable frame of `ticks` has been closed. This decides whether the next has a gauge.
    pub(super) fn leave_gauge(&self, node: &Node, ticks: u64) {
        let Some((running, rules)) = self.gauged.get().zip(self.rules.get()) else { return };
        let Some(gauge) = self.gauge_of(node) else { return };
        let mut credit_ns = gauge.credit_ns.load(Relaxed);
        if ptr::eq(running, node) {
            self.switch_gauge(gauge.outer.get());
            gauge.outer.set(None);
            let own_ns = gauge.stopwatch.ticks(0).wrapping_sub(gauge.mark.get()).cast_signed();
            credit_ns = (credit_ns + own_ns - PRICE_NS).min(MOST_CREDIT_NS);
        } else if credit_ns < 0 {
            credit_ns += (ticks >> (DISCOUNTS[0] + gauge.trials.get()).min(DISCOUNTS[1])).cast_signed();
            if credit_ns >= 0 {
                credit_ns = TRIAL_CREDIT_NS;
                gauge.trials.add(1);
            }
        }
        gauge.credit_ns.store(credit_ns, Relaxed);
        node.notable.set(if credit_ns >= 0 { 0 } else { rules.long_ticks });
    }
}
