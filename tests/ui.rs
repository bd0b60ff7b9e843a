//! Misuse gets one clear error at the right token. The messages are the same with the feature on and off.

#[test]
fn misuse_is_reported() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
