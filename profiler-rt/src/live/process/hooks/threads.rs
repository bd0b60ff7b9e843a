//! Starting and cancelling threads. A program that is instrumented as a whole is linked with `--wrap` for both.

use crate::live::base::os;
use crate::live::process::lifecycle;
use crate::live::record::Counted;
use crate::live::{heap, sampling, thread};
use libc::{c_int, c_void, pthread_attr_t, pthread_t};
use std::arch::naked_asm;
use std::{mem, ptr};

type Start = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
type Attributes = *const pthread_attr_t;
type Create = unsafe extern "C" fn(*mut pthread_t, Attributes, Start, *mut c_void) -> c_int;

/// glibc takes the thread-locals out of a thread's stack, so that is made larger by as much as the counters take.
fn with_room_for_counters(attributes: &pthread_attr_t) -> Option<pthread_attr_t> {
    let (mut start, mut bytes) = (ptr::null_mut(), 0);
    // SAFETY: the calls touch only what they are given. The copy is never destroyed, as it shares what the original owns.
    unsafe {
        libc::pthread_attr_getstack(attributes, &mut start, &mut bytes);
        // glibc keeps the end of a stack that the program has brought, and otherwise null.
        (cfg!(target_env = "gnu") && bytes > 0 && start.addr().wrapping_add(bytes) == 0).then_some(())?;
        let mut larger: pthread_attr_t = mem::transmute_copy(attributes);
        let bytes = bytes.checked_add(Counted::how_many() * size_of::<u64>())?;
        (libc::pthread_attr_setstacksize(&mut larger, bytes) == 0).then_some(larger)
    }
}

/// What a new thread is to run.
#[repr(C)]
struct Job {
    start: Start,
    data: *mut c_void,
}

/// Has the thread sampled, and then jumps to its job, so as to leave no frame on its stack.
#[unsafe(naked)]
unsafe extern "C" fn sampled(job: *mut c_void) -> *mut c_void {
    unsafe extern "C" fn begin(job: *mut Job) -> Job {
        thread::attach_new();
        // SAFETY: this is the block that `create_with` filled.
        unsafe { (job.read(), heap::uncounted(|| libc::free(job.cast()))).0 }
    }
    #[cfg(target_arch = "x86_64")]
    naked_asm!("push rax; call {begin}; pop rdi; mov rdi, rdx; jmp rax", begin = sym begin);
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x29, x30, [sp, -16]!; bl {begin}; ldp x29, x30, [sp], 16; mov x16, x0; mov x0, x1; br x16",
        begin = sym begin
    );
}

pub unsafe extern "C" fn create(id: *mut pthread_t, attributes: Attributes, start: Start, data: *mut c_void) -> c_int {
    // SAFETY: this is its hook, and these are the caller's own arguments.
    unsafe { create_with(os::real!("pthread_create", Create), id, attributes, Job { start, data }) }
}

/// The executable's own `pthread_create`, which shared libraries call in place of the C library's.
///
/// # Safety
/// As for that.
#[cfg(target_env = "gnu")]
pub unsafe extern "C" fn pthread_create(
    id: *mut pthread_t,
    attributes: Attributes,
    start: Start,
    data: *mut c_void,
) -> c_int {
    use crate::live::base::SharedU64;
    static NEXT: SharedU64 = SharedU64::new(0);
    // SAFETY: the C library has that function, and these are the caller's own arguments.
    unsafe {
        if NEXT.get() == 0 {
            NEXT.set(libc::dlsym(libc::RTLD_NEXT, c"pthread_create".as_ptr()) as u64);
        }
        create_with(mem::transmute::<u64, Create>(NEXT.get()), id, attributes, Job { start, data })
    }
}

unsafe fn create_with(real: Create, id: *mut pthread_t, attributes: Attributes, job: Job) -> c_int {
    // SAFETY: the caller's arguments go to the real function, and the block to the new thread or back to the allocator.
    unsafe {
        // The program's own calls pass both hooks.
        if ptr::fn_addr_eq(job.start, sampled as Start) {
            return real(id, attributes, job.start, job.data);
        }
        lifecycle::watch_whole_crate();
        let larger = attributes.as_ref().and_then(with_room_for_counters);
        let attributes = larger.as_ref().map_or(attributes, ptr::from_ref);
        let is_wanted = thread::is_sampled() && !thread::is_muted();
        let block = if is_wanted { heap::uncounted(|| libc::malloc(size_of::<Job>())) } else { ptr::null_mut() };
        if block.is_null() {
            return real(id, attributes, job.start, job.data);
        }
        block.cast::<Job>().write(job);
        let failure = real(id, attributes, sampled, block);
        if failure != 0 {
            heap::uncounted(|| libc::free(block));
        }
        failure
    }
}

pub(super) unsafe extern "C-unwind" fn cancel(thread: pthread_t) -> c_int {
    // SAFETY: this is its hook, and that is the caller's own argument.
    let failure = unsafe { os::real!("pthread_cancel", unsafe extern "C" fn(pthread_t) -> c_int)(thread) };
    sampling::take_signal_again();
    failure
}
