//! Turns violations into the entries of a report: one cause for many violations, each under the
//! check that is there to show it.

use std::collections::BTreeMap;
use std::ops::Range;

use super::blame::Signature;
use super::evidence::evidence;
use super::trials::{Cause, Sighting, Trials};
use crate::audit::check::{Check, Selection};
use crate::audit::history::{Gap, History};
use crate::audit::judge::{Flaw, Judgement, Violation, judge};
use crate::audit::report::{CheckResult, Reproduced};
use crate::audit::scenario::Scenario;
use crate::audit::scenario::checks::{self, GENERATED, NamedCheck};

/// Why a check is not run on an old host.
pub(super) const PREDATES: &str = "the host predates the contract";
/// More failures than this are not looked into.
pub(super) const MAX_CAUSES: usize = 12;
/// After this many suspicions that came to nothing, further ones leave their checks untested.
const MAX_DISMISSED: usize = 20;

/// The part of a history in which one named check was played.
pub(super) struct Segment {
    pub named: &'static NamedCheck,
    /// Its steps, after those that undid the last check.
    pub steps: Range<usize>,
    pub gap: Option<Gap>,
}

pub(super) struct Entries<'a> {
    trials: Trials<'a>,
    selection: &'a Selection,
    /// The command line that a replay starts with.
    command: &'a str,
    causes: Vec<Cause>,
    /// What each cause explains: its own signature, and those that shrank to it.
    explained: Vec<(Signature, usize)>,
    /// How many suspicions of each flaw a patient run did not bear out.
    pub dismissed: BTreeMap<Flaw, usize>,
    /// Of the checks that were run, as they stand if nothing is found.
    played: Vec<CheckResult>,
    failures: Vec<(CheckResult, usize)>,
    /// Why each of these checks does not pass even if nothing is found.
    gaps: BTreeMap<&'static str, &'static str>,
    pub calls: usize,
}

impl<'a> Entries<'a> {
    pub fn new(trials: Trials<'a>, selection: &'a Selection, command: &'a str) -> Self {
        let (causes, explained, dismissed, played, failures, gaps, calls) = Default::default();
        Self {
            trials,
            selection,
            command,
            causes,
            explained,
            dismissed,
            played,
            failures,
            gaps,
            calls,
        }
    }

    pub fn is_full(&self) -> bool {
        self.causes.iter().filter(|cause| !cause.signature.flaw.is_advisory()).count() >= MAX_CAUSES
    }

    /// The entry of a check that was run, or could not be.
    pub fn add_played(&mut self, entry: CheckResult) {
        self.played.push(entry);
    }

    /// Keeps `check` from passing, since something in it could not be judged.
    pub fn leave_gap(&mut self, check: Check, why: &'static str) {
        self.gaps.insert(check.id, why);
    }

    /// Judges the history of a host on which the named checks of `segments` were played, or with
    /// none a generated scenario. Says whether it shows a failure.
    pub async fn add_history(&mut self, history: &History, segments: &[Segment]) -> bool {
        // The host was only asked which contract it serves, so there is no scenario to blame.
        if history.steps.is_empty() && segments.is_empty() {
            return false;
        }
        let judgement = judge(history);
        self.calls += judgement.calls.iter().flatten().count();
        for Segment { named, steps, gap } in segments {
            let mut entry = CheckResult::new(&named.check);
            entry.steps = evidence((history, &judgement), steps.clone(), None);
            let spans = history.steps[steps.clone()].iter().map(|step| step.end - step.start);
            entry.seconds = spans.sum::<std::time::Duration>().as_secs_f64();
            gap.iter().for_each(|gap| entry.leave_out(gap));
            self.played.push(entry);
        }
        let mut has_failed = false;
        for violation in &judgement.violations {
            // The steps that undo a check belong to the next.
            let segment =
                segments.iter().find(|it| violation.step < it.steps.end).or(segments.last());
            let Some(check) = self.check_for(violation, segment) else { continue };
            let first_step = segment.map_or(0, |it| it.steps.start.min(violation.step));
            let is_own = segment.is_some_and(|it| it.named.check == check);
            let cause = match violation.flaw.is_advisory() && is_own {
                true => Some(self.advisory((history, &judgement), first_step, violation, check)),
                false => self.cause((history, &judgement), first_step, violation, check).await,
            };
            if let Some(cause) = cause {
                has_failed |= !violation.flaw.is_advisory();
                self.add_failure(check, violation, cause, segment.is_none());
            }
        }
        has_failed
    }

    /// Records what a replay showed, as it is.
    pub fn add_replay(&mut self, sighting: Sighting, reproduced: Option<Reproduced>) {
        let violation = sighting.violation.clone();
        let check = home(&violation).filter(|it| it.advisory).unwrap_or(GENERATED);
        self.causes.push(sighting.into_cause(reproduced));
        self.add_failure(check, &violation, self.causes.len() - 1, false);
    }

    /// The check under which `violation` is reported, if any that is selected fits it.
    fn check_for(&self, violation: &Violation, segment: Option<&Segment>) -> Option<Check> {
        let own = segment.map_or(GENERATED, |it| it.named.check);
        if segment.is_some_and(|it| it.named.flaw == Some(violation.flaw)) {
            return Some(own);
        }
        match home(violation).filter(|home| self.selection.includes(home)) {
            // An advisory that its own check has shown needs no second entry.
            Some(_)
                if self.causes.iter().any(|it| {
                    it.signature.flaw == violation.flaw && violation.flaw.is_advisory()
                }) =>
            {
                None
            }
            Some(home)
                if violation.flaw.is_advisory() && segment.is_some() && !self.has_played(&home) =>
            {
                None
            }
            Some(home) => Some(home),
            None if violation.flaw.is_advisory() => None,
            None => Some(Check { advisory: false, ..own }),
        }
    }

    fn has_played(&self, check: &Check) -> bool {
        self.played.iter().any(|it| it.id == check.id)
    }

    /// The advisory that a named check is there to show. That check is as short as a scenario gets.
    fn advisory(
        &mut self,
        seen: (&History, &Judgement),
        first_step: usize,
        violation: &Violation,
        check: Check,
    ) -> usize {
        let is_same = |(entry, cause): &&(CheckResult, usize)| {
            entry.id == check.id && self.causes[*cause].signature.flaw == violation.flaw
        };
        if let Some((_, known)) = self.failures.iter().find(is_same) {
            return *known;
        }
        let scenario = Scenario(seen.0.operations(first_step..=violation.last_step));
        self.causes.push(Cause {
            signature: Signature::new(seen.0, first_step, violation),
            criteria: vec![check.criterion],
            steps: evidence(seen, first_step..violation.last_step + 1, Some(violation)),
            replay: format!("--replay {scenario}"),
            reproduced: None,
        });
        self.causes.len() - 1
    }

    /// The index of the cause of `violation`, unless that turns out to be none.
    async fn cause(
        &mut self,
        (history, judgement): (&History, &Judgement),
        first_step: usize,
        violation: &Violation,
        check: Check,
    ) -> Option<usize> {
        let scenario = |from| Scenario(history.operations(from..=violation.last_step));
        let mut signature = Signature::new(history, first_step, violation);
        if let known @ Some(_) = self.known(&signature) {
            return known;
        }
        if violation.is_inferred && self.dismissed.values().sum::<usize>() >= MAX_DISMISSED {
            self.leave_gap(check, "the machine is too busy to judge what rests on timing");
            return None;
        }
        let stands_alone = first_step > 0
            && !self.is_full()
            && self.trials.shows(&scenario(first_step), &signature).await;
        let from = if stands_alone { first_step } else { 0 };
        signature = Signature::new(history, from, violation);
        if let known @ Some(_) = self.known(&signature) {
            return known;
        }
        let examined = match self.is_full() {
            true => None,
            false => {
                self.trials
                    .examine(scenario(from), &signature, violation.is_inferred, stands_alone)
                    .await
            }
        };
        let cause = match examined {
            Some(cause) => cause,
            None if self.is_full() && violation.is_inferred => {
                self.leave_gap(check, "there were too many failures to look into this one");
                return None;
            }
            None if violation.is_inferred || violation.flaw.is_advisory() => {
                *self.dismissed.entry(violation.flaw).or_default() += 1;
                return None;
            }
            // It was seen, so it happened, whether or not it does again.
            None => {
                let (history, judgement, violation) =
                    (history.clone(), judgement.clone(), violation.clone());
                let tries = if self.is_full() { 0 } else { super::trials::FIRST_TRIES };
                let mut cause = Sighting { history, judgement, violation: violation.clone() }
                    .into_cause((tries > 0).then_some(Reproduced { times: 0, tries }));
                (cause.criteria, cause.signature) =
                    (vec![violation.criterion], cause.signature.without_context());
                cause
            }
        };
        let same =
            self.causes.iter().position(|known| known.signature.has_cause_of(&cause.signature));
        let index = same.unwrap_or(self.causes.len());
        self.explained.push((cause.signature.clone(), index));
        self.explained.push((cause.signature.as_seen_in(&signature), index));
        self.causes.extend(same.is_none().then_some(cause));
        Some(index)
    }

    fn known(&self, signature: &Signature) -> Option<usize> {
        self.explained.iter().find(|(known, _)| known.explains(signature)).map(|(_, index)| *index)
    }

    fn add_failure(
        &mut self,
        check: Check,
        violation: &Violation,
        index: usize,
        is_generated: bool,
    ) {
        if self.failures.iter().any(|(entry, cause)| entry.id == check.id && *cause == index) {
            return;
        }
        let cause = &self.causes[index];
        let is_own =
            cause.criteria.contains(&check.criterion) || violation.criterion == check.criterion;
        let criterion =
            if is_own && check != GENERATED { check.criterion } else { cause.criteria[0] };
        let mut entry = CheckResult::new(&if check == GENERATED {
            Check { criterion, ..check }
        } else {
            check
        });
        entry.miss();
        entry.criterion = criterion;
        entry.finding = Some(cause.signature.name());
        entry.replay = Some(format!("{} {}", self.command, cause.replay));
        (entry.steps, entry.reproduced) = (cause.steps.clone(), cause.reproduced);
        entry.intermittent = is_generated || cause.reproduced.is_some();
        self.failures.push((entry, index));
    }

    /// Each check's failures, or else its one entry.
    pub fn finish(mut self) -> Vec<CheckResult> {
        // A generated scenario may have shown a plainer cause after one that it explains.
        let generated = self.failures.iter().filter(|(entry, _)| entry.id == GENERATED.id);
        let found: Vec<_> = generated.map(|(_, cause)| &self.causes[*cause].signature).collect();
        self.failures.retain(|(entry, cause)| {
            let own = &self.causes[*cause].signature;
            entry.id != GENERATED.id
                || !found.iter().any(|it| it.explains(own) && !own.explains(it))
        });
        let is_nearest = |(entry, cause): &(CheckResult, usize)| {
            entry.criterion == self.causes[*cause].criteria[0]
        };
        // Of the checks that one cause fails, a report shows the first in full.
        let (mut failures, others): (Vec<_>, Vec<_>) =
            self.failures.into_iter().partition(is_nearest);
        failures.extend(others);
        let mut entries: Vec<_> = failures.into_iter().map(|(entry, _)| entry).collect();
        for mut played in self.played {
            if let Some(why) = self.gaps.get(played.id) {
                played.leave_out(&Gap::Untested((*why).into()));
            }
            match entries.iter_mut().find(|entry| entry.id == played.id) {
                Some(failure) => failure.seconds = played.seconds,
                None => entries.push(played),
            }
        }
        entries
    }
}

/// The one check that is there to show the flaw of `violation`.
fn home(violation: &Violation) -> Option<Check> {
    let showing = || checks::all().filter(|it| it.flaw == Some(violation.flaw)).map(|it| it.check);
    let nearest: Vec<_> =
        showing().filter(|check| check.criterion == violation.criterion).collect();
    match nearest[..] {
        [check] => Some(check),
        _ => nearest.first().copied().or(showing().next()).filter(|check| check.advisory),
    }
}
