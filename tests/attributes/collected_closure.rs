//! In the plain build `digest` takes several times as long as `masked`, whose loop is vectorised.

use profiler_rt::profiled;
use std::hint::black_box;

#[profiled]
fn masked(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| byte ^ 0x5a).collect()
}

#[profiled]
fn digest(bytes: &[u8]) -> u64 {
    let mut hash = 0u64;
    for &byte in &bytes[..4_096] {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    hash
}

fn main() {
    let bytes = vec![7; 32_768];
    for _ in 0..50_000 {
        black_box((masked(black_box(&bytes)), digest(black_box(&bytes))));
    }
}
