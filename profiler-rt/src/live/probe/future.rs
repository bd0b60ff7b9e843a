//! Async code: one call at the first poll, and a frame during each.

use super::{Entry, Node, Site, clock, inline};
use crate::live::record::{Detached, Mode};
use std::marker::PhantomData;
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
    started: bool,
    /// Spans that were open across the last `.await`.
    spans: Option<Detached>,
}

impl<F> Polled<F> {
    /// Wraps `future`.
    #[inline(always)]
    pub fn new(site: &'static Site, future: F) -> Self {
        Polled { future, state: State { site, started: false, spans: None } }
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
        let _frame = PollFrame::enter(state);
        future.poll(context)
    }
}

struct PollFrame<'a> {
    node: &'static Node,
    state: &'a mut State,
}

impl<'a> PollFrame<'a> {
    fn enter(state: &'a mut State) -> Option<Self> {
        let entry = if std::mem::replace(&mut state.started, true) { Entry::Resume } else { Entry::Begin };
        if state.site.mode == Mode::Counted || state.site.is_off() {
            if entry == Entry::Begin {
                super::count(state.site);
            }
            return None;
        }
        let node = super::enter(state.site, entry)?;
        if let Some(spans) = state.spans.take() {
            inline::recorder().resume(spans, clock::now());
        }
        Some(PollFrame { node, state })
    }
}

impl Drop for PollFrame<'_> {
    fn drop(&mut self) {
        let (now, recorder) = (clock::now(), inline::recorder());
        if recorder.is_current(self.node) {
            recorder.exit(self.node, Entry::Begin, now);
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
