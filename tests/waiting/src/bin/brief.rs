//! The dearest cases for the hooks: calls that could block, but take a fraction of a microsecond.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};

const CALLS: u64 = 3_000_000;

/// Each write comes after a store that misses the cache.
fn write_new_numbers() {
    let (mut seen, mut output) = (HashSet::new(), File::create("/dev/null").unwrap());
    for number in (0..CALLS).filter(|&number| seen.insert(number)) {
        output.write_all(&number.to_le_bytes()).unwrap();
    }
}

fn read_without_a_buffer() {
    let mut input = File::open(std::env::current_exe().unwrap()).unwrap();
    (0..CALLS).for_each(|_| _ = input.read(&mut [0]).unwrap());
}

fn main() {
    if std::env::args().nth(1).unwrap() == "writes" { write_new_numbers() } else { read_without_a_buffer() }
}
