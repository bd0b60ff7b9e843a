//! Learning that the program is ending, while its other threads still run.
//!
//! `ExitProcess` kills them before it tells any code, and the locks that they hold then stay taken, the allocator's too.
//! So each way to it is met earlier: `exit`, Rust's own call of it, the console's keys, and a stack overflow.

use super::{Image, is_in_main_program, spawn_thread};
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};
use windows_sys::Win32::Foundation::STATUS_STACK_OVERFLOW;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Diagnostics::Debug::{AddVectoredExceptionHandler, EXCEPTION_POINTERS};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};
use windows_sys::{s, w};

/// A thread that finds the hook running goes on after this long, reported or not.
const DEADLINE: Duration = Duration::from_secs(10);
/// How long an exit then leaves an interruption to end the program, and so to give it its status.
const PRECEDENCE: Duration = Duration::from_secs(1);
const IMPORTED_ADDRESSES: u32 = 12;

type Exit = unsafe extern "system" fn(u32) -> !;

static HOOK: OnceLock<extern "C" fn()> = OnceLock::new();
static REAL_EXIT: OnceLock<Exit> = OnceLock::new();
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static HAS_FINISHED: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_DETACHING: AtomicBool = AtomicBool::new(false);

/// `hook` runs once. In a library that is when it is unloaded, or when the process has ended.
pub fn install_process_exit_hook(hook: extern "C" fn()) {
    unsafe extern "C" {
        fn atexit(hook: extern "C" fn()) -> i32;
    }
    HOOK.get_or_init(|| hook);
    if is_in_main_program() {
        // SAFETY: the handlers do not unwind, and an executable is never unloaded.
        unsafe {
            atexit(before_exit);
            // The first to be set is the last to be asked, so the program's own handlers have all declined by then.
            SetConsoleCtrlHandler(Some(on_console_event), 1);
            AddVectoredExceptionHandler(0, Some(on_exception));
        }
        intercept_exit();
    }
}

/// Whether the hook is being run by the loader. No other thread will then run this code again, nor can one be started.
pub fn is_detaching() -> bool {
    IS_DETACHING.load(SeqCst)
}

pub(super) fn detach() {
    IS_DETACHING.store(true, SeqCst);
    run_hook();
}

fn run_hook() {
    if !HAS_BEGUN.swap(true, SeqCst) {
        HOOK.get().inspect(|hook| hook());
        HAS_FINISHED.store(true, SeqCst);
    }
}

fn wait_for_hook() {
    let start = Instant::now();
    while !HAS_FINISHED.load(SeqCst) && start.elapsed() < DEADLINE {
        sleep(Duration::from_millis(1));
    }
}

extern "C" fn before_exit() {
    run_hook();
    wait_for_hook();
    if IS_INTERRUPTED.load(SeqCst) {
        sleep(PRECEDENCE);
    }
}

/// Runs the hook on a thread of its own, which has a whole stack and can be given up on. A second Ctrl-C does not wait.
fn interrupt() {
    extern "C" fn run(_: *mut c_void) -> *mut c_void {
        run_hook();
        std::ptr::null_mut()
    }
    if !IS_INTERRUPTED.swap(true, SeqCst) && spawn_thread(run) {
        wait_for_hook();
    }
}

unsafe extern "system" fn on_console_event(event: u32) -> i32 {
    if [CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT].contains(&event) {
        interrupt();
    }
    0
}

unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the system passes valid pointers.
    if unsafe { (*(*exception).ExceptionRecord).ExceptionCode } == STATUS_STACK_OVERFLOW {
        interrupt();
    }
    0
}

/// `process::exit` calls `ExitProcess` and nothing else, so this executable's own import of that is led here.
fn intercept_exit() -> Option<()> {
    unsafe extern "system" fn exit(status: u32) -> ! {
        before_exit();
        // SAFETY: this is the call that the program made.
        unsafe { REAL_EXIT.wait()(status) }
    }
    let table = Image::own()?.directory(IMPORTED_ADDRESSES)?;
    // SAFETY: the table holds pointers to functions, and no other thread runs this program's code yet. The one that
    // is replaced has the type `Exit`.
    unsafe {
        let real = GetProcAddress(GetModuleHandleW(w!("kernel32.dll")), s!("ExitProcess"))? as *const ();
        REAL_EXIT.get_or_init(|| std::mem::transmute::<*const (), Exit>(real));
        let slots = (0..table.len() / size_of::<usize>()).map(|index| table.cast::<*const ()>().add(index));
        for slot in slots.filter(|slot| slot.read() == real) {
            let mut protection = 0;
            if VirtualProtect(slot.cast(), size_of::<usize>(), PAGE_READWRITE, &mut protection) != 0 {
                slot.write(exit as *const ());
                VirtualProtect(slot.cast(), size_of::<usize>(), protection, &mut protection);
            }
        }
    }
    Some(())
}
