//! Async arguments need not be `Sync`, drop in order when the future is cancelled, and may be conditional.
//! calls: takes_a_cell 1
//! calls: cancelled 1
//! calls: conditional 1
//! calls: never_ends 1
#![deny(warnings)]
use profiler_rt::profiled;
use std::cell::Cell;
use std::future::{Future, pending, ready};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

static DROPPED: Mutex<String> = Mutex::new(String::new());

struct Loud(char);

impl Drop for Loud {
    fn drop(&mut self) {
        DROPPED.lock().unwrap().push(self.0);
    }
}

#[profiled]
async fn takes_a_cell(cell: Cell<u8>, mut extra: u8) -> u8 {
    extra += ready(1).await;
    cell.get() + extra
}

#[profiled]
async fn cancelled(moved_later: Loud, _: Loud, ref _borrowed: Loud) {
    pending::<()>().await;
    drop(moved_later);
}

#[profiled]
async fn conditional(#[cfg(any())] absent: u8, pair: Result<u8, u8>, [first, ..]: [u8; 2]) -> u8 {
    pair.unwrap() + first
}

#[profiled]
async fn never_ends() -> std::convert::Infallible {
    loop {
        pending::<()>().await;
    }
}

fn poll_once<F: Future + Send>(future: F) -> Poll<F::Output> {
    Box::pin(future).as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

fn main() {
    assert_eq!(poll_once(takes_a_cell(Cell::new(1), 2)), Poll::Ready(4));
    assert!(poll_once(cancelled(Loud('a'), Loud('b'), Loud('c'))).is_pending());
    assert_eq!(*DROPPED.lock().unwrap(), "cba");
    assert_eq!(poll_once(conditional(Ok(1), [2, 3])), Poll::Ready(3));
    assert!(poll_once(never_ends()).is_pending());
}
