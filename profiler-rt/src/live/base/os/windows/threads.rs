//! Starting, naming and ending threads. Nothing here calls Rust's allocator, as `thread_local!` does on windows-gnu.

use super::Wide;
use crate::live::base::ShortText;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use windows_sys::Win32::Foundation::{CloseHandle, GetLastError, HANDLE, LocalFree, SetLastError};
use windows_sys::Win32::System::Threading::{
    CreateThread, GetCurrentThread, GetCurrentThreadId, GetCurrentThreadStackLimits, TLS_OUT_OF_INDEXES, TlsAlloc,
    TlsFree, TlsGetValue, TlsSetValue,
};

pub const THREAD_NAME_BYTES: usize = 64;

static THREAD_START: OnceLock<fn()> = OnceLock::new();
static THREAD_EXIT: OnceLock<extern "C" fn(*mut c_void)> = OnceLock::new();
/// The slot that has each thread's token.
static TOKEN_SLOT: AtomicU32 = AtomicU32::new(TLS_OUT_OF_INDEXES);
static MAIN_THREAD: AtomicU32 = AtomicU32::new(0);

/// Runs `work`, and leaves the thread's last error as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the call only reads a thread-local number.
    let saved = unsafe { GetLastError() };
    let result = work();
    // SAFETY: the call only writes it.
    unsafe { SetLastError(saved) };
    result
}

/// An address above the calling thread's stack.
pub fn stack_top() -> usize {
    let (mut low, mut high) = (0, 0);
    // SAFETY: the call writes the two numbers.
    unsafe { GetCurrentThreadStackLimits(&mut low, &mut high) };
    high
}

pub fn is_on_signal_stack() -> bool {
    false
}

/// The calling thread's name, padded with zeroes.
pub fn thread_name() -> [u8; THREAD_NAME_BYTES] {
    // Windows Server 2016 has it in this library alone.
    #[cfg_attr(target_arch = "x86", link(name = "kernelbase", kind = "raw-dylib", import_name_type = "undecorated"))]
    #[cfg_attr(not(target_arch = "x86"), link(name = "kernelbase", kind = "raw-dylib"))]
    unsafe extern "system" {
        fn GetThreadDescription(thread: HANDLE, description: &mut *mut u16) -> i32;
    }
    let (mut name, mut description) = ([0; THREAD_NAME_BYTES], ptr::null_mut());
    // SAFETY: on success the call gives a text that ends in a zero, which is ours to free.
    unsafe {
        if GetThreadDescription(GetCurrentThread(), &mut description) >= 0 && !description.is_null() {
            let units = (0..).take_while(|&index| *description.add(index) != 0).count();
            name = ShortText::of(&Wide(std::slice::from_raw_parts(description, units))).padded();
            LocalFree(description.cast());
        }
    }
    name
}

pub fn is_main_thread() -> bool {
    thread_id() == MAIN_THREAD.load(Relaxed)
}

pub fn thread_id() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { GetCurrentThreadId() }
}

/// Starts a thread that the hooks take for ended, and says whether it did.
pub fn spawn_thread(run: extern "C" fn(*mut c_void) -> *mut c_void) -> bool {
    unsafe extern "system" fn start(run: *mut c_void) -> u32 {
        note_thread_exit();
        // SAFETY: this is the function that was passed below.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(*mut c_void) -> *mut c_void>(run)(ptr::null_mut()) };
        0
    }
    // SAFETY: `run` does not unwind, and the handle is ours to close.
    unsafe {
        let thread = CreateThread(ptr::null(), 0, Some(start), run as *const c_void, 0, ptr::null_mut());
        !thread.is_null() && CloseHandle(thread) != 0
    }
}

/// The loader calls this for every thread that starts or ends, and for the process. Its section sorts after that of Rust's
/// thread-local destructors.
#[used]
#[unsafe(link_section = ".CRT$XLY")]
static TLS_CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = {
    extern "system" fn callback(_module: *mut c_void, reason: u32, _reserved: *mut c_void) {
        const PROCESS_DETACH: u32 = 0;
        const THREAD_ATTACH: u32 = 2;
        const THREAD_DETACH: u32 = 3;
        match (reason, THREAD_START.get()) {
            (PROCESS_DETACH, _) => super::dying::detach(),
            (THREAD_ATTACH, Some(hook)) => hook(),
            (THREAD_DETACH, _) => note_thread_exit(),
            _ => {}
        }
    }
    callback
};

fn note_thread_exit() {
    while let Some((hook, token)) = THREAD_EXIT.get().zip(NonNull::new(thread_exit_token().cast_mut())) {
        call_at_thread_exit(ptr::null());
        hook(token.as_ptr());
    }
}

/// Has each new thread run `hook` first.
pub fn install_thread_start_hook(hook: fn()) {
    THREAD_START.get_or_init(|| hook);
}

/// What the calling thread passed to [`call_at_thread_exit`], or null.
pub fn thread_exit_token() -> *const c_void {
    // SAFETY: the call fails harmlessly once the slot has been given back.
    unsafe { TlsGetValue(TOKEN_SLOT.load(Relaxed)) }
}

/// `hook` gets the token that the thread passed to [`call_at_thread_exit`].
pub fn install_thread_exit_hook(hook: extern "C" fn(*mut c_void)) {
    MAIN_THREAD.store(thread_id(), Relaxed);
    // SAFETY: the call takes nothing.
    TOKEN_SLOT.store(unsafe { TlsAlloc() }, Relaxed);
    THREAD_EXIT.get_or_init(|| hook);
}

/// Says whether the hook will be called.
pub fn call_at_thread_exit(token: *const c_void) -> bool {
    // SAFETY: the slot is ours, or else the call fails.
    unsafe { TlsSetValue(TOKEN_SLOT.load(Relaxed), token) != 0 }
}

pub fn remove_thread_exit_hook() {
    // In an executable, other threads may still be using the slot.
    if super::is_detaching() {
        // SAFETY: the slot is ours, and the swap lets it be freed only once.
        unsafe { TlsFree(TOKEN_SLOT.swap(TLS_OUT_OF_INDEXES, Relaxed)) };
    }
}
