//! Async code: one call at the first poll, and a frame during each.

use super::awaits::{Mark, Polling};
use crate::live::base::clock;
use crate::live::record::{Activation, Entry, Node, Site, Subject, Suspended};
use crate::live::thread;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A future that is profiled while it is polled.
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Polled<F> {
    future: F,
    state: State,
}

/// What is known of one future.
pub struct State {
    site: &'static Site,
    polls: u64,
    /// When the first timed poll began, until the future has ended.
    first_poll: Option<NonZeroU64>,
    busy_ticks: u64,
    /// Spans that were open across the last `.await`.
    spans: Option<Suspended>,
    /// When it was last pending, and the innermost async function then.
    suspension: Option<(NonZeroU64, Subject)>,
    mark: Mark,
    /// Its breakdown, once it has any.
    activation: Option<&'static Activation>,
}

impl<F> Polled<F> {
    /// Wraps `future`.
    #[inline(always)]
    pub fn new(site: &'static Site, future: F) -> Self {
        Polled { future, state: State::new(site) }
    }
}

impl<F: Future> Future for Polled<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved out, `Polled` has no `Drop`, and it is `Unpin` only if `F` is.
        let (future, state) = unsafe {
            let this = self.get_unchecked_mut();
            (Pin::new_unchecked(&mut this.future), &mut this.state)
        };
        state.poll(future, context)
    }
}

impl State {
    #[inline(always)]
    pub(super) fn new(site: &'static Site) -> State {
        let mark = Mark::default();
        State { site, polls: 0, first_poll: None, busy_ticks: 0, spans: None, suspension: None, mark, activation: None }
    }

    #[inline(always)]
    pub(super) fn poll<F: Future>(&mut self, future: Pin<&mut F>, context: &mut Context<'_>) -> Poll<F::Output> {
        let mut frame = PollFrame::enter(self, super::stack_pointer());
        let poll = future.poll(context);
        if let Some(frame) = &mut frame {
            frame.is_pending = poll.is_pending();
        }
        drop(frame);
        if poll.is_ready() {
            self.end(true);
        }
        poll
    }

    fn end(&mut self, has_completed: bool) {
        if let Some(spans) = self.spans.take() {
            // Those that a finished future has handed out go on.
            thread::recorder().resume(spans, has_completed.then(clock::now));
        }
        let breakdown = self.activation.take().map(|activation| thread::recorder().end_breakdown(activation));
        let Some(first_poll) = self.first_poll.take().filter(|_| !self.site.is_off()) else { return };
        let (now, Some(recorder)) = (clock::now(), thread::attach()) else { return };
        if let Some((since, awaited)) = self.suspension.take() {
            self.mark.note(recorder, self.site, awaited == Subject::site(self.site), [since.get(), now]);
        }
        let lifetime = now.saturating_sub(first_poll.get());
        let suspended = lifetime.saturating_sub(self.busy_ticks);
        recorder.with_stats(self.site, |stats| {
            let futures = &stats.futures;
            if has_completed { &futures.completed } else { &futures.cancelled }.total.add(1);
            futures.polls.total.add(self.polls);
            futures.busy.total.add(self.busy_ticks);
            futures.suspended.total.add(suspended);
            if has_completed {
                stats.lifetimes.add(lifetime);
                recorder.offer(stats, false, [lifetime, suspended, now], || breakdown.unwrap_or_default());
            }
        });
    }
}

// Not on `Polled`, where it would make the borrow checker stricter about `F`.
impl Drop for State {
    fn drop(&mut self) {
        self.end(false);
    }
}

struct PollFrame<'a> {
    node: &'static Node,
    start: u64,
    is_pending: bool,
    outer: Polling,
    state: &'a mut State,
}

impl<'a> PollFrame<'a> {
    fn enter(state: &'a mut State, stack_pointer: usize) -> Option<Self> {
        state.polls += 1;
        let entry = if state.polls == 1 { Entry::Begin } else { Entry::Resume };
        if state.site.is_off() {
            return None;
        }
        let node = super::enter(thread::recorder(), state.site, entry, stack_pointer)?;
        let start = node.stopwatch.started_at();
        state.first_poll = state.first_poll.or(NonZeroU64::new(start));
        if let Some(spans) = state.spans.take() {
            thread::recorder().resume(spans, Some(start));
        }
        if let Some((since, awaited)) = state.suspension.take() {
            thread::recorder().note_suspension(&mut state.activation, node, awaited, since.get());
            state.mark.note(thread::recorder(), state.site, awaited == Subject::site(state.site), [since.get(), start]);
        }
        Some(PollFrame { node, start, is_pending: false, outer: Polling::begin(state.site, state.mark, start), state })
    }
}

impl Drop for PollFrame<'_> {
    fn drop(&mut self) {
        let (now, recorder) = (clock::now(), thread::recorder());
        self.state.busy_ticks += now.saturating_sub(self.start);
        recorder.note_poll(&mut self.state.activation, self.node);
        self.state.mark = self.outer.end(self.is_pending);
        if self.is_pending {
            let awaited = recorder.executor.pending(Subject::site(self.state.site), self.start, now);
            self.state.suspension = NonZeroU64::new(now).map(|now| (now, awaited));
        }
        if recorder.is_current(self.node) {
            recorder.trace_and_exit(self.node, Entry::Begin, now);
        } else {
            self.state.spans = recorder.suspend(self.node, now);
        }
    }
}
