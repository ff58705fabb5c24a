//! Judges what the agents of one call saw.

use std::path::Path;

use super::call::{JudgedCall, Mismatch};
use crate::audit::fixtures::acp::Record;
use crate::audit::flaw::Flaw;
use crate::audit::history::{EventKind, Run, RunOutcome, Time};
use crate::audit::text::quote;
use crate::spec::ProfileState;
use crate::spec::model::{
    Allowed, Call, Definition, Dimension, Encoding, Ending, HostState, MODELS, Outage, Prompt,
};
use crate::spec::{AC_4, AC_5, AC_6, AC_7, AC_12};

/// A host may put these around a prompt, so that its agent takes no prompt for a command.
const WORD_JOINER: char = '\u{2060}';

impl JudgedCall<'_> {
    /// What is wrong with which profile ran, if anything is.
    pub(super) fn selection(&self) -> Option<Mismatch> {
        let (first, call) = (self.runs.first()?, &self.record.call);
        let Some(id) = self.chosen() else {
            let (own, plain) = (self.record.id.as_deref(), Call { prompt: Prompt::Plain, ..*call });
            return Some(if call.prompt == Prompt::Empty && self.would_allow(&plain, own, first) {
                Mismatch::new(Flaw::EmptyPrompt, AC_12)
            } else if call.encoding == Encoding::WrongWireType
                && self.would_allow(&plain.with(Encoding::Plain), None, first)
            {
                Mismatch::new(Flaw::WireTypeDropped, AC_4)
            } else {
                self.mismatch(Flaw::WrongProfile)
            });
        };
        if self.runs.iter().any(|run| run.record.label != first.record.label) {
            let has_failed = call.ending != Ending::Answers || self.record.cancelled.is_some();
            let criterion = if has_failed { AC_7 } else { self.allowed.criterion() };
            return Some(Mismatch::new(Flaw::WrongProfile, criterion));
        }
        let states = self.timeline.states(self.left_queue(first.start)?, first.start);
        if states.iter().any(|state| state.profiles[id].state() == ProfileState::Eligible) {
            return None;
        }
        let is_default = self.allowed.default_reads() > 0;
        let mismatch =
            Mismatch::new(Flaw::WrongProfile, if is_default { AC_5 } else { AC_4 }).inferred();
        Some(mismatch.detail(
            "it is checked again after its wait (R9)",
            "it had become ineligible in the queue",
        ))
    }

    /// Whether `run` would be right for another call, with the override `id`, in this one's place.
    fn would_allow(&self, call: &Call, id: Option<&str>, run: &Run) -> bool {
        let states = self.timeline.states(self.record.start, run.start);
        let allowed = Allowed::new(call, id, self.history.generation, &states);
        let profiles = &self.timeline.state(run.start).profiles;
        allowed.profiles.iter().any(|id| profiles[id].label == run.record.label)
    }

    /// Whether it had no permission, and was refused only after a wait for the runner (R4).
    pub(super) fn late_denial(&self) -> Option<Mismatch> {
        let record = self.record;
        // A long prompt takes a while to arrive.
        (record.call.prompt.kind() != Prompt::Long).then_some(())?;
        self.left_queue(record.end)?;
        let may_wait =
            |it: &&HostState| it.is_permitted(&record.call) || it.outage == Outage::Unwired;
        (!self.timeline.states(record.start, record.end).iter().any(may_wait)).then_some(())?;
        let mismatch = Mismatch::new(Flaw::DeniedLate, AC_6).inferred();
        Some(mismatch.detail("it does not wait for other calls", "it ended only after they had"))
    }

    /// The earliest that the call can have left the queue, if it is known to have waited for an
    /// agent that was held before `until`.
    fn left_queue(&self, until: Time) -> Option<Time> {
        let events = || self.timeline.events(self.record.start, until);
        let quiet = events().filter(|event| matches!(event.kind, EventKind::Quiet)).last()?;
        let mut later = events().filter(|event| event.start >= quiet.end);
        let released = later.find(|event| matches!(event.kind, EventKind::Released))?.start;
        // Any call that ended meanwhile may have freed a slot.
        let mut calls = self.history.calls.iter();
        (!calls.any(|other| (quiet.start..released).contains(&other.end))).then_some(released)
    }

    /// What else is wrong with the runs of the profile with this ID, which was the right one.
    pub(super) fn run_mismatches(&self, id: &str) -> Vec<Mismatch> {
        let mut found = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let earlier = self.runs[..index].last();
            found.extend(self.definition(id, run));
            found.extend(self.prompt(&run.record));
            found.extend(self.directory(&run.record));
            found.extend(self.lateness(run));
            if earlier.is_some_and(|earlier| !self.may_retry(earlier, run)) {
                let runs = format!("{} in all", self.runs.len());
                found.push(
                    Mismatch::new(Flaw::RanTwice, AC_12)
                        .detail("one run, or a retry of one that failed", runs),
                );
            }
            if run.outcome == RunOutcome::LeftRunning {
                found.push(Mismatch::new(Flaw::LeftRunning, AC_7));
            }
            if run.record.earlier_prompts > 0 {
                let prompts = format!("it had had {} prompts", run.record.earlier_prompts);
                found.push(
                    Mismatch::new(Flaw::SessionReused, AC_12).detail("a new session", prompts),
                );
            }
        }
        found
    }

    fn may_retry(&self, earlier: &Run, next: &Run) -> bool {
        let has_failed =
            earlier.outcome != RunOutcome::Complete || self.record.call.may_reject_answer();
        has_failed && earlier.end.is_some_and(|end| end <= next.start)
    }

    fn definition(&self, id: &str, run: &Run) -> Option<Mismatch> {
        let Record { model, variables, .. } = &run.record;
        let states = self.timeline.states(self.record.start, run.start);
        let definitions: Vec<_> =
            states.iter().filter_map(|it| Some(&it.profiles.get(id)?.definition)).collect();
        let model_of = |definition: &Definition| definition.model.unwrap_or(MODELS[0]);
        if definitions.iter().any(|it| model_of(it) == model && it.variables == *variables) {
            return None;
        }
        let describe = |model: &str, variables| {
            format!("on the model {} with the variables {variables:?}", quote(model))
        };
        let wanted = definitions.last()?;
        let wanted = describe(model_of(wanted), &wanted.variables);
        Some(self.mismatch(Flaw::WrongDefinition).detail(wanted, describe(model, variables)))
    }

    fn prompt(&self, record: &Record) -> Option<Mismatch> {
        let (sent, got) = (&self.record.prompt, &record.prompt);
        let is_command = self.record.call.prompt == Prompt::Slash;
        if is_command && got.trim_start().starts_with('/') && got.contains(sent) {
            let wanted = "what the agent gets does not start with /";
            return Some(
                Mismatch::new(Flaw::CommandPrompt, AC_12)
                    .detail(wanted, format!("it got {}", quote(got))),
            );
        }
        let got = got.trim_matches(WORD_JOINER);
        // How a command is disarmed is the host's choice.
        if got == sent || (is_command && got.contains(sent)) {
            return None;
        }
        let (wanted, found) = difference(sent, got);
        Some(
            Mismatch::new(Flaw::PromptAltered, AC_12)
                .detail(format!("the agent gets {wanted}"), format!("it got {found}")),
        )
    }

    fn directory(&self, record: &Record) -> Option<Mismatch> {
        let is_in = |parent: &Path| {
            [&record.cwd, &record.process_cwd].iter().any(|it| it.starts_with(parent))
        };
        let asked = &self.history.directory;
        // A host's own folders may lie under a plugin's, if it runs plugins in its home.
        let is_plugins =
            |it: &std::path::PathBuf| *it == record.cwd || (it.ends_with("data") && is_in(it));
        let found = if is_in(asked.as_ref())
            || (record.prompt.contains(asked) && !self.record.prompt.contains(asked))
        {
            "the agent was sent to the caller's directory"
        } else if self.record.plugin_directories.iter().any(is_plugins) {
            "it ran in the plugin's directory"
        } else if record.cwd_entries.iter().any(|name| name == ".git") {
            "it ran in a Git worktree"
        } else {
            return None;
        };
        let wanted = "in a directory that is no worktree and not the caller's choice";
        Some(Mismatch::new(Flaw::Directory, AC_12).detail(wanted, found))
    }

    fn lateness(&self, run: &Run) -> Option<Mismatch> {
        let record = self.record;
        if self.status().is_none() || run.start <= record.end {
            return None;
        }
        let late = |criterion| {
            Mismatch::new(Flaw::LateRun, criterion)
                .detail("nothing runs after its end", "an agent got its prompt then")
        };
        if record.cancelled.is_none() && !record.call.ending.is_interruption() {
            let was_ended = self.timeline.restarts(record.call.plugin, record.start, record.end);
            return (!was_ended).then(|| late(AC_12));
        }
        // The host learns of the end a little after the plugin does.
        let mut between = self.timeline.events(record.end, run.start);
        between.any(|event| matches!(event.kind, EventKind::Quiet)).then(|| late(AC_7).inferred())
    }
}

/// The two texts in quotes, from shortly before where they differ.
pub(super) fn difference(wanted: &str, found: &str) -> (String, String) {
    let same = wanted.bytes().zip(found.bytes()).take_while(|(a, b)| a == b).count();
    let from = wanted.floor_char_boundary(same.saturating_sub(100));
    let show = |text: &str| match from {
        0 => quote(text),
        _ => format!("{} bytes, from byte {from} {}", text.len(), quote(&text[from..])),
    };
    (show(wanted), show(found))
}
