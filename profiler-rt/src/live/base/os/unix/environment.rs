//! What the program was started with. All of it is safe in a signal handler and before `main`, and none allocates.

use crate::live::base::os::{is_sandboxed, map, unless_sandboxed};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering};

/// Shows `read` the value of an environment variable, if it is set.
pub fn with_variable<T>(name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    variable(name).map(read)
}

#[inline(never)]
fn variable(name: &str) -> Option<&[u8]> {
    let mut terminated = [0u8; 64];
    terminated[..63].get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    // SAFETY: `getenv` returns null or a C string, which lasts until the environment is changed. Changing it while
    // another thread reads it is the changer's fault, as `std::env::set_var` documents.
    unsafe {
        let value = libc::getenv(terminated.as_ptr().cast());
        (!value.is_null()).then(|| CStr::from_ptr(value).to_bytes())
    }
}

/// Puts a new list in the environment's place. `setenv` would free the old one, which another thread of the program that
/// loads a library may be reading.
pub fn set_variable(name: &str, value: &str) {
    #[cfg(not(target_vendor = "apple"))]
    unsafe extern "C" {
        static mut environ: *mut *mut c_char;
    }
    // SAFETY: the environment is null, or a list of C strings that ends in null. The mapping is zeroed and never freed,
    // and has room for such a list with one more, and then for that string.
    unsafe {
        #[cfg(target_vendor = "apple")]
        let environment = AtomicPtr::<*mut c_char>::from_ptr(libc::_NSGetEnviron());
        #[cfg(not(target_vendor = "apple"))]
        let environment = AtomicPtr::from_ptr(&raw mut environ);
        let old = environment.load(Ordering::Acquire);
        let entries =
            || (0..).map_while(|index| (!old.is_null()).then(|| *old.add(index)).filter(|own| !own.is_null()));
        let (count, parts) = (entries().count(), [name, "=", value]);
        let Some(new) = map((count + 2) * size_of::<usize>() + name.len() + value.len() + 2) else { return };
        let new = new.as_ptr().cast::<*mut c_char>();
        let entry = new.add(count + 2).cast::<u8>();
        parts.iter().flat_map(|part| part.bytes()).enumerate().for_each(|(index, byte)| *entry.add(index) = byte);
        let others = entries().take(count).filter(|&own| libc::strncmp(own, entry.cast(), name.len() + 1) != 0);
        others.chain([entry.cast()]).enumerate().for_each(|(index, own)| *new.add(index) = own);
        environment.store(new, Ordering::Release);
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
    #[cfg(not(target_os = "linux"))]
    {
        // Only recent versions of the libc crate have this.
        unsafe extern "C" {
            safe fn issetugid() -> libc::c_int;
        }
        issetugid() != 0
    }
}
