//! Running a command, and taking in the dumps that its processes [hand over](handover).

#[cfg(target_os = "linux")]
mod mailbox;

use crate::base::console::say;
use crate::base::private_directory;
use crate::saved;
use anyhow::Result;
use profiler_report::{Profile, dump, handover};
use std::cmp::Reverse;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{fs, panic};
use tempfile::TempDir;

pub struct Collection {
    directory: TempDir,
    #[cfg(target_os = "linux")]
    executables: mailbox::Executables,
    /// Those that processes which have outlived their run may still post to.
    #[cfg(target_os = "linux")]
    open_mailboxes: Vec<mailbox::Mailbox>,
}

impl Collection {
    /// Its directory is made in `parent`, for this user alone.
    pub fn new(parent: &Path) -> Result<Collection> {
        Ok(Collection {
            directory: private_directory(parent)?,
            #[cfg(target_os = "linux")]
            executables: Default::default(),
            #[cfg(target_os = "linux")]
            open_mailboxes: Vec::new(),
        })
    }

    /// A directory that lasts as long as this.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Has `run` run `command`. Returns how it ended, and the sum of its processes' profiles.
    pub fn run(
        &mut self,
        command: &mut Command,
        run: impl FnOnce(&mut Command) -> Result<ExitStatus>,
    ) -> Result<(ExitStatus, Option<Profile>)> {
        let (mut sum, directory) = (Sum::default(), self.directory.path());
        command.env(handover::DIRECTORY_VARIABLE, directory);
        // Without a mailbox, processes use the directory.
        #[cfg(target_os = "linux")]
        let status = match mailbox::Mailbox::new() {
            Ok(mut mailbox) => {
                let status = mailbox.serve(command, &mut self.executables, run)?;
                let is_over = mailbox.wait_until_unused(mailbox::GRACE);
                mailbox.read(&mut sum)?;
                if is_over {
                    sum.silent_children = mailbox.silent_children()
                } else {
                    self.open_mailboxes.push(mailbox)
                }
                status
            }
            Err(_) => run(command)?,
        };
        #[cfg(not(target_os = "linux"))]
        let status = run(command)?;
        for path in fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == handover::EXTENSION) {
                sum.add(&fs::read(&path)?);
                fs::remove_file(path)?;
            }
        }
        Ok((status, sum.finish()))
    }

    /// Resolves samples with the binaries that ran, even if those have since been built again.
    pub fn resolve(&self, profile: &mut Profile) {
        #[cfg(target_os = "linux")]
        saved::resolve(profile, &self.executables.replaced(profile, self.directory()));
        #[cfg(not(target_os = "linux"))]
        saved::resolve(profile, &[]);
    }

    /// If processes are still running, such as a daemon, has their calls saved at `path` once they have ended.
    pub fn save_later(self, #[cfg_attr(not(target_os = "linux"), expect(unused_variables))] path: &Path) {
        drop(self.directory);
        #[cfg(target_os = "linux")]
        if !self.open_mailboxes.is_empty() {
            let _ = fs::remove_file(path);
            let save = || {
                let mut sum = Sum::default();
                for mut mailbox in self.open_mailboxes {
                    mailbox.wait_until_unused(std::time::Duration::MAX);
                    mailbox.read(&mut sum).ok()?;
                }
                let mut profile = sum.finish()?;
                profile.resolve_samples(&[]);
                profiler_report::file::replace(path, profiler_report::json::render(&profile).as_bytes()).ok()
            };
            if crate::base::child::detach(|| _ = save()) {
                say(
                    "note",
                    &format!("a process is still running; its calls will be in {} once it ends", path.display()),
                );
            }
        }
    }
}

/// The profiles of one run.
#[derive(Default)]
struct Sum {
    parts: Vec<Profile>,
    /// The start and the end of each.
    stretches: Vec<(u64, u64)>,
    silent_children: u64,
}

impl Sum {
    /// They are added up once this many are waiting, so that memory stays bounded.
    const MOST_PARTS: usize = 256;

    fn add(&mut self, dump: &[u8]) {
        // A program with a fault of its own may have written over it.
        let Ok(part) = panic::catch_unwind(|| Profile::merged(dump::profiles(dump))) else {
            return say("warning", "the calls of one process are missing, as what it handed over is damaged");
        };
        if part.has_figures() {
            self.stretches.push((part.start_ns, part.start_ns.saturating_add(part.wall_ns)));
            self.parts.push(part);
        }
        if self.parts.len() > Self::MOST_PARTS {
            self.parts = vec![self.merged()];
        }
    }

    fn merged(&mut self) -> Profile {
        // The process that ran longest is most likely the one that started the others. Its own parts stay in order.
        self.parts.sort_by_key(|part| part.start_ns);
        let leader =
            self.parts.iter().min_by_key(|part| Reverse(part.wall_ns)).and_then(|part| part.processes.first().copied());
        self.parts.sort_by_key(|part| part.processes.first().copied() != leader);
        Profile::merged(std::mem::take(&mut self.parts))
    }

    fn finish(mut self) -> Option<Profile> {
        let sum = (!self.parts.is_empty()).then(|| self.merged())?;
        let silent_children = sum.silent_children + self.silent_children;
        Some(Profile { wall_ns: covered_ns(self.stretches), silent_children, ..sum })
    }
}

/// For how long at least one of the `(start, end)` stretches was under way.
fn covered_ns(mut stretches: Vec<(u64, u64)>) -> u64 {
    stretches.sort_unstable();
    let add = |(sum, reached): (u64, u64), (start, end): (u64, u64)| {
        (sum + end.saturating_sub(start.max(reached)), reached.max(end))
    };
    stretches.into_iter().fold((0, 0), add).0
}

#[cfg(test)]
mod tests {
    #[test]
    fn overlapping_processes_share_the_runtime() {
        assert_eq!(super::covered_ns(vec![(50, 60), (0, 10), (2, 4), (8, 15)]), 25);
    }
}
