//! The source files that a profile may make the tool show. One from elsewhere can name any file.

use super::{Job, Workspace};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The workspace, its path dependencies, the registry and the toolchain.
pub struct Sources {
    /// What relative paths start at.
    root: PathBuf,
    directories: Vec<PathBuf>,
}

impl Sources {
    /// Those of the project in the current directory, if there is one.
    pub fn here() -> Sources {
        let manifest = super::nearest_manifest(&env::current_dir().unwrap_or_default());
        Sources::of(manifest.and_then(|manifest| load(&manifest)).as_ref())
    }

    pub fn of(workspace: Option<&Workspace>) -> Sources {
        let root: Option<PathBuf> = workspace.map(|workspace| workspace.metadata.workspace_root.clone().into());
        let cargo_home = super::cargo_home();
        let downloads = cargo_home.iter().flat_map(|home| ["registry/src", "git/checkouts"].map(|own| home.join(own)));
        let sysroot = Command::new("rustc").arg("--print=sysroot").output().ok();
        let sysroot = sysroot.and_then(|output| Some(String::from_utf8(output.stdout).ok()?.trim_end().into()));
        let known = root.iter().cloned().chain(downloads).chain(sysroot);
        let mut directories = Vec::from_iter(known.flat_map(fs::canonicalize));
        let mut pending = workspace.map_or(Vec::new(), path_dependencies);
        while let Some(package) = pending.pop() {
            if let Ok(package) = fs::canonicalize(package)
                && !directories.iter().any(|known| package.starts_with(known))
            {
                pending.extend(load(&package.join("Cargo.toml")).iter().flat_map(path_dependencies));
                directories.push(package);
            }
        }
        Sources { root: root.unwrap_or_default(), directories }
    }

    /// The text of a file that a profile names, if it is among these.
    pub fn read(&self, file: &str) -> Option<String> {
        let path = fs::canonicalize(self.root.join(file)).ok()?;
        (path.is_file() && self.directories.iter().any(|directory| path.starts_with(directory))).then_some(())?;
        Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').into())
    }
}

fn load(manifest: &Path) -> Option<Workspace> {
    Workspace::load(&Job::Other(vec!["--manifest-path".into(), manifest.into()]), false).ok()?.ok()
}

/// With those under `[patch]`, which cargo would list only after downloading every package.
fn path_dependencies(workspace: &Workspace) -> Vec<PathBuf> {
    let root = workspace.metadata.workspace_root.as_std_path();
    let manifest: toml::Table =
        fs::read_to_string(root.join("Cargo.toml")).map_or(Default::default(), |text| text.parse().unwrap_or_default());
    let registries = manifest.get("patch").and_then(toml::Value::as_table).into_iter().flat_map(toml::Table::values);
    let patches = registries.filter_map(toml::Value::as_table).flat_map(toml::Table::values);
    let named = workspace.metadata.packages.iter().flat_map(|package| &package.dependencies);
    let named = named.filter_map(|dependency| Some(dependency.path.clone()?.into()));
    named.chain(patches.filter_map(|patch| Some(root.join(patch.get("path")?.as_str()?)))).collect()
}
