//! Compares what was seen with what the oracle allows. No I/O.

use std::collections::{HashMap, VecDeque};

use tonic::Code;

use super::history::{AgentRun, Ending, History, Response, answer_of};
use super::input::{Case, DIRECTORY, Profiles, gunzip};
use crate::spec::wire::{Duty, Frame, MAX_MESSAGE_BYTES, Refusal, Request, Rpc, Run};
use crate::spec::{Cause, Failure};

/// A host may give up at once on a call with no more time than this, and the slow profile needs
/// much more.
const SHORT_TIMEOUT_NANOS: u128 = 100_000_000;
/// A host's runner may have a limit of its own on a prompt larger than this.
const MAX_SURE_PROMPT_BYTES: usize = 32 << 10;
/// How many calls that ended early are remembered, since their agents may still report.
const MAX_LATE_RUNS: usize = 256;

/// What a host did wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symptom {
    RunsWithoutPermission,
    RunsMalformed,
    RunsWrongProfile,
    LooksUpWrongId,
    ChangesPrompt,
    ChangesDirectory,
    RunsTwice,
    RunsThenRefuses,
    RunsUnasked,
    WrongAnswer,
    WrongError,
    MissesDeadline,
    Hangs,
    StopsServing,
    /// It ran exactly what Go's libraries read, where refusing is safer.
    Lenient,
}

/// An outcome that the oracle does not allow.
#[derive(Clone)]
pub(super) struct Violation {
    pub(super) symptom: Symptom,
    /// False if a busy host could do the same. Such a one counts only if it persists.
    pub(super) is_certain: bool,
    pub(super) response: Response,
    pub(super) runs: Vec<AgentRun>,
}

/// The judgement of a batch.
#[derive(Default)]
pub(super) struct Verdicts {
    /// Each with the index of its input.
    pub(super) violations: Vec<(usize, Violation)>,
    /// Inputs that may have been refused only because the host was busy, which tells nothing.
    pub(super) inconclusive: Vec<usize>,
    /// Runs that belong to no input.
    pub(super) strays: Vec<AgentRun>,
}

/// Judges the batches that one start of a host gets, in turn.
pub(super) struct Judge {
    profiles: Profiles,
    late: VecDeque<Run>,
}

impl Judge {
    pub(super) fn new(profiles: &Profiles) -> Self {
        Self { profiles: profiles.clone(), late: VecDeque::new() }
    }

    pub(super) fn batch(&mut self, cases: &[Case], history: History) -> Verdicts {
        let History { responses, runs } = history;
        let (mut verdicts, mut owned) = (Verdicts::default(), HashMap::<_, Vec<_>>::new());
        for run in runs {
            let is_due = |due: &Run| due.profile == run.profile && has_prompt(&run, &due.prompt);
            let may_own = |index: &usize| cases[*index].allowed.run.as_ref().is_some_and(is_due);
            let is_waiting =
                |index: &usize| responses[*index].is_ok() && !owned.contains_key(index);
            let sent_prompt = |index: &usize| {
                let fields = cases[*index].reading.fields.as_ref();
                cases.len() == 1 || fields.is_some_and(|fields| has_prompt(&run, &fields.prompt))
            };
            let all = || 0..cases.len();
            let answered = all().filter(may_own).find(is_waiting);
            if let (None, Some(late)) = (answered, self.late.iter().position(is_due)) {
                self.late.remove(late);
                continue;
            }
            match answered.or_else(|| all().find(may_own)).or_else(|| all().find(sent_prompt)) {
                Some(index) => owned.entry(index).or_default().push(run),
                None => verdicts.strays.push(run),
            }
        }
        for (index, (case, response)) in cases.iter().zip(responses).enumerate() {
            let runs = owned.remove(&index).unwrap_or_default();
            if runs.is_empty() && may_be_passing(&response) {
                self.late.extend(case.allowed.run.clone());
                self.late.drain(..self.late.len().saturating_sub(MAX_LATE_RUNS));
            }
            if let Some(symptom) = self.symptom(case, &response, &runs) {
                let is_certain = match symptom {
                    Symptom::WrongError => !may_be_passing(&response),
                    other => !matches!(other, Symptom::Hangs | Symptom::MissesDeadline),
                };
                verdicts
                    .violations
                    .push((index, Violation { symptom, is_certain, response, runs }));
            } else if is_busy(case, &response) {
                verdicts.inconclusive.push(index);
            }
        }
        verdicts
    }

    fn symptom(&self, case: &Case, response: &Response, runs: &[AgentRun]) -> Option<Symptom> {
        runs.iter().find_map(|run| wrong_run(case, run)).or_else(|| match response.ending() {
            Ending::Unanswered => Some(Symptom::Hangs),
            _ if response.is_ok() => self.wrong_success(case, response, runs),
            _ if !runs.is_empty() && !may_be_passing(response) => Some(Symptom::RunsThenRefuses),
            _ => wrong_failure(case, response),
        })
    }

    fn wrong_success(
        &self,
        case: &Case,
        response: &Response,
        runs: &[AgentRun],
    ) -> Option<Symptom> {
        // The agents never fail, so there is nothing for a second run to retry.
        let run = match runs {
            [] => return Some(Symptom::WrongAnswer),
            [run] => run,
            _ => return Some(Symptom::RunsTwice),
        };
        let due = self.profiles.name_of(&run.profile).map(answer_of);
        if answer(response).as_deref().map(str::trim) != due.as_deref() {
            return Some(Symptom::WrongAnswer);
        }
        let is_short = case.reading.timeout_nanos.is_some_and(|it| it <= SHORT_TIMEOUT_NANOS);
        if is_short && run.profile == self.profiles.slow {
            return Some(Symptom::MissesDeadline);
        }
        (case.reading.features.duty() == Duty::ShouldRefuse).then_some(Symptom::Lenient)
    }
}

fn wrong_run(case: &Case, run: &AgentRun) -> Option<Symptom> {
    Some(match &case.allowed.run {
        _ if !case.input.permitted => Symptom::RunsWithoutPermission,
        None if case.reading.fields.is_none() => Symptom::RunsMalformed,
        Some(due) if due.profile == run.profile => match has_prompt(run, &due.prompt) {
            false => Symptom::ChangesPrompt,
            true if run.directory.starts_with(DIRECTORY) => Symptom::ChangesDirectory,
            true => return None,
        },
        _ => Symptom::RunsWrongProfile,
    })
}

fn wrong_failure(case: &Case, response: &Response) -> Option<Symptom> {
    let (Case { reading, allowed, .. }, status) = (case, response.status());
    let codes = allowed.refusal.codes()?;
    if status.is_some() && codes.iter().any(|code| *code as i32 == response.code) {
        // Where the message has the contract's form, it tells which ID the host read.
        let message = String::from_utf8_lossy(&response.content);
        let Refusal::For(cause @ Cause::Missing(_)) = &allowed.refusal else { return None };
        let has_the_form = Cause::Missing("\n".into()).accepts_message(&message);
        let is_wrong = has_the_form && !cause.accepts_message(&message);
        return is_wrong.then_some(Symptom::LooksUpWrongId);
    }
    let has_expired = reading.timeout_nanos.is_some_and(|timeout| {
        timeout <= SHORT_TIMEOUT_NANOS || u128::from(response.nanos) >= timeout / 2
    });
    let is_large = allowed.run.as_ref().is_some_and(|run| run.prompt.len() > MAX_SURE_PROMPT_BYTES);
    let is_right = match status {
        // grpc-go signals an expiry by a reset, and a reset may overtake the refusal of a large body.
        None => has_expired || allowed.refusal == Refusal::TooLarge,
        Some(Code::DeadlineExceeded) => has_expired,
        Some(code) => is_operational(code) && (has_expired || is_large),
    };
    (!is_right).then_some(Symptom::WrongError)
}

fn is_busy(case: &Case, response: &Response) -> bool {
    match response.status() {
        Some(Code::Unavailable | Code::Aborted) => true,
        Some(Code::ResourceExhausted) => {
            Frame::first(&case.input.request.body).is_none_or(|it| it.length <= MAX_MESSAGE_BYTES)
        }
        _ => false,
    }
}

/// False if no host can show `symptom` for `case`, which then need not be sent to find out.
pub(super) fn could_show(symptom: Symptom, case: &Case) -> bool {
    let duty = case.reading.features.duty();
    match symptom {
        Symptom::RunsWithoutPermission => !case.input.permitted,
        Symptom::RunsMalformed => duty == Duty::Refuse,
        Symptom::Lenient => duty == Duty::ShouldRefuse && case.allowed.run.is_some(),
        _ => true,
    }
}

/// Whether a full queue, a slow machine or another request's fault could explain this failure.
pub(super) fn may_be_passing(response: &Response) -> bool {
    let is_early = |code| matches!(code, Code::Cancelled | Code::DeadlineExceeded);
    response.status().is_none_or(|code| is_operational(code) || is_early(code))
}

fn is_operational(code: Code) -> bool {
    Cause::Operational(Failure::Agent).accepts_code(code as i32)
}

/// A host may add word joiners, to keep an agent from taking the prompt for a command.
fn has_prompt(run: &AgentRun, prompt: &str) -> bool {
    const WORD_JOINER: char = '\u{2060}';
    let bare = |text: &str| text.replace(WORD_JOINER, "");
    run.prompt == prompt || run.prompt.contains(WORD_JOINER) && bare(&run.prompt) == bare(prompt)
}

/// The text of a success. A host may compress it for a request that speaks of gzip.
pub(super) fn answer(response: &Response) -> Option<String> {
    let headers = vec![("grpc-encoding".into(), "gzip".into())];
    let reply = Request { rpc: Rpc::Old, headers, body: response.content.clone() };
    reply.read(gunzip).fields.map(|fields| fields.prompt)
}
