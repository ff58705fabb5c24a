//! The order of an audit's work.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::entries::{Entries, MAX_CAUSES, Segment};
use super::explored::Explored;
use super::player::Player;
use super::replay::Replay;
use super::trials::Trials;
use crate::audit::check::{Listed, Selection};
use crate::audit::driver::{Launch, Started};
use crate::audit::fuzz::{self, Extent, Fuzz};
use crate::audit::report::{Findings, Subject};
use crate::audit::run::{Patience, Played, Runner};
use crate::audit::scenario::checks::{self, GENERATED};
use crate::audit::{Error, Progress};
use crate::spec::model::{Generation, Operation};

/// How many calls the generated scenarios make unless the command line says otherwise.
pub const DEFAULT_CALLS: u32 = 3000;
/// How many hosts run at once, if the driver allows several. They spend much of their time waiting.
const PARALLEL_HOSTS: usize = 3;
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
        let (launch, mut runner, generation) = self.start().await?;
        let (Started { name, version, parallel }, guide) =
            (runner.started.clone(), runner.guide().await);
        let explores = selection.includes(&GENERATED)
            && generation == Generation::Revised
            && self.replay.is_none();
        let size = explores.then_some((self.calls, since + self.time));
        let player = Player::new((&launch, generation), named.len(), self.seed, size, progress);
        let trials = || Trials { launch: &launch, generation, progress };
        let mut entries = Entries::new(trials(), selection, &self.command);
        let mut notes = Vec::new();
        if generation == Generation::Old {
            notes.push(
                "This host predates the contract: it serves the old RPC and lacks the new one."
                    .into(),
            );
        }

        let hosts = if parallel { PARALLEL_HOSTS } else { 1 };
        let (checked, batch) = match parallel && !runner.has_ended_early() {
            true => {
                tokio::try_join!(player.check(runner, named, &mut entries), player.explore(hosts))?
            }
            false => (player.check(runner, named, &mut entries).await?, Vec::new()),
        };
        for (played, segments) in checked {
            // Other checks have run since a driver broke, so the one that it broke in is named again.
            let last = segments.last().map_or("starting the host", |it| it.named.check.id);
            add(&mut entries, played, &segments, &mut notes)
                .await
                .inspect_err(|_| player.begin(last))?;
        }
        let mut explored = Explored::default();
        let mut batch = if batch.is_empty() && !entries.is_full() {
            player.explore(hosts).await?
        } else {
            batch
        };
        while !batch.is_empty() {
            for played in batch {
                explored.add(&played.history);
                add(&mut entries, played, &[], &mut notes)
                    .await
                    .inspect_err(|_| player.begin(GENERATED.id))?;
            }
            batch = if entries.is_full() { Vec::new() } else { player.explore(hosts).await? };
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

    /// Starts the first host, and finds out what the driver and the host know.
    async fn start(&self) -> Result<(Launch, Runner, Generation), Error> {
        let mut launch = self.launch.clone();
        loop {
            let mut runner =
                Runner::start(&launch, Generation::Revised, Patience::CHECKING).await?;
            let generation = runner.learn_generation().await;
            if launch.is_fragile
                || runner.has_ended_early()
                || runner.survives_an_unknown_operation().await
            {
                return Ok((launch, runner, generation));
            }
            runner.finish(Duration::ZERO).await;
            launch.is_fragile = true;
        }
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
        // The player has left a gap in a named check that hung.
        None if played.has_hung && !has_failed && segments.is_empty() => {
            entries.leave_gap(GENERATED, "a host hung in one scenario, and did not in its replay");
        }
        None => {}
    }
    notes.dedup();
    Ok(())
}
