//! The top level of the command line, which hands each command to its own file.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::stderr::{self, Stderr};
use super::{Outcome, audit, block_on, invoke, output, plugin, profile, serve};
use crate::audit::fixtures::agent::{self, Script};
use crate::audit::fixtures::audited_agent;
use crate::host::Home;
use crate::process::run_under_init;

/// The reference host and auditor for Kandev plugins' utility completions
#[derive(Parser)]
#[command(name = "utility-host", version)]
#[command(after_help = "Example:\n  utility-host audit")]
struct Arguments {
    /// The folder for settings and plugins [default: utility-host in your data folder]
    #[arg(
        long,
        global = true,
        env = "UTILITY_HOST_HOME",
        value_name = "DIR",
        help_heading = "Global options"
    )]
    home: Option<PathBuf>,
    /// Log more to standard error; twice for everything. Prompts are never logged
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Global options")]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a host or a plugin against the contract; by default, the reference host
    #[command(after_help = audit::AFTER_HELP)]
    Audit(Box<audit::Command>),
    /// Manage agent profiles
    #[command(
        subcommand,
        after_help = "Example:\n  utility-host profile add fast -- claude-agent-acp"
    )]
    Profile(profile::Command),
    /// Manage the profile that runs calls with no override
    #[command(subcommand, after_help = "Example:\n  utility-host default set fast")]
    Default(profile::DefaultCommand),
    /// Run one completion
    #[command(after_help = "Example:\n  git diff | utility-host invoke --profile fast -")]
    Invoke(invoke::Command),
    /// Manage and call plugins
    #[command(
        subcommand,
        after_help = "Example:\n  utility-host plugin install notes-0.1.0.tar.gz"
    )]
    Plugin(plugin::Command),
    /// Keep the plugins running and relay their webhooks
    #[command(after_help = "Example:\n  utility-host serve --listen 127.0.0.1:0")]
    Serve(serve::Command),
    /// Act as an ACP agent that needs no model
    #[command(
        after_help = "Example:\n  utility-host profile add test -- utility-host scripted-agent --reply Hello"
    )]
    ScriptedAgent(Script),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(utility-host completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    // An audit starts thousands of agents, and building the parser would be a third of each start.
    if let [_, command, launcher, ..] = &std::env::args_os().collect::<Vec<_>>()[..]
        && command == audited_agent::COMMAND
    {
        let served =
            audited_agent::run(launcher.as_ref()).inspect_err(|error| eprintln!("{error}"));
        return served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let outcome = match run_under_init() {
        Ok(Some(code)) => Ok(code),
        Ok(None) => run(parse()),
        Err(error) => Err(format!("as process 1, cannot start a second process: {error}").into()),
    };
    let code = match outcome {
        Ok(code) => code,
        // The reader has what it wanted, as with `| head`.
        Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
        Err(error) => {
            output::message(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    };
    stderr::flush();
    code
}

/// The options of `audit` do nothing before one of its subcommands, so they are refused there.
/// clap's own setting for that refuses the global options too.
fn parse() -> Arguments {
    let mut command = Arguments::command();
    let matches = command.get_matches_mut();
    if let Some(("audit", given)) = matches.subcommand()
        && let (Some(action), Some(audit)) =
            (given.subcommand_name(), command.find_subcommand("audit"))
    {
        let mut own =
            audit.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help");
        let is_given = |id: &str| given.value_source(id) == Some(ValueSource::CommandLine);
        if let Some(option) = own.find(|it| is_given(it.get_id().as_str())) {
            let message = format!("'{option}' cannot stand before the subcommand '{action}'");
            audit.clone().error(ErrorKind::ArgumentConflict, message).exit();
        }
    }
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

fn run(Arguments { home, verbose, command }: Arguments) -> Outcome<ExitCode> {
    let home = || -> Outcome<Home> {
        let default = || dirs::data_dir().map(|data| data.join("utility-host"));
        Ok(Home::open(home.or_else(default).ok_or("no data folder is known; pass --home DIR")?)?)
    };
    log_to_stderr(verbose.saturating_add(matches!(command, Command::Serve(_)).into()));
    match command {
        Command::Audit(command) => return Ok(command.run()),
        Command::Profile(command) => block_on(command.run(&home()?)),
        Command::Default(command) => block_on(command.run(&home()?)),
        Command::Invoke(command) => block_on(command.run(&home()?)),
        Command::Plugin(plugin::Command::Pack(command)) => command.run(),
        Command::Plugin(plugin::Command::Test(command)) => block_on(command.run()),
        Command::Plugin(plugin::Command::Stored(command)) => block_on(command.run(&home()?)),
        Command::Serve(command) => block_on(command.run(&home()?)),
        Command::ScriptedAgent(script) => Ok(agent::run(&script)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "utility-host", &mut script);
            output::bytes(&script)
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Only this crate's events: those of the HTTP libraries may hold headers and bodies (R15).
fn log_to_stderr(verbosity: u8) {
    let level =
        [Level::WARN, Level::INFO].get(usize::from(verbosity)).copied().unwrap_or(Level::DEBUG);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(|| Stderr).with_ansi(false).with_target(false);
    let ours = Targets::new().with_target("utility_host", level);
    tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(ours).init();
}
