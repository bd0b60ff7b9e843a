//! What cargo knows of the project.

use crate::cli::Options;
use crate::session::{Selection, crate_spelling};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// The packages of this project, which would otherwise probe themselves.
const OWN_PACKAGES: [&str; 4] = ["profiler-instrument", "profiler-report", "profiler-rt", "profiler-rt-macros"];

/// The cargo that started the tool.
pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Part of the output of `cargo metadata`.
#[derive(Deserialize)]
pub struct Workspace {
    target_directory: PathBuf,
    workspace_members: Vec<String>,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
}

impl Package {
    fn is_called(&self, name: &str) -> bool {
        crate_spelling(&self.name) == crate_spelling(name)
    }

    fn has_crate(&self, name: &str) -> bool {
        self.targets.iter().any(|target| crate_spelling(&target.name) == crate_spelling(name))
    }
}

impl Workspace {
    /// Asks cargo, which has said why if it fails. `arguments` are those that say which project is meant.
    pub fn load(arguments: &[OsString], with_dependencies: bool) -> Result<Result<Workspace, ExitStatus>> {
        let mut command = cargo();
        command.args([
            "metadata",
            "--format-version=1",
            "--quiet",
            if with_dependencies { "--all-features" } else { "--no-deps" },
        ]);
        let output = command
            .args(arguments)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .context("cannot run cargo")?;
        if !output.status.success() {
            return Ok(Err(output.status));
        }
        Ok(Ok(serde_json::from_slice(&output.stdout).context("cannot read the output of `cargo metadata`")?))
    }

    /// The tool's own target directory, inside `target_directory` or else the project's.
    pub fn profiled_directory(&self, target_directory: Option<&Path>) -> Result<PathBuf> {
        Ok(std::path::absolute(target_directory.unwrap_or(&self.target_directory))?.join("profiled"))
    }

    /// The variables that say which packages to instrument, and how. A build that `is_plain` has no probes, so
    /// there is nothing to skip in it, and each of its programs must be made to sample.
    pub fn selections(
        &self,
        options: &Options,
        tuning: Option<&Path>,
        is_plain: bool,
    ) -> Result<Vec<(String, String)>> {
        let is_named = |package: &Package, name: &String| package.is_called(name) || package.has_crate(name);
        for (option, names) in [("--with-crate", &options.with_crate), ("--skip-crate", &options.skip_crate)] {
            if let Some(unknown) =
                names.iter().find(|name| !self.packages.iter().any(|package| is_named(package, name)))
            {
                bail!("{option} {unknown}: this project has no such package or crate");
            }
        }
        let resolve = |path: &PathBuf| path.canonicalize().with_context(|| format!("--skip-path {}", path.display()));
        let skipped_paths = options.skip_path.iter().map(resolve).collect::<Result<Vec<_>>>()?;

        let skipped_crates = if is_plain { &[][..] } else { &options.skip_crate };
        let mut selections: BTreeMap<String, Selection> = BTreeMap::new();
        for package in &self.packages {
            // A package's first target is its library, whose name may differ from its own.
            let is_wanted = |name: &String| {
                package.is_called(name) || package.targets.first().is_some_and(|library| library.name == *name)
            };
            let is_chosen = self.workspace_members.contains(&package.id) || options.with_crate.iter().any(is_wanted);
            if is_chosen
                && !skipped_crates.iter().any(|name| package.is_called(name))
                && !OWN_PACKAGES.contains(&&*package.name)
            {
                let selection =
                    selections.entry(Selection::variable_name(&package.name)).or_insert_with(|| Selection {
                        directories: Vec::new(),
                        skipped_crates: skipped_crates
                            .iter()
                            .filter(|name| package.has_crate(name))
                            .map(|name| crate_spelling(name))
                            .collect(),
                        skipped_paths: skipped_paths.clone(),
                        tuning: tuning.map(Path::to_owned),
                        counts_allocations: options.alloc && !is_plain,
                        skips_tests: options.skip_tests,
                        is_plain,
                    });
                selection.directories.extend(package.manifest_path.parent().map(Path::to_owned));
            }
        }
        selections.into_iter().map(|(name, selection)| Ok((name, serde_json::to_string(&selection)?))).collect()
    }
}
