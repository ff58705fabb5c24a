//! `audit plugin`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::reporting::Reporting;
use crate::audit::plugin;
use crate::cli::plugin_call::TriggerArguments;
use crate::cli::{Outcome, input};

#[derive(Args)]
pub(super) struct PluginArguments {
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

impl PluginArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let settings = self.config.iter().map(|text| input::assignment(text));
        let audit = plugin::Audit {
            path: self.path,
            trigger: self.trigger.read()?,
            settings: settings.collect::<Outcome<_>>()?,
            preference: self.preference,
            reply: self.reply,
            wait: self.wait,
            settle: self.settle,
            selection: self.reporting.selection(),
        };
        self.reporting.run(async |progress| audit.run(progress).await)
    }
}
