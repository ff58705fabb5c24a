//! One run of the fuzzer: batches until its budget is spent, and a finding for each cause.

use std::slice;
use std::time::Duration;

use super::checks::{self, CHECKS};
use super::describe;
use super::generate::{Generator, named};
use super::input::{Case, Profiles, Shape};
use super::judge::{Symptom, Verdicts, Violation};
use super::replay::{Replay, translate};
use super::tally::Tally;
use super::trial::{Bench, Reproduction};
use crate::audit::check::{Check, Selection};
use crate::audit::driver::Launch;
use crate::audit::report::{Evidence, Finding, Findings, Status, Subject};
use crate::audit::text::shell_word;
use crate::audit::{Error, Progress};
use crate::spec::wire::{Duty, Feature};

/// The first batches are small, since many of their inputs need an agent.
const FIRST_BATCHES: (u64, usize) = (2048, 256);
const BATCH: usize = 1024;
/// The slice has one in this many of the named inputs that need an agent, and this many random ones.
const SLICE_SHARE: usize = 16;
const SLICE_RANDOM: usize = 200;
/// More failures than this seldom have as many causes.
const MAX_FAILURES: usize = 5;
/// A longer input is replayed by its seed.
const MAX_REPLAY_BYTES: usize = 16 << 10;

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
        let mut bench = Bench::start(&self.launch).await?;
        let started = bench.target().started.clone();
        let subject = Subject { kind: "host", name: started.name, version: started.version };
        let stopped = bench.target().unfit.take();
        let mut campaign =
            Campaign { fuzz: self, bench, tally: Tally::new(), causes: Vec::new(), stopped };
        let explored = campaign.explore(progress).await;
        let notes = vec![format!("Fuzzed the wire: {}.", campaign.tally.line())];
        campaign.bench.stop().await;
        explored?;
        let (checks, left_out) = campaign.conclude();
        Ok(Findings { subject, seed: Some(self.seed), notes, checks, left_out })
    }

    fn cases(&self, profiles: &Profiles) -> Box<dyn Iterator<Item = Case>> {
        let cases = |named: Vec<named::Named>| {
            let profiles = profiles.clone();
            named.into_iter().map(move |it| Case::new(it.input, &profiles))
        };
        let first = cases(named::vectors(profiles)).chain(cases(named::timed_and_split(profiles)));
        let random = Generator::new(self.seed, profiles);
        if let Extent::Slice = self.extent {
            // Its named inputs are the same for every seed, so that a baseline holds.
            let (slow, mut count) = (profiles.slow.clone(), 0_usize);
            let share = first.filter(move |case| match &case.allowed.run {
                None => case.input.request.body.len() < 1024,
                Some(run) if run.profile == slow => case.input.request.headers[0].1 == b"30m",
                Some(_) if case.reading.features.duty() == Duty::ShouldRefuse => true,
                Some(_) => {
                    count += 1;
                    count <= 2 || count.is_multiple_of(SLICE_SHARE)
                }
            });
            return Box::new(share.chain(random.take(SLICE_RANDOM)));
        }
        let count =
            if let Extent::Inputs(count) = self.extent { count as usize } else { usize::MAX };
        // Those that need no agent go first, since they find most faults in the least time.
        let (dear, cheap): (Vec<_>, Vec<_>) = first.partition(Case::must_run);
        let large = cases(named::large(profiles));
        Box::new(cheap.into_iter().chain(large).chain(dear).chain(random).take(count))
    }
}

/// A finding, and what tells other inputs of the same cause.
struct Cause {
    check: Check,
    symptom: Symptom,
    shape: Shape,
    finding: Finding,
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
            RunsMalformed | RunsWrongProfile | LooksUpWrongId | ChangesPrompt | WrongError
        );
        case.shape().includes(self.shape)
            && (symptom == self.symptom || loses_its_place && is_misreading)
    }

    /// Whether `case` would only stall the run again.
    fn stalls_on(&self, case: &Case) -> bool {
        matches!(self.symptom, Symptom::Hangs | Symptom::StopsServing)
            && case.shape().includes(self.shape)
    }
}

struct Campaign<'a> {
    fuzz: &'a Fuzz,
    bench: Bench<'a>,
    tally: Tally,
    causes: Vec<Cause>,
    /// Why the run ended before its budget did.
    stopped: Option<String>,
}

impl Campaign<'_> {
    async fn explore(&mut self, progress: Progress<'_>) -> Result<(), Error> {
        if let (Extent::Replay(replays), None) = (&self.fuzz.extent, &self.stopped) {
            return self.replay(replays).await;
        }
        let mut cases = self.fuzz.cases(&self.bench.profiles);
        while self.stopped.is_none() {
            let size = if self.tally.inputs < FIRST_BATCHES.0 { FIRST_BATCHES.1 } else { BATCH };
            let mut batch: Vec<_> = cases.by_ref().take(size).collect();
            if batch.is_empty() {
                break;
            }
            batch.retain(|case| !self.causes.iter().any(|cause| cause.stalls_on(case)));
            if batch.is_empty() {
                continue;
            }
            self.tally.add_inputs(&batch);
            let verdicts =
                self.bench.batch(&batch, |history| self.tally.add_outcomes(history)).await?;
            self.look_into(&batch, verdicts).await?;
            self.bench.recover().await?;

            let (elapsed, line) = (self.tally.elapsed(), self.tally.line());
            let line = format!("{} failures, {line}", self.failures());
            match self.fuzz.extent {
                Extent::Time(time) if elapsed >= time => break,
                Extent::Time(time) => {
                    progress(elapsed.as_secs() as usize, time.as_secs() as usize, &line)
                }
                Extent::Inputs(count) => {
                    progress(self.tally.inputs as usize, count as usize, &line)
                }
                _ => progress(0, 1, &line),
            }
        }
        Ok(())
    }

    async fn replay(&mut self, replays: &[Replay]) -> Result<(), Error> {
        let profiles = self.bench.profiles.clone();
        let mut inputs =
            replays.iter().rev().map(|it| translate(&it.input, &it.profiles, &profiles));
        let case = Case::new(inputs.next().ok_or("there is nothing to replay")?, &profiles);
        let earlier = inputs.next();
        self.tally.add_inputs(slice::from_ref(&case));
        if let Some(violation) = self.bench.replay(earlier.as_ref(), &case).await? {
            self.record(Reproduction { earlier, case, violation }, true).await;
        }
        Ok(())
    }

    /// Turns what went wrong in a batch into findings, each from one input sent alone if it can be.
    async fn look_into(&mut self, batch: &[Case], verdicts: Verdicts) -> Result<(), Error> {
        if let Some(outage) = self.bench.outage(true).await {
            return self.look_into_outage(batch, outage).await;
        }
        let Verdicts { mut violations, strays } = verdicts;
        violations.sort_by_key(|(_, violation)| !violation.is_certain);
        let (mut is_explained, mut unexplained) = (false, None);
        for (index, violation) in violations {
            let case = &batch[index];
            if self.is_known(violation.symptom, case) || self.try_alone(case).await? {
                is_explained |= violation.symptom != Symptom::Lenient;
            } else if violation.is_certain && violation.symptom != Symptom::Lenient {
                unexplained.get_or_insert((case, violation));
            }
        }
        if unexplained.is_none() && !is_explained && !strays.is_empty() {
            for case in batch.iter().filter(|case| case.allowed.run.is_none()) {
                is_explained |= self.try_alone(case).await?;
            }
            let (symptom, response) = (Symptom::RunsUnasked, Default::default());
            let violation = Violation { symptom, is_certain: true, response, runs: strays };
            unexplained = batch.first().map(|case| (case, violation));
        }
        if let Some((case, violation)) = unexplained.filter(|_| !is_explained) {
            self.report(case, violation).await?;
        }
        Ok(())
    }

    async fn look_into_outage(&mut self, batch: &[Case], outage: Violation) -> Result<(), Error> {
        let log = self.bench.target().last_lines().await;
        if let Some(case) = self.bench.cause_of_outage(batch).await?
            && let Some(found) = self.bench.reproduce(case, &outage).await?
        {
            self.record(found, true).await;
            return Ok(());
        }
        let (symptom, shape) = (outage.symptom, Shape::default());
        let check = checks::failed_by(symptom, &batch[0]);
        let mut finding = self.new_finding(&check);
        finding.finding = Some(describe::finding_among_others(symptom));
        finding.steps = vec![
            Evidence::done(format!("send {} requests", self.tally.inputs)),
            describe::outcome(&batch[0], &outage, &self.bench.profiles),
        ];
        finding.steps.extend(log.into_iter().map(Evidence::done));
        self.add(Cause { check, symptom, shape, finding });
        Ok(())
    }

    /// Whether `case` goes wrong when it is sent alone, which is then recorded.
    async fn try_alone(&mut self, case: &Case) -> Result<bool, Error> {
        self.bench.recover().await?;
        match self.bench.alone(case, false).await? {
            Some(violation) if self.is_known(violation.symptom, case) => Ok(true),
            Some(violation) => self.report(case, violation).await,
            None => Ok(false),
        }
    }

    /// Records `violation` if it is certain or happens again.
    async fn report(&mut self, case: &Case, violation: Violation) -> Result<bool, Error> {
        let found = match violation.symptom {
            Symptom::RunsUnasked => None,
            _ => self.bench.reproduce(case, &violation).await?,
        };
        match found {
            Some(found) => self.record(found, true).await,
            None if violation.is_certain => {
                self.record(Reproduction { earlier: None, case: case.clone(), violation }, false)
                    .await;
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Whether there is no need to look into `symptom` for `case`.
    fn is_known(&self, symptom: Symptom, case: &Case) -> bool {
        self.stopped.is_some()
            || !self.fuzz.selection.includes(&checks::failed_by(symptom, case))
            || self.causes.iter().any(|cause| cause.explains(symptom, case))
    }

    /// A failure of `check` that is replayed by sending all the same inputs again.
    fn new_finding(&self, check: &Check) -> Finding {
        let Fuzz { command, seed, extent, .. } = self.fuzz;
        let mut finding = Finding::new(check);
        finding.miss();
        finding.replay = Some(match extent {
            Extent::Slice => format!("{command} --seed {seed} --slice"),
            _ => format!("{command} --seed {seed} --inputs {}", self.tally.inputs),
        });
        finding
    }

    async fn record(&mut self, found: Reproduction, shows_alone: bool) {
        let Reproduction { earlier, case, violation } = found;
        let (symptom, profiles) = (violation.symptom, self.bench.profiles.clone());
        let check = checks::failed_by(symptom, &case);
        let mut finding = self.new_finding(&check);
        let inputs = || earlier.iter().chain([&case.input]);
        let mut shape = case.shape();
        if shows_alone {
            let replays =
                inputs().map(|it| Replay { input: it.clone(), profiles: profiles.clone() });
            let options: String =
                replays.map(|it| format!(" --replay {}", shell_word(&it.to_string()))).collect();
            if options.len() <= MAX_REPLAY_BYTES {
                finding.replay = Some(format!("{}{options}", self.fuzz.command));
            }
            finding.finding = Some(describe::finding(symptom, &case));
        } else {
            shape = Shape::default();
            finding.finding = Some(describe::finding_among_others(symptom));
            finding.steps.push(Evidence::done("send other requests before and beside this one"));
        }
        if symptom == Symptom::RunsUnasked {
            let happened = describe::what_ran(&violation.runs, &profiles);
            finding.steps = vec![Evidence::judged(
                "send many requests",
                "only their prompts run",
                happened,
                false,
            )];
        } else {
            finding.steps.extend(inputs().flat_map(describe::sending));
            finding.steps.push(describe::outcome(&case, &violation, &profiles));
        }
        if symptom == Symptom::StopsServing {
            let log = self.bench.target().last_lines().await;
            finding.steps.extend(log.into_iter().map(Evidence::done));
        }
        self.add(Cause { check, symptom, shape, finding });
    }

    fn add(&mut self, cause: Cause) {
        let stalls = matches!(cause.symptom, Symptom::Hangs | Symptom::StopsServing);
        if stalls && cause.shape.is_plain() {
            self.stopped = Some("the fuzzer stopped, since the host does not stay up".into());
        }
        if !self.causes.iter().any(|it| it.finding.finding == cause.finding.finding) {
            self.causes.push(cause);
        }
        if self.failures() >= MAX_FAILURES {
            self.stopped = Some(format!("the fuzzer stopped after {MAX_FAILURES} failures"));
        }
    }

    fn failures(&self) -> usize {
        self.causes.iter().filter(|cause| cause.finding.status == Status::Fail).count()
    }

    /// The entries of the report, and the checks that have none.
    fn conclude(mut self) -> (Vec<Finding>, Vec<Check>) {
        let (mut findings, mut left_out) = (Vec::new(), Vec::new());
        for (wire, count) in CHECKS.iter().zip(self.tally.by_check) {
            let found: Vec<_> = self.causes.extract_if(.., |it| it.check == wire.check).collect();
            let is_idle = count == 0 && found.is_empty() && self.stopped.is_none();
            if is_idle || !self.fuzz.selection.includes(&wire.check) {
                left_out.push(wire.check);
            } else if found.is_empty() {
                let mut finding = Finding::new(&wire.check);
                finding.steps.push(Evidence::done(format!("send {count} {}", wire.inputs)));
                self.stopped.iter().for_each(|reason| finding.skip(reason.clone()));
                findings.push(finding);
            } else {
                findings.extend(found.into_iter().map(|cause| cause.finding));
            }
        }
        (findings, left_out)
    }
}
