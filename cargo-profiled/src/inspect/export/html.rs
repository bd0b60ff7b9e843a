//! One web page that needs nothing else, and showing it in a browser.

mod data;
mod layers;
mod listings;
mod tree;

use crate::analysis::lines;
use crate::base::console::{self, say};
use crate::inspect::diff::comparison::Comparison;
use crate::workspace::{Sources, Workspace};
use anyhow::{Context, Result};
use profiler_report::grid::Grid;
use profiler_report::text::quantity;
use profiler_report::{Measure, Profile};
use std::path::Path;

macro_rules! modules {
    ($($name:literal)*) => { [$(include_str!(concat!("html/", $name, ".js"))),*] };
}

/// Each comes after those that it imports, as they are joined into one. So no two may have a name in common.
const MODULES: [&str; 21] = modules!("data" "dom" "format" "state" "search" "tree" "model" "figures" "waits" "headline" "names" "functions" "trees" "flame" "threads" "slowest" "locks" "report" "source" "detail" "main");

#[derive(clap::Args)]
pub struct PageOptions {
    /// Show the profile as a web page, in the browser
    #[arg(long)]
    pub open: bool,
    /// Leave the source of the functions out of the web page
    #[arg(long)]
    pub no_source: bool,
}

/// What a page is about.
pub struct Subject<'a> {
    pub profile: Profile,
    /// What it starts with.
    pub clock: Measure,
    pub older: Option<Older<'a>>,
}

/// A profile to compare with, which has the same list of functions.
pub struct Older<'a> {
    pub profile: &'a Profile,
    pub comparison: &'a Comparison,
    /// For the old and the new, what makes their amounts those of one unit of work.
    pub factors: [f64; 2],
    /// The comparison in words, with the timing on its first line.
    pub text: &'a Grid,
}

/// The page, and how many files its source is from.
pub fn render(subject: &Subject, sources: Option<&Sources>) -> Result<(String, usize)> {
    let (data, files) = data::gather(subject, sources);
    // With no `<` in it, nothing in the data can end its element. It goes in last, so that it is never searched.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let script = String::from_iter(lines.filter(|line| !line.starts_with("import ")));
    let page = include_str!("html/page.html").replace("/* style */", include_str!("html/page.css"));
    Ok((page.replace("/* script */", &script).replace("/* data */", &data), files))
}

impl PageOptions {
    /// Writes the page to `output` or stdout, and opens it if that is asked for.
    pub fn deliver(&self, subject: Subject, output: Option<&Path>) -> Result<()> {
        self.deliver_with(subject, output, (!self.no_source).then(Sources::here))
    }

    fn deliver_with(&self, mut subject: Subject, output: Option<&Path>, sources: Option<Sources>) -> Result<()> {
        lines::move_off_braces(&mut subject.profile, |file| sources.as_ref()?.read(file));
        let (page, files) = render(&subject, sources.as_ref())?;
        let path = match output.filter(|path| *path != Path::new("-")) {
            None if self.open => {
                Some(tempfile::Builder::new().prefix("profile-").suffix(".html").tempfile()?.keep()?.1)
            }
            path => path.map(Path::to_owned),
        };
        console::deliver(path.as_deref(), page.as_bytes())?;
        if files > 0 {
            let files = quantity(files as u64, "file", "files");
            say("note", &format!("the page holds source code from {files}; `export --no-source` leaves that out"));
        }
        if let Some(path) = path.filter(|_| self.open) {
            say("note", &format!("opening {}", path.display()));
            opener::open_browser(std::path::absolute(&path)?)
                .with_context(|| format!("cannot open {} in a browser", path.display()))?;
        }
        Ok(())
    }
}

/// Saves the page of a project's latest run, and opens it.
pub fn show_run(profile: &Profile, workspace: &Workspace) -> Result<()> {
    let subject = Subject { profile: profile.clone(), clock: profile.default_measure(), older: None };
    let path = workspace.latest_profile().with_extension("html");
    PageOptions { open: true, no_source: false }.deliver_with(subject, Some(&path), Some(Sources::of(Some(workspace))))
}
