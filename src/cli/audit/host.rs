//! `audit`, of a host.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::reporting::Reporting;
use crate::audit::driver::Launch;
use crate::audit::hosts::{self, Sequence};
use crate::audit::text::shell_word;
use crate::cli::Outcome;

#[derive(Args)]
pub(super) struct HostArguments {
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

impl HostArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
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
            launch: Launch {
                command: driver,
                scratch: crate::protocol::go_plugin::socket_root(),
                timeout: self.driver_timeout,
            },
            command: format!("{} audit{subject}", program()),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..)),
            selection: self.reporting.selection(),
            replay: self.replay,
        };
        self.reporting.run(async |progress| audit.run(progress).await)
    }
}

/// This program, as its user called it.
fn program() -> String {
    shell_word(&std::env::args_os().next().unwrap_or_default().to_string_lossy())
}
