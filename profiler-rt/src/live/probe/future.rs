//! Async code: one call at the first poll, and a frame during each.

use crate::live::base::clock;
use crate::live::record::{Detached, Entry, Mode, Node, Site};
use crate::live::thread;
use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A future that is profiled while it is polled.
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Polled<F> {
    future: F,
    state: State,
}

struct State {
    site: &'static Site,
    polls: u64,
    /// When the first timed poll began, until the future has ended.
    first_poll: Option<NonZeroU64>,
    busy_ticks: u64,
    /// Spans that were open across the last `.await`.
    spans: Option<Detached>,
}

impl<F> Polled<F> {
    /// Wraps `future`.
    #[inline(always)]
    pub fn new(site: &'static Site, future: F) -> Self {
        Polled { future, state: State { site, polls: 0, first_poll: None, busy_ticks: 0, spans: None } }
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
        let frame = PollFrame::enter(state);
        let poll = future.poll(context);
        drop(frame);
        if poll.is_ready() {
            state.end(true);
        }
        poll
    }
}

impl State {
    fn end(&mut self, has_completed: bool) {
        let Some(first_poll) = self.first_poll.take().filter(|_| !self.site.is_off()) else { return };
        let (lifetime, Some(recorder)) = (clock::now().saturating_sub(first_poll.get()), thread::attach()) else {
            return;
        };
        recorder.with_tally(self.site, |tally| {
            let futures = &tally.futures;
            if has_completed { &futures.completed } else { &futures.cancelled }.total.add(1);
            futures.polls.total.add(self.polls);
            futures.busy.total.add(self.busy_ticks);
            futures.suspended.total.add(lifetime.saturating_sub(self.busy_ticks));
            if has_completed {
                tally.lifetimes.add(lifetime);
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
    state: &'a mut State,
}

impl<'a> PollFrame<'a> {
    fn enter(state: &'a mut State) -> Option<Self> {
        state.polls += 1;
        let entry = if state.polls == 1 { Entry::Begin } else { Entry::Resume };
        if state.site.mode == Mode::Counted || state.site.is_off() {
            if entry == Entry::Begin {
                super::count(state.site);
            }
            return None;
        }
        let node = super::enter(state.site, entry)?;
        let start = node.stopwatch.started_at();
        state.first_poll = state.first_poll.or(NonZeroU64::new(start));
        if let Some(spans) = state.spans.take() {
            thread::recorder().resume(spans, start);
        }
        Some(PollFrame { node, start, state })
    }
}

impl Drop for PollFrame<'_> {
    fn drop(&mut self) {
        let (now, recorder) = (clock::now(), thread::recorder());
        self.state.busy_ticks += now.saturating_sub(self.start);
        if recorder.is_current(self.node) {
            recorder.trace_and_exit(self.node, Entry::Begin, now);
        } else {
            self.state.spans = recorder.detach(self.node.site, now);
        }
    }
}

/// Carries an async function's return type into the block that holds its body, so that `return` and `?` coerce as
/// they did. Repeating the type would fail for `impl Trait`, and where the body shadows a name in it.
pub struct ReturnType<T>(PhantomData<fn() -> T>);

impl<T> ReturnType<T> {
    /// A type that is yet to be inferred.
    pub const UNKNOWN: Self = ReturnType(PhantomData);

    /// Always `None`: the branch that returns the value only fixes the type.
    #[inline(always)]
    pub fn value(self) -> Option<T> {
        None
    }
}

impl<T> Clone for ReturnType<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ReturnType<T> {}
