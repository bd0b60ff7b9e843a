//! Lives and ends in the way that its argument says, after five calls of `prepare`.

use profiler_rt::profiled;
use std::alloc::{GlobalAlloc, Layout, System};
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

/// A thread that is killed inside this leaves every other waiting for ever.
struct OneAtATime(AtomicBool);

impl OneAtATime {
    fn locked<T>(&self, work: impl FnOnce() -> T) -> T {
        while self.0.swap(true, Ordering::Acquire) {
            thread::yield_now();
        }
        let result = work();
        self.0.store(false, Ordering::Release);
        result
    }
}

// SAFETY: every call goes to the system's allocator.
unsafe impl GlobalAlloc for OneAtATime {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        self.locked(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: OneAtATime = OneAtATime(AtomicBool::new(false));

#[profiled]
mod work {
    use std::hint::black_box;

    pub fn prepare() {}

    pub fn farewell() {}

    pub fn allocate() {
        black_box(vec![0u8; black_box(5_000)]);
    }

    #[cfg(unix)]
    pub fn short() {
        black_box(());
    }

    #[cfg(unix)]
    pub fn overflow(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { black_box([depth; 64])[1] + black_box(overflow(depth + 1)) }
    }
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        work::farewell();
    }
}

thread_local!(static FAREWELL: Farewell = const { Farewell });

fn nap() {
    thread::sleep(Duration::from_millis(30));
}

fn keep_locks_busy() {
    for busy in [work::allocate, || drop(profiler_rt::snapshot())] {
        thread::spawn(move || (0..).for_each(|_: u64| busy()));
    }
    nap();
}

#[cfg(windows)]
mod system {
    unsafe extern "system" {
        fn LoadLibraryA(name: *const i8) -> usize;
        safe fn RaiseException(code: u32, flags: u32, count: u32, arguments: usize);
        fn GetProcAddress(library: usize, name: *const i8) -> Option<extern "system" fn(u32)>;
    }

    pub fn call(library: &std::ffi::CStr, function: &std::ffi::CStr) {
        // SAFETY: both are C strings, and the functions that are named take a number or nothing.
        unsafe { GetProcAddress(LoadLibraryA(library.as_ptr()), function.as_ptr()).unwrap()(0) }
    }

    /// After a real one, Wine has no room for Rust's own handler.
    pub fn overflow() {
        RaiseException(0xc000_00fd, 0, 0, 0);
    }

    /// The console starts a thread in this function. Asking it to would interrupt the tests too.
    pub fn interrupt() {
        call(c"kernelbase.dll", c"CtrlRoutine");
    }
}

#[cfg(unix)]
mod system {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    pub fn interrupt() {
        // SAFETY: the call takes a plain number.
        unsafe { libc::raise(libc::SIGINT) };
    }

    pub fn overflow() {
        std::hint::black_box(super::work::overflow(0));
    }

    /// Calls a function, and has a handler call it at any moment too. Returns how often it ran.
    pub fn calls_among_signals() -> u64 {
        static HANDLED: AtomicU64 = AtomicU64::new(0);
        extern "C" fn handler(_: i32) {
            HANDLED.fetch_add(1, Relaxed);
            super::work::short();
        }
        // SAFETY: the handler has the right type, and this thread outlives the one that signals it.
        unsafe {
            libc::signal(libc::SIGUSR1, handler as extern "C" fn(i32) as usize);
            let own = libc::pthread_self() as usize;
            let sender = std::thread::spawn(move || {
                while HANDLED.load(Relaxed) < 3_000 {
                    libc::pthread_kill(own as _, libc::SIGUSR1);
                    std::thread::sleep(std::time::Duration::from_micros(20));
                }
            });
            let calls = (0u64..).take_while(|_| !sender.is_finished()).map(|_| super::work::short()).count();
            libc::signal(libc::SIGUSR1, libc::SIG_IGN);
            calls as u64 + HANDLED.load(Relaxed)
        }
    }
}

fn main() {
    let argument = env::args().nth(1).unwrap();
    #[cfg(windows)]
    if argument == "with a library" {
        system::call(c"plugin.dll", c"start");
        return nap();
    }
    #[cfg(windows)]
    if argument == "with two libraries and a child" {
        // The loader must move this one, as Windows moves every program, and Wine no other.
        fs::copy(env::current_exe().unwrap().with_file_name("plugin.dll"), "second.dll").unwrap();
        [c"plugin.dll", c".\\second.dll"].into_iter().for_each(|library| system::call(library, c"start"));
        process::Command::new(env::current_exe().unwrap()).arg("return").status().unwrap();
    }
    (0..5).for_each(|_| work::prepare());
    if ["return", "exit", "exit on a thread", "interrupt", "panic"].contains(&&*argument) {
        keep_locks_busy();
    }
    match &*argument {
        "return" | "with two libraries and a child" => {}
        "exit" => process::exit(3),
        "exit on a thread" => thread::spawn(|| process::exit(4)).join().unwrap(),
        "interrupt" => thread::spawn(system::interrupt).join().unwrap(),
        "panic" => panic!(),
        "overflow" => system::overflow(),
        "overflow on a thread" => drop(thread::spawn(system::overflow).join()),
        "threads" => (0..300).for_each(|_| {
            let worker = thread::Builder::new().name("wörker".into()).spawn(|| FAREWELL.with(|_| work::allocate()));
            worker.unwrap().join().unwrap();
        }),
        "watch" => {
            let is_there = |_| (nap(), fs::read_to_string("live.json").is_ok_and(|text| text.contains("prepare"))).1;
            assert!((0..2_000).any(is_there));
            work::prepare();
        }
        // Under qemu, a program cannot start another.
        "ignore a child" if cfg!(target_arch = "aarch64") => {}
        "ignore a child" => {
            let mut command = Command::new(env::current_exe().unwrap());
            command.arg("many spans").env("PROFILE_ROWS", "all").stderr(Stdio::piped());
            assert!(command.spawn().unwrap().wait().unwrap().success());
        }
        "many spans" => (0..2_000).for_each(|number| drop(profiler_rt::span!(name = format!("{number:->60}")))),
        #[cfg(unix)]
        "signals" => println!("{}", system::calls_among_signals()),
        other => panic!("unknown: {other}"),
    }
}
