//! `audit`.

mod compare;
mod destination;
mod fuzz;
mod host;
mod output;
mod plugin;
mod reporting;
mod subject;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use compare::CompareArguments;
use fuzz::FuzzArguments;
use host::HostArguments;
use plugin::PluginArguments;
use reporting::Interrupted;

use super::block_on;
use super::output::{ClosedPipe, message};
use crate::audit::driver;
use crate::audit::fixtures::probe;

/// The exit code of an audit that could not run.
const BROKEN: u8 = 2;

pub(super) const AFTER_HELP: &str = "\
Exit codes: 0 passed or matched the baseline, 1 failed, 2 could not run, 3 incomplete

Examples:
  utility-host audit
  utility-host audit --driver ./my-driver --html audit.html";

#[derive(Args)]
pub(super) struct Command {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    host: HostArguments,
}

#[derive(Subcommand)]
enum Action {
    /// Audit a plugin, with no host and no model
    #[command(
        after_help = "Example:\n  utility-host audit plugin ./notes --webhook summarize --body @notes.txt"
    )]
    Plugin(Box<PluginArguments>),
    /// Fuzz a host's wire decoder
    #[command(after_help = "Example:\n  utility-host audit fuzz --driver ./my-driver --time 1m")]
    Fuzz(Box<FuzzArguments>),
    /// Print named requests and their right outcomes as JSON, for a host's own tests
    #[command(after_help = "Example:\n  utility-host audit vectors > vectors.json")]
    Vectors,
    /// Compare two JSON reports: what is newly failing, mended or newly untested
    #[command(
        after_help = "Exit codes: 1 newly failing, 3 newly untested, 2 could not compare\n\n\
        Example:\n  utility-host audit compare main.json branch.json"
    )]
    Compare(CompareArguments),
    /// List the checks
    #[command(after_help = "Example:\n  utility-host audit list --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what a check or a criterion requires, and how it is tested
    #[command(after_help = "Example:\n  utility-host audit explain override-disabled")]
    Explain {
        /// A check's ID, or a criterion such as .4
        id: String,
    },
    /// Speak the driver protocol on standard input and output
    #[command(after_help = "Example:\n  utility-host audit --driver 'utility-host audit driver'")]
    Driver {
        /// Drive a throwaway Kandev, not the reference host
        #[arg(long, value_name = "DIR")]
        kandev: Option<PathBuf>,
    },
    #[command(hide = true)]
    Probe { boot_flag: PathBuf, package: usize },
    #[command(hide = true)]
    FuzzSender,
}

impl Command {
    pub(super) fn run(self) -> ExitCode {
        let done = |()| ExitCode::SUCCESS;
        let outcome = match self.action {
            None => self.host.run(),
            Some(Action::Plugin(plugin)) => plugin.run(),
            Some(Action::Fuzz(fuzz)) => fuzz.run(),
            Some(Action::Vectors) => super::output::json(&crate::audit::fuzz::vectors()).map(done),
            Some(Action::Compare(compare)) => compare.run(),
            Some(Action::List { json }) => output::list(json).map(done),
            Some(Action::Explain { id }) => output::explain(&id).map(done),
            Some(Action::Driver { kandev: None }) => {
                block_on(driver::reference::serve(Default::default(), None)).map(done)
            }
            Some(Action::Driver { kandev: Some(folder) }) => {
                block_on(driver::kandev::serve(&folder)).map(done)
            }
            Some(Action::Probe { boot_flag, package }) => Ok(probe::serve(&boot_flag, package)),
            Some(Action::FuzzSender) => Ok(crate::audit::fuzz::sender::serve()),
        };
        match outcome {
            Ok(code) => code,
            Err(error) if error.is::<ClosedPipe>() => ExitCode::SUCCESS,
            Err(error) => {
                message(format_args!("error: {error}"));
                error.downcast_ref().map_or(BROKEN.into(), Interrupted::exit_code)
            }
        }
    }
}
