//! Running a command, and taking in the dumps that its processes [hand over](tool_protocol).

#[cfg(target_os = "linux")]
mod executables;
#[cfg(target_os = "linux")]
mod heir;
#[cfg(target_os = "linux")]
mod mailbox;
#[cfg(target_os = "linux")]
mod service;
mod sum;
#[cfg(target_os = "linux")]
mod watch;

use crate::base::private_directory;
use crate::saved;
use anyhow::Result;
use profiler_report::{Profile, tool_protocol};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use sum::Sum;
use tempfile::TempDir;

/// How often to show whom the profile so far, while a command runs.
pub type Follower = (Duration, Box<dyn Fn(Profile) + Sync>);

pub struct Collection {
    directory: TempDir,
    /// Only Linux has the checkpoints for it.
    pub follower: Option<Follower>,
    /// Where the profile is to be saved if the tool is killed while a command runs. This too is for Linux.
    pub rescue_paths: Vec<PathBuf>,
    /// How many processes of the last run left nothing.
    pub lost_processes: u64,
    #[cfg(target_os = "linux")]
    door: Option<service::Door>,
    /// Those of the runs that processes have outlived.
    #[cfg(target_os = "linux")]
    open_services: Vec<service::Service>,
    /// Whether one of those processes had a mailbox, and so has calls that no profile holds yet.
    #[cfg(target_os = "linux")]
    has_late_calls: bool,
}

impl Collection {
    /// Its directory is made in `parent`, for this user alone.
    pub fn new(parent: &Path) -> Result<Collection> {
        Ok(Collection {
            directory: private_directory(parent)?,
            follower: None,
            rescue_paths: Vec::new(),
            lost_processes: 0,
            #[cfg(target_os = "linux")]
            door: service::Door::new().ok(),
            #[cfg(target_os = "linux")]
            open_services: Vec::new(),
            #[cfg(target_os = "linux")]
            has_late_calls: false,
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
        command.env(tool_protocol::DIRECTORY_VARIABLE, directory);
        // Without a mailbox, processes use the directory.
        #[cfg(target_os = "linux")]
        let status = match self.door.as_mut().and_then(|door| Some((door, service::Service::new(command).ok()?))) {
            Some((door, mut service)) => {
                let show = |sum: Sum| self.follower.iter().zip(sum.finish()).for_each(|(own, profile)| own.1(profile));
                let follower = self.follower.as_ref().map(|own| (own.0, &show as _));
                let heir =
                    (!self.rescue_paths.is_empty()).then(|| heir::start(&mut service.mailbox, &self.rescue_paths));
                let status = service.during(door, follower, || run(command))??;
                drop(heir);
                let is_over = service.linger(door, service::GRACE);
                let is_in_use = !is_over && service.is_in_use();
                service.drain(&mut sum, !is_in_use)?;
                self.has_late_calls |= is_in_use;
                self.open_services.extend((!is_over).then_some(service));
                status
            }
            None => run(command)?,
        };
        #[cfg(not(target_os = "linux"))]
        let status = run(command)?;
        for path in fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|extension| extension == tool_protocol::DUMP_EXTENSION) {
                sum.add(&fs::read(&path)?);
                fs::remove_file(path)?;
            }
        }
        self.lost_processes = sum.lost_processes;
        Ok((status, sum.finish()))
    }

    /// Resolves samples with the binaries that ran, even if those have since been built again.
    pub fn resolve(&self, profile: &mut Profile) {
        #[cfg(target_os = "linux")]
        if let Some(door) = &self.door {
            return saved::resolve(profile, &door.executables.replaced(profile, self.directory()));
        }
        saved::resolve(profile, &[]);
    }

    /// If processes are still running, such as a daemon, has their calls saved at `path` once they have ended.
    pub fn save_later(self, path: &Path) {
        drop(self.directory);
        let _ = fs::remove_file(path);
        #[cfg(target_os = "linux")]
        if let Some(mut door) = self.door.filter(|_| !self.open_services.is_empty()) {
            use crate::base::{child::fork, console::say};
            let save = || {
                fork::detach().ok()?;
                let mut sum = Sum::default();
                // One that asks only now is most likely of the last run.
                for mut service in self.open_services.into_iter().rev() {
                    service.linger(&mut door, Duration::MAX);
                    service.drain(&mut sum, true).ok()?;
                }
                let mut profile = sum.finish()?;
                profile.resolve_samples(&[]);
                profiler_report::file::replace(path, profiler_report::json::render(&profile).as_bytes()).ok()
            };
            if fork::start(|| _ = save()).is_ok() && self.has_late_calls {
                let path = path.display();
                say("note", &format!("a process is still running; its calls will be in {path} once it ends"));
            }
        }
    }
}
