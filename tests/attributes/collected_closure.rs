//! In the plain build `digest` takes longer than `masked`, whose loop is vectorised. That still has well over the tenth of the
//! run from which a loop is doubted.

use profiler_rt::profiled;
use std::hint::black_box;

#[profiled]
fn masked(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| byte ^ 0x5a).collect()
}

#[profiled]
fn digest(bytes: &[u8]) -> u64 {
    let mut hash = 0u64;
    for &byte in &bytes[..1_536] {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    hash
}

fn main() {
    let bytes = vec![7; 32_768];
    for _ in 0..300_000 {
        black_box((masked(black_box(&bytes)), digest(black_box(&bytes))));
    }
}
