//! Compresses and expands 1 MB of text with miniz_oxide.

use workloads::Dice;

fn main() {
    let line = |dice: &mut Dice| format!("{} {}", dice.below(100_000), dice.several(4, " ", |dice| dice.word().into()));
    let text = Dice::default().fill(1_000_000, "\n", line);
    for level in [1, 6].into_iter().cycle().take(2 * workloads::repeats()) {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), level);
        assert_eq!(miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap(), text.as_bytes());
    }
}
