//! A spelling corrector with a few things to find in its profile.
//!
//!     cargo run --release --features profile --example spelling

use profiler_rt::{profiled, span};
use std::collections::HashMap;

/// A repeatable stream of made-up words.
struct Babble(u64);

#[profiled]
impl Babble {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn word(&mut self) -> String {
        const SYLLABLES: [&str; 12] = ["ka", "lo", "mi", "ren", "sto", "tu", "vel", "an", "pri", "do", "sha", "ek"];
        (0..2 + self.below(4)).map(|_| SYLLABLES[self.below(SYLLABLES.len())]).collect()
    }

    /// Words of `dictionary`, about one in a hundred with a letter missing.
    fn text(&mut self, dictionary: &[String], length: usize) -> String {
        let mut words: Vec<String> = (0..length).map(|_| dictionary[self.below(dictionary.len())].clone()).collect();
        for word in &mut words {
            if self.below(100) == 0 {
                word.remove(self.below(word.len()));
            }
        }
        words.join(" ")
    }
}

#[profiled]
mod checker {
    pub fn is_known(dictionary: &[String], word: &str) -> bool {
        dictionary.iter().any(|known| known == word)
    }

    pub fn suggest<'a>(dictionary: &'a [String], word: &str) -> Option<&'a String> {
        dictionary.iter().min_by_key(|known| edit_distance(known.as_bytes(), word.as_bytes()))
    }

    fn edit_distance(left: &[u8], right: &[u8]) -> usize {
        let mut previous: Vec<usize> = (0..=right.len()).collect();
        for (row, letter) in left.iter().enumerate() {
            let mut current = vec![row + 1];
            for (column, other) in right.iter().enumerate() {
                let replaced = previous[column] + usize::from(letter != other);
                current.push(smallest(replaced, previous[column + 1] + 1, current[column] + 1));
            }
            previous = current;
        }
        previous[right.len()]
    }

    fn smallest(first: usize, second: usize, third: usize) -> usize {
        first.min(second).min(third)
    }
}

#[profiled]
fn main() {
    let mut babble = Babble(7);
    let dictionary: Vec<String> = (0..2_000).map(|_| babble.word()).collect();
    let text = babble.text(&dictionary, 20_000);

    let mut corrections = HashMap::new();
    for word in text.split(' ') {
        if !checker::is_known(&dictionary, word) {
            corrections.insert(word, checker::suggest(&dictionary, word));
        }
    }
    span!("print", println!("{} words corrected", corrections.len()));
}
