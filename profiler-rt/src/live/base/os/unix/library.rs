//! What the runtime needs when it is in a shared library.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{self, NonNull};

/// If this code is in a library, keeps it loaded under the thread that runs it.
pub fn never_unload() {
    // SAFETY: zeroes are a valid `Dl_info`, and its name is a C string if the call succeeds. Nothing new is loaded.
    #[cfg(not(target_feature = "crt-static"))]
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(never_unload as *const c_void, &mut info) != 0
            && libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE).is_null()
        {
            // It is the executable. The program must not find this error.
            libc::dlerror();
        }
    }
}

/// Whether the destructor that calls this is run by `dlclose`. Only its callers tell that from the end of the process,
/// when other threads may still be running this code.
pub fn is_being_unloaded() -> bool {
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut bool) -> c_int, found: &mut bool) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> *const c_void;
    }
    /// Anything but 0 ends the walk.
    extern "C" fn visit(frame: *mut c_void, found: &mut bool) -> c_int {
        // SAFETY: the frame is the unwinder's own. Zeroes are a valid `Dl_info`, whose names are null or C strings.
        let name = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(_Unwind_GetIP(frame).wrapping_byte_sub(1), &mut info);
            if info.dli_sname.is_null() { c"" } else { CStr::from_ptr(info.dli_sname) }
        };
        *found = name == c"dlclose";
        (*found || name == c"exit").into()
    }
    let mut found = false;
    if cfg!(not(any(target_feature = "crt-static", target_arch = "arm"))) {
        // SAFETY: the callback gets the reference that it expects, and does not unwind.
        unsafe { _Unwind_Backtrace(visit, &mut found) };
    }
    found
}

/// The memory that all copies of this runtime in a process share, which starts with `name` and is otherwise zeroed at
/// first. It outlasts them all. They have no symbol in common, so they meet at one of a few addresses that are as random as
/// the layout of the process, and that no program can therefore count on.
///
/// This is for load time, when the loader lets only one of them run.
pub fn meeting_place(name: &CStr, bytes: usize) -> Option<NonNull<u8>> {
    const STEP: isize = if cfg!(target_pointer_width = "64") { (16i64 << 30) as isize } else { 64 << 20 };
    // SAFETY: the call takes a plain number. Those bytes are at the top of the main thread's stack.
    #[cfg(target_os = "linux")]
    let (anchor, step) = (unsafe { libc::getauxval(libc::AT_RANDOM) } as usize, -STEP);
    #[cfg(not(target_os = "linux"))]
    let (anchor, step) = (libc::getpid as *const () as usize, STEP);
    let name = name.to_bytes_with_nul();
    let place =
        |number: isize| ptr::with_exposed_provenance_mut::<u8>(anchor.wrapping_add_signed(number * step) & !0xffff);
    // SAFETY: what is there is read only once the kernel has read it, as a path, without a fault.
    let has_name = |&place: &*mut u8| unsafe {
        let faults = libc::access(place.cast(), libc::F_OK) != 0
            && std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT);
        !faults && name.iter().enumerate().all(|(index, &byte)| place.add(index).read_volatile() == byte)
    };
    // SAFETY: without `MAP_FIXED` the address is a hint, and no existing memory is touched.
    let is_made = |&place: &*mut u8| unsafe {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
        let mapped = libc::mmap(place.cast(), bytes, access, flags, -1, 0);
        if mapped == place.cast() {
            place.copy_from(name.as_ptr(), name.len());
        } else if mapped != libc::MAP_FAILED {
            libc::munmap(mapped, bytes);
        }
        mapped == place.cast()
    };
    NonNull::new((1..=4).map(place).find(has_name).or_else(|| (1..=4).map(place).find(is_made))?)
}

/// Whether this code is part of the executable.
#[cfg(target_os = "linux")]
pub fn is_in_main_program() -> bool {
    #[cfg(target_pointer_width = "32")]
    type ProgramHeader = libc::Elf32_Phdr;
    #[cfg(target_pointer_width = "64")]
    type ProgramHeader = libc::Elf64_Phdr;

    // SAFETY: the kernel's program headers are mapped for as long as the process lives.
    let (headers, loader) = unsafe {
        let first = libc::getauxval(libc::AT_PHDR) as *const ProgramHeader;
        (std::slice::from_raw_parts(first, libc::getauxval(libc::AT_PHNUM) as usize), libc::getauxval(libc::AT_BASE))
    };
    // Only a static executable lacks this, and it loads no library.
    let Some(table) = headers.iter().find(|header| header.p_type == libc::PT_PHDR) else { return true };
    let own_address = (is_in_main_program as fn() -> bool as usize)
        .wrapping_sub(headers.as_ptr().addr())
        .wrapping_add(table.p_vaddr as usize);
    let holds_us = |header: &ProgramHeader| {
        header.p_type == libc::PT_LOAD && own_address.wrapping_sub(header.p_vaddr as usize) < header.p_memsz as usize
    };
    // If the loader was run by hand, it is the executable.
    let was_run_directly = loader != 0 || headers.iter().all(|header| header.p_type != libc::PT_INTERP);
    was_run_directly && headers.iter().any(holds_us)
}
