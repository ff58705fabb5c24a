//! All that was seen of one host, from its start to its end. It holds no verdict.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use super::fixtures::acp::Record;
use crate::spec::model::{Call, Change, Generation, Operation, Outage, Plugin};

/// How long after the driver's start something happened.
pub type Time = Duration;

/// All that was seen of one host.
#[derive(Clone)]
pub struct History {
    /// Which contract the host serves.
    pub generation: Generation,
    /// The directory that plugins asked for.
    pub directory: String,
    /// A word that is in every prompt but the blank ones, and nowhere else.
    pub secret: String,
    /// The operations that were played, in order.
    pub steps: Vec<Step>,
    /// What happened beside calls and runs, in order.
    pub events: Vec<Event>,
    /// The calls, in the order of their starts.
    pub calls: Vec<CallRecord>,
    /// The prompts that reached an agent, in order.
    pub runs: Vec<Run>,
    /// When an agent was told to fail before any prompt, and its label.
    pub early_failures: Vec<(Time, String)>,
    /// The size of the host's log.
    pub log_bytes: usize,
    /// The lines of the log and of the host's files that hold part of a prompt or configuration.
    pub traces: Vec<Trace>,
}

/// One operation.
#[derive(Clone)]
pub struct Step {
    /// What was to be done.
    pub operation: Operation,
    /// When it began.
    pub start: Time,
    /// When the next could begin.
    pub end: Time,
    /// Why it was not done, or not all of it.
    pub gap: Option<Gap>,
}

/// Why something was not tested.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// The driver cannot do it.
    Untested(String),
    /// The host cannot be in that state, or the driver lacks an operation that it need not have.
    NotApplicable(String),
}

/// Something that happened between `start` and `end`.
#[derive(Clone)]
#[expect(missing_docs)]
pub struct Event {
    pub start: Time,
    pub end: Time,
    pub kind: EventKind,
}

/// What happened.
#[derive(Clone)]
pub enum EventKind {
    /// The driver made this change. For an added profile it gave this ID.
    Changed(Change, Option<String>),
    /// The driver began this outage, or with [`Outage::None`] ended one.
    Outage(Outage),
    /// This plugin was triggered, and its process called itself by this number.
    Triggered(Plugin, u64),
    /// This plugin read its configuration. Values that are not text stand as JSON.
    ConfigRead(Plugin, Result<BTreeMap<String, String>, Status>),
    /// The driver counted what a call must not create.
    Census(BTreeMap<String, i64>),
    /// The driver counted the reads of all calls so far.
    Reads(Reads),
    /// Held calls were released or cancelled.
    Released,
    /// Calls were waiting, and no agent started or got a prompt.
    Quiet,
}

/// How an RPC ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    /// The gRPC code.
    pub code: i32,
    /// The reply's text, or the error's message.
    pub text: String,
}

/// One call, as its plugin saw it.
#[derive(Clone)]
pub struct CallRecord {
    /// The index of the step that made it.
    pub step: usize,
    /// What was asked for.
    pub call: Call,
    /// The override that was sent.
    pub id: Option<String>,
    /// The prompt that was sent.
    pub prompt: String,
    /// The plugin's own directories.
    pub plugin_directories: Vec<PathBuf>,
    /// When it was made.
    pub start: Time,
    /// When the plugin cancelled it.
    pub cancelled: Option<Time>,
    /// When it ended, or was given up on.
    pub end: Time,
    /// How it ended.
    pub outcome: CallOutcome,
    /// How often the default and profiles were read meanwhile, if that was counted.
    pub reads: Option<Reads>,
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum CallOutcome {
    /// It has not.
    Pending,
    /// The plugin got this.
    Returned(Status),
    /// The plugin's process ended first.
    PluginEnded,
    /// The host was still starting, so the call was made again.
    TooEarly,
}

/// A driver's counts of reads.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[expect(missing_docs)]
pub struct Reads {
    pub default: i64,
    pub profiles: i64,
}

/// One prompt that reached an agent.
#[derive(Clone)]
pub struct Run {
    /// The index of the call that the prompt is from. Among calls with one prompt, it is a guess.
    pub call: usize,
    /// When the prompt arrived.
    pub start: Time,
    /// When the agent was told how to end.
    pub end: Option<Time>,
    /// What the agent saw.
    pub record: Record,
    /// A word in its answer that no host can know without running this agent.
    pub token: String,
    /// All the text that it sent as its answer.
    pub text: String,
    /// How it ended.
    pub outcome: RunOutcome,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RunOutcome {
    /// It is held in mid-answer.
    Held,
    /// With `end_turn`.
    Complete,
    /// With another reason to stop.
    Incomplete,
    /// With an error, or an exit.
    Failed,
    /// It is waiting for the host to stop it.
    Working,
    /// The host stopped it.
    Stopped,
    /// The host did not stop it in time.
    LeftRunning,
}

/// A line that holds part of a prompt or of a configuration.
#[derive(Clone)]
pub struct Trace {
    /// Its file in the host's folder, or `None` for the driver's standard error.
    pub file: Option<PathBuf>,
    /// The part of the line around what was found.
    pub line: String,
    /// What was found.
    pub found: Found,
}

/// What a line holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    /// Part of a prompt: that of the call with this index, if the line shows which.
    Prompt(Option<usize>),
    /// What an agent quoted of its prompt on its standard error.
    Echo,
    /// The value of the canary with this index, from a saved configuration.
    Canary(usize),
}

impl History {
    /// Of a host on which nothing has happened yet.
    pub fn new(generation: Generation, directory: String, secret: String) -> Self {
        let (steps, events, calls, runs, early_failures, log_bytes, traces) = Default::default();
        Self {
            generation,
            directory,
            secret,
            steps,
            events,
            calls,
            runs,
            early_failures,
            log_bytes,
            traces,
        }
    }

    /// The operations of these steps.
    pub fn operations(&self, steps: RangeInclusive<usize>) -> Vec<Operation> {
        self.steps[steps].iter().map(|step| step.operation).collect()
    }

    /// The index of the step that was being played at `time`.
    pub fn step_at(&self, time: Time) -> usize {
        self.steps.partition_point(|step| step.start <= time).saturating_sub(1)
    }
}

impl Gap {
    /// Why.
    pub fn reason(&self) -> &str {
        let (Self::Untested(reason) | Self::NotApplicable(reason)) = self;
        reason
    }
}
