//! One of everything that a timeline shows, after as many calls as the argument says.

use profiler_rt::{pause, profiled, span};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

#[profiled]
fn leaf() {
    std::hint::black_box(());
}

#[profiled]
fn waits() {
    leaf();
    let _waiting = pause();
    std::thread::sleep(Duration::from_millis(20));
}

#[profiled]
async fn yields_twice() {
    let (_across, mut polls) = (span!("across \"awaits\""), 0);
    let pending_twice = std::future::poll_fn(|_| {
        polls += 1;
        if polls > 2 { Poll::Ready(()) } else { Poll::Pending }
    });
    pending_twice.await;
}

#[profiled]
fn in_child() {
    leaf();
}

#[profiled]
fn main() {
    for _ in 0..std::env::args().nth(1).unwrap().parse().unwrap() {
        leaf();
    }
    waits();
    let (first, second) = (span!("first"), span!("second"));
    first.end();
    second.end();
    let mut future = std::pin::pin!(yields_twice());
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
    std::thread::Builder::new().name("worker".into()).spawn(leaf).unwrap().join().unwrap();
    // SAFETY: the other thread has ended, and the parent waits for its child.
    unsafe { if libc::fork() == 0 { in_child() } else { _ = libc::wait(&mut 0) } }
    // With `main` still under way.
    std::process::exit(0);
}
