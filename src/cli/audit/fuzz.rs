//! `audit fuzz`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::reporting::Reporting;
use crate::audit::driver::Launch;
use crate::audit::fuzz::{self, Extent, Fuzz, Replay};
use crate::audit::text::shell_word;
use crate::cli::Outcome;

#[derive(Args)]
pub(super) struct FuzzArguments {
    /// Fuzz a throwaway Kandev, started from the folder that holds its binaries
    #[arg(long, value_name = "DIR", conflicts_with = "driver")]
    kandev: Option<PathBuf>,
    /// Fuzz the host that this shell command drives
    #[arg(long, value_name = "COMMAND")]
    driver: Option<String>,
    /// How long the driver may take over one request
    #[arg(long, default_value = "30s", value_name = "T", value_parser = humantime::parse_duration)]
    driver_timeout: Duration,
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
    #[arg(long, value_name = "INPUT", group = "extent", conflicts_with_all = ["only", "write_baseline"])]
    replay: Vec<Replay>,
    /// The seed of the random inputs [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    reporting: Reporting,
}

impl FuzzArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let built_in = format!("exec {} audit driver", word(&std::env::current_exe()?));
        let (driver, subject) = match (self.driver, self.kandev) {
            (Some(driver), _) => (driver.clone(), format!(" --driver {}", shell_word(&driver))),
            (_, Some(folder)) => {
                let option = format!(" --kandev {}", word(&folder));
                (built_in + &option, option)
            }
            (None, None) => (built_in, String::new()),
        };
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
        let program = word(std::env::args_os().next().unwrap_or_default().as_ref());
        let scratch = crate::protocol::go_plugin::socket_root();
        let fuzz = Fuzz {
            launch: Launch { command: driver, scratch, timeout: self.driver_timeout },
            command: format!("{program} audit fuzz{subject}"),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..)),
            extent,
            selection,
        };
        self.reporting.run(async |progress| fuzz.run(progress).await)
    }
}
