//! Stands in for `fresh_copy`, since only Linux is known to start a program safely from a signal handler.

pub fn run_in_fresh_copy(_: &[u8]) -> bool {
    false
}

pub fn serve_if_fresh_copy(_: u32, _: impl FnOnce(&'static [u8])) {}
