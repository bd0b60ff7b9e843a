//! The items and macros that instrumented code names.

pub use super::base::Notice;
pub use super::probe::{Frame, Polled, ReturnType, count, named_span, span};
pub use super::record::{Mode, Name, Site};
pub use core::any::type_name_of_val;
pub use core::{concat, module_path, stringify};
pub use profiler_rt_macros::instrument_crate;
pub use std::alloc::System;

/// A `&'static Site`. Its name is `text [..]`, `module [..]` (after the module's path) or `function [..]` (after the
/// enclosing function's path).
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
    ($constructor:ident $mode:ident $base:ident $parts:tt $file:expr, $line:expr, $column:expr) => {{
        static __PROFILER_SITE: $crate::__private::Site = $crate::__private::Site::$constructor(
            $crate::__private::Mode::$mode,
            $crate::__profiler_site!(@name $base $parts),
            $file,
            $line,
            $column,
        );
        &__PROFILER_SITE
    }};
}

/// The statement that starts an instrumented body.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_probe {
    (Timed $($site:tt)*) => {
        let __profiler_frame = $crate::__private::Frame::timed($crate::__profiler_site!(function Timed $($site)*));
    };
    (Adaptive $($site:tt)*) => {
        let __profiler_frame =
            $crate::__private::Frame::adaptive($crate::__profiler_site!(function Adaptive $($site)*));
    };
    ($($site:tt)*) => {
        $crate::__private::count($crate::__profiler_site!(function $($site)*));
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __span {
    (site, $name:expr) => {
        $crate::__profiler_site!(span Timed text [$name] ::core::file!(), ::core::line!(), ::core::column!())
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

/// Runs some statements when the program or library is loaded.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_at_load_time {
    ($($statement:tt)*) => {
        const _: () = {
            extern "C" fn constructor() {
                $($statement)*
            }
            #[used]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            // Ahead of the program's own constructors, which must not run in a copy that only makes a report.
            #[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array.00101"))]
            static CONSTRUCTOR: extern "C" fn() = constructor;
        };
    };
}
