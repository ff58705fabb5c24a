//! `audit`, of a host.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::reporting::Reporting;
use super::subject::SubjectArguments;
use crate::audit::host::{Audit, DEFAULT_CALLS, Replay};
use crate::audit::scenario::Scenario;
use crate::cli::{Outcome, input};

const MAX_GUIDE_BYTES: usize = 1 << 20;

#[derive(Args)]
pub(super) struct HostArguments {
    #[command(flatten)]
    subject: SubjectArguments,
    /// The seed of the generated scenarios [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// How many calls the generated scenarios make, at least
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CALLS, value_parser = clap::value_parser!(u32).range(1..))]
    calls: u32,
    /// Go on generating scenarios until this much time has passed, such as 10m
    #[arg(long, value_name = "T", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// The host's migration guide, to be shown in the report [default: the driver's]
    #[arg(long, value_name = "FILE")]
    guide: Option<String>,
    /// Play only this scenario, as a failed audit prints it
    #[arg(long, value_name = "STEPS", conflicts_with_all = ["only", "skip", "write_baseline", "calls", "time"])]
    replay: Option<Scenario>,
    /// Play it on up to this many new hosts, until it fails
    #[arg(long, value_name = "N", requires = "replay", value_parser = clap::value_parser!(u16).range(1..))]
    tries: Option<u16>,
    #[command(flatten)]
    reporting: Reporting,
}

impl HostArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let (reporting, seed) =
            (self.reporting.clone(), self.seed.unwrap_or_else(|| fastrand::u32(..)));
        reporting.run("host", Some(seed), self.audit(seed), async |audit, progress| {
            audit.run(progress).await
        })
    }

    fn audit(self, seed: u32) -> Outcome<Audit> {
        let tries = self.tries.map_or(1, usize::from);
        Ok(Audit {
            // With every log on, so that the search for prompts in it means something.
            launch: self.subject.launch("-vv")?,
            command: self.subject.command("audit"),
            fuzz_command: self.subject.command("audit fuzz"),
            seed,
            calls: self.calls as usize,
            time: self.time.unwrap_or_default(),
            guide: self.guide.map(|path| input::read_text(&path, MAX_GUIDE_BYTES)).transpose()?,
            selection: self.reporting.selection(),
            replay: self.replay.map(|scenario| Replay { scenario, tries }),
        })
    }
}
