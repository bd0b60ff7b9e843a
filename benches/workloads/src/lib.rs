//! Repeatable made-up input.

/// A repeatable source of choices.
pub struct Dice(u64);

const WORDS: &str = "the of a to in is that it for with as on be at by this parser value returns when stream buffer \
                     thread memory index configuration implementation example because between naïve größe";

impl Default for Dice {
    fn default() -> Self {
        Dice(0x5eed)
    }
}

impl Dice {
    /// A number from 0 up to `limit`.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// A word.
    pub fn word(&mut self) -> &'static str {
        WORDS.split(' ').nth(self.below(31)).unwrap_or("word")
    }

    /// Between `least` and twice `least` results of `make`, joined by `separator`.
    pub fn several(&mut self, least: usize, separator: &str, make: impl Fn(&mut Dice) -> String) -> String {
        (0..least + self.below(least + 1)).map(|_| make(self)).collect::<Vec<_>>().join(separator)
    }

    /// Results of `make`, joined by `separator`, until they fill `bytes`.
    pub fn fill(&mut self, bytes: usize, separator: &str, make: impl Fn(&mut Dice) -> String) -> String {
        let mut text = make(self);
        while text.len() < bytes {
            text = text + separator + &make(self);
        }
        text
    }
}

/// How many times to do the work: the program's argument.
pub fn repeats() -> usize {
    std::env::args().nth(1).and_then(|repeats| repeats.parse().ok()).unwrap_or(1)
}

/// Stands in for the C library's function, which seeds `HashMap`. With random seeds, the number of key comparisons
/// would differ from run to run.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, _flags: u32) -> isize {
    // SAFETY: the caller gives a buffer of this length.
    unsafe { buffer.write_bytes(7, length) };
    length as isize
}
