//! Time, waits and memory in functions that can have no probe, or get none.

use std::hint::black_box;
use std::time::Duration;

#[derive(PartialEq, Clone)]
struct Cell {
    row: u16,
    label: String,
}

#[inline(never)]
const fn scramble(mut state: u64, rounds: u32) -> u64 {
    let mut round = 0;
    while round < rounds {
        (state, round) = (state.wrapping_mul(state | 1).rotate_left(9) ^ 5, round + 1);
    }
    state
}

struct Slow;

impl Clone for Slow {
    #[profiler_rt::profiled(skip)]
    fn clone(&self) -> Slow {
        std::thread::sleep(Duration::from_millis(100));
        Slow
    }
}

#[derive(Clone)]
struct Holder(Slow);

fn main() {
    let cells = Vec::from_iter((0..8_000).map(|index| Cell { row: 1, label: format!("{index:099}") }));
    black_box(cells.iter().filter(|cell| cells.contains(black_box(cell))).count());
    black_box(scramble(black_box(3), black_box(100_000_000)));
    black_box((cells.clone(), Holder(Slow).clone().0));
}
