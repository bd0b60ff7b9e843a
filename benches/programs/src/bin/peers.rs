//! What hotpath and puffin add to the same calls.

use bench_programs::{call_patterns, measure, on_two_threads, print};

call_patterns!(plain, #[cfg(true)], {});
call_patterns!(with_hotpath, #[hotpath::measure], {});
call_patterns!(with_puffin, #[cfg(true)], { puffin::profile_function!(); });

/// puffin hands its buffer over whenever an outermost scope ends, so it is given one around all the calls.
fn puffin_frame(calls: fn()) -> impl Fn() {
    move || {
        {
            puffin::profile_scope!("frame");
            calls();
        }
        puffin::GlobalProfiler::lock().new_frame();
    }
}

fn main() {
    if std::env::args().any(|argument| argument == "puffin") {
        puffin::set_scopes_on(true);
        print("leaf", measure(plain::one_leaf, puffin_frame(with_puffin::one_leaf)));
        print("eight callers", measure(plain::eight_callers, puffin_frame(with_puffin::eight_callers)));
        print("thousand functions", measure(plain::thousand_functions, puffin_frame(with_puffin::thousand_functions)));
        print("two threads", on_two_threads(|| measure(plain::one_leaf, puffin_frame(with_puffin::one_leaf))));
        print("recursion", measure(plain::recursion, puffin_frame(with_puffin::recursion)));
    } else {
        let _guard = hotpath::HotpathGuardBuilder::new("peers").build();
        print("leaf", measure(plain::one_leaf, with_hotpath::one_leaf));
        print("eight callers", measure(plain::eight_callers, with_hotpath::eight_callers));
        print("thousand functions", measure(plain::thousand_functions, with_hotpath::thousand_functions));
        print("two threads", on_two_threads(|| measure(plain::one_leaf, with_hotpath::one_leaf)));
        print("recursion", measure(plain::recursion, with_hotpath::recursion));
    }
}
