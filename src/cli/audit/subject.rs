//! The options that say which host to audit or fuzz.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::audit::driver::Launch;
use crate::audit::text::shell_word;
use crate::cli::Outcome;
use crate::protocol::go_plugin::socket_root;

#[derive(Args)]
pub(super) struct SubjectArguments {
    /// Use a throwaway Kandev, started from the folder that holds its binaries
    #[arg(long, value_name = "DIR", conflicts_with = "driver")]
    kandev: Option<PathBuf>,
    /// Use the host that this shell command drives
    #[arg(long, value_name = "COMMAND")]
    driver: Option<String>,
    /// How long the driver may take over one request
    #[arg(long, default_value = "30s", value_name = "T", value_parser = humantime::parse_duration)]
    driver_timeout: Duration,
}

impl SubjectArguments {
    /// How to start its driver. A built-in one gets `options`.
    pub(super) fn launch(&self, options: &str) -> Outcome<Launch> {
        let program = word(&std::env::current_exe()?);
        let built_in = || format!("exec {program} {options} audit driver{}", self.options());
        let command = self.driver.clone().unwrap_or_else(built_in);
        Ok(Launch {
            command,
            scratch: socket_root(),
            timeout: self.driver_timeout,
            is_fragile: false,
        })
    }

    /// The command line that runs `subcommand` on this host, with this program as its user called it.
    pub(super) fn command(&self, subcommand: &str) -> String {
        let program = word(std::env::args_os().next().unwrap_or_default().as_ref());
        format!("{program} {subcommand}{}", self.options())
    }

    fn options(&self) -> String {
        match (&self.driver, &self.kandev) {
            (Some(driver), _) => format!(" --driver {}", shell_word(driver)),
            (_, Some(folder)) => format!(" --kandev {}", word(folder)),
            (None, None) => String::new(),
        }
    }
}

fn word(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}
