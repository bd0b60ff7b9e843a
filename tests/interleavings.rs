//! What threads share, under every interleaving and every reordering that the memory model allows.
#![allow(dead_code, reason = "the runtime uses more of these files than the models do")]

#[path = "../profiler-rt/src/live/base/shared/quota.rs"]
mod quota;
#[path = "../profiler-rt/src/live/base/shared/stopwatch.rs"]
mod stopwatch;

use loom::sync::Arc;
use loom::sync::atomic::Ordering::{Release, SeqCst};
use loom::sync::atomic::{AtomicI32, AtomicU64};
use loom::thread;

#[test]
fn a_reader_never_sees_calls_that_were_only_allowed() {
    loom::model(|| {
        let shared = Arc::new((quota::Quota::default(), AtomicI32::new(0), AtomicU64::new(0)));
        let own = shared.clone();
        let owner = thread::spawn(move || {
            let (quota, word, begun) = &*own;
            for calls in [1, 100] {
                assert!(quota.allow(word, calls));
                begun.fetch_add(1, SeqCst);
                word.fetch_add(1, Release);
            }
        });
        let (quota, word, begun) = &*shared;
        assert!(quota.used(word) <= begun.load(SeqCst));
        owner.join().unwrap();
        assert_eq!(quota.used(word), 2);
    });
}

#[test]
fn nor_those_of_a_quota_that_was_taken_back_for_a_while() {
    loom::model(|| {
        let shared = Arc::new((quota::Quota::default(), AtomicI32::new(0)));
        assert!(shared.0.allow(&shared.1, 100));
        shared.1.fetch_add(1, Release);
        let own = shared.clone();
        let owner = thread::spawn(move || {
            let (quota, word) = &*own;
            assert!(quota.revoke(word) == 99 && quota.allow(word, 100));
        });
        assert!(shared.0.used(&shared.1) <= 1);
        owner.join().unwrap();
        assert_eq!(shared.0.used(&shared.1), 1);
    });
}

#[test]
fn a_call_that_is_ending_is_never_seen_twice() {
    loom::model(|| {
        let watch = Arc::new(stopwatch::Stopwatch::new());
        let own = watch.clone();
        let owner = thread::spawn(move || {
            for start in [0, 60] {
                own.start(start);
                own.stop(start + 30);
            }
        });
        assert!(watch.ticks(100) <= 100);
        owner.join().unwrap();
        assert_eq!(watch.ticks(100), 60);
    });
}
