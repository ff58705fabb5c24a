//! The options that say what to send a plugin.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::{Outcome, input};
use crate::host::scenario::{Request, Scenario, Target};

/// No manifest can allow more.
const MAX_BODY_BYTES: usize = 16 << 20;

/// A scenario file, or the short form of its trigger, or both.
#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true))]
#[command(group = ArgGroup::new("trigger"))]
pub(super) struct TriggerArguments {
    /// A scenario file; the other options win over it
    #[arg(long, value_name = "FILE", group = "source")]
    scenario: Option<PathBuf>,
    /// Send a request to this webhook
    #[arg(long, value_name = "KEY", groups = ["source", "trigger"])]
    webhook: Option<String>,
    /// Send this action
    #[arg(long, value_name = "KEY", groups = ["source", "trigger"])]
    action: Option<String>,
    /// Send an event of this type; the body is its payload, a JSON object
    #[arg(long, value_name = "TYPE", groups = ["source", "trigger"])]
    event: Option<String>,
    /// The body; "@-" reads standard input
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    body: Option<String>,
    /// The webhook's method [default: POST]
    #[arg(long, value_name = "GET|POST")]
    method: Option<String>,
    /// The webhook's query, such as id=7&full=1
    #[arg(long)]
    query: Option<String>,
    /// A header for the webhook; may be repeated
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The workspace of the action or event
    #[arg(long, value_name = "ID")]
    workspace: Option<String>,
    /// The task of the action or event
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The repository of the action or event
    #[arg(long, value_name = "ID")]
    repository: Option<String>,
}

impl TriggerArguments {
    pub(super) fn scenario_file(&self) -> Option<&Path> {
        self.scenario.as_deref()
    }

    /// `other` is a target that only some commands take.
    pub(super) fn read(self, other: Option<Target>) -> Outcome<Scenario> {
        let mut scenario =
            self.scenario_file().map(Scenario::read).transpose()?.unwrap_or_default();
        let (request, named) = (&mut scenario.trigger, self.webhook.map(Target::Webhook));
        let named = named.or(self.action.map(Target::Action)).or(self.event.map(Target::Event));
        if let Some(target) = named.or(other).filter(|target| *target != request.target) {
            *request = Request { target, ..Request::default() };
        }
        if let Some(body) = self.body {
            request.body = match body.strip_prefix('@') {
                Some(path) => input::read(path, MAX_BODY_BYTES)?,
                None => body.into_bytes(),
            };
        }
        for header in self.header {
            // The error does not quote the argument, which may be a secret.
            let (name, value) = header.split_once(':').ok_or("write each header as NAME: VALUE")?;
            request.headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
            request.headers.insert(name.into(), value.trim().into());
        }
        request.method = self.method.or(request.method.take());
        request.query = self.query.unwrap_or(request.query.clone());
        request.workspace = self.workspace.or(request.workspace.take());
        request.task = self.task.or(request.task.take());
        request.repository = self.repository.or(request.repository.take());
        request.check_target()?;
        Ok(scenario)
    }
}
