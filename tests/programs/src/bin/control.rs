//! Steers the profiler, and checks snapshots as it goes. The argument says how.

use profiler_rt::{disable, enable, merge, profiled, reset, serialize, snapshot, span};
use std::sync::Barrier;
use std::time::Duration;

#[profiled]
fn marked() {}

#[profiled]
mod swept {
    pub fn tiny() {
        std::hint::black_box(());
    }

    #[profiler_rt::profiled(count)]
    pub fn counted() {}

    #[profiler_rt::profiled(skip)]
    pub fn skipped() {}
}

fn work(calls: u64) {
    for _ in 0..calls {
        marked();
        swept::tiny();
        swept::counted();
        swept::skipped();
    }
}

fn calls(name: &str) -> u64 {
    snapshot().function(name).map_or(0, |function| function.calls())
}

#[track_caller]
fn expect(expected: u64) {
    assert_eq!(["marked", "tiny", "counted", "skipped"].map(calls), [expected, expected, expected, 0]);
}

/// The switch must reach a thread that is on its fast path.
fn switches() {
    let turn = Barrier::new(2);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..4 {
                turn.wait();
                work(30_000);
                turn.wait();
            }
        });
        for (action, expected) in [(enable as fn(), 30_000), (disable, 30_000), (enable, 60_000), (reset, 30_000)] {
            action();
            turn.wait();
            turn.wait();
            expect(expected);
        }
    });
}

fn hand_over() {
    struct Broken;
    impl std::io::Write for Broken {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    work(5_000);
    assert!(serialize(Broken).is_err());
    expect(5_000);

    let mut sent = Vec::new();
    serialize(&mut sent).unwrap();
    expect(0);
    work(7);
    serialize(&mut sent).unwrap();
    assert!(merge(&sent[..sent.len() - 9]).unwrap_err().to_string().contains("cut off"));
    expect(0);
    merge(&sent[..]).unwrap();
    expect(5_007);
}

fn spans() {
    let mut phase = span!("first");
    for name in ["second", "third", "second"] {
        drop(std::mem::replace(&mut phase, span!(name = name)));
        std::thread::sleep(Duration::from_millis(1));
    }
    phase.end();
    assert_eq!(span!("borrows", String::from("text").as_str()).len(), 4);
    (0..5_000).for_each(|number| span!(name = format_args!("item {number}"), ()));

    let profile = snapshot();
    assert!(profile.function("second").unwrap().total_time() >= Some(Duration::from_micros(1_900)));
    assert_eq!(["first", "second", "third", "borrows", "item 17", "(other names)"].map(calls), [1, 2, 1, 1, 1, 906]);
    profile.write_table(std::io::stdout()).unwrap();
}

#[profiled]
async fn waits() {
    let _span = span!("across await");
    let mut polls = 0;
    std::future::poll_fn(|_| {
        polls += 1;
        if polls < 3 { std::task::Poll::Pending } else { std::task::Poll::Ready(()) }
    })
    .await;
    marked();
}

fn polling() {
    let mut future = std::pin::pin!(waits());
    while future.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_pending() {
        span!("between polls", ());
    }
}

#[profiled]
fn leaves_no_trace() {
    work(10);
    disable();
    reset();
    work(10);
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "switches" => switches(),
        "hand over" => hand_over(),
        "spans" => spans(),
        "polling" => polling(),
        "no trace" => leaves_no_trace(),
        other => panic!("unknown: {other}"),
    }
}
