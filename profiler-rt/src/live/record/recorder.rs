//! Entering and leaving frames on one thread.

mod breakdowns;
mod bursts;
mod gauges;
mod out_of_order;

pub use gauges::Gauge;
pub use out_of_order::Suspended;

use super::activation::FreeActivations;
use super::durations::Histogram;
use super::executor::Executor;
use super::meter::Meter;
use super::node::Node;
use super::open_call::OpenCall;
use super::rules::Rules;
use super::site::{MAX_SITES, Mode, OFF_SLOT, Site};
use super::stats::SiteStats;
use super::tags::Tags;
use super::timeline::Timeline;
use super::tree::Tree;
use crate::live::base::cpu_clock::CpuClock;
use crate::live::base::{Arena, AtomicRef, Counter, List, SharedU64, memory};
use crate::live::stacks::OwnStack;
use bursts::Bursts;
use profiler_report::Timing;
use profiler_report::dump::SiteKind;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, compiler_fence};

/// Once the tree is full, a site still gets this many nodes, so that a late phase of the program has times.
const NODES_FOR_EVERY_SITE: u64 = 4;
/// A word that has risen past this is set back, long before it would wrap round and seem to be a quota.
const HIGHEST_WORD: i32 = 1 << 30;
const JITTER_FACTOR: u64 = 6_364_136_223_846_793_005;
/// The quota of a site that is never timed.
const LONGEST_QUOTA: u64 = 1 << 30;
const STATS_PER_PAGE: usize = 512;

/// How a frame is entered.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Entry {
    /// By a call. Direct recursion stays in the caller's frame.
    Call,
    /// The same, for a site that may be judged.
    AdaptiveCall,
    /// By a span or a first poll. These may end out of order, so each has a frame of its own.
    Begin,
    /// Again, with no new call to count.
    Resume,
}

/// One thread's record. All zeroes is a valid recorder that takes no calls.
#[repr(C)]
pub struct Recorder {
    /// What a counter adds: 1, or 0 if its thread has yet to say where all its counters are. It must be the first field.
    pub counter_increment: SharedU64,
    /// The innermost open frame. It is `None` while a probe is at work, which keeps signal handlers out.
    current: AtomicRef<Node>,
    /// Whether [`count`](Self::count) is between reading a word and writing it.
    is_counting: AtomicBool,
    /// How many frames have been opened.
    entries: SharedU64,
    /// Whether frames may be entered by the quickest way, which reads the counter and does nothing else.
    pub enters_quickly: AtomicBool,
    /// The same for leaving them. With one test for the clock, the timeline and bursts, those cost nothing unused.
    pub exits_quickly: AtomicBool,
    /// An address above the thread's own stack.
    pub stack_top: SharedU64,
    tree: Tree,
    rules: AtomicRef<Rules>,
    jitter: SharedU64,
    pub arena: Arena,
    stats_list: List<SiteStats>,
    last_histogram: AtomicRef<Histogram>,
    pub timeline: AtomicRef<Timeline>,
    pub tags: Tags,
    pub executor: Executor,
    pub open_call: OpenCall,
    pub stack: OwnStack,
    pub heap: Meter,
    /// Calls left untimed by the limits on the tree.
    pub past_limits: Counter,
    free_activations: FreeActivations,
    pub bursts: Bursts,
    /// The frame whose gauge is running, if the thread has gauges.
    gauged: AtomicRef<Node>,
    cpu_clock: CpuClock,
    /// The word of each site with a probe, by slot.
    words: [AtomicI32; MAX_SITES],
    /// By the sites' ids, in pages that are made as they are needed.
    all_stats: [AtomicRef<[AtomicRef<SiteStats>; STATS_PER_PAGE]>; MAX_SITES / STATS_PER_PAGE],
}

impl Recorder {
    /// A recorder that sends every probe down the slow path, and has no frames. Only for statics: it is 0.5 MB.
    pub const fn closed() -> Self {
        // SAFETY: every field is made of atomic integers and pointers, for which zero is valid.
        unsafe { std::mem::zeroed() }
    }

    /// A recorder in memory of its own, of which only the pages that get used take up room.
    pub fn new(rules: Rules) -> Option<&'static Recorder> {
        let memory = memory::lasting(size_of::<Recorder>())?;
        // SAFETY: the mapping is large enough, aligned and lasting, and zeroes are valid, as in `closed`.
        let recorder = unsafe { memory.cast::<Recorder>().as_ref() };
        recorder.rules.set(Some(recorder.arena.keep(rules)?));
        if rules.timeline_slices > 0 {
            recorder.timeline.set(Timeline::new(rules.timeline_slices, &recorder.arena));
        }
        recorder.counter_increment.set(1);
        recorder.words[OFF_SLOT as usize].store(i32::MIN, Relaxed);
        recorder.enters_quickly.store(rules.reads_counter, Relaxed);
        recorder.exits_quickly.store(rules.exits_quickly(), Relaxed);
        recorder.current.set(Some(recorder.tree.plant(&recorder.arena)?));
        Some(recorder)
    }

    /// Takes over the limit on short calls from newer rules. The recorder must be claimed.
    pub fn demote_as_in(&self, Rules { short_ticks, debt_ticks, .. }: Rules) {
        let changed = self.rules.get().and_then(|&rules| self.arena.keep(Rules { short_ticks, debt_ticks, ..rules }));
        changed.inspect(|&rules| self.rules.set(Some(rules)));
    }

    #[inline(always)]
    fn word(&self, site: &Site) -> &AtomicI32 {
        // SAFETY: a site's slot is below `MAX_SITES`.
        unsafe { self.words.get_unchecked(site.slot()) }
    }

    /// Counts a call, and says whether that was all that it needs.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn count(&self, site: &Site) -> bool {
        // SAFETY: a site's slot is below `MAX_SITES`. A signal cannot split the instruction, and only this thread writes
        // the words; those of a closed recorder mean nothing.
        unsafe {
            std::arch::asm!(
                "add dword ptr [{recorder} + 4 * {slot} + {words}], 1",
                "jns {has_run_out}",
                recorder = in(reg) ptr::from_ref(self).expose_provenance(),
                slot = in(reg) site.slot(),
                words = const std::mem::offset_of!(Recorder, words),
                has_run_out = label { return false },
                options(nostack),
            );
        }
        true
    }

    /// Counts a call, and says whether that was all that it needs.
    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    pub fn count(&self, site: &Site) -> bool {
        if self.is_counting.load(Relaxed) {
            return false;
        }
        // An atomic add costs twenty times as much. The flag keeps a signal handler's calls from being overwritten.
        let word = self.word(site);
        self.is_counting.store(true, Relaxed);
        compiler_fence(SeqCst);
        let count = word.load(Relaxed).wrapping_add(1);
        word.store(count, Relaxed);
        compiler_fence(SeqCst);
        self.is_counting.store(false, Relaxed);
        count < 0
    }

    /// Counts a call of a site that is never timed, and lets the next ones take the fast path. It fails where
    /// [`claim`](Self::claim) does, and past the limit on sites.
    pub fn count_and_allow(&'static self, site: &'static Site) -> bool {
        let Some(current) = self.claim() else { return false };
        self.rewind_word(site);
        let found = self.stats(site.register(), site).zip(self.rules.get());
        if let Some((stats, rules)) = found.filter(|_| !site.is_off()) {
            stats.refused.total.add(1);
            stats.allow(LONGEST_QUOTA, rules);
        }
        self.release(current);
        found.is_some()
    }

    /// Whether this is a signal handler inside [`count`](Self::count), and so must leave the words alone.
    pub fn has_interrupted_a_count(&self) -> bool {
        cfg!(not(target_arch = "x86_64")) && self.is_counting.load(Relaxed)
    }

    /// Whether the word of `site` is due to be [set back](Self::rewind_word).
    #[inline(always)]
    pub fn is_word_high(&self, site: &Site) -> bool {
        self.word(site).load(Relaxed) >= HIGHEST_WORD
    }

    /// Keeps the word of `site` from wrapping round. The recorder must be claimed, so that no quota is being made.
    #[inline(always)]
    pub fn rewind_word(&self, site: &Site) {
        match site.slot() {
            slot if slot == OFF_SLOT as usize => self.words[slot].store(i32::MIN, Relaxed),
            slot if self.is_word_high(site) => self.words[slot].store(0, Relaxed),
            _ => {}
        }
    }

    /// A stack pointer, as a number that falls with every call. Other stacks, such as those of coroutines and signal
    /// handlers, count as deeper than all of the thread's own, wherever they lie.
    #[inline(always)]
    fn height(&self, stack_pointer: usize) -> u64 {
        (stack_pointer as u64).wrapping_sub(self.stack_top.get())
    }

    /// Claims the recorder for a probe, and returns the innermost frame. It fails inside another probe, and if the
    /// recorder is [`closed`](Self::closed).
    #[inline(always)]
    pub fn claim(&self) -> Option<&'static Node> {
        let current = self.current.get()?;
        self.current.set(None);
        compiler_fence(SeqCst);
        Some(current)
    }

    #[inline(always)]
    pub fn release(&self, current: &'static Node) {
        self.current.set(Some(current));
    }

    /// Enters `site` from the [claimed](Self::claim) frame, and returns the node to [`exit`](Self::exit), if any.
    /// `stack_pointer` is that of the function with the probe. A span has 0, as it may outlive that function.
    #[inline(always)]
    pub fn enter(
        &'static self,
        parent: &'static Node,
        (site, entry): (&'static Site, Entry),
        stack_pointer: usize,
        clock: &impl Fn() -> u64,
    ) -> Option<&'static Node> {
        let height = if stack_pointer == 0 { parent.stack.get() } else { self.height(stack_pointer) };
        if height > parent.stack.get() {
            return self.enter_below(parent, site, entry, height, clock);
        }
        if matches!(entry, Entry::Call | Entry::AdaptiveCall) && ptr::eq(parent.site, site) {
            parent.recursions.total.add(1);
            self.release(parent);
            return None;
        }
        match self.tree.first_candidate(parent, site) {
            Some(node) if !node.is_gauged() => Some(self.open(node, entry, height, clock)),
            _ => self.enter_slowly(parent, site, entry, height, clock),
        }
    }

    #[inline(always)]
    fn open(&self, node: &'static Node, entry: Entry, height: u64, clock: impl Fn() -> u64) -> &'static Node {
        node.stack.set(height);
        let mut now = 0;
        if entry == Entry::Call || node.is_clocked {
            self.entries.add(1);
            now = clock();
            node.stopwatch.start(now);
        }
        // After the clock read, which would otherwise wait for this too.
        if entry == Entry::Resume { &node.resumptions } else { &node.calls }.total.add(1);
        if entry == Entry::AdaptiveCall
            && let Some(stats) = node.watch
            && let Some(rules) = self.rules.get()
        {
            node.mark.set(stats.begin(self.net(now, rules)));
        }
        self.release(node);
        node
    }

    /// `now` on a clock that stands still during timed probes.
    #[inline(always)]
    fn net(&self, now: u64, rules: &Rules) -> u64 {
        now.wrapping_sub(self.entries.get().wrapping_mul(rules.probe_ticks))
    }

    // The rare paths are `extern "C"`, and so cannot unwind, to let the usual one jump to them without a stack frame.
    #[cold]
    #[inline(never)]
    extern "C" fn enter_slowly(
        &'static self,
        parent: &'static Node,
        site: &'static Site,
        entry: Entry,
        height: u64,
        clock: &impl Fn() -> u64,
    ) -> Option<&'static Node> {
        let Some(node) = self.tree.child(parent, site).or_else(|| self.add_or_count(parent, site, entry)) else {
            self.release(parent);
            return None;
        };
        self.enter_gauge(node);
        Some(self.open(node, entry, height, clock))
    }

    /// Makes the node of a new path. If that may not be, the call is only counted.
    fn add_or_count(&'static self, parent: &'static Node, site: &'static Site, entry: Entry) -> Option<&'static Node> {
        let (id, calls) = (site.register(), u64::from(entry != Entry::Resume));
        if site.is_off() {
            return None;
        }
        if let Some((stats, rules)) = self.stats(id, site).zip(self.rules.get()) {
            if let Some(node) = self.add_node(parent, stats, rules) {
                return Some(node);
            }
            stats.refused.total.add(calls);
            // The recursion may go on for long, and the slow path is dear.
            if entry == Entry::AdaptiveCall && stats.timing != Timing::Requested && parent.depth >= rules.max_depth {
                self.past_limits.total.add(self.allow(stats, rules));
            }
        } else if calls > 0 {
            site.count_stray();
        }
        self.past_limits.total.add(calls);
        None
    }

    #[inline(always)]
    fn known_stats(&self, site: &Site) -> Option<&'static SiteStats> {
        let id = site.id() as usize;
        self.all_stats.get(id / STATS_PER_PAGE)?.get()?[id % STATS_PER_PAGE].get()
    }

    /// Whether a call of `site` that is outside any quota may go to its counter, and so the next ones too.
    pub fn opens_gate(&self, site: &Site) -> bool {
        let found = self.known_stats(site).zip(self.rules.get());
        found.is_some_and(|(stats, rules)| stats.is_demoted(rules) && stats.trial.opens_gate(rules))
    }

    fn stats(&'static self, id: usize, site: &'static Site) -> Option<&'static SiteStats> {
        let page = self.all_stats.get(id / STATS_PER_PAGE)?;
        let page = page.get_or_make(|| self.arena.keep_slice(STATS_PER_PAGE, |_| AtomicRef::none())?.first_chunk())?;
        page[id % STATS_PER_PAGE].get_or_make(|| {
            let rules = self.rules.get()?;
            let timing = match site.mode {
                Mode::Counted | Mode::Quick => Timing::Counted,
                Mode::Adaptive if (rules.insists_on)(site) => Timing::Requested,
                Mode::Adaptive if rules.counts_paths && site.kind == SiteKind::Function => Timing::Counted,
                Mode::Adaptive => Timing::Timed,
                Mode::Timed => Timing::Requested,
            };
            let has_histogram = timing == Timing::Requested || site.kind == SiteKind::Async;
            let histogram = if has_histogram {
                Histogram::after(self.last_histogram.get(), &self.arena)?
            } else {
                Histogram::unused()
            };
            let stats = self.stats_list.add(SiteStats::new(site, &self.words[id], timing, histogram), &self.arena)?;
            if has_histogram {
                self.last_histogram.set(Some(&stats.histogram));
            }
            Some(stats)
        })
    }

    fn add_node(&self, parent: &'static Node, stats: &'static SiteStats, rules: &Rules) -> Option<&'static Node> {
        if self.tree.size() >= rules.max_nodes && stats.nodes.get() >= NODES_FOR_EVERY_SITE {
            return None;
        }
        if parent.depth >= rules.max_depth
            && (stats.too_deep_under.get() == u64::from(parent.index)
                || parent.path().any(|node| ptr::eq(node.site, stats.site)))
        {
            stats.too_deep_under.set(parent.index.into());
            return None;
        }
        stats.nodes.add(1);
        // A function's first call may be its only one, and long.
        let is_gauged = stats.nodes.get() == 1 && stats.timing != Timing::Counted && self.gauged.get().is_some();
        self.tree.add(parent, stats, if is_gauged { 0 } else { rules.long_ticks }, &self.arena)
    }

    /// The innermost open frame or the root, unless a probe is at work.
    #[inline(always)]
    pub fn current(&self) -> Option<&'static Node> {
        self.current.get()
    }

    /// Whether `node` is the innermost open frame.
    #[inline(always)]
    pub fn is_current(&self, node: &Node) -> bool {
        self.current().is_some_and(|current| ptr::eq(current, node))
    }

    /// Leaves the frame that [`enter`](Self::enter) returned. Spans still open above it go on without it.
    #[inline(always)]
    pub fn exit(&'static self, node: &'static Node, entry: Entry, now: u64) {
        if !self.is_current(node) {
            return self.exit_out_of_order(node, now);
        }
        let ticks = node.stopwatch.stop(now);
        if entry == Entry::Call || entry == Entry::AdaptiveCall && node.is_watched {
            node.durations.add(ticks);
        }
        self.current.set(node.parent);
        if entry == Entry::AdaptiveCall
            && let Some(stats) = node.watch
            && let Some(rules) = self.rules.get()
            && stats.judge(node.mark.get(), self.net(now, rules), rules)
        {
            self.demote(stats, now, rules);
        }
        if ticks >= node.notable.get() {
            self.note_long_frame(node, ticks, now);
        }
    }

    /// The same, and notes the frame in the timeline and the burst, if there are any.
    #[inline(always)]
    pub fn trace_and_exit(&'static self, node: &'static Node, entry: Entry, now: u64) {
        if (self.timeline.get().is_some() || self.is_in_burst()) && self.is_current(node) && self.claim().is_some() {
            self.trace(node, now);
            self.release(node);
        }
        self.exit(node, entry, now);
    }

    /// To be called with the recorder claimed, just before the frame is closed.
    #[inline(always)]
    fn trace(&self, node: &Node, now: u64) {
        self.rules.get().inspect(|rules| self.bursts.leave_out(node, now, rules));
        if let Some(timeline) = self.timeline.get().filter(|_| node.is_clocked) {
            timeline.add([node.index.into(), node.opened_at(), now]);
            node.moved_start.set(0);
        }
    }

    #[inline(never)]
    extern "C" fn demote(&self, stats: &'static SiteStats, now: u64, rules: &Rules) {
        let Some(current) = self.claim() else { return };
        if !stats.trial.is_counted_at_gate(rules) {
            self.allow(stats, rules);
        }
        if rules.burst_calls > 0 && !self.has_interrupted_a_count() {
            self.consider_burst(stats, now, rules);
        }
        self.release(current);
    }

    /// Puts a site on the fast path for a while. Returns the size of the quota that has just been used up, if any.
    fn allow(&self, stats: &SiteStats, rules: &Rules) -> u64 {
        // Jitter keeps the checks from falling in step with a loop in the program.
        self.jitter.set(self.jitter.get().wrapping_mul(JITTER_FACTOR).wrapping_add(1));
        stats.allow(rules.check_interval / 2 + ((self.jitter.get() >> 40) & (rules.check_interval - 1)), rules)
    }

    /// Shows `update` the statistics of `site`, unless this is a signal handler inside a probe.
    pub fn with_stats(&'static self, site: &'static Site, update: impl FnOnce(&SiteStats)) {
        let Some(current) = self.claim() else { return };
        if let Some(stats) = self.stats(site.register(), site) {
            update(stats);
        }
        self.release(current);
    }

    pub fn note_await(&'static self, place: super::AwaitPlace, ticks: u64) {
        let Some(current) = self.claim() else { return };
        let hash = |place: &super::AwaitPlace| (place.site / 8) as usize + place.line as usize;
        if let Some([count, sum]) = self.executor.awaits.find_or_add(&[place], 16_384, hash, &self.arena) {
            count.total.add(1);
            sum.total.add(ticks);
        }
        self.release(current);
    }

    /// Starts or stops the time of the open frames, as the profiler is enabled or disabled.
    pub fn switch(&self, now: u64, enabled: bool) {
        self.nodes().for_each(|node| node.time.switch(node.stopwatch.ticks(now), enabled));
    }

    pub fn root(&self) -> Option<&'static Node> {
        self.tree.root()
    }

    /// Every call path, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        self.tree.nodes()
    }

    pub fn all_stats(&self) -> impl Iterator<Item = &'static SiteStats> + use<> {
        self.stats_list.iter()
    }
}
