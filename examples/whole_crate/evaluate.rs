//! Tokens to a number.

use crate::lex::Token;

struct Parser<'a>(&'a [Token]);

// Functions that the crate's own macros write are profiled too.
macro_rules! precedence_level {
    ($name:ident, $operand:ident, $($sign:literal => $operator:tt),+) => {
        fn $name(&mut self) -> Option<f64> {
            let mut value = self.$operand()?;
            loop {
                $(if self.eat($sign) {
                    value $operator self.$operand()?;
                    continue;
                })+
                return Some(value);
            }
        }
    };
}

impl Parser<'_> {
    precedence_level!(sum, product, '+' => +=, '-' => -=);
    precedence_level!(product, atom, '*' => *=, '/' => /=);

    fn atom(&mut self) -> Option<f64> {
        match self.0.split_off_first()? {
            Token::Number(number) => Some(*number),
            Token::Sign('(') => self.sum().filter(|_| self.eat(')')),
            Token::Sign(_) => None,
        }
    }

    fn eat(&mut self, sign: char) -> bool {
        self.0.first() == Some(&Token::Sign(sign)) && self.0.split_off_first().is_some()
    }
}

pub fn all(tokens: &[Token]) -> Option<f64> {
    Parser(tokens).sum()
}
