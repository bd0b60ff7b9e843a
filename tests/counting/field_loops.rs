//! The commonest loops: over a struct's own vectors, and `map` into `collect`. In the plain build all but `digest` are
//! vectorised, and it takes about four fifths of the time. It must keep that share, and the run be hardly slower.

use std::hint::black_box;

struct Track {
    left: Vec<f32>,
    right: Vec<f32>,
    bytes: Vec<u8>,
}

fn lerp(from: f32, to: f32, part: f32) -> f32 {
    from + (to - from) * part
}

impl Track {
    #[inline(never)]
    fn gain(&mut self, factor: f32) {
        self.left.iter_mut().for_each(|sample| *sample *= factor)
    }

    #[inline(never)]
    fn blend(&mut self, part: f32) {
        for (left, right) in self.left.iter_mut().zip(&self.right) {
            *left = lerp(*left, *right, part)
        }
    }

    #[inline(never)]
    fn masked(&self) -> Vec<u8> {
        self.bytes.iter().map(|byte| byte ^ 0x5a).collect()
    }

    #[inline(never)]
    fn digest(&self) -> u64 {
        let mut hash = 0u64;
        for &byte in &self.bytes[..4096] {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        }
        hash
    }
}

fn main() {
    let mut track = black_box(Track { left: vec![1.0; 4096], right: vec![2.0; 4096], bytes: vec![7; 16384] });
    for _ in 0..std::env::args().nth(1).unwrap().parse::<u32>().unwrap() {
        track.gain(black_box(1.0));
        track.blend(black_box(0.5));
        black_box((track.masked(), track.digest()));
    }
}
