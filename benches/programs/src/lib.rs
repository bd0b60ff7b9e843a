//! Measuring what a probe adds to a call.

use std::hint::black_box;
use std::time::Instant;

/// Calls in one round of a measurement.
pub const CALLS: u64 = 100_000;
const ROUNDS: usize = 101;

#[inline(always)]
fn counter() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    return std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64);
}

fn two_reads() {
    let mut sum = 0u64;
    for _ in 0..CALLS {
        let start = counter();
        sum = sum.wrapping_add(counter().wrapping_sub(start));
    }
    black_box(sum);
}

/// The nanoseconds that `probed` adds to each of the [`CALLS`] calls of `plain`, and those of two counter reads.
/// Rounds of the three take turns, so that a change of speed affects them alike, and the medians are compared.
pub fn measure(plain: fn(), probed: impl Fn()) -> (f64, f64) {
    let works: [&dyn Fn(); 3] = [&two_reads, &plain, &probed];
    let time = |work: &dyn Fn()| {
        let start = Instant::now();
        work();
        start.elapsed().as_nanos() as f64 / CALLS as f64
    };
    let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(|_| works.map(time)).collect();
    let [reads, plain, probed] = [0, 1, 2].map(|work| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[work]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    (probed - plain, reads)
}

/// Prints a result of [`measure`] for the benchmark to read.
pub fn print(label: &str, (added, reads): (f64, f64)) {
    println!("{label}\t{added}\t{reads}");
}

/// Defines a module of call patterns, whose leaves carry `$attribute` and start with `$probe`.
#[macro_export]
macro_rules! call_patterns {
    ($module:ident, #[$attribute:meta], $probe:tt) => {
        #[allow(dead_code, reason = "not every pattern is run with every probe")]
        mod $module {
            use std::hint::black_box;
            use $crate::CALLS;

            $crate::call_patterns!(@leaf leaf, #[$attribute], $probe);

            pub fn one_leaf() {
                (0..CALLS).for_each(|n| { black_box(leaf(n)); });
            }

            $crate::call_patterns!(@callers #[$attribute], $probe, c0 c1 c2 c3 c4 c5 c6 c7);
            $crate::call_patterns!(@tens #[$attribute], $probe, [hundred ten] m0 m1 m2 m3 m4 m5 m6 m7 m8 m9);

            pub fn thousand_functions() {
                (0..CALLS / 1_000).for_each(all);
            }

            #[$attribute]
            #[inline(never)]
            fn descend(depth: u64) -> u64 {
                $crate::call_patterns!(@probe $probe);
                if depth == 1 { 0 } else { black_box(descend(depth - 1)) }
            }

            pub fn recursion() {
                (0..CALLS / 1_000).for_each(|_| { black_box(descend(black_box(1_000))); });
            }
        }
    };
    (@probe { $($statement:tt)* }) => { $($statement)* };
    (@leaf $name:ident, #[$attribute:meta], $probe:tt) => {
        #[$attribute]
        #[inline(never)]
        pub fn $name(n: u64) -> u64 {
            $crate::call_patterns!(@probe $probe);
            // Its own text keeps the linker from merging it with the others.
            std::hint::black_box(concat!(module_path!(), stringify!($name)).as_ptr());
            n + 1
        }
    };
    (@callers #[$attribute:meta], $probe:tt, $($name:ident)*) => {
        $(
            #[$attribute]
            #[inline(never)]
            fn $name(n: u64) -> u64 {
                $crate::call_patterns!(@probe $probe);
                black_box(stringify!($name).as_ptr());
                black_box(leaf(n))
            }
        )*

        /// Half of the calls are those of the callers.
        pub fn eight_callers() {
            (0..CALLS / 16).for_each(|n| { $(black_box($name(n));)* });
        }
    };
    (@tens #[$attribute:meta], $probe:tt, [] $($name:ident)*) => {
        $($crate::call_patterns!(@leaf $name, #[$attribute], $probe);)*
        pub fn all(n: u64) { $(std::hint::black_box($name(n));)* }
    };
    (@tens #[$attribute:meta], $probe:tt, $levels:tt $($name:ident)*) => {
        $(mod $name { $crate::call_patterns!(@inner #[$attribute], $probe, $levels); })*
        pub fn all(n: u64) { $($name::all(n);)* }
    };
    (@inner #[$attribute:meta], $probe:tt, [$_level:ident $($deeper:ident)*]) => {
        $crate::call_patterns!(@tens #[$attribute], $probe, [$($deeper)*] m0 m1 m2 m3 m4 m5 m6 m7 m8 m9);
    };
}

/// Measures on two threads at once, and returns the worse result.
pub fn on_two_threads(measure: impl Fn() -> (f64, f64) + Sync) -> (f64, f64) {
    let [first, second] =
        std::thread::scope(|scope| [scope.spawn(&measure), scope.spawn(&measure)].map(|thread| thread.join().unwrap()));
    if first.0 / first.1 > second.0 / second.1 { first } else { second }
}
