//! Timing a few hundred calls of demoted functions in a row, now and then, so that their time can be estimated.
//!
//! A burst takes their quotas away, which sends their calls here. Such a call is a *glimpse*. It opens no frame, so all else
//! sees it as an untimed call. Its self time is the sum of its *stretches*: from the end of one visit here to the start of the next.

use super::{Node, Recorder, Rules, Site, SiteStats};
use crate::live::base::{AtomicRef, Counter, SharedArray, SharedU64};
use crate::live::record::node::Glimpses;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const MOST_NESTED: usize = 32;
/// A glimpse of over this many times the limit for a short call is dropped. It may only have been descheduled, and would
/// stand for hundreds.
const LONGEST: u64 = 16;
/// Bursts take about one part in this many of the time.
const RARITY: u64 = 256;
/// Early on they come closer together, by this part of the time so far, so that a short run has some.
const PART_OF_AGE: u64 = 32;

/// One thread's bursts. All zeroes is valid.
pub struct Bursts {
    is_on: AtomicBool,
    /// The glimpses of the present one so far.
    calls: SharedU64,
    /// What each of them stands for, in no particular unit.
    weight: SharedU64,
    first_at: SharedU64,
    due_at: SharedU64,
    /// When the latest one began, with the thread's CPU time and its number of sleeps by then.
    usage: [SharedU64; 3],
    /// The ticks and the CPU time from one to the next, where it did not sleep between. They differ if it lacked a core.
    pub awake: [Counter; 2],
    /// When the latest visit began, and when it ended.
    visit: [SharedU64; 2],
    /// How many frames had been opened by then, and the innermost one.
    entries: SharedU64,
    base: AtomicRef<Node>,
    /// That of the innermost glimpse.
    site: AtomicRef<Site>,
    /// The sites that have been demoted.
    sites: AtomicRef<SiteStats>,
    depth: SharedU64,
    open: [Glimpse; MOST_NESTED],
}

struct Glimpse {
    node: AtomicRef<Node>,
    /// The frame that it is in.
    base: AtomicRef<Node>,
    /// 0 if it is timed only for its caller's sake.
    weight: SharedU64,
    resumed_at: SharedU64,
    ticks: SharedU64,
    stretches: SharedU64,
    /// The time that its frame took itself since the glimpse before, if that is known.
    gap_ticks: SharedU64,
    /// The calls that it has made of its own function, which are a part of it.
    recursions: SharedU64,
    /// The time of the glimpses inside it, without their probes. It is signed.
    inner_ticks: SharedU64,
}

impl Glimpse {
    fn is_in(&self, frame: &Node) -> bool {
        self.base.get().is_some_and(|base| ptr::eq(base, frame))
    }

    fn end_stretch(&self, now: u64) {
        self.ticks.add(now.saturating_sub(self.resumed_at.get()));
        self.stretches.add(1);
    }
}

impl Bursts {
    fn sites(&self) -> impl Iterator<Item = &'static SiteStats> + use<> {
        std::iter::successors(self.sites.get(), |stats| stats.trial.next.get())
    }

    fn note_usage(&self, now: u64, [cpu_ns, sleeps, _]: [u64; 3]) {
        let [then, earlier_cpu_ns, earlier_sleeps] = self.usage.get_all();
        if then > 0 && sleeps == earlier_sleeps && cpu_ns >= earlier_cpu_ns {
            self.awake[0].total.add(now.saturating_sub(then));
            self.awake[1].total.add(cpu_ns - earlier_cpu_ns);
        }
        self.usage.set_all([now, cpu_ns, sleeps]);
    }

    /// For a thread that is ending, as another may take over.
    pub(super) fn forget_usage(&self) {
        self.usage[0].set(0);
    }

    fn innermost(&self) -> Option<&Glimpse> {
        self.open.get((self.depth.get() as usize).checked_sub(1)?)
    }

    /// Leaves a frame that is being closed out of the glimpse that it was opened in, if any.
    pub(super) fn leave_out(&self, frame: &Node, now: u64, rules: &Rules) {
        if let Some(glimpse) = self.innermost().filter(|own| frame.parent.is_some_and(|parent| own.is_in(parent))) {
            glimpse.resumed_at.add(now.saturating_sub(frame.stopwatch.started_at()) + rules.probe_ticks / 2);
        }
    }
}

impl Recorder {
    #[inline(always)]
    pub fn is_in_burst(&self) -> bool {
        self.bursts.is_on.load(Relaxed)
    }

    /// Takes note of a site that has just got a quota, and starts a burst if one is due. The recorder must be claimed.
    pub(super) fn consider_burst(&self, stats: &'static SiteStats, now: u64, rules: &Rules) {
        let bursts = &self.bursts;
        if !stats.trial.is_listed.swap(true, Relaxed) {
            bursts.sites.push(stats, &stats.trial.next);
        }
        // A clock that has jumped back is not waited for.
        if (bursts.first_at.get()..bursts.due_at.get()).contains(&now) || stats.trial.has_failed() {
            return;
        }
        self.end_burst(rules);
        (rules.usage)().inspect(|&usage| bursts.note_usage(now, usage));
        let (sites, calls) = bursts.sites().fold((0, 0), |sums, stats| (sums.0 + 1, sums.1 + stats.withhold()));
        bursts.first_at.set(Some(bursts.first_at.get()).filter(|first| (1..now).contains(first)).unwrap_or(now));
        let cost = (2 * rules.burst_calls + sites) * rules.probe_ticks;
        bursts.due_at.set(now + (RARITY * cost).min(cost + (now - bursts.first_at.get()) / PART_OF_AGE));
        bursts.weight.set((calls / rules.burst_calls).max(1));
        bursts.calls.set(0);
        bursts.visit.set_all([now; 2]);
        bursts.is_on.store(true, Relaxed);
        self.exits_quickly.store(false, Relaxed);
    }

    /// The glimpses that are still open are forgotten.
    fn end_burst(&self, rules: &Rules) {
        if self.bursts.is_on.swap(false, Relaxed) {
            self.bursts.sites().for_each(SiteStats::give_back);
            self.bursts.depth.set(0);
            self.exits_quickly.store(rules.exits_quickly(), Relaxed);
        }
    }

    /// Counts a call if it is directly recursive in a glimpse. Reading the clock would hide some of the work around it.
    #[inline(always)]
    pub fn continues_glimpse(&self, site: &Site) -> bool {
        let may_be = self.bursts.site.get().is_some_and(|own| ptr::eq(own, site));
        let Some(base) = may_be.then(|| self.claim()).flatten() else { return false };
        let has_room = self.rules.get().is_some_and(|rules| self.bursts.calls.get() < 2 * rules.burst_calls);
        let glimpse = self.bursts.innermost().filter(|own| own.is_in(base) && has_room);
        let stats = glimpse.and_then(|own| own.node.get()?.stats).filter(|stats| ptr::eq(stats.site, site));
        if let Some((glimpse, stats)) = glimpse.zip(stats) {
            stats.refused.total.add(1);
            glimpse.recursions.add(1);
            self.bursts.calls.add(1);
        }
        self.release(base);
        stats.is_some()
    }

    /// Counts a call that began `now` and starts its glimpse, if it is to have one. Returns what [`exit_glimpse`](Self::exit_glimpse)
    /// is told by: the root, which is never a frame.
    #[inline(always)]
    pub fn enter_glimpse(&'static self, site: &Site, now: u64, clock: impl Fn() -> u64) -> Option<&'static Node> {
        let base = self.claim()?;
        let glimpse = self.open_glimpse(base, site, now);
        self.release(base);
        let (glimpse, root) = (glimpse?, self.root());
        self.end_visit(Some(glimpse), clock());
        root
    }

    fn open_glimpse(&'static self, base: &'static Node, site: &Site, now: u64) -> Option<&'static Glimpse> {
        let (bursts, rules) = (&self.bursts, self.rules.get()?);
        let stats = self.known_stats(site).filter(|stats| stats.trial.withheld.get() > 0)?;
        let caller = bursts.innermost().filter(|own| own.is_in(base));
        let parent = caller.map_or(Some(base), |own| own.node.get())?;
        let node = if ptr::eq(parent.site, site) { Some(parent) } else { self.tree.child(parent, site) };
        // Half of the tree is kept for frames.
        let has_room = self.tree.size() < rules.max_nodes / 2 && parent.depth < rules.max_depth;
        let node = node.or_else(|| has_room.then(|| self.add_node(parent, stats, rules))?);
        let number = bursts.calls.get();
        let free = bursts.open.get(bursts.depth.get() as usize).filter(|_| number < 2 * rules.burst_calls);
        let Some((glimpse, node)) = free.zip(node) else {
            self.end_burst(rules);
            return None;
        };
        stats.refused.total.add(1);
        caller.inspect(|caller| caller.end_stretch(now));
        // The first ones warm the code up, and may be in calls that began before the burst.
        let is_kept = (rules.burst_calls / 4..rules.burst_calls).contains(&number);
        glimpse.weight.set(if is_kept { bursts.weight.get() } else { 0 });
        glimpse.node.set(Some(node));
        glimpse.base.set(Some(base));
        for sum in [&glimpse.ticks, &glimpse.stretches, &glimpse.recursions, &glimpse.inner_ticks] {
            sum.set(0);
        }
        glimpse.gap_ticks.set(if caller.is_none() { self.gap(base, now, rules) } else { 0 });
        bursts.site.set(Some(node.site));
        bursts.calls.add(1);
        bursts.depth.add(1);
        self.note_visit(base, now, rules);
        Some(glimpse)
    }

    /// The time since the latest visit if all of that was the frame's own, and otherwise 0.
    fn gap(&self, base: &Node, now: u64, rules: &Rules) -> u64 {
        let Bursts { visit: [_, end], base: earlier, entries, .. } = &self.bursts;
        let is_own = earlier.get().is_some_and(|own| ptr::eq(own, base)) && entries.get() == self.entries.get();
        let ticks = now.saturating_sub(end.get() + rules.probe_ticks / 2);
        if is_own && ticks <= LONGEST * rules.short_ticks { ticks } else { 0 }
    }

    /// Ends the innermost glimpse, unless its burst is over.
    #[inline(always)]
    pub fn exit_glimpse(&self, now: u64, clock: impl Fn() -> u64) {
        let Some(base) = self.claim() else { return };
        let caller = self.close_glimpse(base, now);
        self.release(base);
        self.end_visit(caller, clock());
    }

    #[inline(always)]
    fn end_visit(&self, resumed: Option<&Glimpse>, now: u64) {
        resumed.inspect(|glimpse| glimpse.resumed_at.set(now));
        self.bursts.visit[1].set(now);
    }

    /// Returns the glimpse that goes on.
    fn close_glimpse(&self, base: &'static Node, now: u64) -> Option<&Glimpse> {
        let (bursts, rules) = (&self.bursts, self.rules.get()?);
        let Some(glimpse) = bursts.innermost() else {
            bursts.visit[0].set(now);
            return None;
        };
        glimpse.end_stretch(now);
        self.note_visit(base, now, rules);
        bursts.depth.set(bursts.depth.get() - 1);
        let caller = bursts.innermost().filter(|own| own.is_in(base));
        bursts.site.set(caller.and_then(|own| own.node.get()).map(|node| node.site));
        let [weight, ticks, stretches] = [&glimpse.weight, &glimpse.ticks, &glimpse.stretches].map(SharedU64::get);
        let whole = ticks.wrapping_sub(stretches * rules.probe_ticks / 2).wrapping_add(glimpse.inner_ticks.get());
        caller.inspect(|caller| caller.inner_ticks.add(whole));
        if weight > 0 && ticks <= LONGEST * rules.short_ticks && glimpse.is_in(base) {
            let node = glimpse.node.get()?;
            let sums = node.glimpses.get_or_make(|| self.arena.keep(Glimpses::default()))?;
            sums.count.total.add(1);
            let calls = weight * (1 + glimpse.recursions.get());
            sums.weight.total.add(calls);
            sums.outermost_weight.total.add(if caller.is_none() { calls } else { 0 });
            sums.gap_ticks.total.add(weight * glimpse.gap_ticks.get());
            sums.recursions.total.add(calls - weight);
            sums.ticks.total.add(weight * ticks);
            sums.stretches.total.add(weight * stretches);
            node.stats?.trial.weigh(whole.cast_signed(), rules);
        }
        if bursts.depth.get() == 0 && bursts.calls.get() >= rules.burst_calls {
            self.end_burst(rules);
        }
        caller
    }

    /// Takes the cost of the latest visit off the frames that the new one is in.
    fn note_visit(&self, base: &'static Node, now: u64, rules: &Rules) {
        let [start, end] = &self.bursts.visit;
        let ticks = end.get().saturating_sub(start.get()) + rules.probe_ticks / 2;
        start.set(now);
        self.bursts.entries.set(self.entries.get());
        self.bursts.base.set(Some(base));
        base.burst_ticks.total.add(ticks);
        let outer = self.bursts.open[0].base.get().unwrap_or(base);
        // A span may have ended inside a glimpse, or have begun after that visit.
        for frame in outer.watched_frames().filter(|frame| frame.stopwatch.is_running()) {
            let ticks = ticks.min(now.saturating_sub(frame.stopwatch.started_at()));
            frame.shorten_call(ticks.cast_signed());
            frame.activation.get().inspect(|activation| activation.shorten(ticks));
        }
    }
}
