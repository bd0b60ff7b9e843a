//! Standing between the user and a child process without changing how either sees the other.

use anyhow::{Context, Result};
use std::process::{Child, Command, ExitCode, ExitStatus};

/// Runs `command` to its end. The tool outlives Ctrl-C and the like, as it has yet to report.
pub fn run(command: &mut Command) -> Result<ExitStatus> {
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    // Only now, so that the child inherits any signal that the user has ignored.
    let _relay = Relay::start(&child)?;
    Ok(child.wait()?)
}

/// Ends the tool by the signal that ended the child, or returns the child's code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: these calls only read their arguments. The tool's core file would replace the child's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        return ExitCode::from(128 + signal as u8);
    }
    // `ExitCode` holds only a byte, and Windows has wider codes.
    std::process::exit(status.code().unwrap_or(1))
}

/// Passes on the signals that other programs send to the tool. Those from the terminal reach the child by themselves.
#[cfg(unix)]
struct Relay(signal_hook::iterator::Handle);

#[cfg(unix)]
impl Relay {
    /// A signal that was sent to the whole process group has reached the child too, which gets this long to end.
    const GRACE: std::time::Duration = std::time::Duration::from_millis(500);

    fn start(child: &Child) -> Result<Relay> {
        use signal_hook::iterator::{SignalsInfo, exfiltrator::WithRawSiginfo};
        let relayed = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];
        let mut signals = SignalsInfo::<WithRawSiginfo>::new(relayed)?;
        let (relay, handle, child) = (Relay(signals.handle()), signals.handle(), child.id() as libc::pid_t);
        std::thread::spawn(move || {
            for info in signals.forever().filter(|info| !is_from_terminal(info)) {
                std::thread::sleep(Relay::GRACE);
                if !handle.is_closed() {
                    // SAFETY: the call takes plain numbers.
                    unsafe { libc::kill(child, info.si_signo) };
                }
            }
        });
        Ok(relay)
    }
}

#[cfg(target_os = "linux")]
fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    // SAFETY: these signals have a sender, which is 0 for the terminal.
    unsafe { info.si_pid() == 0 }
}

/// macOS names a sender even for the terminal's signals. So a key is assumed if one could have been pressed.
#[cfg(all(unix, not(target_os = "linux")))]
fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    use std::os::fd::AsRawFd;
    // SAFETY: the calls take plain numbers.
    let is_in_foreground =
        |terminal: std::fs::File| unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() };
    [libc::SIGINT, libc::SIGQUIT].contains(&info.si_signo)
        && std::fs::File::open("/dev/tty").is_ok_and(is_in_foreground)
}

#[cfg(unix)]
impl Drop for Relay {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// The console sends Ctrl-C to the child as well, so the tool need only survive it.
#[cfg(windows)]
struct Relay;

#[cfg(windows)]
impl Relay {
    fn start(_: &Child) -> Result<Relay> {
        ctrlc::set_handler(|| {})?;
        Ok(Relay)
    }
}
