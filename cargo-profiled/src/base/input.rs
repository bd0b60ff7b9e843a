//! Giving each of several runs the same input.

mod spool;
#[cfg(unix)]
mod unix;

use anyhow::Result;
use spool::Spool;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Seek, SeekFrom};
use std::process::{Command, Stdio};

const ADVICE: &str = "give a file with `< FILE`, or nothing with `< /dev/null`";

/// The tool's stdin, to be replayed.
pub enum Input {
    /// With where to start in it.
    #[cfg(unix)]
    File(File, u64),
    Terminal,
    /// A pipe, a socket or a device.
    Stream(Spool),
}

impl Input {
    /// `arguments` are the program's, which may name input too.
    pub fn of_stdin(#[cfg_attr(windows, expect(unused_variables))] arguments: &[OsString]) -> Result<Input> {
        #[cfg(unix)]
        {
            unix::refuse_pipes(arguments)?;
            let mut file = unix::file_of(io::stdin())?;
            if file.metadata()?.is_file() {
                let start = file.stream_position()?;
                return Ok(Input::File(file, start));
            }
        }
        Ok(if io::stdin().is_terminal() { Input::Terminal } else { Input::Stream(Spool::start(io::stdin())?) })
    }

    /// Has `run` run `command` with this as its stdin.
    pub fn give<T>(&self, command: &mut Command, run: impl FnOnce(&mut Command) -> Result<T>) -> Result<T> {
        match self {
            #[cfg(unix)]
            Input::File(file, start) => run(command.stdin(rewound(file, *start)?)),
            #[cfg(unix)]
            Input::Terminal => unix::with_unread_terminal(|terminal| run(command.stdin(terminal))),
            #[cfg(windows)]
            Input::Terminal => run(command),
            Input::Stream(spool) => {
                let result = run(command.stdin(spool.replay()?));
                // The command would hold a pipe open.
                command.stdin(Stdio::null());
                spool.check().and(result)
            }
        }
    }
}

fn rewound(file: &File, start: u64) -> io::Result<File> {
    let mut file = file.try_clone()?;
    file.seek(SeekFrom::Start(start))?;
    Ok(file)
}
