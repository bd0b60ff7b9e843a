//! Splits 1 MB of XML into tokens with xmlparser, which makes several calls for every byte.

use workloads::Dice;

fn name(dice: &mut Dice) -> String {
    format!("{}{}", ["", "", "doc:"][dice.below(3)], dice.word())
}

fn element(dice: &mut Dice, depth: usize) -> String {
    let tag = name(dice);
    let attributes = dice.several(1, " ", |dice| format!("{}=\"{}\"", name(dice), dice.word()));
    let content = match dice.below(if depth == 0 { 5 } else { 9 }) {
        0 => return format!("<{tag} {attributes}/>"),
        1 => format!("<!-- {} -->", dice.several(3, " ", |dice| dice.word().into())),
        2..=4 => dice.several(6, " ", |dice| dice.word().into()),
        _ => dice.several(2, "\n  ", |dice| element(dice, depth - 1)),
    };
    format!("<{tag} {attributes}>{content}</{tag}>")
}

fn main() {
    let text = format!("<all>{}</all>", Dice::default().fill(1_000_000, "\n", |dice| element(dice, 3)));
    let tokens = (0..workloads::repeats()).flat_map(|_| xmlparser::Tokenizer::from(text.as_str()));
    println!("{}", tokens.map(|token| token.unwrap().span().as_str().len()).sum::<usize>());
}
