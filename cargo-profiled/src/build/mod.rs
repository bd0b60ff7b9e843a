//! Having cargo build a project with probes.

mod marks;
pub mod outcomes;
pub mod runtime;
pub mod selection;
pub mod session;
pub mod wrapper;

use crate::workspace::{Job, Workspace};
use anyhow::{Context, Result};
use runtime::Extent;
use session::Session;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The command for `job`, with the tool standing in for the compiler. `scratch` is to last for as long as it runs.
pub fn command(job: &Job, workspace: &Workspace, extent: Extent, scratch: &Path) -> Result<Command> {
    let configured = cargo_config2::Config::load().context("cannot read cargo's configuration")?.build;
    let (tool, outer) = (env::current_exe()?, Session::inherited());
    let is_offline = job.has_flag(&["--offline", "--frozen"]);
    // Under another run of the tool, these may name that.
    let users = |program: Option<_>, outer| if program.as_ref() == Some(&tool) { outer } else { program };
    let session = Session {
        wrapper: users(configured.rustc_wrapper, outer.as_ref().and_then(|outer| outer.wrapper.clone())),
        rustdoc: users(configured.rustdoc, outer.map(|outer| outer.rustdoc)).unwrap_or("rustdoc".into()),
        rustc: configured.rustc.unwrap_or("rustc".into()),
        extent,
        is_offline,
        directory: env::current_dir()?,
        target_directory: workspace.target_directory.clone(),
        outcomes: outcomes::directory(workspace),
        scratch: scratch.into(),
    };
    session.build(&session.rustc, None, &Default::default()).ensure(job.has_flag(&["-q", "--quiet"]))?;

    let settings = [
        ("rustc-wrapper", "RUSTC_WRAPPER", Some(tool.clone())),
        ("rustdoc", "RUSTDOC", Some(tool)),
        ("build-dir", "CARGO_BUILD_BUILD_DIR", workspace.build_directory()),
    ];
    let settings = settings.iter().filter_map(|(key, variable, path)| Some((key, variable, path.as_ref()?)));
    let mut command = job.command(&[]);
    if let Job::Other(_) = job {
        command.envs(settings.map(|(_, variable, path)| (variable, path)));
        command.env("CARGO_TARGET_DIR", &workspace.target_directory);
        command.envs(is_offline.then_some(("CARGO_NET_OFFLINE", "true")));
    } else {
        // Variables would also reach any cargo that a test or the program runs, which is to work as it always does.
        let mut arguments: Vec<OsString> = vec!["--target-dir".into(), workspace.target_directory.clone().into()];
        for (key, variable, path) in settings.clone() {
            arguments.push(format!("--config=build.{key}={}", serde_json::to_string(path)?).into());
            if let Ok(value) = env::var(variable) {
                arguments.push(format!("--config=env.{variable}={}", serde_json::to_string(&value)?).into());
            }
        }
        command = job.command(&arguments);
        settings.for_each(|(_, variable, _)| _ = command.env_remove(variable));
    }
    command.envs([session.variable()?, runtime::version_variable(extent)]);
    command.env("CRITERION_HOME", workspace.target_directory.join("criterion"));
    Ok(command)
}
