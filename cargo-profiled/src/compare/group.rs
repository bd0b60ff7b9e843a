//! The processes that a comparison starts, none of which outlives it.

use crate::base::private_directory;
use anyhow::{Context, Result};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

/// Its stdin ends when the tool does, however that comes about. A member that turns to the terminal would be stopped for good,
/// as the group is in the background.
const KEEPER: &str = r#"trap '' HUP INT QUIT TERM PIPE
trap 'printf "\nerror: a process asked for the terminal, which a comparison does not give\n" >&2; kill -s KILL 0' TTIN TTOU
read -r _; rm -rf "$0"; kill -s KILL 0"#;

/// A process group, with a leader that kills it in the end.
pub struct Group {
    keeper: Child,
    scratch: TempDir,
}

impl Group {
    pub fn start() -> Result<Group> {
        let scratch = private_directory(&std::env::temp_dir()).context("cannot create a temporary directory")?;
        let mut keeper = Command::new("/bin/sh");
        keeper.args(["-c", KEEPER]).arg(scratch.path()).process_group(0).stdin(Stdio::piped()).stdout(Stdio::null());
        Ok(Group { keeper: keeper.spawn().context("cannot run /bin/sh")?, scratch })
    }

    /// A directory that goes with it.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// A command that will be a member, and has no input.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.process_group(self.id()).stdin(Stdio::null());
        command
    }

    /// Sends `signal` to the members. The keeper is never left stopped.
    pub fn signal(&self, signal: libc::c_int) {
        // SAFETY: the calls take plain numbers, and the keeper has not been waited for.
        unsafe {
            libc::kill(-self.id(), signal);
            libc::kill(self.id(), libc::SIGCONT);
        }
    }

    fn id(&self) -> libc::pid_t {
        self.keeper.id().cast_signed()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        let _ = self.keeper.wait();
    }
}
