//! Which profiles and functions a command is about.

use crate::base::console;
use crate::saved::{self, runs};
use crate::workspace::{EARLIER_PROFILE, Job, Workspace};
use anyhow::{Context, Result, bail};
use profiler_report::shortening::{name_and_location, short_forms};
use profiler_report::{Function, Measure, Profile, locations, pattern};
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
        let load = |path: &Path| saved::read_resolved(path, &self.symbols);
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
}

/// Where the project in the current directory has its latest run saved.
pub fn latest_path() -> Result<PathBuf> {
    let workspace = Workspace::load(&Job::Other(Vec::new()), false)?.ok();
    Ok(workspace.context("outside a cargo project, name a saved profile")?.latest_profile())
}

/// The same, if there has been a run.
pub fn latest() -> Result<PathBuf> {
    let path = latest_path()?;
    let earlier = path.with_file_name(EARLIER_PROFILE);
    if !path.exists() && earlier.exists() {
        bail!("the latest run has left no profile; for an earlier one, name {}", earlier.display());
    }
    if !path.exists() {
        bail!("{} does not exist yet: use `cargo profiled run` first, or name a saved profile", path.display());
    }
    Ok(path)
}

/// The functions that are called `name`, with or without their paths, or else those that it matches as a pattern. Namesakes
/// are told apart by a location, which may follow it in parentheses or stand in its place.
pub fn functions_called(profile: &Profile, label: &str) -> Result<Vec<usize>> {
    let (all, locations) = (|| 0..profile.functions.len(), locations(&profile.functions));
    let (name, location) = name_and_location(label);
    let is_at = |index: usize, place: &str| {
        let Function { file, line, .. } = &profile.functions[index];
        locations[index].ends_with(place) || format!("{file}:{line}").ends_with(place)
    };
    let is_whole = |prefix: &str| prefix.is_empty() || prefix.ends_with("::");
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|own| own == name,
        &|own| own.strip_suffix(name).is_some_and(is_whole),
        &|own| short_forms(own).iter().any(|short| short == name),
        &|own| pattern::matches(name, own),
    ];
    let passing = |test: &dyn Fn(&str) -> bool, place: &str| {
        Vec::from_iter(all().filter(|&own| test(&profile.functions[own].name) && is_at(own, place)))
    };
    // The name of a span may end in parentheses.
    let by_name =
        [passing(&|own| own == label, "")].into_iter().chain(tests.into_iter().map(|test| passing(test, location)));
    let by_place = label.contains(".rs:").then(|| passing(&|_| true, label));
    if let Some(found) = by_name.chain(by_place).find(|found| !found.is_empty()) {
        return Ok(found);
    }
    // A report gives the line of a wait in the place of its function's.
    let selected = profile.selected(label);
    let found = Vec::from_iter(all().filter(|&own| selected[own]));
    match found.first() {
        None => bail!(absence(profile, label)),
        Some(&first) if pattern::selects(label, &profile.functions[first].name) => {}
        Some(_) => console::say("note", &format!("`{label}` has no probe, so this is of the functions that call it")),
    }
    Ok(found)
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
        cpu.missed_note().inspect(|note| console::say("note", note));
        cpu.inference_note().inspect(|note| console::say("note", note));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use profiler_report::examples::profile;

    #[test]
    fn a_whole_name_as_any_view_prints_it_wins_over_a_part() {
        let sample = profile(&[("app::parse", 1, 1), ("app::parse::{closure}", 1, 1), ("app::reparse", 1, 1)]);
        let found = ["parse", "pars", "app*}"].map(|name| functions_called(&sample, name).unwrap());
        assert_eq!(found, [vec![0], vec![0, 1, 2], vec![1]]);
        let sample = profile(
            &["a::<Lexer<T> as Iterator>::next", "a::Lexer<T>::next_word", "a::f", "b::f"].map(|own| (own, 1, 1)),
        );
        let found = ["Lexer::next", "f (main.rs:4)", "a::f (src/main.rs:9)", "main.rs:2"]
            .map(|name| functions_called(&sample, name).unwrap());
        assert_eq!(found, [[0], [3], [2], [1]]);
        assert!(functions_called(&sample, "lex").unwrap_err().to_string().contains("`lex` is not part"));
    }
}
