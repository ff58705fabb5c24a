//! Plays a suspect scenario again on new hosts: to see that it fails, to shrink it, and to learn how
//! often the result fails.

use std::time::{Duration, Instant};

use super::blame::{self, Signature};
use super::evidence::evidence;
use crate::audit::driver::Launch;
use crate::audit::history::History;
use crate::audit::judge::{Flaw, Judgement, Violation, judge};
use crate::audit::report::{Evidence, Reproduced};
use crate::audit::run::{Patience, Played, Runner};
use crate::audit::scenario::{Scenario, shrink};
use crate::audit::{Error, Progress};
use crate::spec::Criterion;
use crate::spec::model::Generation;

/// A scenario is left as small as it is by then.
const SHRINK_TIME: Duration = Duration::from_secs(40);
/// How often a failure gets to show again before it is taken not to.
pub(super) const FIRST_TRIES: usize = 6;
/// How often a shrunk scenario must fail in a row not to be called a race.
const SURE_TRIES: usize = 3;
const RACE_TRIES: usize = 20;
const MAX_REPLAY_TRIES: usize = 200;
/// Only so many of a long scenario's last steps are played patiently, which is slow.
const PATIENT_STEPS: usize = 30;
/// How long to watch for what a host does after its last call.
const LINGER: Duration = Duration::from_millis(600);

/// A failure that is understood.
pub(super) struct Cause {
    pub signature: Signature,
    /// What it breaks, the nearest first.
    pub criteria: Vec<Criterion>,
    pub steps: Vec<Evidence>,
    /// The options that show it again.
    pub replay: String,
    pub reproduced: Option<Reproduced>,
}

/// A history that shows a failure.
pub(super) struct Sighting {
    pub history: History,
    pub judgement: Judgement,
    pub violation: Violation,
}

pub(super) struct Trials<'a> {
    pub launch: &'a Launch,
    pub generation: Generation,
    pub progress: Progress<'a>,
}

impl Sighting {
    /// As a cause whose scenario is all of its history.
    pub fn into_cause(self, reproduced: Option<Reproduced>) -> Cause {
        let Self { history, judgement, violation } = &self;
        let steps = 0..violation.last_step + 1;
        let scenario = Scenario(history.operations(0..=violation.last_step));
        let tries = reproduced.map_or(String::new(), |it| format!(" --tries {}", replay_tries(it)));
        Cause {
            signature: Signature::new(history, 0, violation),
            criteria: blame::criteria(history, violation),
            steps: evidence((history, judgement), steps, Some(violation)),
            replay: format!("--replay {scenario}{tries}"),
            reproduced,
        }
    }
}

/// Enough tries for a race that showed this often to be missed once in a thousand replays, even if
/// it is only half as likely as it seemed.
fn replay_tries(Reproduced { times, tries }: Reproduced) -> usize {
    let miss = 1.0 - times as f64 / tries as f64 / 2.0;
    if times == 0 {
        MAX_REPLAY_TRIES
    } else {
        (0.001_f64.log(miss).ceil() as usize).clamp(tries, MAX_REPLAY_TRIES)
    }
}

impl Trials<'_> {
    /// Plays `scenario` on a new host, as `--replay` does.
    pub async fn replay(&self, scenario: &Scenario) -> Result<Played, Error> {
        self.play(scenario, Patience::CONFIRMING, LINGER).await
    }

    /// Plays `scenario` on a new host, and its last steps with `patience`.
    async fn play(
        &self,
        scenario: &Scenario,
        patience: Patience,
        linger: Duration,
    ) -> Result<Played, Error> {
        let hasty = Patience { call: patience.call, stop: patience.stop, ..Patience::EXPLORING };
        let mut runner = Runner::start(self.launch, self.generation, hasty).await?;
        for (index, operation) in scenario.0.iter().enumerate() {
            if index + PATIENT_STEPS >= scenario.0.len() {
                runner.set_patience(patience);
            }
            runner.play(*operation).await;
        }
        Ok(runner.finish(linger).await)
    }

    /// What `scenario` shows of the failure `wanted`, on a new host.
    async fn sight(
        &self,
        scenario: &Scenario,
        wanted: &Signature,
        patience: Patience,
    ) -> Option<Sighting> {
        let is_delayed = matches!(
            wanted.flaw,
            Flaw::LateRun | Flaw::Created | Flaw::RanTwice | Flaw::PromptLogged
        );
        let linger = if is_delayed { LINGER.min(patience.quiet * 10) } else { Duration::ZERO };
        let history = self.play(scenario, patience, linger).await.ok()?.history;
        let judgement = judge(&history);
        let is_wanted = |it: &&Violation| Signature::new(&history, 0, it).descends_from(wanted);
        let violation =
            judgement.violations.iter().filter(is_wanted).min_by_key(|it| it.last_step)?.clone();
        Some(Sighting { history, judgement, violation })
    }

    /// Whether `scenario` shows the failure `wanted` at its first try.
    pub async fn shows(&self, scenario: &Scenario, wanted: &Signature) -> bool {
        self.sight(scenario, wanted, Patience::CONFIRMING).await.is_some()
    }

    /// Shrinks `scenario`, which has shown the failure `wanted` once. `None` if it does not again.
    /// A failure that rests on timing gets fewer tries, since it may be none.
    pub async fn examine(
        &self,
        scenario: Scenario,
        wanted: &Signature,
        is_inferred: bool,
        is_confirmed: bool,
    ) -> Option<Cause> {
        (self.progress)(0, 0, &format!("looking into a failure: {}", wanted.flaw.words()));
        let mut misses = 0;
        while !is_confirmed && !self.shows(&scenario, wanted).await {
            misses += 1;
            if misses == if is_inferred { 2 } else { FIRST_TRIES } {
                return None;
            }
        }
        let since = Instant::now();
        let patience =
            if wanted.flaw.is_hang() { Patience::CHECKING.hurried() } else { Patience::CHECKING };
        let fails = async |candidate: &Scenario| {
            for _ in 0..=misses * 2 {
                (since.elapsed() < SHRINK_TIME).then_some(())?;
                if let Some(sighting) = self.sight(candidate, wanted, patience).await {
                    return Some(sighting.violation.last_step + 1);
                }
            }
            None
        };
        let shrunk = shrink(scenario.clone(), fails).await;
        match self.confirm(&shrunk, wanted).await {
            None if shrunk != scenario => self.confirm(&scenario, wanted).await,
            cause => cause,
        }
    }

    /// Plays `scenario` as its replay will be played.
    async fn confirm(&self, scenario: &Scenario, wanted: &Signature) -> Option<Cause> {
        let (mut times, mut tries, mut first) = (0, 0, None);
        // A hang costs its whole wait each time.
        let (sure, most) =
            if wanted.flaw.is_hang() { (1, SURE_TRIES) } else { (SURE_TRIES, RACE_TRIES) };
        let since = Instant::now();
        while tries < sure || (times < tries && tries < most && since.elapsed() < SHRINK_TIME) {
            let sighting = self.sight(scenario, wanted, Patience::CONFIRMING).await;
            (times, tries) = (times + usize::from(sighting.is_some()), tries + 1);
            first = first.or(sighting);
        }
        // What overlaps without being held may go either way, however often it went one way.
        let races =
            scenario.0.iter().any(|it| matches!(it, crate::spec::model::Operation::Start(_)));
        Some(first?.into_cause((times < tries || races).then_some(Reproduced { times, tries })))
    }
}
