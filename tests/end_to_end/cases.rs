//! The programs in `tests/cases`, in each kind of build.

use crate::support::cases::{Case, check_all};
use crate::support::target::Target;

#[test]
fn counts_are_exact_in_debug() {
    check_all(&Target::host(), "debug", "--keep-going --features profile", &Case::all());
}

#[test]
fn counts_are_exact_in_release() {
    check_all(&Target::host(), "release", "--keep-going --features profile --release", &Case::all());
}

#[test]
fn nothing_is_reported_with_the_feature_off() {
    check_all(&Target::host(), "off", "--keep-going --features async-trait", &Case::all());
}

/// Here the probes are spliced into text, no function insists on being timed, and the small ones are only counted.
#[test]
fn counts_are_exact_with_whole_crate_instead_of_attributes() {
    let mut cases = Case::all();
    // Only the attribute sees a closure that is passed to a macro which writes the function around it.
    cases.iter_mut().for_each(|case| case.source = case.source.replace("//! calls: with_closure_fragment", "//"));
    for case in &mut cases {
        let unmarked = case.source.replace("#[profiled]", "").replace("#[profiler_rt::profiled]", "");
        case.source = unmarked + "\n::profiler_rt::whole_crate!();\n";
    }
    check_all(
        &Target::host(),
        "mirror",
        "--keep-going --features profile --release --config env.PROFILE_COUNT='all'",
        &cases,
    );
}
