//! Which profiles and functions a command is about.

use super::runs;
use crate::collect::{self, LATEST_PROFILE};
use crate::workspace::Workspace;
use anyhow::{Context, Result, bail};
use profiler_report::{Profile, pattern};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Input {
    /// Profiles that --json or PROFILE_JSON saved, to be summed; `-` is stdin [default: the project's latest run]
    #[arg(value_name = "PROFILE")]
    pub files: Vec<PathBuf>,
}

impl Input {
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(if self.files.is_empty() { vec![latest()?] } else { self.files.clone() })
    }

    pub fn load(&self) -> Result<Profile> {
        sum(&self.paths()?)
    }
}

/// The sum of the runs that are saved at `paths`.
pub fn sum(paths: &[PathBuf]) -> Result<Profile> {
    let (first, rest) = paths.split_first().context("no profile was named")?;
    rest.iter().try_fold(load(first)?, |sum, path| {
        runs::add(sum, load(path)?).with_context(|| format!("cannot add {}", path.display()))
    })
}

pub fn load(path: &Path) -> Result<Profile> {
    collect::read(path)
}

/// Where the latest run of the project in the current directory is saved.
pub fn latest() -> Result<PathBuf> {
    let Ok(workspace) = Workspace::load(&[], false)? else { bail!("outside a cargo project, name a saved profile") };
    let path = workspace.profiled_directory(None)?.join(LATEST_PROFILE);
    if !path.exists() {
        bail!("{} does not exist yet: use `cargo profiled run` first, or name a saved profile", path.display());
    }
    Ok(path)
}

/// The functions that are called `name`, with or without their paths, or else those that it matches as a pattern.
pub fn functions_called(profile: &Profile, name: &str) -> Result<Vec<usize>> {
    let is_whole = |prefix: &str| prefix.is_empty() || prefix.ends_with("::");
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|own| own == name, &|own| own.strip_suffix(name).is_some_and(is_whole), &|own| pattern::matches(name, own)];
    let passing = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..profile.functions.len()).filter(|&index| test(&profile.functions[index].name)).collect()
    };
    let found = tests.into_iter().map(passing).find(|found| !found.is_empty());
    found.with_context(|| format!("`{name}` is not part of the name of any function that ran"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn a_whole_name_wins_over_a_part() {
        let sample = profile(&[("app::parse", 1, 1), ("app::parse::{closure}", 1, 1), ("app::reparse", 1, 1)]);
        let found = ["parse", "pars", "app*}"].map(|name| functions_called(&sample, name).unwrap());
        assert_eq!(found, [vec![0], vec![0, 1, 2], vec![1]]);
        assert!(functions_called(&sample, "lex").unwrap_err().to_string().contains("`lex` is not part"));
    }
}
