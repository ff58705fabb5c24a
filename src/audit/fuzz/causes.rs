//! A run's findings, one for each cause, and the report's entries that they become. No I/O.

use super::checks::{self, CHECKS};
use super::describe;
use super::input::{Case, Input, Profiles, Shape};
use super::judge::{Symptom, Violation};
use super::replay::Replay;
use crate::audit::check::{Check, Selection};
use crate::audit::report::{CheckResult, Evidence, Status};
use crate::audit::text::shell_word;
use crate::spec::wire::Feature;

/// More failures than this seldom have as many causes.
const MAX_FAILURES: usize = 5;
/// A longer input is replayed by its seed.
const MAX_REPLAY_BYTES: usize = 16 << 10;

/// A violation, and what it takes to show it.
pub(super) struct Discovery {
    pub(super) case: Case,
    pub(super) violation: Violation,
    pub(super) needs: Needs,
    /// The end of the host's log, if it stopped serving.
    pub(super) log: Vec<String>,
}

/// What a new start of the host must get beside an input, to go wrong again.
pub(super) enum Needs {
    Nothing,
    /// This input before it.
    Earlier(Input),
    /// The run's other inputs, as far as is known.
    WholeRun,
}

struct Cause {
    check: Check,
    symptom: Symptom,
    shape: Shape,
    finding: CheckResult,
}

impl Cause {
    /// Whether it would explain `symptom` for `case`.
    fn explains(&self, symptom: Symptom, case: &Case) -> bool {
        use Symptom::*;
        let features = self.shape.features;
        if self.symptom == Lenient {
            let damage = features.iter().next_back();
            return symptom == Lenient
                && damage.is_some_and(|it| case.reading.features.contains(it));
        }
        // A decoder that loses its place at some feature goes wrong in many ways after it.
        let loses_its_place = matches!(self.symptom, RunsWrongProfile | ChangesPrompt)
            && features.iter().any(|it| it != Feature::UnusualText);
        let is_misreading = matches!(
            symptom,
            RunsMalformed
                | RunsWrongProfile
                | LooksUpWrongId
                | ChangesPrompt
                | WrongError
                | Lenient
        );
        case.shape().includes(self.shape)
            && (symptom == self.symptom || loses_its_place && is_misreading)
    }
}

/// What a run has found so far.
#[derive(Default)]
pub(super) struct Causes {
    causes: Vec<Cause>,
    /// Why the run cannot go on.
    pub(super) stopped: Option<String>,
}

impl Causes {
    pub(super) fn explain(&self, symptom: Symptom, case: &Case) -> bool {
        self.causes.iter().any(|cause| cause.explains(symptom, case))
    }

    pub(super) fn failures(&self) -> usize {
        self.causes.iter().filter(|cause| cause.finding.status == Status::Fail).count()
    }

    /// `command` fuzzes the same host, and `rerun` are its options that repeat the run so far.
    pub(super) fn add(
        &mut self,
        found: Discovery,
        is_random: bool,
        profiles: &Profiles,
        command: &str,
        rerun: &str,
    ) {
        let Discovery { case, violation, needs, log } = found;
        let symptom = violation.symptom;
        let is_intermittent = is_random || !matches!(needs, Needs::Nothing);
        let (name, shape, inputs) = match needs {
            Needs::Nothing => {
                (describe::finding(symptom, &case), case.shape(), vec![case.input.clone()])
            }
            Needs::Earlier(earlier) => {
                let name = describe::finding_of(symptom, "a request that follows another");
                (name, Shape::default(), vec![earlier, case.input.clone()])
            }
            Needs::WholeRun => (
                describe::finding_of(symptom, "a request among many"),
                Shape::default(),
                Vec::new(),
            ),
        };
        let check = checks::failed_by(symptom, &case);
        let mut finding = CheckResult::new(&check);
        finding.miss();
        finding.intermittent = is_intermittent;
        if inputs.is_empty() {
            finding.steps.push(Evidence::done("send the run's inputs, many at once"));
        }
        if !inputs.is_empty() || !matches!(symptom, Symptom::StopsServing | Symptom::RunsUnasked) {
            let shown = if inputs.is_empty() { std::slice::from_ref(&case.input) } else { &inputs };
            finding.steps.extend(shown.iter().flat_map(describe::sending));
        }
        finding.steps.push(describe::outcome(&case, &violation, profiles));
        finding.steps.extend(log.into_iter().map(Evidence::done));

        let replays = inputs.into_iter().map(|input| Replay { input, profiles: profiles.clone() });
        let replays = replays.map(|it| format!("--replay {}", shell_word(&it.to_string())));
        let options = replays.collect::<Vec<_>>().join(" ");
        let is_usable = (1..=MAX_REPLAY_BYTES).contains(&options.len());
        finding.replay = Some(format!("{command} {}", if is_usable { &options } else { rerun }));
        finding.finding = Some(name);

        if !self.causes.iter().any(|known| known.finding.finding == finding.finding) {
            self.causes.push(Cause { check, symptom, shape, finding });
        }
        if matches!(symptom, Symptom::Hangs | Symptom::StopsServing) {
            self.stopped = Some("the fuzzer stopped, since the host hung or went down".into());
        } else if self.failures() >= MAX_FAILURES {
            self.stopped = Some(format!("the fuzzer stopped after {MAX_FAILURES} failures"));
        }
    }

    /// The report's entries, and the checks that have none. `counts` says how many inputs bore on
    /// each check: one that met none is skipped, or for a replay left out.
    pub(super) fn conclude(
        mut self,
        selection: &Selection,
        counts: &[u64],
        is_replay: bool,
    ) -> (Vec<CheckResult>, Vec<Check>) {
        let (mut findings, mut left_out) = (Vec::new(), Vec::new());
        for (wire, count) in CHECKS.iter().zip(counts) {
            let found: Vec<_> = self.causes.extract_if(.., |it| it.check == wire.check).collect();
            let is_idle = *count == 0 && found.is_empty() && self.stopped.is_none();
            if (is_idle && is_replay) || !selection.includes(&wire.check) {
                left_out.push(wire.check);
            } else if found.is_empty() {
                let mut finding = CheckResult::new(&wire.check);
                finding.steps.push(Evidence::done(format!("send {count} {}", wire.inputs)));
                let idle = is_idle.then(|| "the run ended before any input for it".into());
                self.stopped.clone().or(idle).into_iter().for_each(|reason| finding.skip(reason));
                findings.push(finding);
            } else {
                findings.extend(found.into_iter().map(|cause| cause.finding));
            }
        }
        (findings, left_out)
    }
}
