//! Parses 2,000 regular expressions with regex-syntax.

use workloads::Dice;

fn piece(dice: &mut Dice, depth: usize) -> String {
    let atom = match dice.below(if depth == 0 { 8 } else { 10 }) {
        0..=3 => dice.word().into(),
        4 => ["[a-z0-9_]", r"[^\s,;]", "[[:alpha:]]", "."][dice.below(4)].into(),
        5 => [r"\d", r"\s", r"\w", r"\p{Greek}"][dice.below(4)].into(),
        6 => r"\.".into(),
        7 => format!("(?i:{})", dice.word()),
        _ => format!("({})", dice.several(1, "|", |dice| sequence(dice, depth - 1))),
    };
    atom + ["", "", "", "*", "+", "?", "{2,5}"][dice.below(7)]
}

fn sequence(dice: &mut Dice, depth: usize) -> String {
    dice.several(2, "", |dice| piece(dice, depth))
}

fn main() {
    let mut dice = Dice::default();
    let patterns: Vec<String> = (0..2_000).map(|_| format!("^{}$", sequence(&mut dice, 2))).collect();
    let shortest = |pattern: &String| regex_syntax::parse(pattern).unwrap().properties().minimum_len().unwrap_or(0);
    println!("{}", (0..workloads::repeats()).flat_map(|_| &patterns).map(shortest).sum::<usize>());
}
