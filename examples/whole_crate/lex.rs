//! Text to tokens.

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Number(f64),
    Sign(char),
}

pub fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some((token, following)) = next_token(rest) {
        tokens.push(token);
        rest = following.trim_start();
    }
    tokens
}

fn next_token(text: &str) -> Option<(Token, &str)> {
    let digits = text.bytes().take_while(|byte| byte.is_ascii_digit()).count();
    if digits > 0 {
        return Some((Token::Number(text[..digits].parse().ok()?), &text[digits..]));
    }
    let mut characters = text.chars();
    Some((Token::Sign(characters.next()?), characters.as_str()))
}
