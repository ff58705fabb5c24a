//! `audit plugin`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::reporting::Reporting;
use crate::audit::plugin::Audit;
use crate::cli::plugin_test::RunArguments;
use crate::cli::trigger::TriggerArguments;
use crate::cli::{Outcome, input};
use crate::host::scenario::{Scripted, Target};
use crate::protocol::grpc::MAX_MESSAGE_BYTES;

#[derive(Args)]
pub(super) struct PluginArguments {
    /// The plugin's folder or package
    path: PathBuf,
    #[command(flatten)]
    trigger: TriggerArguments,
    /// Trigger it by running this shell command, such as one that posts to a mock chat service
    #[arg(long, groups = ["source", "trigger"])]
    command: Option<String>,
    /// Send nothing, for a plugin that polls or keeps a timer
    #[arg(long, groups = ["source", "trigger"])]
    no_trigger: bool,
    /// A setting that the plugin needs; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    config: Vec<String>,
    /// A variable that the plugin needs; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// The property that holds its preference [default: those with `format: agent-profile`]
    #[arg(long, value_name = "NAME")]
    preference: Option<String>,
    /// A selector that is not meant for its utility calls; may be repeated
    #[arg(long, value_name = "NAME")]
    other_selector: Vec<String>,
    /// The text of each completion [default: scripted reply]
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    reply: Option<String>,
    #[command(flatten)]
    run: RunArguments,
    /// How many copies of the plugin may run at once [default: 96, or 1 if they share a service]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Try only the commonest circumstances
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    reporting: Reporting,
}

impl PluginArguments {
    pub(super) fn run(self) -> Outcome<ExitCode> {
        let reporting = self.reporting.clone();
        reporting
            .run("plugin", None, self.audit(), async |audit, progress| audit.run(progress).await)
    }

    fn audit(self) -> Outcome<Audit> {
        let other =
            self.command.map(Target::Command).or(self.no_trigger.then_some(Target::Nothing));
        let mut scenario = self.trigger.read(other)?;
        for variable in &self.env {
            scenario.env.extend([input::assignment(variable)?]);
        }
        scenario.preference = self.preference.or(scenario.preference);
        scenario.other_selectors.extend(self.other_selector);
        if let Some(reply) = self.reply {
            let text =
                reply.strip_prefix('@').map(|path| input::read_text(path, MAX_MESSAGE_BYTES));
            scenario.completions = vec![Scripted::Value(text.transpose()?.unwrap_or(reply))];
        }
        Ok(Audit {
            settings: self.config.iter().map(|it| input::assignment(it)).collect::<Outcome<_>>()?,
            jobs: self.jobs,
            quick: self.quick,
            selection: self.reporting.selection(),
            ..self.run.audit(self.path, scenario)
        })
    }
}
