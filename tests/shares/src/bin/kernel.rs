//! Time in page faults, in a system call and in neither, by turns.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;

fn touch(bytes: &mut [u8]) {
    bytes.iter_mut().step_by(4_096).for_each(|byte| *byte = 1);
}

fn clear(bytes: &mut [u8]) {
    for _ in 0..4 {
        File::open("/dev/zero").unwrap().read_exact(bytes).unwrap();
    }
}

fn compute() {
    (0..30_000_000).for_each(|round| _ = black_box(round));
}

fn main() {
    for _ in 0..15 {
        let mut bytes = vec![0; 64 << 20];
        touch(black_box(&mut bytes));
        clear(&mut bytes);
        compute();
    }
}
