//! Learning of what a program does past the C library's own hooks.

#[cfg(target_env = "gnu")]
mod cancelling;
mod sandbox;
mod system_calls;
pub mod threads;
mod wrapped;

/// This is for load time.
pub fn start() {
    crate::live::base::os::find_next_syscall();
    wrapped::start();
    #[cfg(target_env = "gnu")]
    cancelling::start();
}
