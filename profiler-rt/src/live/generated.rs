//! The items and macros that instrumented code names.

pub use super::base::Notice;
pub use super::probe::inline::*;
pub use super::probe::{
    AdaptiveFrame, Handover, Polled, PolledWith, ReturnType, count_or_enter, named_span, span, timed,
};
pub use super::process::lifecycle::sample_by_default;
pub use super::record::{Mode, Name, Site, SiteKind, SiteState};
pub use core::any::type_name_of_val;
pub use core::{concat, module_path, stringify};
pub use profiler_rt_macros::instrument_crate;
pub use std::alloc::System;

/// Defines a site, and gives a reference to it, or with `enter` its [`Token`]. Its name is `text [..]`, `module [..]`
/// (after the module's path) or `function [..]` (after the enclosing function's path).
#[doc(hidden)]
#[macro_export]
#[collapse_debuginfo(no)]
macro_rules! __profiler_site {
    (@reference $site:ident) => {
        &$site
    };
    (@enter $site:ident) => {
        $crate::__profiler_enter!($site)
    };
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
    ($use:ident $kind:ident $mode:ident $base:ident $parts:tt $file:expr, $line:expr, $column:expr) => {{
        static __PROFILER_SITE: $crate::__private::Site = $crate::__private::Site {
            state: $crate::__private::SiteState::NEW,
            mode: $crate::__private::Mode::$mode,
            kind: $crate::__private::SiteKind::$kind,
            line: $line,
            column: $column,
            file: $file,
            name: $crate::__profiler_site!(@name $base $parts),
        };
        $crate::__profiler_site!(@$use __PROFILER_SITE)
    }};
}

/// The arguments in a `Handover`. As a macro of ours, it may be unsafe where the user forbids that.
#[doc(hidden)]
#[macro_export]
macro_rules! __profiler_arguments {
    ($handover:ident) => {
        // SAFETY: the instrumenter puts this at the start of the block.
        unsafe { $crate::__private::Handover::take($handover) }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __span {
    (site, $name:expr) => {
        $crate::__profiler_site!(reference Span Timed text [$name] ::core::file!(), ::core::line!(), ::core::column!())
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
