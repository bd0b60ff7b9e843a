//! The items and macros that instrumented code names.

pub use super::base::{Notice, address_of};
pub use super::heap::{DEFAULT_ALLOCATOR, DefaultAllocator};
pub use super::probe::{
    Arguments, Awaited, CountAtExit, Polled, PolledWith, ReturnType, adaptive, count, counted, gated, mark_await,
    named_span, span, timed,
};
pub use super::process::lifecycle::{add_marked_code, add_marked_code_without_lines, add_whole_crate};
pub use super::record::{Counted, Listing, Mode, Name, Site, SiteKind, SiteState};
pub use super::report::Sources;
pub use super::thread::announce;
pub use core::any::type_name_of_val;
pub use core::option::Option::Some;
pub use core::sync::atomic::AtomicU64;
pub use core::{cfg, concat, module_path, option_env, stringify};
pub use profiler_rt_macros::instrument_crate;
#[cfg(windows)]
pub use std::arch::asm;
pub use std::thread_local;
#[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use {super::heap::c_library::hooks::*, super::process::hooks::threads::pthread_create, std::arch::global_asm};

/// Defines a site, and gives a reference to it. Its name is `text [..]`, `module [..]` (after the module's path) or
/// `function [..]` (after the enclosing function's path).
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_site {
    (@name text [$($part:tt)*]) => {
        $crate::__private::Name::Text($crate::__private::concat!($($part)*))
    };
    (@name module [$($part:tt)*]) => {
        $crate::__private::Name::Path($crate::__private::concat!($crate::__private::module_path!(), $($part)*))
    };
    (@name function [$($part:tt)*]) => {{
        fn __profiler_anchor() -> &'static ::core::primitive::str {
            $crate::__private::type_name_of_val(&__profiler_anchor)
        }
        $crate::__private::Name::Anchored(__profiler_anchor, $crate::__private::concat!($($part)*))
    }};
    (@value $kind:ident $mode:ident $base:ident $parts:tt $file:expr, $line:expr, $column:expr, $digest:expr, $is_tiny:expr) => {
        $crate::__private::Site {
            state: $crate::__private::SiteState::NEW,
            mode: $crate::__private::Mode::$mode,
            kind: $crate::__private::SiteKind::$kind,
            line: $line,
            column: $column,
            digest: $digest,
            is_tiny: $is_tiny,
            file: $file,
            name: $crate::__profiler_site!(@name $base $parts),
        }
    };
    ($($site:tt)*) => {{
        static __PROFILER_SITE: $crate::__private::Site = $crate::__profiler_site!(@value $($site)*);
        &__PROFILER_SITE
    }};
}

/// Defines a site that has a counter, and counts a call: at its `entry`, with a guard at its `exit`, or by a probe if its `gate` is shut.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_count {
    (@entry $word:expr, $site:expr) => {
        $crate::__private::count($word)
    };
    (@gate $word:expr, $site:expr) => {
        $crate::__private::gated($site, $word)
    };
    (@exit $word:expr, $site:expr) => {
        $crate::__private::CountAtExit::new($word, $crate::__private::cfg!(panic = "unwind"))
    };
    ($when:ident $($site:tt)*) => {{
        $crate::__profiler_thread_local!(
            __PROFILER_WORD: $crate::__private::AtomicU64 = $crate::__private::AtomicU64::new(0)
        );
        static __PROFILER_SITE: $crate::__private::Counted = $crate::__private::Counted {
            site: $crate::__profiler_site!(@value $($site)*),
            word: __profiler_word,
            listing: $crate::__private::Listing::NEW,
        };
        extern "C" fn __profiler_word() -> *const $crate::__private::AtomicU64 {
            $crate::__private::announce(&__PROFILER_SITE);
            $crate::__profiler_address_of!(__PROFILER_WORD)
        }
        $crate::__profiler_constructor!(__profiler_word: extern "C" fn() -> *const $crate::__private::AtomicU64);
        let __profiler_word = $crate::__profiler_address_of!(__PROFILER_WORD);
        // SAFETY: that is this thread's copy of the word.
        unsafe { $crate::__profiler_count!(@$when __profiler_word, &__PROFILER_SITE.site) }
    }};
}

/// Has cargo build the crate again when a variable changes that decides which functions have only a counter, or nothing.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_watch {
    ($($variable:literal)*) => {
        $(const _: ::core::option::Option<&::core::primitive::str> = $crate::__private::option_env!($variable);)*
    };
}

/// Takes the `Arguments`. As a macro of ours, it may be unsafe where the user forbids that.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_arguments {
    ($arguments:ident) => {
        // SAFETY: the instrumenter puts this at the start of the block.
        unsafe { $crate::__private::Arguments::take($arguments) }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __span {
    (site, $name:expr) => {
        $crate::__profiler_site!(Span Timed text [$name] ::core::file!(), ::core::line!(), ::core::column!(), 0, false)
    };
    (literal, $name:expr) => {
        $crate::__private::span($crate::__span!(site, $name))
    };
    (named, $name:expr) => {
        $crate::__private::named_span($crate::__span!(site, "(other names)"), &&$name)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __whole_crate {
    () => {
        $crate::__private::instrument_crate!($crate);
    };
}

/// Tells the runtime of a crate that is instrumented as a whole.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_whole_crate {
    ($directory:expr, $files:expr) => {
        $crate::__profiler_at_load_time! {
            static SOURCES: $crate::__private::Sources = $crate::__private::Sources::new($directory, $files);
            $crate::__private::add_whole_crate(&SOURCES);
        }
    };
}

/// Tells the runtime of code under the attribute, and whether that has line tables. Whole crates come first.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_marked {
    (true) => {
        $crate::__profiler_marked!(@call add_marked_code);
    };
    (false) => {
        $crate::__profiler_marked!(@call add_marked_code_without_lines);
    };
    (@call $function:ident) => {
        #[cfg(not(target_vendor = "apple"))]
        #[used]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCV"))]
        #[cfg_attr(not(windows), unsafe(link_section = ".init_array.00102"))]
        static __PROFILER_MARKED: extern "C" fn() = $crate::__private::$function;
    };
}

/// Tells the runtime of a tiny function under the attribute that has no probe.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_uncounted {
    ($name:literal, $file:literal, $line:literal, $column:literal) => {
        $crate::__profiler_at_load_time! {
            static SOURCES: $crate::__private::Sources = $crate::__private::Sources::new(
                "",
                &[($file, $crate::__private::module_path!(), 0, &[($name, $line, $column, true)], &[])],
            );
            SOURCES.list();
        }
    };
}

/// What `whole_crate!` leaves in a crate that it could not instrument, so that the program says why at exit.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_notice {
    ($reason:literal) => {
        $crate::__profiler_at_load_time! {
            static NOTICE: $crate::__private::Notice = $crate::__private::Notice::new($crate::__private::concat!(
                "`whole_crate!` did not instrument `",
                $crate::__private::module_path!(),
                "`: ",
                $reason,
                ". Try `cargo profiled`, or `#[profiled]`.",
            ));
            NOTICE.post();
        }
    };
}

/// Has an executable define these functions of the C library as the runtime's hooks, unless it has its own. Then the
/// calls of shared libraries pass them too.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_interpose {
    ($($name:ident)*) => {$(
        #[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64", not(target_feature = "crt-static")))]
        $crate::__profiler_interpose!(@one $name, "jmp {hook}@PLT");
        #[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "aarch64", not(target_feature = "crt-static")))]
        $crate::__profiler_interpose!(@one $name, "b {hook}");
    )*};
    (@one $name:ident, $jump:literal) => {
        $crate::__private::global_asm!(
            ".pushsection .text.profiler_rt, \"ax\", @progbits; .balign 4",
            $crate::__private::concat!(
                ".irp name, ", $crate::__private::stringify!($name), "; .weak \\name; .type \\name, %function; \\name: ; .endr"
            ),
            $jump,
            ".popsection",
            hook = sym $crate::__private::$name,
        );
    };
}

/// Runs some statements when the program or library is loaded.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_at_load_time {
    ($($statement:tt)*) => {
        const _: () = {
            extern "C" fn constructor() {
                $($statement)*
            }
            $crate::__profiler_constructor!(constructor: extern "C" fn());
        };
    };
}

/// Has the loader call a function.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_constructor {
    ($function:ident: $kind:ty) => {
        #[used]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        // Ahead of the program's own constructors, which may call functions with counters or start threads.
        #[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array.00101"))]
        static __PROFILER_CONSTRUCTOR: $kind = $function;
    };
}
