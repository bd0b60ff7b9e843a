//! Frames that do not end innermost first: spans and pauses, polls with a span open, leaked guards, and calls that were
//! left by `longjmp` or by a switch of stacks.

use super::{Entry, Node, Recorder, Site, SiteKind};
use crate::live::base::os;
use crate::live::record::Activation;
use std::ptr;

/// The most frames that are carried over when one below them ends. Spans past these keep their lengths, but not their
/// places in the tree.
const MAX_CARRIED: usize = 16;

/// The spans that were open at a future's last `.await`, outermost first.
pub struct Suspended(&'static Activation);

/// A frame that was closed because one below it ended, and that is yet to be opened again.
#[derive(Clone, Copy)]
struct Carried {
    site: &'static Site,
    activation: Option<&'static Activation>,
    /// A call's height of the stack and its time so far.
    call: Option<(u64, u64)>,
}

/// Innermost first.
type Carry = [Option<Carried>; MAX_CARRIED];

impl Node {
    /// Whether it is on the stack, unlike a span or a pause.
    fn is_call(&self) -> bool {
        matches!(self.site.kind, SiteKind::Function | SiteKind::Async)
    }

    /// This frame and those below it, down to but without `end`.
    fn down_to(&'static self, end: &Node) -> impl Iterator<Item = &'static Node> {
        self.path().take((self.depth - end.depth) as usize)
    }
}

impl Recorder {
    /// Gives the frame of a span or a pause that has just been entered its activation, or else leaves it again.
    #[inline]
    pub fn start_activation(&'static self, node: &'static Node) -> Option<&'static Activation> {
        let (current, start) = (self.claim()?, node.stopwatch.started_at());
        node.activation.set(self.free_activations.start(node.site, start, &self.arena));
        self.release(current);
        if node.activation.get().is_none() {
            self.trace_and_exit(node, Entry::Begin, start);
        }
        node.activation.get()
    }

    /// Ends a span or a pause. Its frame may be anywhere, or gone.
    pub fn end_activation(&'static self, activation: &'static Activation, now: u64) {
        let (Some(site), Some(innermost)) = (activation.site.get(), self.claim()) else { return };
        let ticks = activation.ticks(now);
        let ending = innermost.path().find(|node| node.activation.get().is_some_and(|own| ptr::eq(own, activation)));
        let stats = ending.map_or_else(|| self.stats(site.register(), site), |node| node.stats);
        if let Some(stats) = stats.filter(|_| site.kind == SiteKind::Span) {
            stats.lifetimes.add(ticks);
            self.offer(stats, false, [ticks, 0, now], || {
                let mut breakdown = activation.breakdown();
                ending.and_then(Node::breakdown).into_iter().for_each(|stretch| breakdown.append(stretch));
                breakdown
            });
        }
        self.free_activations.let_go(activation);
        match ending {
            Some(ending) if ptr::eq(ending, innermost) => self.close_last(ending, now),
            Some(ending) => self.carry_on(self.close_down_to(innermost, ending, now), now),
            None => self.release(innermost),
        }
    }

    /// The same as [`exit`](Self::exit) in any order.
    #[cold]
    #[inline(never)]
    pub extern "C" fn exit_out_of_order(&'static self, node: &'static Node, now: u64) {
        if let Some(carry) = self.leave_call(node, now) {
            self.carry_on(carry, now);
        }
    }

    /// Leaves a poll under which spans are still open, and returns those.
    pub fn suspend(&self, poll: &Node, now: u64) -> Option<Suspended> {
        let activations = self.leave_call(poll, now)?.into_iter().flatten().filter_map(|carried| carried.activation);
        let outermost = activations.fold(None, |inner, activation| {
            activation.suspend(now);
            activation.next.set(inner);
            Some(activation)
        });
        outermost.map(Suspended)
    }

    /// Opens the `suspended` spans again at `now`, or lets go of them if their future has been dropped.
    pub fn resume(&'static self, suspended: Suspended, now: Option<u64>) {
        let mut next = Some(suspended.0);
        while let Some(activation) = next {
            let Some(current) = self.claim() else { return };
            next = activation.next.get();
            let has_guard = self.free_activations.let_go(activation);
            self.release(current);
            if let (true, Some(site), Some(now)) = (has_guard, activation.site.get(), now) {
                activation.resume(now);
                self.open_again(Carried { site, activation: Some(activation), call: None }, now);
            }
        }
    }

    /// Closes the frame that was opened as `opened`, and those above it.
    ///
    /// The frame is found by its site and its height, since one that was opened again has another node.
    fn leave_call(&self, opened: &Node, now: u64) -> Option<Carry> {
        let innermost = self.claim()?;
        let Some(ending) =
            innermost.path().find(|node| ptr::eq(node.site, opened.site) && node.stack.get() == opened.stack.get())
        else {
            self.release(innermost);
            return None;
        };
        // No call outlives its caller.
        let outermost_callee = innermost.down_to(ending).filter(|node| node.is_call()).last();
        let innermost = outermost_callee
            .and_then(|callee| callee.parent)
            .map_or(innermost, |kept| self.abandon(innermost, kept, now));
        Some(self.close_down_to(innermost, ending, now))
    }

    /// Enters a call that is higher on the stack than the innermost frame, which therefore cannot be its caller.
    #[cold]
    #[inline(never)]
    pub(super) extern "C" fn enter_below(
        &'static self,
        innermost: &'static Node,
        site: &'static Site,
        entry: Entry,
        height: u64,
        clock: &impl Fn() -> u64,
    ) -> Option<&'static Node> {
        // A program may keep its signal stack within the thread's own.
        let caller = innermost.path().find(|node| node.stack.get() >= height).filter(|_| !os::is_on_signal_stack());
        let parent = caller.map_or(innermost, |caller| self.abandon(innermost, caller, clock()));
        self.enter_slowly(parent, site, entry, height, clock)
    }

    /// Closes the frames above `kept` for good, and returns that. When they were left is unknown, so they are noted.
    fn abandon(&self, innermost: &'static Node, kept: &'static Node, now: u64) -> &'static Node {
        for node in innermost.down_to(kept) {
            self.close(node, now);
            node.stats.filter(|_| node.is_call()).inspect(|stats| stats.abandoned.total.add(1));
        }
        kept
    }

    /// Closes `ending` and the frames above it, releases the recorder, and returns those frames.
    fn close_down_to(&self, innermost: &'static Node, ending: &'static Node, now: u64) -> Carry {
        let mut carry = [None; MAX_CARRIED];
        for (index, node) in innermost.down_to(ending).enumerate() {
            let ticks = self.close(node, now);
            let call = node.is_call().then_some((node.stack.get(), ticks));
            if let Some(place) = carry.get_mut(index) {
                *place = Some(Carried { site: node.site, activation: node.activation.get(), call });
            }
        }
        self.close_last(ending, now);
        carry
    }

    fn close_last(&self, ending: &'static Node, now: u64) {
        let ticks = self.close(ending, now);
        let outer = || ending.path().take(ending.depth as usize).skip(1);
        match ending.site.kind {
            // The calls around a pause do not seem longer for it. An outer pause makes up for both.
            SiteKind::Pause if !outer().any(|node| node.site.kind == SiteKind::Pause) => {
                for node in outer() {
                    node.shorten_call(ticks.cast_signed());
                    node.activation.get().inspect(|activation| activation.shorten(ticks));
                }
            }
            SiteKind::Function if ending.is_watched => {
                ending.durations.add(ticks);
                self.note_long_call(ending, ticks, now);
            }
            _ => {}
        }
        self.current.set(ending.parent);
    }

    fn close(&self, node: &Node, now: u64) -> u64 {
        self.trace(node, now);
        let ticks = node.stopwatch.stop(now);
        if ticks >= node.notable.get() {
            self.leave_gauge(node, ticks);
            self.note_stretch(node, ticks, now);
        }
        ticks
    }

    fn carry_on(&'static self, carry: Carry, now: u64) {
        carry.into_iter().rev().flatten().for_each(|carried| self.open_again(carried, now));
    }

    fn open_again(&'static self, Carried { site, activation, call }: Carried, now: u64) {
        let Some(node) = self.claim().and_then(|parent| self.enter(parent, (site, Entry::Resume), 0, &|| now)) else {
            return;
        };
        node.activation.set(activation);
        if let Some((height, ticks)) = call {
            node.stack.set(height);
            node.shorten_call(-ticks.min(now).cast_signed());
        }
    }

    /// Closes the frames, and lets go of the tags, of guards that were leaked.
    pub fn close_all(&self, now: u64) {
        self.tags.clear();
        self.bursts.forget_usage();
        while let Some(node) = self.current.get().filter(|node| node.parent.is_some()) {
            self.close(node, now);
            self.current.set(node.parent);
        }
    }
}
