//! Whether a timer may fire while its thread is in the kernel, which is how system calls get their share of samples.
//!
//! Since Linux 5.10 on x86-64, and 5.16 on AArch64, such a timer's signal is raised only on the way back to user code, and so cuts nothing short. The
//! exception is `io_uring_enter`, which does that work while it waits. A timer that counts only the time in user code never
//! fires in the kernel. A thread changes to one [as it makes that call](super::before_io_uring) through the C library.
//!
//! liburing and rustix have the instruction inline. Nothing tells of such a call until it has been cut short, so a program
//! with that very instruction has those timers from the start.

use crate::live::stacks::modules;
use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const IO_URING_ENTER: u32 = libc::SYS_io_uring_enter as u32;

static CAN_BE_SAMPLED: AtomicBool = AtomicBool::new(false);

pub fn can_be_sampled() -> bool {
    CAN_BE_SAMPLED.load(Relaxed)
}

/// Decides it.
pub fn examine() {
    // SAFETY: zeroes are a valid `utsname`, which the call fills with C strings.
    let version = unsafe {
        let mut system: libc::utsname = std::mem::zeroed();
        libc::uname(&mut system);
        version_of(CStr::from_ptr(system.release.as_ptr()).to_bytes())
    };
    let is_recent = version >= [5, if cfg!(target_arch = "x86_64") { 10 } else { 16 }];
    CAN_BE_SAMPLED.store(is_recent && !modules::any_code(enters_io_uring_inline), Relaxed);
}

fn version_of(release: &[u8]) -> [u32; 2] {
    let mut numbers =
        release.split(|byte| !byte.is_ascii_digit()).map(|digits| str::from_utf8(digits).ok()?.parse().ok());
    [(); 2].map(|()| numbers.next().flatten().unwrap_or(0))
}

/// Whether `code` has `mov eax` with that call's number, and soon after it `syscall`.
#[cfg(target_arch = "x86_64")]
fn enters_io_uring_inline(mut code: &[u8]) -> bool {
    // Out of the optimiser's sight, or this very code might be found.
    let number = *std::hint::black_box(const { &IO_URING_ENTER.to_le_bytes() });
    let find = |code: &[u8]| {
        // SAFETY: the call reads within the length that it is given.
        let found = unsafe { libc::memchr(code.as_ptr().cast(), number[0].into(), code.len()) };
        found.addr().checked_sub(code.as_ptr().addr())
    };
    while let Some(at) = find(code) {
        let mut following = code[at..].windows(2).take(64);
        if code[at..].starts_with(&number) && code[..at].last() == Some(&0xb8) && following.any(|own| own == [0x0f, 5])
        {
            return true;
        }
        code = &code[at + 1..];
    }
    false
}

#[cfg(target_arch = "aarch64")]
fn enters_io_uring_inline(code: &[u8]) -> bool {
    // `movz` to `x8` or `w8`, which has the number of a call, and soon after it `svc`.
    let (words, load) = (code.as_chunks().0, 0x5280_0008 | IO_URING_ENTER << 5);
    let calls = |at: usize| words[at..].iter().take(16).any(|&bytes| u32::from_le_bytes(bytes) == 0xd400_0001);
    (0..words.len()).any(|at| u32::from_le_bytes(words[at]) & 0x7fff_ffff == load && calls(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert_eq!([&b"5.4.0-42-generic"[..], b"6.12", b""].map(version_of), [[5, 4], [6, 12], [0, 0]]);
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn the_number_alone_is_no_call() {
        let codes: [&[u8]; 3] =
            [b"\xb8\xaa\x01\0\0\x31\xf6\x0f\x05", b"\xb8\xaa\x01\0\0\xc3", b"\xbf\xaa\x01\0\0\x0f\x05"];
        assert_eq!(codes.map(enters_io_uring_inline), [true, false, false]);
    }
}
