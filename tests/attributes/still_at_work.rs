//! A thread is in a loop over a counted closure when the program ends, or has finished it if there is an argument.

use std::hint::black_box;
use std::sync::mpsc::channel;

#[profiler_rt::profiled]
fn sum(bytes: &[u8]) -> u32 {
    bytes.iter().map(|&byte| u32::from(byte)).sum()
}

fn main() {
    let ((has_run, wait), is_joined) = (channel(), std::env::args().len() > 1);
    let thread = std::thread::spawn(move || {
        has_run.send(sum(black_box(&[1; 100]))).unwrap();
        while !black_box(is_joined) {
            black_box(sum(black_box(&[1; 100])));
        }
    });
    wait.recv().unwrap();
    is_joined.then(|| thread.join().unwrap());
}
