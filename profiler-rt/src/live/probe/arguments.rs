//! Getting a function's arguments into the async block that holds its body.

use super::future::State;
use crate::live::record::Site;
use std::marker::PhantomData;
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

/// The same as [`Polled`](super::Polled), for a body with arguments.
///
/// What an async block captures stays in its future to the end, beside wherever it has been moved to. So the arguments
/// would be there once more than in the plain function, and a future that takes futures would grow at every level.
/// Instead they wait where the block is going to be, and it takes them from the stack in its first poll.
///
/// It is an enum, not a struct around one, since each level of types counts towards the compiler's recursion limit.
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub enum PolledWith<A, M, F> {
    /// The site, the arguments, and what makes the block.
    Unstarted(&'static Site, Option<(A, M)>),
    /// The block.
    Started(State, F),
}

/// The arguments, which are there during the first poll alone.
pub struct Arguments<A> {
    place: Place,
    _arguments: PhantomData<fn(A) -> A>,
}

struct Place(NonNull<()>);

// SAFETY: it is followed only during the poll that made it, on that thread.
unsafe impl Send for Place {}
// SAFETY: a reference to it allows nothing.
unsafe impl Sync for Place {}

impl<A> Arguments<A> {
    /// # Safety
    /// This must be done before the block's first `.await`.
    #[inline(always)]
    pub unsafe fn take(self) -> A {
        // SAFETY: the first poll is still under way, and has put `Some` arguments there, which only this takes.
        unsafe { self.place.0.cast::<Option<A>>().as_mut().take().unwrap_unchecked() }
    }
}

impl<A, M: FnOnce(Arguments<A>) -> F, F> PolledWith<A, M, F> {
    /// Wraps the block that `make` returns.
    #[inline(always)]
    pub fn new(site: &'static Site, arguments: A, make: M) -> Self {
        PolledWith::Unstarted(site, Some((arguments, make)))
    }
}

impl<A, M: FnOnce(Arguments<A>) -> F, F: Future> Future for PolledWith<A, M, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: only the block is pinned, and that is never moved out. There is no `Drop` that could move it.
        let this = unsafe { self.get_unchecked_mut() };
        let mut waiting_arguments;
        if let PolledWith::Unstarted(site, waiting) = this
            && let Some((arguments, make)) = waiting.take()
        {
            waiting_arguments = Some(arguments);
            let place = Place(NonNull::from(&mut waiting_arguments).cast());
            *this = PolledWith::Started(State::new(site), make(Arguments { place, _arguments: PhantomData }));
        }
        let PolledWith::Started(state, block) = this else { return Poll::Pending };
        // SAFETY: as above.
        state.poll(unsafe { Pin::new_unchecked(block) }, context)
    }
}
