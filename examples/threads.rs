//! A serial step beside sixteen rayon workers. Summed times make it look small; the main thread's own section shows
//! how much of the runtime it takes.
//!
//!     cargo run --release --features profile --example threads

use profiler_rt::profiled;
use rayon::prelude::*;

const SIZE: usize = 1_200;

#[profiled]
mod picture {
    use super::SIZE;

    pub fn row(y: usize) -> Vec<u8> {
        let scaled = |pixel: usize| pixel as f64 / SIZE as f64 * 3.0 - 1.5;
        (0..SIZE).map(|x| escape_time(scaled(x) - 0.5, scaled(y))).collect()
    }

    fn escape_time(real: f64, imaginary: f64) -> u8 {
        let (mut x, mut y) = (0.0, 0.0);
        for step in 0..u8::MAX {
            (x, y) = (x * x - y * y + real, 2.0 * x * y + imaginary);
            if x * x + y * y > 4.0 {
                return step;
            }
        }
        u8::MAX
    }

    /// The picture as a plain-text PGM file.
    pub fn encode(rows: &[Vec<u8>]) -> String {
        let mut file = format!("P2 {SIZE} {SIZE} 255");
        for shade in rows.iter().flatten() {
            file += &format!(" {shade:3}");
        }
        file
    }
}

#[profiled]
fn render() -> Vec<Vec<u8>> {
    (0..SIZE).into_par_iter().map(picture::row).collect()
}

#[profiled]
fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(16).build_global().expect("no pool exists yet");
    println!("{} bytes", picture::encode(&render()).len());
}
