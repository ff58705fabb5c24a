//! What happened in one trial.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tonic::Code;

use super::scenario::{Step, Trial};
use crate::audit::text::quote;

#[derive(Clone, Debug)]
pub(super) struct History {
    pub(super) trial: Trial,
    pub(super) events: Vec<Event>,
    /// Its standard output and standard error, as they came.
    pub(super) output: Vec<u8>,
    /// The files that it left, by the names that a report shows.
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
    /// Whether it printed or wrote more than is kept.
    pub(super) is_cut: bool,
    /// The tasks that it created.
    pub(super) tasks: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Event {
    /// The audit began this step.
    Step(Step),
    /// The plugin made a utility call.
    Call(UtilityCall),
    /// The host answered another method with this code.
    Host(String, Code),
    /// A fault met a call of this method.
    Injected(String),
    /// What came of a set-up request, the trigger or the follow-up request.
    Reply(Reply),
    /// The plugin did not start, for this reason.
    NotStarted(String),
    /// The trial could not go on, for this reason.
    Abandoned(String),
    /// The plugin exited or stopped answering, in this way.
    Crashed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct UtilityCall {
    /// `None` on the old RPC, and empty for the default.
    pub(super) profile_id: Option<String>,
    pub(super) prompt: String,
    /// How long ago the last trigger was sent.
    pub(super) delay: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reply {
    /// An action's or an event's takes the form of a webhook's.
    Http { status: i32, body: String },
    /// A command ended, and had printed this.
    Command { succeeded: bool, output: String },
    /// The plugin's handler returned a gRPC error.
    Error(String),
    /// What Kandev would not accept: no reply in time, or one with no status.
    Invalid(String),
}

impl History {
    pub(super) fn new(trial: Trial, events: Vec<Event>) -> Self {
        Self {
            trial,
            events,
            output: Vec::new(),
            files: Vec::new(),
            is_cut: false,
            tasks: Vec::new(),
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &UtilityCall> {
        calls_in(&self.events)
    }

    pub(super) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.events
            .iter()
            .filter_map(|it| if let Event::Reply(reply) = it { Some(reply) } else { None })
    }

    /// For each trigger, the events from it to the next.
    pub(super) fn requests(&self) -> impl Iterator<Item = &[Event]> {
        self.events.split(|event| matches!(event, Event::Step(Step::Trigger(_)))).skip(1)
    }

    /// Why the plugin did not start, unless it got as far as calling its host.
    pub(super) fn start_failure(&self) -> Option<&str> {
        let is_heard = |event: &Event| matches!(event, Event::Call(_) | Event::Host(..));
        let mut process = self.events.iter().rev().take_while(|it| !matches!(it, Event::Step(_)));
        let cause = self
            .events
            .iter()
            .find_map(|it| if let Event::NotStarted(cause) = it { Some(&**cause) } else { None });
        cause.filter(|_| !process.any(is_heard))
    }
}

pub(super) fn calls_in(events: &[Event]) -> impl Iterator<Item = &UtilityCall> {
    events.iter().filter_map(|event| if let Event::Call(call) = event { Some(call) } else { None })
}

impl UtilityCall {
    /// What it asks for. The old RPC asks for the default, as an empty ID does.
    pub(super) fn profile(&self) -> &str {
        self.profile_id.as_deref().unwrap_or_default()
    }
}

impl Reply {
    pub(super) fn is_success(&self) -> bool {
        matches!(self, Self::Http { status: ..400, .. } | Self::Command { succeeded: true, .. })
    }

    pub(super) fn body(&self) -> Option<&str> {
        match self {
            Self::Http { body, .. } | Self::Command { output: body, .. } => Some(body),
            Self::Error(_) | Self::Invalid(_) => None,
        }
    }
}

impl fmt::Display for UtilityCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.profile_id.as_deref() {
            None => f.write_str("a call of the old RPC"),
            Some("") => f.write_str("a call with no override"),
            Some(id) => write!(f, "a call with the override {}", quote(id)),
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http { status, body } => {
                write!(f, "status {status} with the body {}", quote(body))
            }
            Self::Command { succeeded: true, output } => write!(f, "the output {}", quote(output)),
            Self::Command { output, .. } => {
                write!(f, "a failed command, with the output {}", quote(output))
            }
            Self::Error(error) => write!(f, "the error {}", quote(error)),
            Self::Invalid(what) => f.write_str(what),
        }
    }
}
