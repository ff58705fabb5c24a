//! The order of an audit's work.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::entries::{Entries, MAX_CAUSES, Segment, leave_out};
use super::evidence::evidence;
use super::trials::{Sighting, Trials};
use crate::audit::check::{Check, Listed, Selection};
use crate::audit::driver::{Launch, Started};
use crate::audit::fuzz::{self, Extent, Fuzz};
use crate::audit::history::{Gap, History};
use crate::audit::judge::{Flaw, judge};
use crate::audit::report::{CheckResult, Evidence, Exploration, Findings, Subject};
use crate::audit::run::{Patience, Played, Runner};
use crate::audit::scenario::checks::{self, GENERATED, NamedCheck};
use crate::audit::scenario::{Coverage, Generator, Scenario};
use crate::audit::{Error, Progress};
use crate::spec::model::{Generation, Operation};

/// How many calls the generated scenarios make unless the command line says otherwise.
pub const DEFAULT_CALLS: u32 = 3000;
/// Each scenario gets a new host, and makes about this many calls.
const SCENARIO_CALLS: usize = 300;
/// How many scenarios are played before their failures are looked into.
const BATCH: usize = 12;
/// How many hosts run at once, if the driver allows several. They spend much of their time waiting.
const PARALLEL_HOSTS: usize = 3;
/// After this many hosts that hung or broke, the other named checks would tell nothing new.
const MAX_HALTS: usize = 3;

/// What no audit from outside can see.
const UNSEEN: [&str; 3] = [
    "what happens inside a plugin or its SDK (see `audit plugin`)",
    "the host's settings pages, and logs or files outside its standard error and its folder",
    "whether the migration guide names the change that .11 asks it to (the HTML and JSON reports show the guide)",
];

/// What to audit, and how.
pub struct Audit {
    /// How to start the driver.
    pub launch: Launch,
    /// The command line that starts this audit, less its seed and selection.
    pub command: String,
    /// The same for `audit fuzz`.
    pub fuzz_command: String,
    /// Decides the generated scenarios.
    pub seed: u32,
    /// How many calls they make, at least.
    pub calls: usize,
    /// For how long to go on generating them.
    pub time: Duration,
    /// The migration guide, in place of the driver's.
    pub guide: Option<String>,
    /// The checks to run.
    pub selection: Selection,
    /// A scenario to play in place of every check.
    pub replay: Option<Replay>,
}

/// A scenario that has failed before.
pub struct Replay {
    /// What to play.
    pub scenario: Scenario,
    /// On how many new hosts, unless it fails sooner.
    pub tries: usize,
}

/// The checks of a host, but for those of its wire decoder.
pub fn listing() -> impl Iterator<Item = Listed> {
    let named =
        checks::all().map(|it| (it.check, it.steps.iter().map(Operation::to_string).collect()));
    let generated = [
        format!("draw scenarios of {DEFAULT_CALLS} calls in all from the seed"),
        "play each on a new host, and compare every call with the model".into(),
        "shrink one that fails, and count it against the criterion that it breaks".into(),
    ];
    named.chain([(GENERATED, generated.into())]).map(|(check, steps)| Listed {
        check,
        subject: "host",
        steps,
    })
}

/// One audit under way.
struct Auditor<'a> {
    audit: &'a Audit,
    generation: Generation,
    progress: Progress<'a>,
    since: Instant,
    /// How many named checks and scenarios have begun, and how many are planned.
    begun: Cell<usize>,
    planned: usize,
    /// Whether a host has hung, after which the others get less time to.
    has_hung: Cell<bool>,
    generator: RefCell<Generator>,
    /// How many calls have been generated.
    generated: Cell<usize>,
}

/// What the generated scenarios came to.
#[derive(Default)]
struct Explored {
    coverage: Coverage,
    scenarios: Vec<Evidence>,
    /// How many steps were left out, by why.
    left_out: BTreeMap<String, usize>,
    seconds: f64,
}

impl Audit {
    /// Runs the checks. No process or file is left afterwards.
    pub async fn run(&self, progress: Progress<'_>) -> Result<Findings, Error> {
        let replayed = self
            .replay
            .as_ref()
            .map(|_| Selection { only: vec![GENERATED.id.into()], skip: Vec::new() });
        let selection = replayed.as_ref().unwrap_or(&self.selection);
        let all: Vec<_> = listing().chain(fuzz::listing()).map(|it| it.check).collect();
        let left_out = selection.left_out(&all)?;
        let named: VecDeque<_> = checks::all().filter(|it| selection.includes(&it.check)).collect();

        progress(0, 1, "starting the host");
        let since = Instant::now();
        let mut runner =
            Runner::start(&self.launch, Generation::Revised, Patience::CHECKING).await?;
        let generation = runner.learn_generation().await;
        let (Started { name, version, parallel }, guide) =
            (runner.started.clone(), runner.guide().await);
        let explores = selection.includes(&GENERATED)
            && generation == Generation::Revised
            && self.replay.is_none();
        let auditor = Auditor {
            planned: named.len() + if explores { self.calls.div_ceil(SCENARIO_CALLS) } else { 0 },
            generator: Generator::new(self.seed.into()).into(),
            generated: Cell::new(if explores { 0 } else { usize::MAX }),
            begun: Cell::new(0),
            has_hung: Cell::new(false),
            audit: self,
            generation,
            progress,
            since,
        };
        let trials = || Trials { launch: &self.launch, generation, progress };
        let mut entries = Entries::new(trials(), selection, &self.command);
        let mut notes = Vec::new();
        if generation == Generation::Old {
            notes.push(
                "This host predates the contract: it serves the old RPC and lacks the new one."
                    .into(),
            );
        }

        let hosts = if parallel { PARALLEL_HOSTS } else { 1 };
        let (checked, batch) = match parallel && !runner.has_halted() {
            true => tokio::try_join!(
                auditor.check(runner, named, &mut entries),
                auditor.explore(hosts)
            )?,
            false => (auditor.check(runner, named, &mut entries).await?, Vec::new()),
        };
        for (played, segments) in checked {
            // Other checks have run since a driver broke, so the one that it broke in is named again.
            let last = segments.last().map_or("starting the host", |it| it.named.check.id);
            add(&mut entries, played, &segments, &mut notes)
                .await
                .inspect_err(|_| auditor.begin(last))?;
        }
        let mut explored = Explored::default();
        let mut batch = if batch.is_empty() && !entries.is_full() {
            auditor.explore(hosts).await?
        } else {
            batch
        };
        while !batch.is_empty() {
            for played in batch {
                explored.add(&played.history);
                add(&mut entries, played, &[], &mut notes)
                    .await
                    .inspect_err(|_| auditor.begin(GENERATED.id))?;
            }
            batch = if entries.is_full() { Vec::new() } else { auditor.explore(hosts).await? };
        }
        match &self.replay {
            Some(replay) => replay.run(&trials(), &mut entries).await?,
            None if selection.includes(&GENERATED) => {
                entries.add_played(explored.entry(generation))
            }
            None => {}
        }

        notes.extend(entries.is_full().then(|| {
            format!("Only the first {MAX_CAUSES} causes of failure were shrunk and confirmed.")
        }));
        notes.extend(entries.dismissed.iter().map(|(flaw, count)| {
            format!("Set aside {count} times, since it rested on timing and a patient run did not show it: {}.", flaw.words())
        }));
        let exploration = explored.summary(entries.calls, self.guide.clone().or(guide));
        let mut checks = entries.finish();
        if fuzz::listing().any(|it| selection.includes(&it.check)) {
            let fuzzed = self.fuzz(selection).run(progress).await?;
            checks.extend(fuzzed.checks);
            notes.extend(fuzzed.notes);
        }
        let subject = Subject { kind: "host", name, version };
        Ok(Findings {
            subject,
            seed: Some(self.seed),
            notes,
            checks,
            left_out,
            exploration: Some(exploration),
        })
    }

    fn fuzz(&self, selection: &Selection) -> Fuzz {
        let (launch, command) = (self.launch.clone(), self.fuzz_command.clone());
        Fuzz {
            launch,
            command,
            seed: self.seed,
            extent: Extent::Slice,
            selection: selection.clone(),
        }
    }
}

/// A driver that breaks ends the audit, unless a failure of its host explains that.
async fn add(
    entries: &mut Entries<'_>,
    played: Played,
    segments: &[Segment],
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let has_failed = entries.add_history(&played.history, segments).await;
    match played.broken {
        Some(error) if has_failed => notes.push(format!("After a failure, {error}")),
        Some(error) => return Err(error),
        None if played.has_hung && !has_failed => {
            notes.push(
                "A host was too slow to finish its scenario, but was not found to hang.".into(),
            );
        }
        None => {}
    }
    notes.dedup();
    Ok(())
}

impl Auditor<'_> {
    fn begin(&self, name: &str) {
        let begun = self.begun.replace(self.begun.get() + 1);
        (self.progress)(begun, self.planned.max(begun + 1), name);
    }

    fn patience(&self, patience: Patience) -> Patience {
        if self.has_hung.get() { patience.hurried() } else { patience }
    }

    async fn finish(&self, runner: Runner) -> Played {
        let played = runner.finish(Duration::ZERO).await;
        self.has_hung.set(self.has_hung.get() || played.has_hung);
        played
    }

    /// Plays the named checks, all on one host unless that halts.
    async fn check(
        &self,
        first: Runner,
        mut named: VecDeque<&'static NamedCheck>,
        entries: &mut Entries<'_>,
    ) -> Result<Vec<(Played, Vec<Segment>)>, Error> {
        let mut skip = |check: &Check, why: &str| {
            let mut entry = CheckResult::new(check);
            leave_out(&mut entry, &Gap::Untested(why.into()));
            entries.add_played(entry);
        };
        if self.generation == Generation::Old {
            named
                .iter()
                .filter(|it| it.check.criterion.number != 10)
                .for_each(|it| skip(&it.check, PREDATES));
            named.retain(|it| it.check.criterion.number == 10);
        }
        let (mut hosts, mut runner) = (Vec::new(), first);
        loop {
            let mut segments = Vec::new();
            while let Some(check) = named.pop_front_if(|_| !runner.has_halted()) {
                self.begin(check.check.id);
                let mut segment = play_check(&mut runner, check, check.steps).await;
                if segment.gap.is_some() && !check.fallback.is_empty() {
                    let second = play_check(&mut runner, check, check.fallback).await;
                    segment = if second.gap.is_none() { second } else { segment };
                }
                segments.push(segment);
            }
            let played = self.finish(runner).await;
            for segment in segments.iter_mut().filter(|it| it.gap.is_none()) {
                segment.gap = blind_spot(segment.named.flaw, &played).map(Gap::Untested);
            }
            if let Some(last) =
                segments.last_mut().filter(|_| played.has_hung || played.broken.is_some())
            {
                last.gap = Some(Gap::Untested("the host did not get to the end of it".into()));
            }
            let is_hopeless = segments.is_empty() || hosts.len() + 1 == MAX_HALTS;
            hosts.push((played, segments));
            if named.is_empty() || is_hopeless {
                named.iter().for_each(|it| skip(&it.check, "the host hung or broke too often"));
                return Ok(hosts);
            }
            runner = Runner::start(
                &self.audit.launch,
                self.generation,
                self.patience(Patience::CHECKING),
            )
            .await?;
        }
    }

    /// Plays the next batch of generated scenarios, on up to `hosts` hosts at once.
    async fn explore(&self, hosts: usize) -> Result<Vec<Played>, Error> {
        let Audit { launch, calls, time, .. } = self.audit;
        let scenarios = std::iter::from_fn(|| {
            let generated = self.generated.get();
            let has_time = generated != usize::MAX && self.since.elapsed() < *time;
            (generated < *calls || has_time).then(|| {
                let size = SCENARIO_CALLS.min(*calls);
                self.generated.set(generated + size);
                self.generator.borrow_mut().scenario(size)
            })
        });
        let play = async |scenario: Scenario| {
            self.begin("generated scenarios");
            let mut runner =
                Runner::start(launch, self.generation, self.patience(Patience::EXPLORING)).await?;
            for operation in scenario.0 {
                runner.play(operation).await;
            }
            Ok::<_, Error>(self.finish(runner).await)
        };
        let numbered = stream::iter(scenarios.take(BATCH).enumerate());
        let played =
            numbered.map(async |(index, scenario)| Ok::<_, Error>((index, play(scenario).await?)));
        let played: BTreeMap<_, _> = played.buffer_unordered(hosts).try_collect().await?;
        Ok(played.into_values().collect())
    }
}

const PREDATES: &str = "the host predates the contract";

async fn play_check(
    runner: &mut Runner,
    named: &'static NamedCheck,
    steps: &[Operation],
) -> Segment {
    use crate::spec::model::Change::{Clear, Save, SetDefault};
    // What the check itself replaces before its first call need not be undone.
    let opening = || {
        steps.iter().map_while(|it| {
            if let Operation::Change(it @ (SetDefault(_) | Save(..))) = it {
                Some(*it)
            } else {
                None
            }
        })
    };
    let is_replaced = |undo| {
        opening().any(|first| match (undo, first) {
            (SetDefault(_), SetDefault(_)) => true,
            (Clear(plugin), Save(saved, ..)) => plugin == saved,
            _ => false,
        })
    };
    for undo in runner.state().reset().into_iter().filter(|undo| !is_replaced(*undo)) {
        runner.play(Operation::Change(undo)).await;
    }
    let (start, mut gap) = (runner.steps(), None);
    for step in steps {
        gap = runner.play(*step).await;
        if gap.is_some() {
            break;
        }
    }
    runner.wind_down().await;
    Segment { named, steps: start..runner.steps(), gap }
}

/// Why the driver gave no means to see `flaw`, if it did not.
fn blind_spot(flaw: Option<Flaw>, played: &Played) -> Option<String> {
    match flaw? {
        Flaw::Created => played.no_census.clone(),
        Flaw::PromptLogged | Flaw::ConfigLogged if played.history.log_bytes == 0 => {
            Some("the driver copies no log to its standard error".into())
        }
        _ => None,
    }
}

impl Replay {
    async fn run(&self, trials: &Trials<'_>, entries: &mut Entries<'_>) -> Result<(), Error> {
        let mut entry = CheckResult::new(&GENERATED);
        for _ in 0..self.tries {
            let Played { history, broken, .. } = trials.replay(&self.scenario).await?;
            let judgement = judge(&history);
            entries.calls += judgement.calls.iter().flatten().count();
            let worst = judgement
                .violations
                .iter()
                .min_by_key(|it| (it.flaw.is_advisory(), std::cmp::Reverse(it.last_step)));
            entry.steps = evidence((&history, &judgement), 0..history.steps.len(), None);
            history
                .steps
                .iter()
                .filter_map(|step| step.gap.as_ref())
                .take(1)
                .for_each(|gap| entry.skip(gap.reason().into()));
            if let Some(violation) = worst.cloned() {
                entries.add_replay(Sighting { history, judgement, violation }, None);
                break;
            }
            broken.map_or(Ok(()), Err)?;
        }
        entries.add_played(entry);
        Ok(())
    }
}

impl Explored {
    fn add(&mut self, history: &History) {
        let played = history.steps.iter().filter(|step| step.gap.is_none());
        self.coverage.add_all(played.map(|step| step.operation));
        for gap in history.steps.iter().filter_map(|step| step.gap.as_ref()) {
            *self.left_out.entry(gap.reason().into()).or_default() += 1;
        }
        self.seconds += history.steps.last().map_or(0.0, |step| step.end.as_secs_f64());
        let (steps, calls) = (history.steps.len(), history.calls.len());
        self.scenarios
            .push(Evidence::done(format!("on a new host, play {steps} steps with {calls} calls")));
    }

    fn entry(&self, generation: Generation) -> CheckResult {
        let mut entry = CheckResult::new(&GENERATED);
        (entry.steps, entry.seconds) = (self.scenarios.clone(), self.seconds);
        if self.scenarios.is_empty() {
            entry.skip(
                if generation == Generation::Old {
                    PREDATES
                } else {
                    "there were too many failures"
                }
                .into(),
            );
        }
        entry
    }

    fn summary(&self, calls: usize, guide: Option<String>) -> Exploration {
        let (dimension_pairs_covered, dimension_pairs) = self.coverage.dimension_pairs();
        let left_out = self
            .left_out
            .iter()
            .map(|(why, count)| format!("{count} generated steps, which were left out: {why}"));
        Exploration {
            calls,
            scenarios: self.scenarios.len(),
            dimensions: self.coverage.dimensions(),
            dimension_pairs_covered,
            dimension_pairs,
            value_pairs: self.coverage.value_pairs(),
            unseen: UNSEEN.into_iter().map(String::from).chain(left_out).collect(),
            guide,
        }
    }
}
