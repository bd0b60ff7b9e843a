//! Sorts half a million numbers in two ways with rayon, on two threads.

use rayon::prelude::*;
use workloads::Dice;

fn main() {
    let mut dice = Dice::default();
    let numbers: Vec<usize> = (0..500_000).map(|_| dice.below(1 << 30)).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.install(|| {
        for _ in 0..workloads::repeats() {
            let (mut stable, mut unstable) = (numbers.clone(), numbers.clone());
            stable.par_sort();
            unstable.par_sort_unstable();
            assert_eq!(stable, unstable);
        }
    });
}
