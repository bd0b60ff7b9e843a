//! The commands that answer questions from saved profiles.

mod annotate;
mod callers;
pub mod diff;
mod export;
mod figures;
mod input;
mod link_order;
mod merge;
mod report;
mod selection;
mod slowest;
mod top;

#[cfg(test)]
mod fuzz;

pub use export::html::show_run;

use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Report(report::Report),
    Callers(callers::Callers),
    Annotate(annotate::Annotate),
    Slowest(slowest::Slowest),
    Top(top::Top),
    Merge(merge::Merge),
    Diff(diff::Diff),
    Export(export::Export),
    LinkOrder(link_order::LinkOrder),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Command::Report(report) => report.run()?,
            Command::Callers(callers) => callers.run()?,
            Command::Annotate(annotate) => annotate.run()?,
            Command::Slowest(slowest) => slowest.run()?,
            Command::Top(top) => top.run()?,
            Command::Merge(merge) => merge.run()?,
            Command::Diff(diff) => return diff.run(),
            Command::Export(export) => export.run()?,
            Command::LinkOrder(link_order) => link_order.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
