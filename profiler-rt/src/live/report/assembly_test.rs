//! The probe's assembly against the Rust that it repeats, on a fake clock.

use super::dump::Dump;
use crate::live::base::Settle;
use crate::live::probe::keeping_all;
use crate::live::record::assembly::usual_calls;
use crate::live::record::{Entry, Mode, Node, Recorder, Rules, Site, SiteKind};
use crate::live::thread::{self, current::RECORDER};
use std::arch::asm;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

#[unsafe(no_mangle)]
static PROFILER_RT_FAKE_CLOCK: AtomicU64 = AtomicU64::new(0);
use PROFILER_RT_FAKE_CLOCK as CLOCK;
static STEPS_IN_RUST: AtomicU64 = AtomicU64::new(0);
static SITES: [Site; 5] = [const { Site::new(SiteKind::Function, Mode::Adaptive, "") }; _];

usual_calls!("mov rax, [rip + PROFILER_RT_FAKE_CLOCK]", enter_keeping_all, exit_keeping_all);
keeping_all::function!(enter_keeping_all, enter_in_rust);
keeping_all::function!(exit_keeping_all, exit_in_rust);

extern "sysv64" fn enter_in_rust(site: &'static Site, above: usize) -> usize {
    STEPS_IN_RUST.fetch_add(1, Relaxed);
    let recorder = thread::recorder();
    let node =
        recorder.enter(recorder.claim().unwrap(), (site, Entry::AdaptiveCall), above + 8, &|| CLOCK.load(Relaxed));
    node.map_or(0, |node| !std::ptr::from_ref(node).expose_provenance())
}

extern "sysv64" fn exit_in_rust(token: usize) {
    STEPS_IN_RUST.fetch_add(1, Relaxed);
    // SAFETY: the token is that of a node.
    thread::recorder().trace_and_exit(unsafe { &*(!token as *const Node) }, Entry::AdaptiveCall, CLOCK.load(Relaxed));
}

/// Does what a stub does.
#[inline(never)]
fn call(function: unsafe extern "C" fn(), mut argument: usize, cell: &AtomicU32) -> usize {
    // SAFETY: the function takes these from the stack, and changes no register.
    unsafe {
        asm!("push {1}", "push {0}", "call {2}", "pop {0}", "pop {1}", inout(reg) argument, in(reg) cell, in(reg) function)
    };
    argument
}

/// Runs a random program, and returns its dump and how many steps were left to Rust.
fn run(seed: u64, [enter, exit]: [unsafe extern "C" fn(); 2]) -> (Vec<u8>, u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let recorder = Recorder::new(Rules {
        max_depth: random.u32(3..9),
        probe_ticks: 18,
        short_ticks: 200,
        debt_ticks: 1_000,
        credit_ticks: 20_000,
        look_interval: 16,
        long_ticks: 50_000,
        timeline_slices: [0, 64][random.usize(..2)],
        insists_on: |site| std::ptr::eq(site, &SITES[0]),
        reads_counter: true,
        counts_paths: seed.is_multiple_of(5),
        max_nodes: 10_000,
    })
    .unwrap();
    CLOCK.store(1_000_000, Relaxed);
    STEPS_IN_RUST.store(0, Relaxed);
    let mut tokens = Vec::new();
    thread::recording_to(recorder, || {
        for step in 0..20_000 {
            let site = &SITES[random.usize(..SITES.len())];
            let cell = AtomicU32::new(4 * site.register() as u32);
            if random.usize(..5) >= tokens.len() {
                tokens.push(if recorder.count(site) {
                    0
                } else {
                    call(enter, std::ptr::from_ref(site).expose_provenance(), &cell)
                });
            } else if let Some(token @ 1..) = tokens.pop() {
                call(exit, token, &cell);
            }
            // Quick and slow phases take turns, and now and then the clock jumps back.
            let ticks = if random.u16(..250) == 0 {
                [-900, 90_000][random.usize(..2)]
            } else {
                random.i64(0..[40, 400, 3_000][step / 1_500 % 3])
            };
            CLOCK.fetch_add(ticks.cast_unsigned(), Relaxed);
        }
    });
    let mut bytes = Vec::new();
    Dump { sink: &mut bytes, now: CLOCK.load(Relaxed), enabled: true, settle: Settle::Peek }.thread(
        &"",
        Default::default(),
        recorder,
    );
    (bytes, STEPS_IN_RUST.load(Relaxed))
}

#[test]
fn the_assembly_records_just_what_the_rust_does() {
    for seed in 0..20 {
        let [(in_assembly, rest), (in_rust, all)] =
            [[enter, exit], [enter_keeping_all, exit_keeping_all]].map(|way| run(seed, way));
        assert!(in_assembly == in_rust, "seed {seed}");
        assert!(rest < all / 2, "seed {seed}: {rest} steps of {all} were left to Rust");
    }
}
