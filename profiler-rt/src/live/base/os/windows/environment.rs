//! What the program was started with. None of it allocates.

use crate::live::base::ShortText;
use std::fmt::{self, Write};
use std::path::Path;
use windows_sys::Win32::Foundation::{GetLastError, SetLastError};
use windows_sys::Win32::System::Environment::{GetCurrentDirectoryW, GetEnvironmentVariableW, SetEnvironmentVariableW};

/// Longer values of variables are ignored.
const MAX_TEXT_UNITS: usize = 2048;

/// A text of the system's.
pub struct Wide<'a>(pub &'a [u16]);

impl fmt::Display for Wide<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut characters = char::decode_utf16(self.0.iter().copied());
        characters.try_for_each(|character| formatter.write_char(character.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

/// Shows `read`, as UTF-8, what `fetch` puts in a buffer. It returns the length, or `None` if there is nothing.
fn with_text<T>(fetch: impl FnOnce(&mut [u16]) -> Option<u32>, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut wide = [0; MAX_TEXT_UNITS];
    let units = fetch(&mut wide)? as usize;
    Some(read(ShortText::<{ 3 * MAX_TEXT_UNITS }>::of(&Wide(wide.get(..units)?)).as_str().as_bytes()))
}

/// A short text, with a zero after it.
fn terminated(text: &str) -> [u16; 128] {
    let mut units = [0; 128];
    units[..127].iter_mut().zip(text.encode_utf16()).for_each(|(place, unit)| *place = unit);
    units
}

pub fn set_variable(name: &str, value: &str) {
    // SAFETY: both end in a zero.
    unsafe { SetEnvironmentVariableW(terminated(name).as_ptr(), terminated(value).as_ptr()) };
}

/// Shows `read` the value of an environment variable, if it is set.
pub fn with_variable<T>(name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    // SAFETY: the name ends in a zero, and the call writes within the length that it is given.
    let fetch = |buffer: &mut [u16]| unsafe {
        SetLastError(0);
        Some(GetEnvironmentVariableW(terminated(name).as_ptr(), buffer.as_mut_ptr(), buffer.len() as u32))
            .filter(|_| GetLastError() == 0)
    };
    with_text(fetch, read)
}

/// Shows `read` the current directory, if there is one.
pub fn with_current_directory<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    // SAFETY: the call writes within the length that it is given.
    with_text(|buffer| Some(unsafe { GetCurrentDirectoryW(buffer.len() as u32, buffer.as_mut_ptr()) }), read)
}

pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or_default())
}

/// Windows has no setuid programs.
pub fn is_privileged() -> bool {
    false
}
