//! Plays the named checks and the generated scenarios, each on its host.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::entries::{Entries, PREDATES, Segment};
use crate::audit::check::Check;
use crate::audit::driver::Launch;
use crate::audit::history::Gap;
use crate::audit::judge::Flaw;
use crate::audit::report::CheckResult;
use crate::audit::run::{Patience, Played, Runner};
use crate::audit::scenario::checks::NamedCheck;
use crate::audit::scenario::{Generator, Scenario};
use crate::audit::{Error, Progress};
use crate::spec::AC_10;
use crate::spec::model::Change::{Clear, Save, SetDefault};
use crate::spec::model::{Generation, Operation};

/// Each scenario gets a new host, and makes about this many calls.
const SCENARIO_CALLS: usize = 300;
/// How many scenarios are played before their failures are looked into.
const BATCH: usize = 12;
/// After this many hosts that hung or broke, the other named checks would tell nothing new.
const MAX_EARLY_ENDS: usize = 3;

pub(super) struct Player<'a> {
    launch: &'a Launch,
    generation: Generation,
    progress: Progress<'a>,
    size: Option<(usize, Instant)>,
    /// How many named checks and scenarios have begun, and how many are planned.
    begun: Cell<usize>,
    planned: usize,
    /// Whether a host has hung, after which the others get less time to.
    has_hung: Cell<bool>,
    generator: RefCell<Generator>,
    /// How many calls have been generated.
    generated: Cell<usize>,
}

impl<'a> Player<'a> {
    /// For an audit of so many `named` checks. `size` is how many calls to generate, and until when
    /// to go on generating more.
    pub fn new(
        (launch, generation): (&'a Launch, Generation),
        named: usize,
        seed: u32,
        size: Option<(usize, Instant)>,
        progress: Progress<'a>,
    ) -> Self {
        let planned = named + size.map_or(0, |(calls, _)| calls.div_ceil(SCENARIO_CALLS));
        let (generator, (begun, has_hung, generated)) =
            (Generator::new(seed.into()).into(), Default::default());
        Self { launch, generation, progress, size, begun, planned, has_hung, generator, generated }
    }

    pub fn begin(&self, name: &str) {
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

    /// Plays the named checks, all on one host unless that hangs or breaks.
    pub async fn check(
        &self,
        first: Runner,
        mut named: VecDeque<&'static NamedCheck>,
        entries: &mut Entries<'_>,
    ) -> Result<Vec<(Played, Vec<Segment>)>, Error> {
        let mut skip = |check: &Check, why: &str| {
            let mut entry = CheckResult::new(check);
            entry.skip(why.into());
            entries.add_played(entry);
        };
        if self.generation == Generation::Old {
            named
                .iter()
                .filter(|it| it.check.criterion != AC_10)
                .for_each(|it| skip(&it.check, PREDATES));
            named.retain(|it| it.check.criterion == AC_10);
        }
        let (mut hosts, mut runner) = (Vec::new(), first);
        loop {
            let mut segments = Vec::new();
            while let Some(check) = named.pop_front_if(|_| !runner.has_ended_early()) {
                self.begin(check.check.id);
                let mut segment = play_check(&mut runner, check, check.steps).await;
                if segment.gap.is_some() && !check.fallback.is_empty() {
                    let second = play_check(&mut runner, check, check.fallback).await;
                    let is_untested = matches!(second.gap, Some(Gap::Untested(_)));
                    segment = if is_untested { segment } else { second };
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
            let is_hopeless = segments.is_empty() || hosts.len() + 1 == MAX_EARLY_ENDS;
            hosts.push((played, segments));
            if named.is_empty() || is_hopeless {
                named.iter().for_each(|it| skip(&it.check, "the host hung or broke too often"));
                return Ok(hosts);
            }
            runner = Runner::start(self.launch, self.generation, self.patience(Patience::CHECKING))
                .await?;
        }
    }

    /// Plays the next batch of generated scenarios, on up to `hosts` hosts at once.
    pub async fn explore(&self, hosts: usize) -> Result<Vec<Played>, Error> {
        let Some((calls, until)) = self.size else { return Ok(Vec::new()) };
        let scenarios = std::iter::from_fn(|| {
            let generated = self.generated.get();
            let has_time = Instant::now() < until;
            (generated < calls || has_time).then(|| {
                let size = SCENARIO_CALLS.min(calls);
                self.generated.set(generated + size);
                self.generator.borrow_mut().scenario(size)
            })
        });
        let play = async |scenario: Scenario| {
            self.begin("generated scenarios");
            let mut runner =
                Runner::start(self.launch, self.generation, self.patience(Patience::EXPLORING))
                    .await?;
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

async fn play_check(
    runner: &mut Runner,
    named: &'static NamedCheck,
    steps: &[Operation],
) -> Segment {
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
