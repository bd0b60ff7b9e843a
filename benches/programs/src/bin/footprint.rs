//! Makes as many timed calls as its argument says. If that is more than one, it prints its peak memory in KiB.

use profiler_rt::profiled;
use std::hint::black_box;

#[profiled]
fn leaf(n: u64) -> u64 {
    black_box(n)
}

fn main() {
    let calls: u64 = std::env::args().nth(1).and_then(|calls| calls.parse().ok()).expect("a number of calls");
    black_box((0..calls).map(leaf).max());
    if calls > 1 {
        profiler_rt::report();
        let status = std::fs::read_to_string("/proc/self/status").expect("this runs on Linux");
        println!(
            "{}",
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim_end_matches("kB").trim()
        );
    }
}
