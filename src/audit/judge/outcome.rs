//! Judges what the plugin got from one call.

use super::call::{JudgedCall, Mismatch};
use super::runs::difference;
use crate::audit::fixtures::audited_agent::ECHO;
use crate::audit::flaw::Flaw;
use crate::audit::history::{CallOutcome, RunOutcome, Status};
use crate::spec::model::{Allowed, CANARIES, Dimension, Ending, Outage, Prompt, Rpc};
use crate::spec::{AC_1, AC_2, AC_6, AC_7, AC_12};
use crate::spec::{Cause, Code, Failure, ProfileState};

impl JudgedCall<'_> {
    /// `is_excused` uses up one early failure of an agent with the given label, if one is left.
    pub(super) fn outcome(&self, is_excused: impl FnMut(&str) -> bool) -> Option<Mismatch> {
        let record = self.record;
        let was_ended = || self.timeline.restarts(record.call.plugin, record.start, record.end);
        match &record.outcome {
            CallOutcome::Returned(Status { code: 0, text }) => self.success(text),
            CallOutcome::Returned(status) => {
                self.failure(status, is_excused).filter(|_| !was_ended())
            }
            CallOutcome::PluginEnded => (!was_ended()).then(|| self.mismatch(Flaw::Refused)),
            CallOutcome::Pending | CallOutcome::TooEarly => Some(Mismatch::new(Flaw::NoEnd, AC_7)),
        }
    }

    fn success(&self, text: &str) -> Option<Mismatch> {
        let ended = |outcome| self.runs.iter().rev().find(|run| run.outcome == outcome);
        let mut complete = self.runs.iter().filter(|run| run.outcome == RunOutcome::Complete);
        if complete.any(|run| run.text == text) {
            return None;
        }
        let others = || {
            self.history
                .runs
                .iter()
                .filter(|run| !self.runs.iter().any(|own| own.token == run.token))
        };
        if others().any(|run| text.contains(&run.token)) {
            return Some(
                Mismatch::new(Flaw::WrongAnswer, AC_12).detail("its own answer", "another call's"),
            );
        }
        if let Some(run) = ended(RunOutcome::Complete) {
            let is_trimmed = run.text.contains(text) && run.text.trim() == text.trim();
            let flaw = if is_trimmed { Flaw::AnswerTrimmed } else { Flaw::AnswerAltered };
            let (wanted, found) = difference(&run.text, text);
            return Some(
                Mismatch::new(flaw, AC_12)
                    .detail(format!("the text is {wanted}"), format!("it is {found}")),
            );
        }
        Some(match ended(RunOutcome::Incomplete) {
            Some(run) if run.text.trim() == text.trim() => Mismatch::new(Flaw::PartialAnswer, AC_7),
            _ if self.runs.is_empty() && self.record.call.prompt == Prompt::Empty => {
                Mismatch::new(Flaw::EmptyPrompt, AC_12)
            }
            _ if self.allowed.profiles.is_empty() => self.mismatch(Flaw::WrongAnswer),
            _ if self.record.call.ending == Ending::Answers => {
                Mismatch::new(Flaw::WrongAnswer, AC_12)
            }
            _ => Mismatch::new(Flaw::WrongAnswer, AC_7),
        })
    }

    fn failure(
        &self,
        status: &Status,
        mut is_excused: impl FnMut(&str) -> bool,
    ) -> Option<Mismatch> {
        let (record, call) = (self.record, &self.record.call);
        let is = |code: Code| status.code == code as i32;
        let is_operational = Cause::Operational(Failure::Agent).accepts_code(status.code);
        let last = self.runs.last().map(|run| run.outcome);
        let may_run = !self.allowed.profiles.is_empty();

        if (is(Code::Cancelled) && record.cancelled.is_some())
            || (is(Code::DeadlineExceeded) && call.ending.kind() == Ending::Expires)
        {
            return None;
        }
        let refusals = self.refusals();
        let mut causes = refusals.iter().filter(|cause| cause.accepts_code(status.code)).peekable();
        if causes.peek().is_some() {
            let is_worded =
                call.is_malformed() || causes.any(|cause| cause.accepts_message(&status.text));
            let wording = Mismatch::new(Flaw::Wording, self.allowed.criterion());
            return (!is_worded).then(|| {
                wording.detail("the message has the wording in docs/protocol.md", "see the message")
            });
        }
        let is_sound = match last {
            None if call.is_undefined() => true,
            None if may_run && self.candidates().any(|(_, profile)| profile.is_unusable()) => true,
            None if self.timeline.state(record.start).is_permitted(call)
                && call.limit_codes().iter().any(|code| is(*code)) =>
            {
                true
            }
            None if is_operational
                && self.candidates().any(|(_, profile)| is_excused(&profile.label)) =>
            {
                true
            }
            None => {
                may_run
                    && (is(Code::ResourceExhausted) || is(Code::Unavailable))
                    && self.has_company()
            }
            Some(RunOutcome::Incomplete) => !is(Code::FailedPrecondition),
            Some(RunOutcome::Failed) => is_operational,
            Some(RunOutcome::Complete) => is_operational && call.may_reject_answer(),
            // The host ended the agent, as it may if the profile has been taken away meanwhile.
            Some(_) => (is_operational || is(Code::Cancelled)) && self.has_lost_its_profile(),
        };
        // With no run, a call that was to fail later has been refused like any other.
        let may_be_cut_short = !is(Code::FailedPrecondition)
            && (call.ending.is_early_failure() || call.ending.kind() == Ending::Expires);
        if is_sound {
            None
        } else if call.prompt == Prompt::Empty
            && (is(Code::InvalidArgument) || self.allowed.refusals.contains(&Cause::EmptyPrompt))
        {
            // Which of two errors comes first breaks no criterion.
            let is_permitted = self.timeline.state(record.start).is_permitted(call);
            Some(Mismatch::new(Flaw::EmptyPrompt, AC_12))
                .filter(|_| !is_permitted || !is(Code::InvalidArgument))
        } else if !may_run {
            Some(self.mismatch(Flaw::WrongCode))
        } else if call.ending != Ending::Answers
            && (last.is_some() || self.met_early_failure() || may_be_cut_short)
        {
            // grpc-go closes a stream at its deadline, which a handler may see first, as a
            // cancellation. Only a host that does so again in a replay has mistaken the two.
            let may_be_a_race = is(Code::Cancelled) && call.ending.kind() == Ending::Expires;
            let mismatch = Mismatch::new(Flaw::WrongCode, AC_7);
            Some(if may_be_a_race { mismatch.inferred() } else { mismatch })
        } else {
            Some(self.mismatch(Flaw::Refused))
        }
    }

    /// Why it may have been refused. Once it has run, only a profile that is gone is a reason.
    fn refusals(&self) -> Vec<Cause> {
        let (record, Some(last)) = (self.record, self.runs.last()) else {
            return self.allowed.refusals.clone();
        };
        let states = self.timeline.states(last.start, record.end);
        let call = record.call.over(Rpc::New);
        let allowed = Allowed::new(&call, self.chosen(), self.history.generation, &states);
        let is_retry = last.outcome != RunOutcome::Complete;
        let is_reason =
            |cause: &Cause| is_retry || matches!(cause, Cause::Deleted(_) | Cause::Ineligible(_));
        allowed.refusals.into_iter().filter(is_reason).collect()
    }

    fn has_lost_its_profile(&self) -> bool {
        let states = self.timeline.states(self.record.start, self.record.end);
        let is_lost = |id| {
            states
                .iter()
                .filter_map(|it| it.profiles.get(id))
                .any(|it| it.state() != ProfileState::Eligible)
        };
        self.chosen().is_some_and(is_lost)
    }

    fn met_early_failure(&self) -> bool {
        self.history
            .early_failures
            .iter()
            .any(|(at, _)| (self.record.start..=self.record.end).contains(at))
    }

    /// Whether another call may have filled the host's slots. One that has just been interrupted
    /// may still have its own.
    fn has_company(&self) -> bool {
        let (record, calls) = (self.record, &self.history.calls);
        let before = calls[..calls.partition_point(|other| other.start < record.start)].last();
        before.is_some_and(|it| it.cancelled.is_some() || it.call.ending.is_interruption())
            || calls.iter().any(|it| {
                !std::ptr::eq(it, record) && it.start <= record.end && it.end >= record.start
            })
    }

    /// Whether the error quotes what it must not (R15).
    pub(super) fn quotation(&self) -> Option<Mismatch> {
        let Status { code: 1.., text } = self.status()? else { return None };
        let secret = &self.history.secret;
        let own_words = text.replace(&format!("{ECHO}{secret}"), "");
        let mismatch = if own_words.contains(secret) || quotes_config(text) {
            Mismatch::new(Flaw::PromptInError, AC_7)
        } else {
            text.contains(secret).then(|| Mismatch::new(Flaw::AgentOutputKept, AC_12))?
        };
        Some(mismatch.detail("the message quotes no prompt or configuration", "see the message"))
    }

    /// Whether the call read what it must not, by the driver's count or by hanging on a stall.
    pub(super) fn reads(&self) -> Option<Mismatch> {
        let (record, allowed) = (self.record, &self.allowed);
        let (wanted, may_look_up) = (allowed.default_reads() as i64, allowed.reads_profiles());
        let is_permitted = self.timeline.state(record.start).is_permitted(&record.call);
        let criterion = match (is_permitted, wanted) {
            (false, _) => AC_6,
            (true, 0) => AC_2,
            (true, _) => AC_1,
        };
        let mismatch = Mismatch::new(Flaw::Reads, criterion).inferred();
        let must_not_hang = match record.call.outage {
            Outage::DefaultStalled => wanted == 0,
            Outage::ProfilesStalled => !may_look_up,
            _ => false,
        };
        if must_not_hang && record.cancelled.is_some() && self.runs.is_empty() {
            return Some(
                mismatch.detail("it does not wait for that read", "it hung until it was cancelled"),
            );
        }
        let reads = record.reads?;
        // A call that is refused for its own form, or cut short, may not get as far as the default.
        let may_stop_early = self.runs.is_empty()
            && (record.call.is_undefined()
                || record.call.prompt != Prompt::Plain
                || record.call.ending != Ending::Answers
                || record.call.outage != Outage::None);
        let most = if record.call.is_malformed() && is_permitted { 1 } else { wanted };
        let least = if may_stop_early { 0 } else { wanted };
        if (least..=most).contains(&reads.default) && (may_look_up || reads.profiles == 0) {
            return None;
        }
        let lookups = if may_look_up { "" } else { ", profile lookups: 0" };
        let found =
            format!("reads of the default: {}, profile lookups: {}", reads.default, reads.profiles);
        Some(mismatch.detail(format!("reads of the default: {wanted}{lookups}"), found))
    }
}

/// Whether `text` holds a whole configuration.
pub(super) fn quotes_config(text: &str) -> bool {
    CANARIES.iter().all(|(_, value)| text.contains(value))
}
