//! `audit`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use super::plugin_call::TriggerArguments;
use super::{Outcome, audit_output, block_on, input, output};
use crate::audit::hosts::Sequence;
use crate::audit::report::{Baseline, Findings, Report};
use crate::audit::{Progress, drivers, hosts, plugins, probe, shell_word};
use crate::host::Options;

/// The exit code of an audit that could not run.
const BROKEN: u8 = 2;
const MAX_BASELINE_BYTES: usize = 1 << 20;

pub(super) const AFTER_HELP: &str = "\
Exit codes: 0 passed or matched the baseline, 1 failed, 2 could not run, 3 incomplete

Examples:
  utility-host audit
  utility-host audit --driver ./my-driver --html audit.html";

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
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
    Probe,
}

#[derive(Args)]
struct HostArguments {
    /// Audit a throwaway Kandev, started from the folder that holds its binaries
    #[arg(long, value_name = "DIR", conflicts_with = "driver")]
    kandev: Option<PathBuf>,
    /// Audit the host that this shell command drives
    #[arg(long, value_name = "COMMAND")]
    driver: Option<String>,
    /// How long the driver may take over one request
    #[arg(long, default_value = "30s", value_name = "T", value_parser = humantime::parse_duration)]
    driver_timeout: Duration,
    /// The seed of the random sequences [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Play only this sequence, as a failed audit prints it
    #[arg(long, value_name = "STEPS", conflicts_with_all = ["only", "write_baseline"])]
    replay: Option<Sequence>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
struct PluginArguments {
    /// The plugin's folder or package
    path: PathBuf,
    #[command(flatten)]
    trigger: TriggerArguments,
    /// A setting that the plugin needs; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// The property that holds its preference [default: those with `format: agent-profile`]
    #[arg(long, value_name = "NAME")]
    preference: Option<String>,
    /// The text of each completion
    #[arg(long, value_name = "TEXT", default_value = "scripted reply")]
    reply: String,
    /// How long the plugin may take to make its first call
    #[arg(long, default_value = "10s", value_name = "T", value_parser = humantime::parse_duration)]
    wait: Duration,
    /// How long to watch for a further call, such as a retry
    #[arg(long, default_value = "1s", value_name = "T", value_parser = humantime::parse_duration)]
    settle: Duration,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
struct Reporting {
    /// Run only this check, or this criterion's, such as .4; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Accept the failures and gaps that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<String>,
    /// Write a baseline that accepts this run's failures and gaps
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "only"])]
    write_baseline: Option<PathBuf>,
}

impl Command {
    pub(super) fn run(self) -> ExitCode {
        let done = |()| ExitCode::SUCCESS;
        let outcome = match self.action {
            None => self.host.run(),
            Some(Action::Plugin(plugin)) => plugin.run(),
            Some(Action::List { json }) => audit_output::list(json).map(done),
            Some(Action::Explain { id }) => audit_output::explain(&id).map(done),
            Some(Action::Driver { kandev: None }) => {
                block_on(drivers::reference::serve(Options::default())).map(done)
            }
            Some(Action::Driver { kandev: Some(folder) }) => {
                block_on(drivers::kandev::serve(&folder)).map(done)
            }
            Some(Action::Probe) => Ok(probe::serve()),
        };
        match outcome {
            Ok(code) => code,
            Err(error) if error.is::<output::ClosedPipe>() => ExitCode::SUCCESS,
            Err(error) => {
                output::message(format_args!("error: {error}"));
                BROKEN.into()
            }
        }
    }
}

impl HostArguments {
    fn run(self) -> Outcome<ExitCode> {
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        // With every log on, so that the search for prompts in it means something.
        let built_in = format!("exec {} -vv audit driver", word(&std::env::current_exe()?));
        let (driver, subject) = match (self.driver, self.kandev) {
            (Some(driver), _) => (driver.clone(), format!(" --driver {}", shell_word(&driver))),
            (_, Some(folder)) => {
                let option = format!(" --kandev {}", word(&folder));
                (built_in + &option, option)
            }
            (None, None) => (built_in, String::new()),
        };
        let audit = hosts::Audit {
            driver,
            scratch: crate::sdk::raw::socket_root(),
            driver_timeout: self.driver_timeout,
            command: format!("{} audit{subject}", program()),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..)),
            only: self.reporting.only.clone(),
            replay: self.replay,
        };
        self.reporting.run(async |progress| audit.run(progress).await)
    }
}

impl PluginArguments {
    fn run(self) -> Outcome<ExitCode> {
        let settings = self.config.iter().map(|text| input::assignment(text));
        let audit = plugins::Audit {
            path: self.path,
            trigger: self.trigger.read()?,
            settings: settings.collect::<Outcome<_>>()?,
            preference: self.preference,
            reply: self.reply,
            wait: self.wait,
            settle: self.settle,
            only: self.reporting.only.clone(),
        };
        self.reporting.run(async |progress| audit.run(progress).await)
    }
}

/// This program, as its user called it.
fn program() -> String {
    shell_word(&std::env::args_os().next().unwrap_or_default().to_string_lossy())
}

impl Reporting {
    fn run(&self, audit: impl AsyncFnOnce(Progress) -> Outcome<Findings>) -> Outcome<ExitCode> {
        let mut baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let style = ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {wide_msg}")?;
        let (bar, started) = (ProgressBar::no_length().with_style(style), SystemTime::now());
        bar.enable_steady_tick(Duration::from_millis(100));
        let findings = block_on(audit(&|done, total, check| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(check.to_owned());
        }));
        bar.finish_and_clear();

        let mut report = Report::new(findings?, started);
        let written = Baseline::of(&report);
        let text = serde_json::to_string_pretty(&written)? + "\n";
        if self.write_baseline.is_some() {
            baseline = Some(written);
        }
        baseline.inspect(|baseline| baseline.apply(&mut report));
        // A reader that has left, as `head` does, changes neither the files nor the exit code.
        let shown =
            audit_output::report(&report).or_else(|error| match error.is::<output::ClosedPipe>() {
                true => Ok(()),
                false => Err(error),
            });
        let files = [
            write(&self.write_baseline, || Ok(text)),
            write(&self.json, || Ok(serde_json::to_string_pretty(&report)? + "\n")),
            write(&self.junit, || Ok(report.to_junit()?)),
            write(&self.html, || Ok(report.to_html()?)),
        ];
        files.into_iter().collect::<Outcome>().and(shown)?;
        Ok((report.result as u8).into())
    }
}

fn read_baseline(path: &str) -> Outcome<Baseline> {
    let parsed = input::read_text(path, MAX_BASELINE_BYTES).and_then(|text| Baseline::parse(&text));
    Ok(parsed.map_err(|error| {
        format!("cannot use the baseline {path:?}: {error}; --write-baseline makes a new one")
    })?)
}

fn write(path: &Option<PathBuf>, content: impl FnOnce() -> Outcome<String>) -> Outcome {
    let Some(path) = path else { return Ok(()) };
    Ok(std::fs::write(path, content()?)
        .map_err(|error| format!("cannot write the report to {}: {error}", path.display()))?)
}
