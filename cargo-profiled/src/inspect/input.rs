//! Which profiles and functions a command is about.

use crate::base::console;
use crate::saved;
use crate::saved::runs;
use crate::workspace::Workspace;
use anyhow::{Context, Result, bail};
use profiler_report::{Measure, Profile, pattern};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Input {
    /// Profiles that --json or PROFILE_JSON saved, to be summed; `-` is stdin [default: the project's latest run]
    #[arg(value_name = "PROFILE")]
    pub files: Vec<PathBuf>,
    /// A copy of the binary that ran, to resolve samples with if it is no longer where it was; may be repeated
    #[arg(long, value_name = "FILE")]
    symbols: Vec<PathBuf>,
}

impl Input {
    /// As views are to have it.
    pub fn load(&self) -> Result<Profile> {
        let sum = self.load_after(None)?;
        Ok(if let Cow::Owned(changed) = sum.for_views() { changed } else { sum })
    }

    /// The same for a command whose optional `name` of a function comes first, and may turn out to be a profile.
    pub fn load_beside(&mut self, name: &mut Option<String>) -> Result<Profile> {
        // A file may be called `parse` too, but no function has a dot or a slash in its name unless it is a span.
        let is_profile = |name: &mut String| {
            name == "-" || name.ends_with(".json") || name.contains(['.', '/']) && Path::new(name).exists()
        };
        self.files.splice(..0, name.take_if(is_profile).map(Into::into));
        self.load()
    }

    /// The sum of the runs, with the one at `first` before them.
    pub fn load_after(&self, first: Option<PathBuf>) -> Result<Profile> {
        let mut paths =
            first.into_iter().chain(if self.files.is_empty() { vec![latest()?] } else { self.files.clone() });
        // Each by itself, while its functions have the lines of its binary.
        let load = |path: &Path| {
            let mut profile = saved::read(path)?;
            saved::resolve(&mut profile, &self.symbols);
            anyhow::Ok(profile)
        };
        let first = load(&paths.next().context("no profile was named")?)?;
        paths.try_fold(first, |sum, path| {
            runs::add(sum, load(&path)?).with_context(|| format!("cannot add {}", path.display()))
        })
    }
}

#[derive(clap::Args)]
pub struct ClockChoice {
    /// Show the elapsed time that probes measured, waiting included, in place of CPU time
    #[arg(long)]
    elapsed: bool,
}

impl ClockChoice {
    /// `None` leaves it to the profile.
    pub fn chosen(&self) -> Option<Measure> {
        self.elapsed.then_some(Measure::Elapsed)
    }

    pub fn of(&self, profile: &Profile) -> Measure {
        self.chosen().unwrap_or_else(|| profile.default_measure())
    }
}

/// Where the project in the current directory has its latest run saved.
pub fn latest_path() -> Result<PathBuf> {
    let Ok(workspace) = Workspace::load(&[], None, false)? else {
        bail!("outside a cargo project, name a saved profile")
    };
    Ok(workspace.latest_profile())
}

/// The same, if there has been a run.
pub fn latest() -> Result<PathBuf> {
    let path = latest_path()?;
    let earlier = path.with_file_name(crate::workspace::EARLIER_PROFILE);
    if !path.exists() && earlier.exists() {
        bail!("the latest run has left no profile; for an earlier one, name {}", earlier.display());
    }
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
    // Closures are told apart by their places.
    let at_place =
        |own: &profiler_report::Function| name.contains(".rs:") && format!("{}:{}", own.file, own.line).ends_with(name);
    let placed = Vec::from_iter((0..profile.functions.len()).filter(|&index| at_place(&profile.functions[index])));
    let found = tests.into_iter().map(passing).chain([placed]).find(|found| !found.is_empty());
    found.with_context(|| absence(profile, name))
}

/// Why no function has `patterns` in its name.
pub fn absence(profile: &Profile, patterns: &str) -> String {
    if profile.tiny_names().any(|name| pattern::selects(patterns, &name)) {
        format!(
            "`{patterns}` names only tiny functions that went uncounted, and no sample fell in them: run with --count"
        )
    } else {
        format!("`{patterns}` is not part of the name of any function that ran")
    }
}

/// Says what is distorted or inferred, for views that have no place to say so themselves.
pub fn qualify(profile: &Profile, measure: Measure) {
    let is_running_time = matches!(measure, Measure::Cpu | Measure::Elapsed);
    let distortion = is_running_time.then(|| profile.distortion(measure == Measure::Cpu)).flatten();
    distortion.inspect(|sentence| console::say("warning", sentence));
    if measure == Measure::Cpu {
        let cpu = profile.estimates();
        cpu.missed_note()
            .as_deref()
            .into_iter()
            .chain(cpu.inference_note())
            .for_each(|note| console::say("note", note));
    }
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
