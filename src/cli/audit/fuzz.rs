//! `audit fuzz`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::reporting::Reporting;
use super::subject::SubjectArguments;
use crate::audit::fuzz::{self, Extent, Fuzz, Replay};
use crate::cli::Outcome;

#[derive(Args)]
pub(super) struct FuzzArguments {
    #[command(flatten)]
    subject: SubjectArguments,
    /// How long to fuzz, such as 30s or 10m
    #[arg(long, default_value = "10s", value_name = "T", value_parser = humantime::parse_duration, group = "extent")]
    time: Duration,
    /// Send this many inputs, however long that takes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), group = "extent")]
    inputs: Option<u64>,
    /// Send only the short slice that the default audit sends
    #[arg(long, group = "extent")]
    slice: bool,
    /// Send only this input, as a finding prints it
    #[arg(long, value_name = "INPUT", group = "extent", conflicts_with_all = ["only", "skip", "write_baseline"])]
    replay: Vec<Replay>,
    /// The seed of the random inputs [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    reporting: Reporting,
}

impl FuzzArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let (reporting, seed) =
            (self.reporting.clone(), self.seed.unwrap_or_else(|| fastrand::u32(..)));
        reporting.run("host", Some(seed), self.fuzz(seed), async |fuzz, progress| {
            fuzz.run(progress).await
        })
    }

    fn fuzz(self, seed: u32) -> Outcome<Fuzz> {
        let extent = match (self.inputs, self.slice, self.replay.len()) {
            (Some(count), ..) => Extent::Inputs(count),
            (_, true, _) => Extent::Slice,
            (.., 0) => Extent::Time(self.time),
            (.., 1 | 2) => Extent::Replay(self.replay),
            _ => return Err("--replay may be given at most twice".into()),
        };
        let selection = self.reporting.selection();
        // This refuses a name that fits no check.
        selection.left_out(&fuzz::listing().map(|listed| listed.check).collect::<Vec<_>>())?;
        Ok(Fuzz {
            launch: self.subject.launch("")?,
            command: self.subject.command("audit fuzz"),
            seed,
            extent,
            selection,
        })
    }
}
