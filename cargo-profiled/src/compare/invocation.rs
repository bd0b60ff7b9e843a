//! How cargo would run a program. The tool learns that by standing in as cargo's runner.

use super::group::Group;
use crate::base::private_directory;
use anyhow::{Context, Result, bail, ensure};
use cargo_config2::{Config, ResolveOptions};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};
use tempfile::TempDir;

/// The name of the tool's link to itself.
const RUNNER: &str = "runner";

#[derive(Serialize, Deserialize)]
pub struct Invocation {
    /// The user's own runner with its arguments, if there is one.
    runner: Vec<OsString>,
    executable: OsString,
    pub arguments: Vec<OsString>,
    pub directory: OsString,
    pub variables: Vec<(OsString, OsString)>,
}

impl Invocation {
    pub fn executable(&self) -> &Path {
        self.executable.as_ref()
    }

    pub fn is_benchmark(&self) -> bool {
        self.arguments.iter().any(|word| word == "--bench")
    }

    pub fn command(&self, group: &Group) -> Command {
        let words = [&self.runner[..], std::slice::from_ref(&self.executable), &self.arguments].concat();
        let mut command = group.command(&words[0]);
        command.args(&words[1..]).current_dir(&self.directory).env_clear().envs(self.variables.iter().cloned());
        command
    }
}

/// The tool as the runner.
#[derive(clap::Args)]
pub struct Record {
    directory: PathBuf,
    #[arg(required = true, last = true)]
    words: Vec<OsString>,
}

impl Record {
    pub fn run(mut self) -> Result<ExitCode> {
        let invocation = Invocation {
            runner: Vec::new(),
            executable: std::path::absolute(self.words.remove(0))?.into(),
            arguments: self.words,
            directory: env::current_dir()?.into(),
            variables: env::vars_os().collect(),
        };
        fs::write(self.directory.join(format!("{}.json", std::process::id())), serde_json::to_vec(&invocation)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Has one run of cargo record its programs in place of running them.
pub struct Recorder {
    directory: TempDir,
    runner: Vec<OsString>,
    /// The variable that names the runner, and the user's value of it.
    variable: (OsString, Option<OsString>),
}

impl Recorder {
    /// `cargo` must have its directory and variables. `target` is the one that its arguments name.
    pub fn attach(group: &Group, cargo: &mut Command, target: Option<&str>) -> Result<Recorder> {
        let mut variables = BTreeMap::from_iter(env::vars_os());
        for (name, value) in cargo.get_envs() {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(name),
            };
        }
        let start = cargo.get_current_dir().unwrap_or(".".as_ref());
        refuse_unseen_runner(cargo, start)?;
        let config = Config::load_with_options(start, ResolveOptions::default().env(variables.clone()));
        let config = config.context("cannot read cargo's configuration")?;
        let Ok([target]) = <[_; 1]>::try_from(config.build_target_for_config(target)?) else {
            bail!("it is built for several targets: choose one with --target")
        };
        let runner = config.runner(&target)?.map(|own| [vec![own.path.into()], own.args].concat());

        // Only a variable can replace a runner of either form, and cargo splits that at spaces.
        let directory = private_directory(group.scratch())?;
        let place = directory.path().to_str().filter(|text| !text.contains(char::is_whitespace));
        let place = place.context("the temporary directory must have a plain name without spaces: set TMPDIR")?;
        std::os::unix::fs::symlink(env::current_exe()?, directory.path().join(RUNNER))?;
        let name =
            OsString::from(format!("CARGO_TARGET_{}_RUNNER", target.triple().to_uppercase().replace(['-', '.'], "_")));
        cargo.env(&name, format!("{place}/{RUNNER} record {place} --"));
        let value = variables.remove(&name);
        Ok(Recorder { directory, runner: runner.unwrap_or_default(), variable: (name, value) })
    }

    pub fn invocations(self) -> Result<Vec<Invocation>> {
        let files = fs::read_dir(self.directory.path())?.flatten().filter(|entry| entry.file_name() != RUNNER);
        let (name, value) = &self.variable;
        let read = |entry: fs::DirEntry| {
            let mut own: Invocation = serde_json::from_slice(&fs::read(entry.path())?)?;
            own.variables.retain(|variable| variable.0 != *name);
            own.variables.extend(value.iter().map(|value| (name.clone(), value.clone())));
            Ok(Invocation { runner: self.runner.clone(), ..own })
        };
        files.map(read).collect()
    }
}

/// The library that reads cargo's configuration knows nothing of `--config` or `include`.
fn refuse_unseen_runner(cargo: &Command, start: &Path) -> Result<()> {
    let words = Vec::from_iter(cargo.get_args().take_while(|&word| word != "--").filter_map(|word| word.to_str()));
    let given = words.iter().enumerate().filter_map(|(index, word)| match word.strip_prefix("--config")? {
        "" => words.get(index + 1).copied(),
        joined => joined.strip_prefix('='),
    });
    let has_runner = |table: &toml::Table| {
        let targets = table.get("target").and_then(toml::Value::as_table);
        targets.is_some_and(|targets| targets.values().any(|target| target.get("runner").is_some()))
    };
    let mut pending = Vec::from_iter(cargo_config2::Walk::new(start).map(|file| (file, true)));
    let mut is_unseen = false;
    for text in given {
        is_unseen |= text.parse().is_ok_and(|table| has_runner(&table));
        pending.push((start.join(text), false));
    }
    let mut visited = HashSet::new();
    while let Some((file, is_seen)) = pending.pop() {
        let text = fs::canonicalize(&file).ok().filter(|real| visited.insert(real.clone())).map(fs::read_to_string);
        let table: toml::Table = text.and_then(|text| text.ok()?.parse().ok()).unwrap_or_default();
        is_unseen |= !is_seen && has_runner(&table);
        let included = table.get("include").and_then(toml::Value::as_array).into_iter().flatten();
        let paths = included.filter_map(|own| own.get("path").unwrap_or(own).as_str());
        pending.extend(paths.map(|path| (file.with_file_name(path), false)));
    }
    ensure!(!is_unseen, "its runner comes from --config or an `include`: set it in .cargo/config.toml itself");
    Ok(())
}
