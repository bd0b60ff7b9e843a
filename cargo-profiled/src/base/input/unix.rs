//! Refusing the input that cannot be replayed.

use super::ADVICE;
use anyhow::{Result, ensure};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::ptr::null_mut;

/// Ctrl-D, as often as any program asks again after the end of its input.
const ENDS: [u8; 64] = [4; 64];

pub fn file_of(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// The first run would drain one, such as a shell's `<(command)`. Each run has standard streams of its own.
pub fn refuse_pipes(arguments: &[OsString]) -> Result<()> {
    let streams = [file_of(io::stdin()), file_of(io::stdout()), file_of(io::stderr())];
    let streams = Vec::from_iter(streams.iter().flatten().flat_map(File::metadata).map(|own| (own.dev(), own.ino())));
    let values = arguments.iter().filter_map(|word| Some(Path::new(word.to_str()?.split_once('=')?.1)));
    for path in arguments.iter().map(Path::new).chain(values) {
        let is_pipe = |own: fs::Metadata| own.file_type().is_fifo() && !streams.contains(&(own.dev(), own.ino()));
        ensure!(
            !fs::metadata(path).is_ok_and(is_pipe),
            "{} is a pipe, which cannot be replayed for every run; save that input in a file",
            path.display()
        );
    }
    Ok(())
}

/// Gives `run` a terminal, so that the program behaves as on the user's. It is an error if that is read.
pub fn with_unread_terminal<T>(run: impl FnOnce(File) -> Result<T>) -> Result<T> {
    let (mut keyboard, mut terminal) = (0, 0);
    // SAFETY: the call writes only the two descriptors, which are then ours, and accepts null for the rest.
    let [mut keyboard, mut terminal] = unsafe {
        if libc::openpty(&mut keyboard, &mut terminal, null_mut(), null_mut(), null_mut()) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        [keyboard, terminal].map(|descriptor| File::from_raw_fd(descriptor))
    };
    // Unlike those, their copies are not inherited.
    (keyboard, terminal) = (keyboard.try_clone()?, terminal.try_clone()?);
    keyboard.write_all(&ENDS)?;
    let result = run(terminal.try_clone()?);
    // The line ends the count, whatever is left before it.
    keyboard.write_all(b"\n")?;
    let unread = (0..ENDS.len()).take_while(|_| matches!(terminal.read(&mut [0]), Ok(0))).count();
    ensure!(unread == ENDS.len(), "the program reads stdin, and a terminal cannot be replayed for every run; {ADVICE}");
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::AsRawFd;
    use std::process::Command;

    #[test]
    fn a_terminal_may_be_looked_at_but_not_read() {
        let run = |script| {
            with_unread_terminal(|terminal| Ok(Command::new("sh").args(["-c", script]).stdin(terminal).status()?))
        };
        assert!(run("test -t 0").unwrap().success());
        assert!(run("cat").unwrap_err().to_string().contains("a terminal cannot be replayed"));
    }

    #[test]
    fn a_pipe_among_the_arguments_is_refused() {
        let (reader, _writer) = io::pipe().unwrap();
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        for argument in [path.clone(), format!("--input={path}")] {
            assert!(refuse_pipes(&[argument.into()]).unwrap_err().to_string().starts_with(&path));
        }
        refuse_pipes(&["/dev/stdin".into(), "/dev/stdout".into(), "Cargo.toml".into()]).unwrap();
    }
}
