//! Which code gets probes.

use crate::workspace::{Workspace, crate_spelling};
use anyhow::{Context, Result, bail};
use cargo_metadata::{Metadata, Package};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

/// The packages of this project, which would otherwise probe themselves.
const OWN_PACKAGES: [&str; 4] = ["profiler-instrument", "profiler-report", "profiler-rt", "profiler-rt-macros"];

#[derive(clap::Args)]
pub struct CodeOptions {
    /// Also profile this dependency; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub with_crate: Vec<String>,
    /// Leave this package or crate out; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub skip_crate: Vec<String>,
    /// Leave this file or directory out; may be repeated
    #[arg(long, value_name = "PATH")]
    pub skip_path: Vec<PathBuf>,
    /// Also count allocations and bytes, whichever allocator the program uses
    #[arg(long)]
    pub alloc: bool,
    /// Leave the tests' own code out: #[test], #[cfg(test)], and the crates in tests/ and benches/
    #[arg(long)]
    pub skip_tests: bool,
}

/// How to instrument the packages of one name. Each name has a variable of its own, which cargo is told to watch, so
/// that a change rebuilds only what it affects.
#[derive(Serialize, Deserialize)]
pub struct Selection {
    /// The packages' directories, as a dependency may have the name of a member.
    pub directories: Vec<PathBuf>,
    pub skipped_crates: Vec<String>,
    pub skipped_paths: Vec<PathBuf>,
    pub counts_allocations: bool,
    pub skips_tests: bool,
    /// Whether this is the build without probes of `--two-runs`.
    pub is_plain: bool,
}

impl Selection {
    pub fn variable_name(package: &str) -> String {
        format!("CARGO_PROFILED_PACKAGE_{}", crate_spelling(package))
    }

    pub fn inherited(package: &str) -> Option<Selection> {
        serde_json::from_str(&env::var(Selection::variable_name(package)).ok()?).ok()
    }
}

impl CodeOptions {
    /// The variables that say which packages to instrument, and how. A build that `is_plain` has no probes, so
    /// there is nothing to skip in it, and each of its programs must be made to sample.
    pub fn selections(&self, workspace: &Workspace, is_plain: bool) -> Result<Vec<(String, String)>> {
        let Metadata { packages, workspace_members, .. } = &workspace.metadata;
        let is_known = |name: &String| packages.iter().any(|own| is_called(own, name) || has_crate(own, name));
        for (option, names) in [("--with-crate", &self.with_crate), ("--skip-crate", &self.skip_crate)] {
            if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
                bail!("{option} {unknown}: this project has no such package or crate");
            }
        }
        let resolve = |path: &PathBuf| path.canonicalize().with_context(|| format!("--skip-path {}", path.display()));
        let skipped_paths = self.skip_path.iter().map(resolve).collect::<Result<Vec<_>>>()?;

        let skipped_crates = if is_plain { &[][..] } else { &self.skip_crate };
        let mut selections: BTreeMap<String, Selection> = BTreeMap::new();
        for package in packages.iter().filter(|package| !OWN_PACKAGES.contains(&package.name.as_str())) {
            // A package's first target is its library, whose name may differ from its own.
            let library = package.targets.first().map(|target| &target.name);
            let is_wanted = |name: &String| is_called(package, name) || library == Some(name);
            let is_chosen = workspace_members.contains(&package.id) || self.with_crate.iter().any(is_wanted);
            if is_chosen && !skipped_crates.iter().any(|name| is_called(package, name)) {
                let skipped_crates = skipped_crates.iter().filter(|name| has_crate(package, name));
                let selection = selections.entry(Selection::variable_name(&package.name)).or_insert(Selection {
                    directories: Vec::new(),
                    skipped_crates: skipped_crates.map(|name| crate_spelling(name)).collect(),
                    skipped_paths: skipped_paths.clone(),
                    counts_allocations: self.alloc && !is_plain,
                    skips_tests: self.skip_tests,
                    is_plain,
                });
                selection.directories.extend(package.manifest_path.parent().map(PathBuf::from));
            }
        }
        selections.into_iter().map(|(name, selection)| Ok((name, serde_json::to_string(&selection)?))).collect()
    }
}

fn is_called(package: &Package, name: &str) -> bool {
    crate_spelling(&package.name) == crate_spelling(name)
}

fn has_crate(package: &Package, name: &str) -> bool {
    package.targets.iter().any(|target| crate_spelling(&target.name) == crate_spelling(name))
}
