//! `PROFILE_INTERVAL`: rewriting the files while the program runs.

use super::collection::Follower;
use super::outputs::variable;
use crate::base::console::say;
use crate::workspace::Workspace;
use profiler_report::Profile;
use profiler_report::deliver::{Outputs, Request, parse_interval};

/// Only on Linux does the tool have checkpoints to write them from.
const IS_THE_TOOLS_JOB: bool = cfg!(target_os = "linux");

pub fn is_left_to_program() -> bool {
    !IS_THE_TOOLS_JOB && variable("PROFILE_INTERVAL").is_some()
}

pub fn follower(request: &Request, workspace: &Workspace) -> Option<Follower> {
    let interval = parse_interval(variable("PROFILE_INTERVAL")?.to_str()?).filter(|_| IS_THE_TOOLS_JOB)?;
    let request =
        Request { json_file: request.json_file.clone().or(Some(workspace.latest_profile())), ..request.clone() };
    let write = move |mut profile: Profile| {
        if let Some(complaint) = Outputs::default().write_for_now(&mut profile, request.clone()) {
            say("warning", &complaint);
        }
    };
    Some((interval, Box::new(write)))
}
