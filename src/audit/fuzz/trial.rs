//! Tries inputs on a host that can be started afresh, to tell a fault from a passing failure and
//! to find the smallest input that shows it.

use std::slice;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::encode::{PROFILE_ID, PROMPT, frame, text};
use super::history::{History, Response};
use super::input::{Case, Input, Profiles};
use super::judge::{Judge, Symptom, Verdicts, Violation, may_be_passing};
use super::replay::translate;
use super::run::{Caller, Target};
use super::shrink;
use crate::audit::Error;
use crate::audit::driver::Launch;
use crate::spec::wire::Rpc;

/// How long a host may be silent before that is looked into, and before it is a finding.
const SUSPICIOUS_SILENCE: Duration = Duration::from_millis(1500);
const WRONG_SILENCE: Duration = Duration::from_secs(5);
/// A host gets this many times the length of its first call on top.
const CALL_TIMES: u32 = 10;
/// The pauses between tries of a call that fails as it might on a busy host. Together they outlast
/// the slow profile's agent, which may hold the host's only slot.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(100), Duration::from_millis(900)];
/// How long a failure is shrunk, and how long an advisory, which sound hosts have too.
const SHRINK_TIME: Duration = Duration::from_secs(2);
const ADVISORY_SHRINK_TIME: Duration = Duration::from_millis(100);

/// Inputs that show a violation when a new start of the host gets them in turn.
#[derive(Clone)]
pub(super) struct Reproduction {
    /// Sent first, where the fault needs what an earlier request leaves behind.
    pub(super) earlier: Option<Input>,
    pub(super) case: Case,
    pub(super) violation: Violation,
}

/// A host under test. All inputs and results speak of the profiles of its first start.
pub(super) struct Bench<'a> {
    launch: &'a Launch,
    /// `None` only while the host is started again.
    target: Option<Target>,
    pub(super) profiles: Profiles,
    judge: Judge,
    is_serving: bool,
}

impl<'a> Bench<'a> {
    pub(super) async fn start(launch: &'a Launch) -> Result<Self, Error> {
        let target = Target::start(launch).await?;
        let (profiles, judge) = (target.profiles.clone(), Judge::new(&target.profiles));
        Ok(Self { launch, target: Some(target), profiles, judge, is_serving: true })
    }

    pub(super) fn target(&mut self) -> &mut Target {
        self.target.as_mut().expect("a failed restart ends the run")
    }

    pub(super) async fn stop(&mut self) {
        if let Some(target) = self.target.take() {
            target.stop(self.is_serving).await;
        }
    }

    pub(super) async fn restart(&mut self) -> Result<(), Error> {
        self.stop().await;
        let target = self.target.insert(Target::start(self.launch).await?);
        (self.judge, self.is_serving) = (Judge::new(&target.profiles), true);
        target.unfit.take().map_or(Ok(()), |why| Err(format!("once restarted, {why}").into()))
    }

    /// Sends `cases` at once and judges them. `on_history` sees what happened first.
    pub(super) async fn batch(
        &mut self,
        cases: &[Case],
        on_history: impl FnOnce(&History),
    ) -> Result<Verdicts, Error> {
        self.send(cases, SUSPICIOUS_SILENCE, on_history).await
    }

    async fn send(
        &mut self,
        cases: &[Case],
        silence: Duration,
        on_history: impl FnOnce(&History),
    ) -> Result<Verdicts, Error> {
        let (current, translated) = (self.target().profiles.clone(), &mut Vec::new());
        if current != self.profiles {
            for case in cases {
                translated
                    .push(Case::new(translate(&case.input, &self.profiles, &current), &current));
            }
        }
        let cases = if translated.is_empty() { cases } else { translated };
        let patience = self.patience(silence);
        let history = self.target().send(cases.iter().map(|case| &case.input), patience).await?;
        on_history(&history);
        let mut verdicts = self.judge.batch(cases, history);
        let runs = verdicts.violations.iter_mut().flat_map(|(_, violation)| &mut violation.runs);
        for run in runs.chain(&mut verdicts.strays) {
            if let Some(id) = current.name_of(&run.profile).and_then(|it| self.profiles.id_of(it)) {
                run.profile = id.into();
            }
        }
        Ok(verdicts)
    }

    fn patience(&mut self, silence: Duration) -> Duration {
        silence + self.target().call_time * CALL_TIMES
    }

    /// How the host fails plain calls, if it does.
    pub(super) async fn outage(&mut self, is_final: bool) -> Option<Violation> {
        let patience = self.patience(if is_final { WRONG_SILENCE } else { SUSPICIOUS_SILENCE });
        for caller in [Caller::Bystander, Caller::Permitted] {
            let (since, mut pauses) = (Instant::now(), PAUSES.into_iter());
            loop {
                let is_connected = self.target().reconnect().await;
                let response = self.target().plain_call(caller, patience).await;
                if response.is_ok() && is_connected {
                    break;
                }
                let may_pass = is_connected && may_be_passing(&response);
                match pauses.next().filter(|_| may_pass && since.elapsed() < patience) {
                    Some(pause) => sleep(pause).await,
                    None => return Some(self.note_outage(response)),
                }
            }
        }
        self.is_serving = true;
        None
    }

    fn note_outage(&mut self, response: Response) -> Violation {
        self.is_serving = false;
        Violation { symptom: Symptom::StopsServing, is_certain: false, response, runs: Vec::new() }
    }

    async fn once(&mut self, case: &Case, silence: Duration) -> Result<Option<Violation>, Error> {
        let mut verdicts = self.send(slice::from_ref(case), silence, |_| ()).await?;
        Ok(verdicts.violations.pop().map(|(_, violation)| violation))
    }

    /// What is wrong when `case` is sent alone, unless it passes within a few tries.
    pub(super) async fn alone(
        &mut self,
        case: &Case,
        is_final: bool,
    ) -> Result<Option<Violation>, Error> {
        let (since, mut pauses) = (Instant::now(), PAUSES.into_iter());
        loop {
            let silence = if is_final { WRONG_SILENCE } else { SUSPICIOUS_SILENCE };
            let violation = self.once(case, silence).await?;
            let may_pass = violation.as_ref().is_some_and(|it| !it.is_certain);
            match pauses.next().filter(|_| may_pass && since.elapsed() < SUSPICIOUS_SILENCE / 2) {
                Some(pause) => sleep(pause).await,
                None => return Ok(violation),
            }
        }
    }

    /// Sends `earlier` and then `case`, as a replay does. An outage outweighs what `case` itself got.
    pub(super) async fn replay(
        &mut self,
        earlier: Option<&Input>,
        case: &Case,
    ) -> Result<Option<Violation>, Error> {
        if let Some(earlier) = earlier {
            self.once(&Case::new(earlier.clone(), &self.profiles), WRONG_SILENCE).await?;
        }
        match self.alone(case, true).await? {
            Some(violation) if violation.symptom == Symptom::Hangs => Ok(Some(violation)),
            violation => Ok(self.outage(true).await.or(violation)),
        }
    }

    /// Shrinks `case`, which showed `violation`, and confirms it on a new start of the host.
    pub(super) async fn reproduce(
        &mut self,
        case: &Case,
        violation: &Violation,
    ) -> Result<Option<Reproduction>, Error> {
        let (shrunk, last) = self.shrink(case, violation).await?;
        if violation.symptom == Symptom::Lenient {
            // A sound host has these, and should not pay for a restart.
            return Ok(Some(Reproduction { earlier: None, case: shrunk, violation: last }));
        }
        let mut tries = vec![(None, &shrunk)];
        if violation.is_certain {
            // A decoder that reuses its message lets an earlier request's fields through.
            for id in [&*self.profiles.other, "earlier"] {
                let message = [text(PROMPT, "earlier"), text(PROFILE_ID, id)].concat();
                tries.push((Some(Input::new(Rpc::New, frame(&message))), &shrunk));
            }
        }
        tries.extend((shrunk.input != case.input).then_some((None, case)));
        for (earlier, case) in tries {
            self.restart().await?;
            let seen = self.replay(earlier.as_ref(), case).await?;
            if let Some(violation) = seen.filter(|seen| seen.symptom != Symptom::Lenient) {
                return Ok(Some(Reproduction { earlier, case: case.clone(), violation }));
            }
        }
        Ok(None)
    }

    async fn shrink(
        &mut self,
        case: &Case,
        violation: &Violation,
    ) -> Result<(Case, Violation), Error> {
        let (since, mut best) = (Instant::now(), (case.clone(), violation.clone()));
        // After a success it goes on from the same place, and so tries little a second time.
        let (mut skip, mut has_shrunk) = (0, false);
        let is_advisory = violation.symptom == Symptom::Lenient;
        while since.elapsed() < if is_advisory { ADVISORY_SHRINK_TIME } else { SHRINK_TIME } {
            let Some((index, input)) =
                shrink::simpler(&best.0.input).enumerate().skip(skip).find(|(_, input)| {
                    // With a new feature it might show another fault.
                    best.0.shape().includes(Case::new(input.clone(), &self.profiles).shape())
                })
            else {
                if !std::mem::take(&mut has_shrunk) {
                    break;
                }
                skip = 0;
                continue;
            };
            let smaller = Case::new(input, &self.profiles);
            let seen = match violation.symptom {
                Symptom::StopsServing => self.causes_outage(slice::from_ref(&smaller)).await?,
                _ => self.once(&smaller, SUSPICIOUS_SILENCE).await?,
            };
            match seen.filter(|seen| seen.symptom == violation.symptom) {
                Some(seen) => (best, skip, has_shrunk) = ((smaller, seen), index, true),
                None => skip = index + 1,
            }
        }
        Ok(best)
    }

    async fn causes_outage(&mut self, cases: &[Case]) -> Result<Option<Violation>, Error> {
        self.recover().await?;
        self.batch(cases, |_| ()).await?;
        Ok(self.outage(false).await)
    }

    /// Starts the host again if it has stopped serving.
    pub(super) async fn recover(&mut self) -> Result<(), Error> {
        if self.is_serving { Ok(()) } else { self.restart().await }
    }

    /// The first of `cases` that is enough to stop the host, if one is.
    pub(super) async fn cause_of_outage<'c>(
        &mut self,
        mut cases: &'c [Case],
    ) -> Result<Option<&'c Case>, Error> {
        // Each outage costs a restart, and each part that passes only two calls, so parts are many.
        const PARTS: usize = 32;
        while cases.len() > 1 {
            let mut parts = cases.chunks(cases.len().div_ceil(PARTS));
            cases = loop {
                let Some(part) = parts.next() else { return Ok(None) };
                if self.causes_outage(part).await?.is_some() {
                    break part;
                }
            };
        }
        Ok(cases.first())
    }
}
