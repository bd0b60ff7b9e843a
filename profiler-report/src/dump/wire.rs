//! The encoding of a dump: numbers, bytes and text, one after the other. Writing needs no allocation.

use std::fmt::{self, Display, Write};

/// Ends a text, which never holds it.
const END_OF_TEXT: u8 = 0xff;

/// Where a dump goes.
pub trait Sink {
    /// Appends bytes as they are.
    fn raw(&mut self, bytes: &[u8]);

    /// Appends each number.
    fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        write_numbers(self, &numbers);
    }

    /// Appends bytes after their length.
    fn bytes(&mut self, bytes: &[u8]) {
        self.numbers([bytes.len() as u64]);
        self.raw(bytes);
    }

    /// Appends a text and its end.
    fn text(&mut self, text: &dyn Display) {
        struct Adapter<'a, S: ?Sized>(&'a mut S);
        impl<S: Sink + ?Sized> Write for Adapter<'_, S> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0.raw(piece.as_bytes());
                Ok(())
            }
        }
        let _ = write!(Adapter(self), "{text}");
        self.raw(&[END_OF_TEXT]);
    }

    /// Says whether another item of a list follows.
    #[inline(never)]
    fn more(&mut self, more: bool) {
        self.raw(&[more.into()]);
    }

    /// Appends each item, and the end of the list.
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for item in items {
            self.more(true);
            write(self, item);
        }
        self.more(false);
    }
}

/// Compiled once, whatever their number.
#[inline(never)]
fn write_numbers(sink: &mut (impl Sink + ?Sized), numbers: &[u64]) {
    numbers.iter().for_each(|number| sink.raw(&number.to_le_bytes()));
}

impl Sink for Vec<u8> {
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

/// For draining figures that nobody wants.
pub struct Nowhere;

impl Sink for Nowhere {
    fn raw(&mut self, _: &[u8]) {}

    fn text(&mut self, _: &dyn Display) {}
}

/// Reads a dump. Past its end there are zeroes, empty texts and no more items.
pub struct Source<'a>(pub &'a [u8]);

impl<'a> Source<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length.min(self.0.len())).unwrap_or_default()
    }

    /// Reads one number.
    #[inline(never)]
    pub fn number(&mut self) -> u64 {
        self.take(8).try_into().map_or(0, u64::from_le_bytes)
    }

    /// Reads what [`Sink::numbers`] wrote.
    pub fn numbers<const N: usize>(&mut self) -> [u64; N] {
        let mut numbers = [0; N];
        numbers.iter_mut().for_each(|number| *number = self.number());
        numbers
    }

    /// Reads what [`Sink::bytes`] wrote.
    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.number();
        self.take(length as usize)
    }

    /// Reads what [`Sink::text`] wrote.
    pub fn text(&mut self) -> String {
        let text = self.take(self.0.iter().position(|&byte| byte == END_OF_TEXT).unwrap_or(0));
        self.take(1);
        String::from_utf8_lossy(text).into()
    }

    /// Reads what [`Sink::more`] wrote.
    pub fn more(&mut self) -> bool {
        self.take(1) == [1]
    }

    /// Reads what [`Sink::list`] wrote.
    #[inline(never)]
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while self.more() {
            items.push(read(self));
        }
        items
    }
}
