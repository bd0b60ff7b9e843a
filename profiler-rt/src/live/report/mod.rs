//! From the recorders to a profile, and from there to the user or to a parent process.

pub mod commons;
mod dump;
#[cfg_attr(not(unix), path = "no_mailbox.rs")]
pub mod mailbox;
pub mod output;
pub mod reading;
mod records;
pub mod session;

#[cfg(all(
    test,
    target_arch = "x86_64",
    any(windows, all(target_os = "linux", any(target_env = "gnu", target_feature = "crt-static")))
))]
mod assembly_test;
#[cfg(test)]
mod model_test;
