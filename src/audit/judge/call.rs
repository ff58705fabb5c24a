//! One call, with all that bears on its verdict, and its description.

use tonic::Code;

use super::timeline::Timeline;
use crate::audit::flaw::Flaw;
use crate::audit::history::{CallOutcome, CallRecord, History, Run, RunOutcome, Status};
use crate::audit::text::quote;
use crate::spec::model::{Allowed, Dimension, Ending, ProfileRecord};
use crate::spec::{Cause, Criterion, Failure};

/// One thing that is wrong with a call.
pub(super) struct Mismatch {
    pub flaw: Flaw,
    pub criterion: Criterion,
    pub is_inferred: bool,
    /// What was wanted and what was found, where the call's description does not show it.
    pub detail: Option<(String, String)>,
}

impl Mismatch {
    pub fn new(flaw: Flaw, criterion: Criterion) -> Self {
        Self { flaw, criterion, is_inferred: flaw.is_hang(), detail: None }
    }

    pub fn inferred(self) -> Self {
        Self { is_inferred: true, ..self }
    }

    pub fn detail(self, wanted: impl Into<String>, found: impl Into<String>) -> Self {
        Self { detail: Some((wanted.into(), found.into())), ..self }
    }
}

pub(super) struct JudgedCall<'a> {
    pub history: &'a History,
    pub timeline: &'a Timeline<'a>,
    pub record: &'a CallRecord,
    pub runs: Vec<&'a Run>,
    /// By the states up to its first run, or without one up to its end.
    pub allowed: Allowed,
}

impl<'a> JudgedCall<'a> {
    pub fn new(
        (history, timeline): (&'a History, &'a Timeline<'a>),
        record: &'a CallRecord,
        runs: Vec<&'a Run>,
    ) -> Self {
        let states =
            timeline.states(record.start, runs.first().map_or(record.end, |run| run.start));
        let allowed = Allowed::new(&record.call, record.id.as_deref(), history.generation, &states);
        Self { history, timeline, record, runs, allowed }
    }

    /// A mismatch against the criterion that the model gives for this call.
    pub fn mismatch(&self, flaw: Flaw) -> Mismatch {
        Mismatch::new(flaw, self.allowed.criterion())
    }

    pub fn status(&self) -> Option<&'a Status> {
        if let CallOutcome::Returned(status) = &self.record.outcome { Some(status) } else { None }
    }

    /// The profiles of which one may run it, with their IDs.
    pub fn candidates(&self) -> impl Iterator<Item = (&str, &'a ProfileRecord)> {
        let state = self.timeline.state(self.runs.first().map_or(self.record.end, |run| run.start));
        self.allowed.profiles.iter().map(|id| (id.as_str(), &state.profiles[id]))
    }

    /// The ID of the profile that ran it first, if that one may.
    pub fn chosen(&self) -> Option<&str> {
        let label = &self.runs.first()?.record.label;
        self.candidates().find(|(_, profile)| profile.label == *label).map(|(id, _)| id)
    }

    pub fn expectation(&self) -> String {
        let codes = |cause: &Cause| {
            let codes: Vec<_> = cause.accepted_codes().iter().map(|it| format!("{it:?}")).collect();
            codes.join(" or ")
        };
        let call = &self.record.call;
        let runs = self.candidates().map(|(_, profile)| {
            let name = profile_name(&profile.label);
            match call.ending.kind() {
                _ if profile.is_unusable() => "an error, and nothing runs".into(),
                _ if self.record.cancelled.is_some() => format!("only {name} runs, and is stopped"),
                Ending::Answers => format!("the answer of {name}"),
                Ending::Cancelled => format!("only {name} runs, and is stopped"),
                Ending::Expires => format!("DeadlineExceeded; only {name} runs, and is stopped"),
                Ending::FailsMidAnswer => {
                    let codes = codes(&Cause::Operational(Failure::Agent));
                    format!("{codes}, or the answer of a retry; only {name} runs")
                }
                _ => format!("an error; only {name} runs"),
            }
        });
        let refusals =
            self.allowed.refusals.iter().map(|it| format!("{}, and nothing runs", codes(it)));
        let undefined = call.is_undefined().then(|| "any error, and nothing runs".into());
        let mut choices: Vec<String> = runs.chain(refusals).chain(undefined).collect();
        choices.dedup();
        choices.join("; or ")
    }

    pub fn description(&self) -> String {
        let outcome = match &self.record.outcome {
            CallOutcome::Returned(it) => {
                format!("{:?} {}", Code::from_i32(it.code), quote(&it.text))
            }
            CallOutcome::PluginEnded => "the plugin's process ended".into(),
            CallOutcome::Pending | CallOutcome::TooEarly => "the call did not end".into(),
        };
        let names: Vec<_> = self.runs.iter().map(|run| profile_name(&run.record.label)).collect();
        let names = if names.is_empty() { "nothing".into() } else { names.join(", then ") };
        let is_left = self.runs.iter().any(|run| run.outcome == RunOutcome::LeftRunning);
        format!("{outcome}; {names} ran{}", if is_left { ", and was left running" } else { "" })
    }
}

/// A label is the profile's name in a scenario, then a number that makes it unique.
pub(super) fn profile_name(label: &str) -> String {
    match label.split_once('-') {
        Some((name, _)) => format!("profile {name}"),
        None => "a profile that the audit did not add".into(),
    }
}
