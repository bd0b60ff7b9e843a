//! Reading JSON into values. All objects go through one function, as a derived reader for each slowed users' builds.

use hifijson::num::Lex as _;
use hifijson::str::LexAlloc;
use hifijson::token::Lex;
use hifijson::{Expect, Read, SliceLexer};
use std::borrow::Cow;

/// What is under an unknown key may be nested this deeply.
const MAX_DEPTH: usize = 128;

pub type Lexer<'a> = SliceLexer<'a>;

/// The path of a value and what is wrong with it, such as `.threads[0]: missing field`.
pub struct Fault(pub String);

impl Fault {
    #[cold]
    pub fn new(cause: std::fmt::Arguments) -> Fault {
        Fault(format!(": {cause}"))
    }
}

impl From<Expect> for Fault {
    fn from(expected: Expect) -> Fault {
        Fault::new(format_args!("expected {expected}"))
    }
}

#[cold]
fn invalid(expected: &str) -> Fault {
    Fault::new(format_args!("invalid value, expected {expected}"))
}

/// A value that can be read.
pub trait FromJson {
    /// What it is until it has been read.
    fn blank() -> Self
    where
        Self: Sized;

    /// Reads it from `lexer`, which is past any white space.
    fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault>;

    /// Whether it may be `null` or missing, whatever its key.
    fn is_optional(&self) -> bool {
        false
    }
}

/// Reads an object into `fields`. Only the first so many are `required`, and other keys are passed over.
pub fn read_object(lexer: &mut Lexer, fields: &mut [(&str, &mut dyn FromJson)], required: usize) -> Result<(), Fault> {
    let mut seen = 0u64;
    each_key(lexer, &mut |key, lexer| {
        let Some(index) = fields.iter().position(|field| field.0 == key) else { return skip(lexer, MAX_DEPTH) };
        seen |= 1 << index;
        if index >= required && is_null(lexer) { Ok(()) } else { fields[index].1.read(lexer) }
    })?;
    match (0..required).find(|&index| seen & 1 << index == 0 && !fields[index].1.is_optional()) {
        Some(index) => Err(Fault::new(format_args!("missing field `{}`", fields[index].0))),
        None => Ok(()),
    }
}

/// The place in `words` of the text that comes next.
pub fn read_word(lexer: &mut Lexer, words: &[&str]) -> Result<usize, Fault> {
    let word = text(lexer)?;
    words.iter().position(|&known| known == word).ok_or_else(|| Fault::new(format_args!("unknown variant `{word}`")))
}

#[inline(never)]
fn each_key(lexer: &mut Lexer, read: &mut dyn FnMut(&str, &mut Lexer) -> Result<(), Fault>) -> Result<(), Fault> {
    lexer.expect(Lexer::ws_peek, b'{').ok_or_else(|| invalid("an object"))?;
    lexer.seq(b'}', Lexer::ws_peek, |_, lexer| {
        let key = text(lexer)?;
        lexer.expect(Lexer::ws_peek, b':').ok_or(Expect::Colon)?;
        lexer.eat_whitespace();
        read(&key, lexer).map_err(|fault| Fault(format!(".{key}{}", fault.0)))
    })
}

/// Returns how many there were.
#[inline(never)]
fn each_item(lexer: &mut Lexer, read: &mut dyn FnMut(usize, &mut Lexer) -> Result<(), Fault>) -> Result<usize, Fault> {
    let mut count = 0;
    lexer.expect(Lexer::ws_peek, b'[').ok_or_else(|| invalid("a list"))?;
    lexer.seq(b']', Lexer::ws_peek, |_, lexer| {
        read(count, lexer).map(|()| count += 1).map_err(|fault| Fault(format!("[{count}]{}", fault.0)))
    })?;
    Ok(count)
}

fn text<'a>(lexer: &mut Lexer<'a>) -> Result<Cow<'a, str>, Fault> {
    lexer.expect(Lexer::ws_peek, b'"').ok_or(Expect::String)?;
    lexer.str_string().map_err(|error| Fault::new(format_args!("{error}")))
}

/// Most of a profile is these, and the library's way, which takes any number, is slower.
fn number<T: TryFrom<u64>>(lexer: &mut Lexer) -> Result<T, Fault> {
    let (mut sum, is_number) = (Some(0u64), lexer.peek_next().is_some_and(|byte| byte.is_ascii_digit()));
    let add = |digit: u8| sum = sum.and_then(|sum| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
    lexer.foreach_until(add, |byte| !byte.is_ascii_digit());
    sum.filter(|_| is_number).and_then(|sum| sum.try_into().ok()).ok_or_else(|| invalid("a whole number in range"))
}

/// Passes over it if so.
fn is_null(lexer: &mut Lexer) -> bool {
    lexer.strip_prefix(b"null")
}

/// The library's own way has no limit, so input could overflow the stack.
fn skip(lexer: &mut Lexer, depth: usize) -> Result<(), Fault> {
    match lexer.ws_peek() {
        _ if depth == 0 => Err(invalid("less nesting")),
        Some(b'{') => each_key(lexer, &mut |_, lexer| skip(lexer, depth - 1)),
        Some(b'[') => each_item(lexer, &mut |_, lexer| skip(lexer, depth - 1)).map(drop),
        Some(b'"') => text(lexer).map(drop),
        Some(b'a'..=b'z') => Ok(lexer.null_or_bool().map(drop).ok_or(Expect::Value)?),
        _ => Ok(lexer.num_ignore().validate().map(drop).or(Err(Expect::Value))?),
    }
}

macro_rules! read_by {
    ($read:expr; $($kind:ty),*) => {$(
        impl FromJson for $kind {
            fn blank() -> Self {
                Self::default()
            }

            fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
                let read: fn(&mut Lexer) -> Result<Self, Fault> = $read;
                read(lexer).map(|value| *self = value)
            }
        }
    )*};
}

read_by!(|lexer| number(lexer); u32, u64, usize);
read_by!(|lexer| lexer.null_or_bool().flatten().ok_or_else(|| invalid("true or false")); bool);
read_by!(|lexer| text(lexer).map(Cow::into_owned); String);

impl<T: FromJson> FromJson for Option<T> {
    fn blank() -> Self {
        None
    }

    fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
        *self = None;
        if is_null(lexer) { Ok(()) } else { self.insert(T::blank()).read(lexer) }
    }

    fn is_optional(&self) -> bool {
        true
    }
}

impl<T: FromJson> FromJson for Vec<T> {
    fn blank() -> Self {
        Vec::new()
    }

    fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
        self.clear();
        let read = &mut |index: usize, lexer: &mut Lexer| {
            self.push(T::blank());
            self[index].read(lexer)
        };
        each_item(lexer, read).map(drop)
    }
}

impl<A: FromJson, B: FromJson> FromJson for (A, B) {
    fn blank() -> Self {
        (A::blank(), B::blank())
    }

    fn read(&mut self, lexer: &mut Lexer) -> Result<(), Fault> {
        let read = &mut |index, lexer: &mut Lexer| if index == 0 { self.0.read(lexer) } else { self.1.read(lexer) };
        if each_item(lexer, read)? == 2 { Ok(()) } else { Err(invalid("a pair")) }
    }
}
