//! Parses and prints 1 MB of JSON with serde_json.

use workloads::Dice;

fn value(dice: &mut Dice, depth: usize) -> String {
    match dice.below(if depth == 0 { 6 } else { 9 }) {
        0 => dice.below(1_000_000).to_string(),
        1 => format!("-{}.{}", dice.below(1_000), dice.below(100_000)),
        2 => ["true", "false", "null"][dice.below(3)].into(),
        3 | 4 => format!("\"{}\"", dice.several(2, " ", |dice| dice.word().into())),
        5 => format!("\"{}\\n\\\"{}\\u00e9\"", dice.word(), dice.word()),
        6 => format!("[{}]", dice.several(3, ", ", |dice| value(dice, depth - 1))),
        _ => object(dice, depth - 1),
    }
}

fn object(dice: &mut Dice, depth: usize) -> String {
    format!("{{\n  {}\n}}", dice.several(3, ",\n  ", |dice| format!("\"{}\": {}", dice.word(), value(dice, depth))))
}

fn main() {
    let text = format!("[{}]", Dice::default().fill(1_000_000, ",", |dice| object(dice, 2)));
    let mut bytes = 0;
    for _ in 0..workloads::repeats() {
        let document: serde_json::Value = serde_json::from_str(&text).unwrap();
        bytes += serde_json::to_string(&document).unwrap().len();
    }
    println!("{bytes}");
}
