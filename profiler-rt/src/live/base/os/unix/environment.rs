//! What the program was started with. All of it is safe in a signal handler and before `main`, and none allocates.

use crate::live::base::os::{is_sandboxed, unless_sandboxed};
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Shows `read` the value of an environment variable, if it is set.
pub fn with_variable<T>(name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut terminated = [0u8; 64];
    terminated[..63].get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    // SAFETY: `getenv` returns null or a C string, which lasts until the environment is changed. Changing it while
    // another thread reads it is the changer's fault, as `std::env::set_var` documents.
    unsafe {
        let value = libc::getenv(terminated.as_ptr().cast());
        (!value.is_null()).then(|| read(CStr::from_ptr(value).to_bytes()))
    }
}

/// Shows `read` the current directory, if there is one.
pub fn with_current_directory<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut buffer = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes within the length that it is given.
    let found = !is_sandboxed() && unsafe { !libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()).is_null() };
    CStr::from_bytes_until_nul(&buffer).ok().filter(|_| found).map(|path| read(path.to_bytes()))
}

/// Shows `read` the path of the executable, where that takes no allocation.
pub fn with_executable<T>(read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut buffer = [0u8; libc::PATH_MAX as usize];
    // SAFETY: the call writes within the length that it is given.
    let ask = || unsafe { libc::readlink(c"/proc/self/exe".as_ptr(), buffer.as_mut_ptr().cast(), buffer.len()) };
    let length = unless_sandboxed(ask)?;
    Some(read(&buffer[..usize::try_from(length).ok()?]))
}

pub fn path_from(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether the program was started with rights that its caller lacks: by setuid, setgid or file capabilities.
pub fn is_privileged() -> bool {
    // SAFETY: the call takes a plain number.
    #[cfg(target_os = "linux")]
    return unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    // SAFETY: the call takes nothing and cannot fail.
    #[cfg(not(target_os = "linux"))]
    return unsafe { libc::issetugid() } != 0;
}
