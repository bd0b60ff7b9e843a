//! Thread-locals whose first use allocates nothing, and whose addresses other threads may be given.

/// Declares one. Its type must have no destructor.
#[cfg(not(all(windows, target_arch = "x86_64", target_env = "gnu")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_thread_local {
    ($name:ident: $kind:ty = $value:expr) => {
        $crate::__private::thread_local!(static $name: $kind = const { $value });
    };
}

/// The address of the calling thread's copy.
#[cfg(not(all(windows, target_arch = "x86_64", target_env = "gnu")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_address_of {
    ($name:ident) => {
        $crate::__private::address_of(&$name)
    };
}

/// One function serves all of a type, where a closure in the macro would be compiled for each.
#[inline(always)]
pub fn address_of<T>(key: &'static std::thread::LocalKey<T>) -> *const T {
    key.with(std::ptr::from_ref)
}

/// On this target `thread_local!` allocates, so this is one by virtue of its section.
#[cfg(all(windows, target_arch = "x86_64", target_env = "gnu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_thread_local {
    ($name:ident: $kind:ty = $value:expr) => {
        #[unsafe(link_section = ".tls$")]
        static $name: $kind = $value;
    };
}

#[cfg(all(windows, target_arch = "x86_64", target_env = "gnu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_address_of {
    ($name:ident) => {
        $crate::__profiler_address_by_section!($name, pure, nomem)
    };
}

/// The same for a static in the section `.tls$`, with options for the assembly.
///
/// Its offset is worked out here, and not by `@SECREL32`: GNU ld 2.40 has the loader add to that when it moves the program.
#[cfg(all(windows, target_arch = "x86_64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_address_by_section {
    ($name:ident, $($option:ident),*) => {{
        #[allow(unused_assignments, reason = "this gives it its type")]
        let mut __profiler_address = &raw const $name;
        // SAFETY: the thread's record points to its thread-locals, of which the loader has said which block is ours.
        // That is a copy of the section, whose start is the first field of `_tls_used`.
        unsafe {
            $crate::__private::asm!(
                "mov {1:e}, dword ptr [rip + _tls_index]",
                "mov {0}, qword ptr gs:[0x58]",
                "mov {1}, qword ptr [{0} + 8 * {1}]",
                "lea {0}, [rip + {2}]",
                "sub {0}, qword ptr [rip + _tls_used]",
                "add {0}, {1}",
                out(reg) __profiler_address,
                out(reg) _,
                sym $name,
                options($($option,)* nostack),
            );
        }
        __profiler_address
    }};
}
