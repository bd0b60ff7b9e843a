//! Formatting without allocating.

use std::fmt::{self, Write};

/// Text formatted on the stack, cut at `N` bytes.
pub struct ShortText<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> ShortText<N> {
    pub fn of(value: &dyn fmt::Display) -> Self {
        let mut text = ShortText { bytes: [0; N], length: 0 };
        let _ = write!(text, "{value}");
        text
    }

    /// Its bytes, and then zeroes.
    #[cfg(windows)]
    pub fn padded(self) -> [u8; N] {
        self.bytes
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

impl<const N: usize> Write for ShortText<N> {
    // Never an error, which the caller's `Display` code might unwrap.
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = (0..=text.len().min(N - self.length)).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0);
        self.bytes[self.length..][..fitting].copy_from_slice(&text.as_bytes()[..fitting]);
        self.length += fitting;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_text_is_cut_between_characters() {
        assert_eq!(ShortText::<4>::of(&"abcßd").as_str(), "abc");
    }
}
