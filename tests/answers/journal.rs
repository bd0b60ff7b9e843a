//! Long names that differ only in their type, a generic function whose time is in its callees, and time in the standard library.

mod sliding_window {
    pub trait OutputBuffer<W> {
        fn append(&mut self) -> u64;
    }
    pub struct AccumulatingBuffer<W>(pub W);
    pub struct CircularBuffer<W>(pub W);

    impl<W> OutputBuffer<W> for AccumulatingBuffer<W> {
        #[inline(never)]
        fn append(&mut self) -> u64 {
            let mut state = 1u64;
            for round in 0..std::hint::black_box(300_000_000) {
                state = (state ^ state << 7 ^ state >> 9).wrapping_add(round);
            }
            state
        }
    }

    impl<W> OutputBuffer<W> for CircularBuffer<W> {
        #[inline(never)]
        fn append(&mut self) -> u64 {
            let mut state = 3u64;
            for round in 0..std::hint::black_box(70_000_000) {
                state = (state ^ state << 5 ^ state >> 3).wrapping_add(round);
            }
            state
        }
    }
}

use sliding_window::{AccumulatingBuffer, CircularBuffer, OutputBuffer};

#[inline(never)]
fn replay<B: OutputBuffer<()>>(mut buffer: B) -> u64 {
    std::hint::black_box(buffer.append()) + 1
}

#[inline(never)]
fn locate(name: &str) -> usize {
    std::fs::canonicalize(name).unwrap().as_os_str().len()
}

fn main() {
    let lengths: usize = (0..60_000).map(|_| locate("/usr/bin/../lib/..")).sum();
    println!("{lengths} {}", replay(AccumulatingBuffer(())) ^ replay(CircularBuffer(())));
}
