//! Sampling on Windows, by a thread that suspends each of the others in turn. That cuts no call short.

mod depth;
mod period;
mod store;
mod weight;

pub use store::{forget, taken};

use crate::live::base::{DumpSink, Notice, ReadMode, SharedArray, os};
use crate::live::record::{Recorder, is_enabled};
use crate::live::stacks::{self, Registers, machine};
use crate::live::thread::{self, Thread, Watcher};
use profiler_report::dump::Sink;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, CONTEXT_INTEGER_AMD64, GetThreadContext,
};
use windows_sys::Win32::System::LibraryLoader::{GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleW};
use windows_sys::Win32::System::Threading::{
    GetCurrentThread, GetThreadTimes, OpenThread, ResumeThread, SetThreadPriority, SuspendThread, THREAD_GET_CONTEXT,
    THREAD_PRIORITY_HIGHEST, THREAD_QUERY_INFORMATION, THREAD_SUSPEND_RESUME,
};

/// A thread whose CPU time has stood still for this long is left alone until that grows again.
const IDLE_NS: u64 = 50_000_000;

/// Whether sampling goes on. It is held during each sample.
static IS_RUNNING: Mutex<bool> = Mutex::new(true);

fn lock() -> MutexGuard<'static, bool> {
    IS_RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A library does not hear of an exit in time. If that killed the sampler during a sample, the program would never end.
pub fn is_possible() -> bool {
    os::is_in_main_program()
}

pub fn start() {
    static IN_A_LIBRARY: Notice = Notice::new("PROFILE_SAMPLE is ignored: on Windows only an executable is sampled");
    static NO_THREAD: Notice = Notice::new("there are no samples, as the thread that takes them could not be started");
    if !is_possible() {
        IN_A_LIBRARY.post();
    } else if !thread::is_sampled() {
        stacks::start();
        if !os::spawn_thread(run) {
            return NO_THREAD.post();
        }
        thread::SAMPLER.set(Some(&Watcher { ticked: |_| {}, attached, ending }));
        thread::owner_of(thread::recorder()).map(attached);
        // A thread may run only functions that have no probe.
        os::install_thread_start_hook(thread::attach_new);
        thread::attach();
    }
}

/// Returns once no thread is suspended, or will be.
pub fn finish() {
    if !os::is_detaching() {
        *lock() = false;
    }
}

pub fn switch(_: bool) {}

/// There are no gauges, as Windows counts CPU time in coarse steps.
pub fn dump(sink: &mut DumpSink, mode: ReadMode) {
    sink.more(false);
    store::dump(sink, mode);
}

fn attached(thread: &Thread) {
    let access = THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | THREAD_QUERY_INFORMATION;
    // SAFETY: the call takes plain numbers.
    let handle = unsafe { OpenThread(access, 0, os::thread_id()) };
    let (timers, times, _lock) = (&thread.timers, cpu_times(handle), lock());
    timers.sampled_ns.set_all(times);
    timers.ran_at_ns.set(os::monotonic_ns());
    timers.recorder_slot.set(thread::current::slot().expose_provenance() as u64);
    timers.handle.set(handle as u64);
}

fn ending(thread: &Thread) {
    let _lock = lock();
    if thread.timers.handle.get() != 0 {
        // SAFETY: the handle is ours, and is forgotten here.
        unsafe { CloseHandle(thread.timers.handle.get() as HANDLE) };
        thread.timers.handle.set(0);
    }
}

/// In user code, and in the kernel.
fn cpu_times(thread: HANDLE) -> [u64; 2] {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call accepts any handle, and writes the four times.
    unsafe { GetThreadTimes(thread, &mut created, &mut ended, &mut kernel, &mut user) };
    [user, kernel].map(os::ns_of)
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    // SAFETY: the calls take plain values, and the flag keeps the library loaded.
    let gate = unsafe {
        // Or busy threads would keep it waiting, and one of them would stay suspended meanwhile.
        SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_HIGHEST);
        os::Image::around(GetModuleHandleW(windows_sys::w!("ntdll.dll")).addr(), GET_MODULE_HANDLE_EX_FLAG_PIN)
    };
    let mut last_ns = os::monotonic_ns();
    while *lock() {
        // Jitter keeps samples from falling in step with the program.
        let mean_ns = period::period_after(store::taken());
        std::thread::sleep(Duration::from_nanos(mean_ns * 3 / 4 + store::scrambled(last_ns) % (mean_ns / 2)));
        let now_ns = os::monotonic_ns();
        // After a stall of the whole machine, one sample must not stand for all of it.
        let elapsed_ns = now_ns.saturating_sub(std::mem::replace(&mut last_ns, now_ns)).min(IDLE_NS);
        for thread in thread::all() {
            let is_running = lock();
            if *is_running && thread.timers.handle.get() != 0 {
                sample_thread(thread, now_ns, elapsed_ns, gate);
            }
        }
    }
    ptr::null_mut()
}

/// `gate` is the library that makes system calls.
fn sample_thread(thread: &Thread, now_ns: u64, elapsed_ns: u64, gate: Option<os::Image>) {
    #[repr(align(16))]
    struct Aligned(CONTEXT);

    let (timers, handle) = (&thread.timers, thread.timers.handle.get() as HANDLE);
    let times = cpu_times(handle);
    if timers.cpu_ns.get() != times[0] + times[1] {
        timers.cpu_ns.set(times[0] + times[1]);
        timers.ran_at_ns.set(now_ns);
    }
    if !is_enabled() {
        return timers.sampled_ns.set_all(times);
    }
    let mut context =
        Aligned(CONTEXT { ContextFlags: CONTEXT_CONTROL_AMD64 | CONTEXT_INTEGER_AMD64, ..Default::default() });
    // SAFETY: the handle is ours, and the context is aligned. Nothing here takes a lock that the thread may hold. It
    // is alive, so its slot holds a `&'static Recorder`.
    unsafe {
        if now_ns.saturating_sub(timers.ran_at_ns.get()) > IDLE_NS || SuspendThread(handle) == u32::MAX {
            return;
        }
        if GetThreadContext(handle, &mut context.0) != 0 {
            let registers =
                Registers { counter: context.0.Rip, stack: context.0.Rsp, frame: context.0.Rbp, link: None };
            let is_in_kernel = gate.is_some_and(|gate| is_after_system_call(gate, registers.counter));
            let (side, weight) =
                (usize::from(is_in_kernel), if is_in_kernel { weight::in_the_kernel } else { weight::in_user_code });
            let ns = weight(elapsed_ns, times[side], timers.sampled_ns[side].get());
            timers.sampled_ns[side].add(ns);
            let slot = ptr::with_exposed_provenance::<AtomicPtr<Recorder>>(timers.recorder_slot.get() as usize);
            if ns > 0 {
                take_sample(thread, &*(*slot).load(Relaxed), ns, registers);
            }
        }
        ResumeThread(handle);
    }
}

/// The functions that enter the kernel return with their very next instruction.
fn is_after_system_call(gate: os::Image, counter: u64) -> bool {
    const RETURN: u8 = 0xc3;
    let offset = u32::try_from(counter.wrapping_sub(gate.handle() as u64)).ok();
    // SAFETY: the byte is code that a thread is about to run.
    offset.and_then(|offset| gate.part(offset, 1)).is_some_and(|code| unsafe { *code.cast::<u8>() } == RETURN)
}

fn take_sample(thread: &Thread, recorder: &Recorder, ns: u64, registers: Registers) {
    // There is no current frame while a probe is at work, and such a sample needs no stack.
    let node = recorder.current();
    let place = store::Place { thread: thread.id, node: node.map_or(0, |node| node.index), gauge: None, side: None };
    let mut memory = machine::Memory::new();
    let frames = stacks::walk(node.map(|_| registers), |address| memory.word(address));
    // The thread is suspended meanwhile, so what it loses is elapsed time.
    thread.timers.deep.ration(frames, ns, os::monotonic_ns, |ns, frames| {
        store::add(place, (1, ns), thread.recorder.tags.newest(), frames);
    });
}
