//! One run of the fuzzer: batches until its budget is spent, and a finding for each cause.

use std::slice;
use std::time::Duration;

use super::causes::{Causes, Discovery};
use super::checks;
use super::generate::order;
use super::history::History;
use super::input::Case;
use super::judge::{Symptom, Verdicts, Violation};
use super::replay::{Replay, translate};
use super::tally::Tally;
use super::trial::HostUnderTest;
use crate::audit::check::Selection;
use crate::audit::driver::Launch;
use crate::audit::report::{CheckResult, Findings, Subject};
use crate::audit::{Error, Progress};

const BATCH: usize = 1024;
/// The first batches are smaller, since many of their inputs need an agent.
const EARLY_BATCH: usize = 256;
const EARLY_INPUTS: u64 = 2048;
/// How long a plain call between batches may take. Nothing may confirm a miss, so this is generous.
const OUTAGE_SILENCE: Duration = Duration::from_secs(5);

/// What to fuzz, and how.
pub struct Fuzz {
    /// The host's driver.
    pub launch: Launch,
    /// The command line that fuzzes this host, such as `utility-host audit fuzz --driver ./mine`.
    pub command: String,
    /// Decides the random inputs.
    pub seed: u32,
    /// What to send.
    pub extent: Extent,
    /// The checks to report.
    pub selection: Selection,
}

/// What a run sends.
pub enum Extent {
    /// The named inputs and then random ones, for this long.
    Time(Duration),
    /// This many of the same.
    Inputs(u64),
    /// The short, fixed share of them that the default audit runs.
    Slice,
    /// One input, or two in turn.
    Replay(Vec<Replay>),
}

impl Fuzz {
    /// Starts a host of its own and fuzzes it. No process or file is left afterwards.
    ///
    /// Each check has an entry for each finding, or else one entry. A check that `selection` leaves
    /// out has none.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        progress(0, 1, "starting the host");
        let mut host = HostUnderTest::start(&self.launch).await?;
        let started = host.session().started.clone();
        let subject = Subject { kind: "host", name: started.name, version: started.version };
        let mut causes = Causes::default();
        causes.stopped = host.session().unfit.take();
        let mut campaign = Campaign { fuzz: self, host, tally: Tally::new(), causes };
        let explored = campaign.explore(progress).await;
        let Campaign { mut host, tally, causes, .. } = campaign;
        let notes = vec![format!("Fuzzed the wire: {}.", tally.line())];
        host.stop().await;
        explored?;
        let is_replay = matches!(self.extent, Extent::Replay(_));
        let (mut checks, left_out) = causes.conclude(&self.selection, &tally.by_check, is_replay);
        CheckResult::share_time(&mut checks, tally.elapsed());
        Ok(Findings { subject, seed: Some(self.seed), notes, checks, left_out, exploration: None })
    }
}

struct Campaign<'a> {
    fuzz: &'a Fuzz,
    host: HostUnderTest<'a>,
    tally: Tally,
    causes: Causes,
}

impl Campaign<'_> {
    async fn explore(&mut self, progress: Progress<'_>) -> Result<(), Error> {
        let (seed, profiles) = (self.fuzz.seed, self.host.profiles.clone());
        let mut cases: Box<dyn Iterator<Item = Case>> = match &self.fuzz.extent {
            _ if self.causes.stopped.is_some() => return Ok(()),
            Extent::Replay(replays) => return self.replay(replays).await,
            Extent::Slice => Box::new(order::slice(seed, &profiles)),
            Extent::Inputs(count) => Box::new(order::all(seed, &profiles).take(*count as usize)),
            Extent::Time(_) => Box::new(order::all(seed, &profiles)),
        };
        loop {
            let size = if self.tally.inputs < EARLY_INPUTS { EARLY_BATCH } else { BATCH };
            let batch: Vec<_> = cases.by_ref().take(size).collect();
            if batch.is_empty() {
                return Ok(());
            }
            self.tally.add_inputs(&batch);
            let verdicts = self.host.batch(&batch, |seen| self.tally.add_outcomes(seen)).await?;
            self.look_into(&batch, verdicts).await?;
            if self.causes.stopped.is_some() || self.is_out_of_time() {
                return Ok(());
            }
            self.host.recover().await?;

            let (done, total) = match self.fuzz.extent {
                Extent::Time(time) => (self.tally.elapsed().as_secs(), time.as_secs()),
                Extent::Inputs(count) => (self.tally.inputs, count),
                _ => (0, 1),
            };
            let line = format!("{} failures, {}", self.causes.failures(), self.tally.line());
            progress(done as usize, total as usize, &line);
        }
    }

    fn is_out_of_time(&self) -> bool {
        matches!(self.fuzz.extent, Extent::Time(time) if self.tally.elapsed() >= time)
    }

    async fn replay(&mut self, replays: &[Replay]) -> Result<(), Error> {
        let profiles = self.host.profiles.clone();
        let mut inputs =
            replays.iter().rev().map(|it| translate(&it.input, &it.profiles, &profiles));
        let case = Case::new(inputs.next().ok_or("there is nothing to replay")?, &profiles);
        self.tally.add_inputs(slice::from_ref(&case));
        let on_history = |seen: &History| self.tally.add_outcomes(seen);
        let found = self.host.replay(inputs.next(), &case, on_history).await?;
        found.into_iter().for_each(|found| self.record(found, false));
        Ok(())
    }

    /// Turns what went wrong in a batch into findings, each from one input sent alone if it can be.
    async fn look_into(&mut self, batch: &[Case], verdicts: Verdicts) -> Result<(), Error> {
        if let Some(outage) = self.host.outage(OUTAGE_SILENCE).await {
            let found = self.host.explain_outage(batch, outage).await?;
            self.record(found, batch.iter().any(|case| case.is_random));
            return Ok(());
        }
        let Verdicts { mut violations, inconclusive, strays } = verdicts;
        violations.sort_by_key(|(_, violation)| !violation.is_certain);
        // A faulty host's runs may be put down to the wrong input of a batch. So a violation that
        // does not show alone counts only if nothing else in the batch explains it.
        let (mut is_explained, mut unexplained) = (false, None);
        for (index, violation) in violations {
            let (case, is_failure) = (&batch[index], violation.symptom != Symptom::Lenient);
            if self.is_known(violation.symptom, case) || self.try_alone(case).await? {
                is_explained |= is_failure;
            } else if violation.is_certain && is_failure {
                unexplained.get_or_insert((case, violation));
            }
        }
        for index in inconclusive {
            if self.causes.stopped.is_none() {
                self.try_alone(&batch[index]).await?;
            }
        }
        if unexplained.is_none() && !is_explained && !strays.is_empty() {
            let (symptom, response) = (Symptom::RunsUnasked, Default::default());
            if !self.is_known(symptom, &batch[0]) {
                for case in batch.iter().filter(|case| case.allowed.run.is_none()) {
                    is_explained = is_explained || self.try_alone(case).await?;
                }
                let violation = Violation { symptom, is_certain: true, response, runs: strays };
                unexplained = Some((&batch[0], violation));
            }
        }
        if let Some((case, violation)) = unexplained.filter(|_| !is_explained) {
            self.confirm(case, violation).await?;
        }
        Ok(())
    }

    /// Whether `case` goes wrong when it is sent alone, which is then recorded.
    async fn try_alone(&mut self, case: &Case) -> Result<bool, Error> {
        self.host.recover().await?;
        match self.host.alone(case).await? {
            Some(violation) if self.is_known(violation.symptom, case) => Ok(true),
            Some(violation) => self.confirm(case, violation).await,
            None => Ok(false),
        }
    }

    /// Records `violation` if it is certain or happens again.
    async fn confirm(&mut self, case: &Case, violation: Violation) -> Result<bool, Error> {
        // Not earlier, since an input may fail another check alone than it seemed to in its batch.
        if !self.fuzz.selection.includes(&checks::failed_by(violation.symptom, case)) {
            return Ok(true);
        }
        let found = self.host.reproduce(case, violation).await?;
        Ok(found.map(|found| self.record(found, case.is_random)).is_some())
    }

    /// Whether there is no need to look into `symptom` for `case`.
    fn is_known(&self, symptom: Symptom, case: &Case) -> bool {
        self.causes.stopped.is_some()
            || self.is_out_of_time() && self.causes.failures() > 0
            || self.causes.explain(symptom, case)
    }

    fn record(&mut self, found: Discovery, is_random: bool) {
        let Fuzz { command, seed, extent, .. } = self.fuzz;
        let rerun = match extent {
            Extent::Slice => format!("--seed {seed} --slice"),
            _ => format!("--seed {seed} --inputs {}", self.tally.inputs),
        };
        self.causes.add(found, is_random, &self.host.profiles, command, &rerun);
    }
}
