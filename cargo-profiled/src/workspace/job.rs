//! What the user asked to run, and the few of cargo's arguments that the tool must understand.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// What to run.
#[derive(Clone)]
pub enum Job {
    Cargo { subcommand: &'static str, arguments: Vec<OsString> },
    Other(Vec<OsString>),
}

impl Job {
    /// The arguments that are cargo's own, and those from `--` on.
    pub fn arguments(&self) -> (&[OsString], &[OsString]) {
        let (Job::Cargo { arguments, .. } | Job::Other(arguments)) = self;
        arguments.split_at(arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len()))
    }

    /// The positions of the cargo option `name` and its value.
    pub fn option(&self, name: &str) -> Option<(std::ops::Range<usize>, PathBuf)> {
        let own = self.arguments().0;
        own.iter().enumerate().find_map(|(index, argument)| match argument.to_str()?.strip_prefix(name)? {
            "" => Some((index..index + 2, own.get(index + 1)?.into())),
            joined => Some((index..index + 1, joined.strip_prefix('=')?.into())),
        })
    }

    pub fn has_flag(&self, names: &[&str]) -> bool {
        self.arguments().0.iter().any(|argument| names.iter().any(|name| argument == name))
    }

    pub fn only_builds(&self) -> bool {
        matches!(self, Job::Cargo { subcommand: "build", .. }) || self.has_flag(&["--no-run"])
    }

    pub fn chooses_profile(&self) -> bool {
        // Short flags may be run together, as in `-qr`.
        let mut flags = self.arguments().0.iter().filter_map(|argument| argument.to_str()?.strip_prefix('-'));
        let has_short_release = flags.any(|flags| flags.trim_start_matches(['q', 'v']).starts_with('r'));
        has_short_release || self.has_flag(&["--release"]) || self.option("--profile").is_some()
    }

    /// This job without the cargo option `name`.
    #[cfg(unix)]
    pub fn without(mut self, name: &str) -> Job {
        let positions = self.option(name).map_or(0..0, |(positions, _)| positions);
        let (Job::Cargo { arguments, .. } | Job::Other(arguments)) = &mut self;
        arguments.drain(positions);
        self
    }

    /// The manifest that cargo would start from.
    #[cfg(unix)]
    pub fn manifest(&self) -> std::io::Result<PathBuf> {
        let nearest = super::nearest_manifest(&std::env::current_dir()?);
        self.option("--manifest-path").map(|(_, path)| path).or(nearest).ok_or(std::io::ErrorKind::NotFound.into())
    }

    /// The arguments that `cargo metadata` needs to find the same project.
    pub fn project_arguments(&self) -> Vec<OsString> {
        let manifest = self.option("--manifest-path").map(|(_, path)| ["--manifest-path".into(), path.into()]);
        let flags = ["--offline", "--locked", "--frozen"].into_iter().filter(|flag| self.has_flag(&[flag]));
        manifest.into_iter().flatten().chain(flags.map(Into::into)).collect()
    }

    /// The command, with `more` among cargo's arguments if it is cargo.
    pub fn command(&self, more: &[OsString]) -> Command {
        match self {
            Job::Other(words) => {
                let mut command = Command::new(&words[0]);
                command.args(&words[1..]);
                command
            }
            Job::Cargo { subcommand, arguments } => {
                let mut command = super::cargo();
                command.arg(subcommand).args(more);
                if *subcommand == "run" && !self.chooses_profile() {
                    command.arg("--release");
                }
                let target_directory = self.option("--target-dir").map_or(0..0, |(positions, _)| positions);
                command.args(&arguments[..target_directory.start]).args(&arguments[target_directory.end..]);
                command
            }
        }
    }
}
