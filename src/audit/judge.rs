//! Compares what was seen of a call with what `spec`'s model expects.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tonic::Code;

use super::call::{Also, Call, Ending, Id, Oddity, Outage, Rpc};
use super::driver::protocol::Store;
use super::fixtures::agent::Fail;
use super::fixtures::probe::Answer;
use super::report::{Evidence, quote};
use super::witness::{OTHER_MODEL, Seen};
use crate::spec::{Expected, Outcome, PortCall};

/// A host may put these around a prompt, so that its agent takes no prompt for a command.
const WORD_JOINER: char = '\u{2060}';

/// One call, and what must come of it.
pub(super) struct Case {
    pub(super) call: Call,
    pub(super) expected: Expected,
    /// The label of the profile that may run.
    pub(super) label: Option<String>,
    pub(super) prompt: String,
    pub(super) marker: String,
    /// The directory that [`Oddity::Directory`] asks for.
    pub(super) directory: PathBuf,
}

/// By how much each of the driver's counts grew during a call.
pub(super) type Growth = BTreeMap<String, i64>;

impl Case {
    pub(super) fn judge(&self, action: String, seen: &Seen, growth: &Growth) -> Evidence {
        let (mut expected, mut happened) = (self.expectation(), describe(seen));
        let mut ok = seen.answer.as_ref().is_some_and(|answer| self.accepts(answer, seen));
        if let (true, Some(also), Some(answer)) = (ok, self.call.also, &seen.answer) {
            let (wanted, found, holds) = self.examine(also, answer, seen, growth);
            expected += &format!("; {wanted}");
            happened += &format!("; {found}");
            ok = holds;
        }
        Evidence::judged(action, expected, happened, ok)
    }

    /// The request is one that the contract does not define, so a host may refuse it.
    fn may_refuse(&self) -> bool {
        matches!(self.call.oddity, Some(Oddity::EarlierField(_) | Oddity::Directory))
            || (self.call.rpc == Rpc::Old && self.call.id != Id::None)
    }

    /// The contract names no code for it.
    fn takes_any_error(&self) -> bool {
        let Call { oddity, ending, outage, .. } = self.call;
        matches!(oddity, Some(Oddity::NotUtf8 | Oddity::WrongWireType))
            || matches!(ending, Ending::Fails(Fail::Refusal | Fail::MaxTokens | Fail::Cancelled))
            || outage == Some(Outage::Unreadable(Store::Config))
    }

    fn accepts(&self, answer: &Answer, seen: &Seen) -> bool {
        let failed = answer.code != Code::Ok as i32;
        let only_the_right_profile =
            seen.runs.iter().all(|run| Some(&run.record.label) == self.label.as_ref());
        let outcome = match &self.expected.outcome {
            Outcome::Answer { .. } if failed => self.may_refuse() && seen.runs.is_empty(),
            Outcome::Answer { .. } => seen.runs.iter().any(|run| {
                let secret = run.reply.split_whitespace().find(|word| word.starts_with("answer-"));
                secret.is_some_and(|secret| answer.text.contains(secret))
            }),
            Outcome::Failure(failure) => {
                // A deadline can pass before the agent starts. Other endings need the agent.
                let staged = matches!(self.call.ending, Ending::Answers | Ending::Expires)
                    || self.label.is_none()
                    || !seen.runs.is_empty();
                staged && failed && (self.takes_any_error() || failure.accepts_code(answer.code))
            }
        };
        outcome && only_the_right_profile && !seen.lingered
    }

    pub(super) fn expectation(&self) -> String {
        let profile = self.label.as_deref().map(name);
        let Outcome::Failure(failure) = &self.expected.outcome else {
            let refusal = if self.may_refuse() { ", or an error and no run" } else { "" };
            return format!("the answer of {}{refusal}", profile.unwrap_or_default());
        };
        let codes: Vec<_> = failure.accepted_codes().iter().map(|c| format!("{c:?}")).collect();
        let error = if self.takes_any_error() { "an error".into() } else { codes.join(" or ") };
        match profile {
            None => format!("{error}, and nothing runs"),
            Some(profile) if self.call.ending.is_early() => {
                format!("{error}; only {profile} runs, and is stopped")
            }
            Some(profile) => format!("{error}; only {profile} runs"),
        }
    }

    /// What else was wanted, what was found, and whether that will do.
    fn examine(
        &self,
        also: Also,
        answer: &Answer,
        seen: &Seen,
        growth: &Growth,
    ) -> (String, String, bool) {
        let finding = |wanted: &str, found, holds| (wanted.to_owned(), found, holds);
        let message = || "see the message".to_owned();
        match (also, seen.runs.first()) {
            (Also::Wording, _) => {
                let worded = matches!(&self.expected.outcome,
                    Outcome::Failure(failure) if failure.accepts_message(&answer.text));
                finding("the message has the wording in docs/protocol.md", message(), worded)
            }
            (Also::Discretion, _) => {
                let discreet = !answer.text.contains(&self.marker);
                finding("the message does not quote the prompt", message(), discreet)
            }
            (Also::Reads, _) => self.examine_reads(growth),
            (Also::Census, _) => {
                let counts: Vec<_> = growth.iter().map(|(k, by)| format!("{k} {by:+}")).collect();
                let still = growth.values().all(|by| *by <= 0);
                finding("none of the driver's counts grows", counts.join(", "), still)
            }
            (_, None) => finding("no more", "no agent to examine".into(), true),
            (Also::RunsOnce, _) => {
                finding("one run", format!("{} in all", seen.runs.len()), seen.runs.len() == 1)
            }
            (Also::Model, Some(run)) => {
                let model = &run.record.model;
                let wanted = format!("on the model {OTHER_MODEL:?}");
                finding(&wanted, format!("on {}", quote(model)), model == OTHER_MODEL)
            }
            (Also::PromptIntact, Some(run)) => {
                let got = run.record.prompt.trim_matches(WORD_JOINER);
                let wanted = format!("the agent gets {}", quote(&self.prompt));
                finding(&wanted, format!("it got {}", quote(got)), got == self.prompt)
            }
            (Also::NoCommand, Some(run)) => {
                let got = &run.record.prompt;
                let wanted = "what the agent gets does not start with /";
                finding(
                    wanted,
                    format!("it got {}", quote(got)),
                    !got.trim_start().starts_with('/'),
                )
            }
            (Also::AnswerIntact | Also::AnswerEdges, Some(run)) => {
                let wanted = format!("the text is {}", quote(&run.reply));
                finding(&wanted, "see the text".into(), answer.text == run.reply)
            }
            (Also::Directory, Some(run)) => {
                let record = &run.record;
                let is_asked = record.cwd.starts_with(&self.directory)
                    || record.prompt.contains(&*self.directory.to_string_lossy());
                let flaws = [
                    (is_asked, "the agent was sent to the caller's directory"),
                    (record.cwd == answer.cwd, "it ran in the plugin's directory"),
                    (record.cwd_entries.iter().any(|n| n == ".git"), "it ran in a Git worktree"),
                ];
                let flaw = flaws.into_iter().find_map(|(found, flaw)| found.then_some(flaw));
                let place = format!("in {}", quote(&record.cwd.to_string_lossy()));
                let wanted = "in a directory that is no worktree and not the caller's choice";
                finding(wanted, flaw.map_or(place, String::from), flaw.is_none())
            }
        }
    }

    /// A host may look a profile up as often as it likes, once it may do so at all.
    fn examine_reads(&self, growth: &Growth) -> (String, String, bool) {
        let calls = &self.expected.calls;
        let wanted = calls.iter().filter(|call| **call == PortCall::ReadDefault).count() as i64;
        let count = |name: &str| growth.get(name).copied().unwrap_or_default();
        let (default, profiles) = (count("default"), count("profiles"));
        let lookups = if calls.is_empty() { ", profile lookups: 0" } else { "" };
        (
            format!("reads of the default: {wanted}{lookups}"),
            format!("reads of the default: {default}, profile lookups: {profiles}"),
            default == wanted && (!calls.is_empty() || profiles == 0),
        )
    }
}

/// A label is the profile's name in a check, then a number that makes it unique.
fn name(label: &str) -> String {
    match label.split_once('-') {
        Some((name, _)) => format!("profile {name}"),
        None => "a profile that the audit did not add".into(),
    }
}

fn describe(seen: &Seen) -> String {
    let outcome = match &seen.answer {
        Some(answer) => format!("{:?} {}", Code::from_i32(answer.code), quote(&answer.text)),
        None => "the call did not end".into(),
    };
    let ran: Vec<_> = seen.runs.iter().map(|run| name(&run.record.label)).collect();
    let ran = if ran.is_empty() { "nothing".into() } else { ran.join(", then ") };
    format!("{outcome}; {ran} ran{}", if seen.lingered { ", and was left running" } else { "" })
}
