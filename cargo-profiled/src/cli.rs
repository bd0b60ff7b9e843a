//! The command line.

use crate::base::console;
use crate::inspect;
use crate::run::{self, Options};
use crate::workspace::Job;
use clap::{Arg, Args, ColorChoice, CommandFactory, FromArgMatches, Parser, value_parser};
use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

/// Profile any cargo project with no edits: exact call counts, and where the time went.
///
/// The workspace is built with probes in target/profiled, and no file of it is touched. The table is printed on stderr,
/// and the profile is saved as target/profiled/latest.json. The commands from `report` on read that, unless they are
/// given other files. PROFILE_ROWS (a number or `all`) sets the table's length, and PROFILE_FILE sends it to a file.
#[derive(Parser)]
#[command(name = "cargo-profiled", bin_name = "cargo profiled", version)]
pub enum Command {
    /// Run a binary or example, in release unless --profile says otherwise
    Run(CargoJob),
    /// Run the tests, and report on all of them together
    Test(CargoJob),
    /// Run the benchmarks, without disturbing criterion's baselines
    Bench(CargoJob),
    /// Build binaries that report for themselves, wherever they are run
    Build(CargoJob),
    /// Run any command that drives cargo, such as `cargo nextest run`, maturin or a script
    Exec {
        #[command(flatten)]
        options: Options,
        /// The command and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        command: Vec<OsString>,
    },
    #[cfg(unix)]
    Compare(crate::compare::Compare),
    #[cfg(unix)]
    #[command(hide = true)]
    Record(crate::compare::Record),
    #[command(flatten)]
    Inspect(inspect::Command),
}

#[derive(Args)]
pub struct CargoJob {
    #[command(flatten)]
    options: Options,
    /// Anything else goes to cargo, and what follows `--` to the program
    #[arg(value_name = "CARGO_ARGUMENTS")]
    arguments: Vec<OsString>,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let cargo = |subcommand, job: CargoJob| {
            run::run(&job.options, &Job::Cargo { subcommand, arguments: job.arguments }, inspect::show_run)
        };
        match self {
            Command::Run(job) => cargo("run", job),
            Command::Test(job) => cargo("test", job),
            Command::Bench(job) => cargo("bench", job),
            Command::Build(job) => cargo("build", job),
            Command::Exec { options, command } => run::run(&options, &Job::Other(command), inspect::show_run),
            #[cfg(unix)]
            Command::Compare(compare) => compare.run(),
            #[cfg(unix)]
            Command::Record(record) => record.run(),
            Command::Inspect(command) => command.run(),
        }
    }
}

/// Whether a first argument is meant for this parser. cargo gives its subcommands their own name.
pub fn is_command(first: &OsStr) -> bool {
    first == "profiled" || Command::command().find_subcommand(first).is_some()
}

/// Reads the arguments, or ends the process with a message.
pub fn parse(mut arguments: Vec<OsString>) -> Command {
    if arguments.first().is_some_and(|first| first == "profiled") {
        arguments.remove(0);
    }
    // cargo is to have this option too, so it stays among its arguments.
    if let Some((_, when)) = Job::Other(arguments.clone()).option("--color") {
        console::COLOUR.get_or_init(|| when.display().to_string());
    }
    let colour = Arg::new("color").long("color").value_name("WHEN").value_parser(value_parser!(ColorChoice));
    let definition = Command::command()
        .color(console::colour_choice().parse().unwrap_or_default())
        .mut_subcommands(|command| command.arg(colour.clone().help("When to use colours [env: CARGO_TERM_COLOR]")));
    let matches =
        definition.get_matches_from(["cargo profiled".into()].into_iter().chain(own_options_first(arguments)));
    Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Our options may stand anywhere among cargo's. This puts them first, and `--` before the rest.
fn own_options_first(arguments: Vec<OsString>) -> Vec<OsString> {
    let definition = Command::command();
    let takes_cargo_arguments =
        |command: &&clap::Command| command.get_arguments().any(|option| option.get_id() == "arguments");
    let Some(subcommand) =
        arguments.first().and_then(|name| definition.find_subcommand(name)).filter(takes_cargo_arguments)
    else {
        return arguments;
    };
    let mut arguments = arguments.into_iter();
    let (mut own, mut cargos) = (Vec::from_iter(arguments.next()), vec![OsString::from("--")]);
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|option| option.split('=').next());
        match subcommand.get_arguments().find(|option| name.is_some() && option.get_long() == name) {
            Some(option) if option.get_action().takes_values() && !text.contains('=') => {
                own.extend([argument].into_iter().chain(arguments.next()))
            }
            Some(_) => own.push(argument),
            None if text == "-h" || text == "--help" => own.push(argument),
            None if text == "--" => cargos.extend([argument].into_iter().chain(arguments.by_ref())),
            None => cargos.push(argument),
        }
    }
    [own, cargos].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_options_mix_with_cargos_but_not_with_the_programs() {
        let line = "profiled run --example x --paths --json=a -q --time f -- --json b --help";
        let Command::Run(job) = parse(line.split(' ').map(OsString::from).collect()) else { panic!() };
        assert_eq!(
            (job.options.paths, job.options.json, job.options.time),
            (true, Some("a".into()), vec!["f".to_owned()])
        );
        assert_eq!(job.arguments, ["--example", "x", "-q", "--", "--json", "b", "--help"]);
    }
}
