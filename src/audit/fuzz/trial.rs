//! Tries inputs on a host that can be started afresh, to tell a fault from a passing failure and
//! to find the smallest input that shows it.

use std::slice;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::causes::{Discovery, Needs};
use super::encode::{PROFILE_ID, PROMPT, frame, text};
use super::history::{History, Response};
use super::input::{Case, Input, Profiles};
use super::judge::{Judge, Symptom, Verdicts, Violation, could_show, may_be_passing};
use super::replay::translate;
use super::run::{Caller, Session};
use super::shrink;
use crate::audit::Error;
use crate::audit::driver::Launch;
use crate::spec::wire::Rpc;

/// How long a host may be silent before that is looked into, and before it is a finding.
const SUSPICIOUS_SILENCE: Duration = Duration::from_millis(1500);
const WRONG_SILENCE: Duration = Duration::from_secs(3);
/// The same for a smaller form of an input that has hung. The result is confirmed afterwards.
const SHRINKING_SILENCE: Duration = Duration::from_millis(100);
/// A host gets this many times the length of its first call on top.
const CALL_TIMES: u32 = 10;
/// And this for each byte of the largest request, which is about 3 s for each MiB.
const SILENCE_PER_BYTE: Duration = Duration::from_micros(3);
/// The pauses between tries of a call that fails as it might on a busy host. Together they outlast
/// the slow profile's agent, which may hold the host's only slot.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(100), Duration::from_millis(900)];
/// How long a failure is shrunk, and how long an advisory, which sound hosts have too.
const SHRINK_TIME: Duration = Duration::from_secs(2);
const ADVISORY_SHRINK_TIME: Duration = Duration::from_millis(100);
/// However busy the machine, this many smaller forms of a failure are tried, if each ends promptly.
/// So a finding, which is named after the smallest, has the same name in every run.
const MIN_SHRINK_TRIES: usize = 100;

/// A host under test. All inputs and results speak of the profiles of its first start.
pub(super) struct HostUnderTest<'a> {
    launch: &'a Launch,
    /// `None` only while the host is started again.
    session: Option<Session>,
    pub(super) profiles: Profiles,
    judge: Judge,
    is_serving: bool,
}

impl<'a> HostUnderTest<'a> {
    pub(super) async fn start(launch: &'a Launch) -> Result<Self, Error> {
        let session = Session::start(launch).await?;
        let (profiles, judge) = (session.profiles.clone(), Judge::new(&session.profiles));
        Ok(Self { launch, session: Some(session), profiles, judge, is_serving: true })
    }

    pub(super) fn session(&mut self) -> &mut Session {
        self.session.as_mut().expect("a failed restart ends the run")
    }

    pub(super) async fn stop(&mut self) {
        if let Some(session) = self.session.take() {
            session.stop(self.is_serving).await;
        }
    }

    pub(super) async fn restart(&mut self) -> Result<(), Error> {
        self.stop().await;
        let session = self.session.insert(Session::start(self.launch).await?);
        (self.judge, self.is_serving) = (Judge::new(&session.profiles), true);
        session.unfit.take().map_or(Ok(()), |why| Err(format!("once restarted, {why}").into()))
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
        let (current, translated) = (self.session().profiles.clone(), &mut Vec::new());
        if current != self.profiles {
            for case in cases {
                translated
                    .push(Case::new(translate(&case.input, &self.profiles, &current), &current));
            }
        }
        let cases = if translated.is_empty() { cases } else { translated };
        let largest = cases.iter().map(|case| case.input.request.body.len()).max().unwrap_or(0);
        let patience = self.patience(silence) + SILENCE_PER_BYTE * largest as u32;
        let history = self.session().send(cases.iter().map(|case| &case.input), patience).await?;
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
        silence + self.session().call_time * CALL_TIMES
    }

    /// How the host fails plain calls, if it does.
    pub(super) async fn outage(&mut self, silence: Duration) -> Option<Violation> {
        let patience = self.patience(silence);
        for caller in [Caller::Bystander, Caller::Permitted] {
            let (since, mut pauses) = (Instant::now(), PAUSES.into_iter());
            loop {
                let is_connected = self.session().reconnect().await;
                let response = self.session().plain_call(caller, patience).await;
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

    async fn once(
        &mut self,
        case: &Case,
        silence: Duration,
        on_history: impl FnOnce(&History),
    ) -> Result<Option<Violation>, Error> {
        let mut verdicts = self.send(slice::from_ref(case), silence, on_history).await?;
        Ok(verdicts.violations.pop().map(|(_, violation)| violation))
    }

    /// What is wrong when `case` is sent alone, unless it passes within a few tries.
    pub(super) async fn alone(&mut self, case: &Case) -> Result<Option<Violation>, Error> {
        self.persistently(case, SUSPICIOUS_SILENCE, |_| ()).await
    }

    async fn persistently(
        &mut self,
        case: &Case,
        silence: Duration,
        mut on_history: impl FnMut(&History),
    ) -> Result<Option<Violation>, Error> {
        let (since, mut pauses) = (Instant::now(), PAUSES.into_iter());
        loop {
            let violation = self.once(case, silence, &mut on_history).await?;
            let may_pass = violation.as_ref().is_some_and(|it| !it.is_certain);
            // A failure that is slow to come has had its pause.
            match pauses.next().filter(|_| may_pass && since.elapsed() < SUSPICIOUS_SILENCE / 2) {
                Some(pause) => sleep(pause).await,
                None => return Ok(violation),
            }
        }
    }

    /// Sends `earlier` and then `case`. An outage outweighs what `case` itself got.
    pub(super) async fn replay(
        &mut self,
        earlier: Option<Input>,
        case: &Case,
        on_history: impl FnMut(&History),
    ) -> Result<Option<Discovery>, Error> {
        if let Some(earlier) = &earlier {
            self.once(&Case::new(earlier.clone(), &self.profiles), WRONG_SILENCE, |_| ()).await?;
        }
        let violation = match self.persistently(case, WRONG_SILENCE, on_history).await? {
            Some(violation) if violation.symptom == Symptom::Hangs => Some(violation),
            violation => self.outage(WRONG_SILENCE).await.or(violation),
        };
        let log = if self.is_serving { Vec::new() } else { self.session().last_lines().await };
        let (case, needs) = (case.clone(), earlier.map_or(Needs::Nothing, Needs::Earlier));
        Ok(violation.map(|violation| Discovery { case, violation, needs, log }))
    }

    /// Shrinks `case`, which showed `violation`, and confirms it on a new start of the host. `None`
    /// if the violation was uncertain and does not come again.
    pub(super) async fn reproduce(
        &mut self,
        case: &Case,
        violation: Violation,
    ) -> Result<Option<Discovery>, Error> {
        let unconfirmed =
            |case, violation, needs| Discovery { case, violation, needs, log: Vec::new() };
        if violation.symptom == Symptom::RunsUnasked {
            return Ok(Some(unconfirmed(case.clone(), violation, Needs::WholeRun)));
        }
        let (shrunk, last) = self.shrink(case, &violation).await?;
        if violation.symptom == Symptom::Lenient {
            // A sound host has these, and should not pay for a restart.
            return Ok(Some(unconfirmed(shrunk, last, Needs::Nothing)));
        }
        let mut tries = vec![(None, &shrunk)];
        tries.extend((shrunk.input != case.input).then_some((None, case)));
        if violation.is_certain {
            // A decoder that reuses its message lets an earlier request's fields through.
            for id in [&*self.profiles.other, "earlier"] {
                let message = [text(PROMPT, "earlier"), text(PROFILE_ID, id)].concat();
                tries.push((Some(Input::new(Rpc::New, frame(&message))), &shrunk));
            }
        }
        for (earlier, case) in tries {
            self.restart().await?;
            let found = self.replay(earlier, case, |_| ()).await?;
            if found.as_ref().is_some_and(|it| it.violation.symptom != Symptom::Lenient) {
                return Ok(found);
            }
        }
        Ok(violation.is_certain.then(|| unconfirmed(case.clone(), violation, Needs::WholeRun)))
    }

    async fn shrink(
        &mut self,
        case: &Case,
        violation: &Violation,
    ) -> Result<(Case, Violation), Error> {
        let (symptom, mut best) = (violation.symptom, (case.clone(), violation.clone()));
        let time = if symptom == Symptom::Lenient { ADVISORY_SHRINK_TIME } else { SHRINK_TIME };
        // After a success it goes on from the same place, and so tries little a second time.
        let (since, mut place, mut has_shrunk) = (Instant::now(), 0, false);
        let is_prompt = violation.is_certain && symptom != Symptom::Lenient;
        for tries in 0.. {
            let is_small = best.0.input.request.body.len() < 1 << 16;
            if since.elapsed() >= time && !(is_prompt && is_small && tries < MIN_SHRINK_TRIES) {
                break;
            }
            let Some(input) = shrink::simpler(&best.0.input).nth(place) else {
                if !std::mem::take(&mut has_shrunk) {
                    break;
                }
                place = 0;
                continue;
            };
            let smaller = Case::new(input, &self.profiles);
            let seen = match symptom {
                // With a new feature it might show another fault.
                _ if !best.0.shape().includes(smaller.shape()) => None,
                Symptom::StopsServing => self.causes_outage(slice::from_ref(&smaller)).await?,
                Symptom::Hangs => self.once(&smaller, SHRINKING_SILENCE, |_| ()).await?,
                _ if !could_show(symptom, &smaller) => None,
                _ => self.once(&smaller, SUSPICIOUS_SILENCE, |_| ()).await?,
            };
            match seen.filter(|seen| seen.symptom == symptom) {
                Some(seen) => (best, has_shrunk) = ((smaller, seen), true),
                None => place += 1,
            }
        }
        Ok(best)
    }

    async fn causes_outage(&mut self, cases: &[Case]) -> Result<Option<Violation>, Error> {
        self.recover().await?;
        self.batch(cases, |_| ()).await?;
        Ok(self.outage(SUSPICIOUS_SILENCE).await)
    }

    /// Starts the host again if it has stopped serving.
    pub(super) async fn recover(&mut self) -> Result<(), Error> {
        if self.is_serving { Ok(()) } else { self.restart().await }
    }

    /// Looks in `batch`, which `outage` followed, for an input that is enough to stop the host.
    pub(super) async fn explain_outage(
        &mut self,
        batch: &[Case],
        outage: Violation,
    ) -> Result<Discovery, Error> {
        // Each outage costs a restart, and each part that passes only two calls, so parts are many.
        const PARTS: usize = 16;
        let (log, mut suspects) = (self.session().last_lines().await, batch);
        while suspects.len() > 1 {
            let parts = suspects.chunks(suspects.len().div_ceil(PARTS));
            suspects = &[];
            for part in parts {
                if self.causes_outage(part).await?.is_some() {
                    suspects = part;
                    break;
                }
            }
        }
        if let [case] = suspects
            && let Some(found) = self.reproduce(case, outage.clone()).await?
        {
            return Ok(found);
        }
        Ok(Discovery { case: batch[0].clone(), violation: outage, needs: Needs::WholeRun, log })
    }
}
