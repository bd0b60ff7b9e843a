//! `stir` takes about 200 ns a call and nine tenths of the time, and `drive` only loops.

use std::hint::black_box;

struct Pot {
    state: u64,
    tasted: u64,
}

#[profiler_rt::profiled]
impl Pot {
    fn drive(&mut self) {
        for _ in 0..3_000_000 {
            self.stir();
            self.taste();
        }
    }

    fn stir(&mut self) {
        for _ in 0..black_box(150) {
            self.state ^= self.state << 7;
            self.state ^= self.state >> 9;
        }
    }

    fn taste(&mut self) {
        self.tasted += black_box(1);
    }
}

fn main() {
    black_box(&mut Pot { state: 1, tasted: 0 }).drive();
}
