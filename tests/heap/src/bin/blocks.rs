//! Does little but allocate: `hold` keeps ten million blocks, and a number has that many threads churn.

use std::hint::black_box;

fn churn() {
    let mut recent: [Vec<u8>; 64] = std::array::from_fn(|_| Vec::new());
    for number in 0..30_000_000usize {
        let mut block = Vec::with_capacity(8 + number * 37 % 200);
        block.push(number as u8);
        recent[number % 64] = black_box(block);
    }
}

fn main() {
    match std::env::args().nth(1).unwrap().parse() {
        Ok(threads) => std::thread::scope(|scope| (0u8..threads).for_each(|_| _ = scope.spawn(churn))),
        Err(_) => drop(black_box(Vec::from_iter((0..10_000_000u128).map(Box::new)))),
    }
}
