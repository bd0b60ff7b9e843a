//! One side of a comparison, and having cargo build it.

use super::git::PLACE_VARIABLES;
use super::group::Group;
use super::invocation::{Invocation, Recorder};
use super::revision::Revision;
use crate::base::digest;
use crate::workspace::{self, Job};
use anyhow::{Context, Result, anyhow, bail};
use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

const TOOLCHAIN: &str = "RUSTUP_TOOLCHAIN";

/// What `--old` or `--new` says.
#[derive(Clone, Default)]
pub struct Settings {
    text: String,
    variables: Vec<(String, String)>,
    arguments: Vec<OsString>,
}

impl Settings {
    /// The words are as a shell takes them, and the first may set variables.
    pub fn parse(text: &str) -> Result<Settings, String> {
        let words = shlex::split(text).ok_or("a quotation mark is not closed")?;
        let variable = |word: &String| {
            let (name, value) = word.split_once('=').filter(|_| !word.starts_with(['-', '=']))?;
            Some((name.to_owned(), value.to_owned()))
        };
        let variables = Vec::from_iter(words.iter().map_while(variable));
        let arguments = &words[variables.len()..];
        if arguments.first().is_some_and(|first| !first.starts_with('-')) || arguments.iter().any(|word| word == "--") {
            return Err("expected variables such as RUSTFLAGS=..., and then cargo's options".into());
        }
        Ok(Settings { text: text.into(), arguments: arguments.iter().map(Into::into).collect(), variables })
    }
}

pub struct Side<'a> {
    /// Which it is, in words.
    pub name: String,
    group: &'a Group,
    /// `None` for the working tree.
    revision: Option<&'a Revision<'a>>,
    job: Job,
    variables: Vec<(String, String)>,
    /// Whether its toolchain may be another than the one that started the tool.
    asks_rustup: bool,
    /// Where its builds go.
    directory: PathBuf,
}

impl<'a> Side<'a> {
    /// `arguments` are those of both sides. No other checkout may ever be built in `directory`.
    pub fn new(
        group: &'a Group,
        revision: Option<(&str, &'a Revision<'a>)>,
        arguments: &Job,
        settings: Settings,
        directory: PathBuf,
    ) -> Side<'a> {
        let source = revision.map_or("the working tree".into(), |(name, _)| format!("`{name}`"));
        let name = if settings.text.is_empty() { source } else { format!("{source} with `{}`", settings.text) };
        let (cargos, own) = arguments.arguments();
        let arguments = [cargos, &settings.arguments, own].concat();
        let given = Job::Other(arguments.clone());
        let subcommand = if given.option("--bench").is_some() || given.has_flag(&["--benches"]) {
            "bench"
        } else if given.option("--test").is_some() || given.has_flag(&["--tests", "--lib"]) {
            "test"
        } else {
            "run"
        };
        let (job, variables) = (Job::Cargo { subcommand, arguments }.without("--target-dir"), settings.variables);
        let asks_rustup =
            variables.iter().any(|own| own.0 == TOOLCHAIN) || revision.is_some() && is_toolchain_by_directory(group);
        // cargo does not know which variables a build has read.
        let directory = directory.join(digest(&variables));
        Side { name, group, revision: revision.map(|own| own.1), job, variables, asks_rustup, directory }
    }

    fn subcommand(&self) -> &'static str {
        if let Job::Cargo { subcommand, .. } = self.job { subcommand } else { "run" }
    }

    /// Builds it as cargo does.
    pub fn plain(&self) -> Result<Invocation> {
        let cargo = if self.asks_rustup { "cargo".into() } else { workspace::cargo().get_program().to_owned() };
        self.build(self.group.command(cargo).arg(self.subcommand()), "plain")
    }

    pub fn with_probes(&self, counts_memory: bool) -> Result<Invocation> {
        let mut tool = self.group.command(env::current_exe()?);
        let outputs = ["PROFILE", "PROFILE_FILE", "PROFILE_JSON", "PROFILE_TRACE", "PROFILE_INTERVAL", "FLAME_GRAPH"];
        outputs.into_iter().for_each(|name| _ = tool.env_remove(name));
        self.build(tool.arg(self.subcommand()).args(counts_memory.then_some("--alloc")), "probed")
    }

    fn build(&self, cargo: &mut Command, kind: &str) -> Result<Invocation> {
        let (here, mut manifest) = (env::current_dir()?, fs::canonicalize(self.job.manifest()?)?);
        cargo.current_dir(&here);
        if let Some(revision) = self.revision {
            let start = revision.twin_of(&here);
            fs::create_dir_all(&start)?;
            manifest = revision.twin_of(&manifest);
            PLACE_VARIABLES.into_iter().for_each(|name| _ = cargo.env_remove(name));
            cargo.current_dir(&start).env("PWD", start);
        }
        if self.asks_rustup {
            cargo.env_remove(TOOLCHAIN).env_remove("CARGO");
        }
        // The variables reach a cargo that a build script or a test starts, and the arguments outrank the user's.
        let (target, build) = (self.directory.join(kind), self.directory.join(kind).join("build"));
        cargo.envs(self.variables.clone()).env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &build);
        let job = self.job.clone().without("--manifest-path");
        let (cargos, own) = job.arguments();
        cargo.args(cargos).args((self.subcommand() != "bench" && !job.chooses_profile()).then_some("--release"));
        cargo.arg("--manifest-path").arg(manifest).arg("--target-dir").arg(target).arg("--message-format=json");
        cargo.arg(format!("--config=build.build-dir={}", serde_json::to_string(&build)?));
        cargo.args(job.option("--color").is_none().then_some("--color=never")).args(own);

        let triple = job.option("--target").map(|(_, triple)| triple.display().to_string());
        let recorder = Recorder::attach(self.group, cargo, triple.as_deref());
        let recorder = recorder.with_context(|| format!("{} cannot be run", self.name))?;
        self.check(&cargo.output().context("cannot run cargo")?)?;
        let [mut invocation] = <[_; 1]>::try_from(recorder.invocations()?).map_err(|all| {
            anyhow!("{} has {} programs: choose one with --bin, --example, --test or --bench", self.name, all.len())
        })?;
        // Its arguments are to name the same files for both sides. A test starts in its package.
        if self.subcommand() == "run" {
            invocation.directory = here.clone().into();
            invocation.variables.iter_mut().filter(|own| own.0 == "PWD").for_each(|own| own.1 = here.clone().into());
        }
        Ok(invocation)
    }

    /// Fails unless cargo has built this side, and from its own sources.
    fn check(&self, output: &Output) -> Result<()> {
        let (mut sources, mut first_error) = (Vec::new(), None);
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            match message {
                Message::CompilerArtifact(own) => sources.push(own.target.src_path.into()),
                Message::CompilerMessage(own) if own.message.level == DiagnosticLevel::Error => {
                    let span = own.message.spans.iter().find(|span| span.is_primary);
                    let place = span.map(|span| format!("{}:{}: ", span.file_name, span.line_start));
                    first_error.get_or_insert(place.unwrap_or_default() + &own.message.message);
                }
                _ => {}
            }
        }
        if !output.status.success() {
            let error = first_error.unwrap_or_else(|| complaint(&String::from_utf8_lossy(&output.stderr)));
            let lacking = self.revision.and_then(|revision| revision.untracked_in(&error));
            let hint = lacking.map(|file| format!("; it gets {} only if git tracks or ignores that", file.display()));
            bail!("{} does not build: {error}{}", self.name, hint.unwrap_or_default());
        }
        if let Some(file) = self.revision.map(|revision| revision.of_working_tree(&sources)).transpose()?.flatten() {
            let (name, file) = (&self.name, file.display());
            bail!("{name} would be built with the working tree's {file}: make the path to it relative");
        }
        Ok(())
    }
}

/// cargo's first error in one line, with its last cause or advice.
fn complaint(stderr: &str) -> String {
    let mut lines = stderr.lines().skip_while(|line| !line.starts_with("error")).map(str::trim);
    let first = lines.next().map_or("cargo failed", |line| line.trim_start_matches("error: "));
    let last = lines
        .filter(|line| !["", "note: ", "warning: "].contains(&line.split_inclusive(' ').next().unwrap_or("")))
        .last();
    last.map_or(first.into(), |last| format!("{first}: {last}"))
}

/// Whether rustup has chosen the toolchain by a toolchain file or by default, and so may choose another for a revision.
fn is_toolchain_by_directory(group: &Group) -> bool {
    let is_named = env::var(format!("{TOOLCHAIN}_SOURCE")).is_ok_and(|source| source == "cli" || source == "env");
    let Some(ours) = env::var(TOOLCHAIN).ok().filter(|_| !is_named) else { return false };
    // Before 1.29, rustup does not say why it chose.
    let output = group.command("rustup").args(["show", "active-toolchain"]).env_remove(TOOLCHAIN).output();
    let unforced = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    unforced.split_whitespace().next() == Some(&ours) && !unforced.contains("directory override")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_variables_and_then_options() {
        let settings = Settings::parse("RUSTFLAGS='-C opt-level=1' --features=a --config b=c").unwrap();
        assert_eq!(settings.variables, [("RUSTFLAGS".into(), "-C opt-level=1".into())]);
        assert_eq!(settings.arguments, ["--features=a", "--config", "b=c"]);
        assert!(["simd", "-r -- input", "A='b"].iter().all(|text| Settings::parse(text).is_err()));
    }
}
