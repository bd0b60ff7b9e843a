//! Renders 1 MB of Markdown with pulldown-cmark, and prints the HTML.

use pulldown_cmark::{Options, Parser, html};
use workloads::Dice;

fn inline(dice: &mut Dice) -> String {
    let word = dice.word();
    match dice.below(60) {
        0 | 1 => format!("*{word}*"),
        2 => format!("**{word} {}**", dice.word()),
        3..=5 => format!("`{word}()`"),
        6 => format!("[{word}](docs/{}.md)", dice.word()),
        7 => format!("[{word}][{}]", dice.word()),
        8 => format!("{word} &amp;"),
        9..=12 => format!("{word}."),
        _ => word.into(),
    }
}

fn line(dice: &mut Dice) -> String {
    dice.several(7, " ", inline)
}

fn block(dice: &mut Dice) -> String {
    match dice.below(20) {
        0 | 1 => format!("## {}", dice.several(2, " ", inline)),
        2..=4 => dice.several(3, "\n", |dice| format!("{}- {}", "  ".repeat(dice.below(2)), line(dice))),
        5 | 6 => format!("```rust\n{}\n```", dice.several(4, "\n", |dice| format!("let {} = a < b;", dice.word()))),
        7 => dice.several(2, "\n", |dice| format!("> {}", line(dice))),
        8 => format!(
            "| a | b |\n|---|--:|\n{}",
            dice.several(3, "\n", |dice| format!("| {} | {} |", inline(dice), inline(dice)))
        ),
        9 => format!("[{}]: notes/{}.md", dice.word(), dice.word()),
        _ => dice.several(2, "\n", line),
    }
}

fn main() {
    let markdown = Dice::default().fill(1_000_000, "\n\n", block);
    let mut output = String::new();
    for _ in 0..workloads::repeats() {
        output.clear();
        html::push_html(
            &mut output,
            Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH),
        );
    }
    print!("{output}");
}
